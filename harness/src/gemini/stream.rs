//! `gemini --output-format stream-json`, for `run`. A child is a call, and no more is told of it.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::Value;
use subagents_core::event::{About, Ending, Fact};

use super::{SPAWN_TOOL, WRITERS, calls};
use crate::facts::{Facts, OpenCall, Translator};
use crate::past::{file_name, list_folder};
use crate::transcripts;
use crate::values::{self, items, label, str_of};

#[derive(Default)]
pub struct Stream {
    home: PathBuf,
    session: String,
    /// The pieces of the reply that is being written.
    text: String,
    /// By the call's id.
    calls: HashMap<String, OpenCall>,
    /// The children whose calls have returned. The stream calls a failed child a success too. The
    /// transcript has the truth, but is written just after the stream.
    returned: Vec<String>,
}

impl Stream {
    pub fn new(home: PathBuf) -> Self {
        Self { home, ..Self::default() }
    }

    fn end_returned_children(&mut self, facts: &mut Facts) {
        if self.returned.is_empty() {
            return;
        }
        for transcript in self.transcripts() {
            for reply in transcripts::lines_with(&transcript, &[SPAWN_TOOL]) {
                for call in items(&reply["toolCalls"]) {
                    self.returned.retain(|child| {
                        call["id"] != **child || !calls::child_end_on_record(child, call, facts)
                    });
                }
            }
        }
    }

    /// The main agent's files: `tmp/PROJECT/chats/session-TIME-START_OF_ID.jsonl`.
    fn transcripts(&self) -> Vec<PathBuf> {
        let ending = format!("-{:.8}.jsonl", self.session);
        let projects = list_folder(self.home.join("tmp"));
        let files = projects.iter().flat_map(|project| list_folder(project.join("chats")));
        files.filter(|path| file_name(path).is_some_and(|name| name.ends_with(&ending))).collect()
    }
}

impl Translator for Stream {
    fn line(&mut self, line: &Value, facts: &mut Facts) {
        self.end_returned_children(facts);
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
                str_of(&line["session_id"]).clone_into(&mut self.session);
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
                if name == SPAWN_TOOL && failed {
                    facts.end(Some(id), Ending::Failed, &line["error"]["message"]);
                } else if name == SPAWN_TOOL {
                    self.returned.push(id.to_owned());
                }
            }
            "result" => {
                for child in self.returned.drain(..) {
                    facts.end(Some(&child), Ending::Lost, &"its harness kept no outcome".into());
                }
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
