//! Antigravity, through `run`. Written from the description of its stream; never run.

use serde_json::Value;
use subagents_core::event::{About, Fact};

use crate::Support::Unverified;
use crate::facts::{self, Facts, Translator};
use crate::values::{label, str_of};
use crate::{Abilities, Adapter};

pub const ADAPTER: Adapter = Adapter {
    name: "antigravity",
    title: "Antigravity",
    programs: &["agy", "antigravity"],
    abilities: Abilities { tools: Unverified, view: Unverified, ..Abilities::NONE },
    own_controls: "Ctrl-C in its pane",
    stream: Some(facts::boxed::<Stream>),
    ..Adapter::DEFAULT
};

/// `agy --print --output-format stream-json`.
#[derive(Default)]
struct Stream {
    /// The steps that have begun and not ended.
    open: Vec<String>,
    text: String,
}

impl Translator for Stream {
    fn line(&mut self, line: &Value, facts: &mut Facts) {
        let event = str_of(&line["event"]);
        // The description does not say whether the fields are beside `event` or under its name.
        let fields = if line[event].is_object() { &line[event] } else { line };
        match event {
            "init" => {
                facts.describe(None, About { model: label(&fields["model"]), ..About::default() });
            }
            "step_update" => self.step(fields, facts),
            "result" => self.result(fields, facts),
            other => facts.ignore(other, &[]),
        }
    }
}

impl Stream {
    fn result(&mut self, result: &Value, facts: &mut Facts) {
        let streamed = Value::from(std::mem::take(&mut self.text));
        let response = &result["response"];
        facts.reply(None, if str_of(response).is_empty() { &streamed } else { response });

        facts.failure = label(&result["error"]).or(label(&result["error"]["message"]));
        if facts.failure.is_none() && is_any(&result["status"], &["error", "failed", "failure"]) {
            facts.failure = Some("it reported an error".to_owned());
        }
    }

    fn step(&mut self, step: &Value, facts: &mut Facts) {
        let id = format!("step {}", step["step_index"]);
        let kind = str_of(&step["step_type"]);
        let failed = is_any(&step["state"], &["error", "failed"]);
        let ended =
            failed || is_any(&step["state"], &["done", "completed", "canceled", "cancelled"]);
        if step["text_delta"].is_string()
            || is_any(&step["step_type"], &["user_input", "agent_response", ""])
        {
            self.text.push_str(str_of(&step["text_delta"]));
            facts.push(None, Fact::Alive);
            return;
        }

        if !self.open.contains(&id) {
            facts.reply(None, &std::mem::take(&mut self.text).into());
            facts.tool_start(None, &id, kind, &Value::Null);
            self.open.push(id.clone());
        }
        if ended {
            facts.tool_end(None, &id, failed, &Value::Null);
            self.open.retain(|open| *open != id);
        }
    }
}

fn is_any(value: &Value, words: &[&str]) -> bool {
    words.iter().any(|wanted| str_of(value).eq_ignore_ascii_case(wanted))
}
