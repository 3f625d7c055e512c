//! `gemini --output-format stream-json`, for `run`. A child is a call, and no more is told of it.

use std::collections::HashMap;

use serde_json::Value;
use subagents_core::event::{About, Ending, Fact};

use super::{SPAWN_TOOL, WRITERS};
use crate::facts::{Facts, OpenCall, Translator};
use crate::values::{self, label, str_of};

#[derive(Default)]
pub struct Stream {
    /// The pieces of the reply that is being written.
    text: String,
    /// By the call's id.
    calls: HashMap<String, OpenCall>,
}

impl Translator for Stream {
    fn line(&mut self, line: &Value, facts: &mut Facts) {
        if line["type"] == "message" && line["role"] == "assistant" {
            self.text.push_str(str_of(&line["content"]));
            facts.push(None, Fact::Alive);
            return;
        }
        facts.reply(None, &std::mem::take(&mut self.text).into());

        let id = str_of(&line["tool_id"]);
        let failed = line["status"] == "error";
        match str_of(&line["type"]) {
            "init" => {
                facts.describe(None, About { model: label(&line["model"]), ..About::default() });
            }
            "message" => facts.prompt(None, &line["content"]),
            "tool_use" => {
                let name = str_of(&line["tool_name"]);
                let input = &line["parameters"];
                facts.tool_start(None, id, name, input);
                if name == SPAWN_TOOL {
                    facts.push(Some(id), Fact::Start(super::about_child(id.to_owned(), input)));
                }
                self.calls.insert(
                    id.to_owned(),
                    OpenCall { name: name.to_owned(), input: input.clone() },
                );
            }
            "tool_result" => {
                let OpenCall { name, input } = self.calls.remove(id).unwrap_or_default();
                facts.tool_end(None, id, failed, &line["output"]);
                if WRITERS.contains(&name.as_str()) {
                    facts.changed_file(&input);
                }
                if name == SPAWN_TOOL {
                    let ending = if failed { Ending::Failed } else { Ending::Done };
                    facts.end(Some(id), ending, &line["error"]["message"]);
                }
            }
            "result" => {
                let used = &line["stats"];
                let tokens = values::tokens_including_cache(
                    &used["input_tokens"],
                    &used["output_tokens"],
                    &used["cached"],
                    &Value::Null,
                );
                // These include the children's, for whom the stream has no totals.
                facts.tokens(None, tokens, None);
                facts.failure = if failed { label(&line["error"]["message"]) } else { None };
            }
            other => facts.ignore(other, &["error"]),
        }
    }
}
