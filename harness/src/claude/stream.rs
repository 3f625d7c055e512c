//! `claude -p --output-format stream-json`, for `run`.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;
use subagents_core::event::{About, Ending, Fact, Parent, Tokens, View};

use super::{edits, files, tools};
use crate::edits::Stage;
use crate::facts::{Facts, OpenCall, Translator};
use crate::values::{self, items, label, str_of};

#[derive(Default)]
pub struct Stream {
    /// Children by the call that started them.
    children: HashMap<String, String>,
    /// By the call's id.
    calls: HashMap<String, OpenCall>,
    /// Each turn has a result of its own, and a background child's report begins another.
    tokens: Tokens,
    cwd: Value,
}

impl Translator for Stream {
    fn line(&mut self, line: &Value, facts: &mut Facts) {
        match str_of(&line["type"]) {
            "system" => self.system(line, facts),
            "assistant" | "user" => self.message(line, facts),
            "result" => self.result(line, facts),
            other => {
                facts.ignore(
                    other,
                    &["stream_event", "rate_limit_event", "tool_progress", "tool_use_summary"],
                );
            }
        }
    }
}

impl Stream {
    fn result(&mut self, line: &Value, facts: &mut Facts) {
        let used = &line["usage"];
        let tokens = values::tokens_excluding_cache(
            &used["input_tokens"],
            &used["output_tokens"],
            &used["cache_read_input_tokens"],
            &used["cache_creation_input_tokens"],
        );
        self.tokens = self.tokens + tokens;
        // The cost includes the children's, for whom the stream has no totals.
        facts.tokens(None, self.tokens, line["total_cost_usd"].as_f64());
        facts.failure = if line["is_error"] == true {
            label(&line["result"]).or(label(&line["subtype"]))
        } else {
            None
        };
    }

    fn system(&mut self, line: &Value, facts: &mut Facts) {
        let task = line["task_id"].as_str();
        let child = task.filter(|task| self.children.values().any(|child| child == task));
        match str_of(&line["subtype"]) {
            "init" => {
                self.cwd = line["cwd"].clone();
                facts.describe(None, About { model: label(&line["model"]), ..About::default() });
            }
            // Background shell commands are tasks too.
            "task_started" if line["task_type"] == "local_agent" && task.is_some() => {
                self.children.insert(
                    str_of(&line["tool_use_id"]).to_owned(),
                    str_of(&line["task_id"]).to_owned(),
                );
                let about = About {
                    parent: Some(
                        label(&line["parent_task_id"]).map_or(Parent::Main, Parent::Child),
                    ),
                    spawned_by: label(&line["tool_use_id"]),
                    background: line["is_backgrounded"].as_bool(),
                    view: Some(View::Viewer),
                    ..files::naming(line["subagent_type"].as_str(), line["description"].as_str())
                };
                facts.push(task, Fact::Start(about));
                facts.prompt(task, &line["prompt"]);
            }
            "task_progress" if child.is_some() => facts.push(child, Fact::Alive),
            "task_notification" if child.is_some() => match str_of(&line["status"]) {
                "completed" => {
                    facts.reply(child, &line["summary"]);
                    facts.end(child, Ending::Done, &Value::Null);
                }
                "failed" => facts.end(child, Ending::Failed, &line["summary"]),
                _ => facts.end(child, Ending::Cancelled, &Value::Null),
            },
            _ => {}
        }
    }

    fn message(&mut self, line: &Value, facts: &mut Facts) {
        let spawn = line["parent_tool_use_id"].as_str();
        // Older versions announce no tasks, and name a child only by the call that started it.
        let agent =
            spawn.map(|call| self.children.get(call).map_or(call, String::as_str).to_owned());
        let agent = agent.as_deref();
        if spawn == agent
            && let Some(call) = spawn
            && let Some(OpenCall { input, .. }) = self.calls.get(call)
        {
            let named =
                files::naming(input["subagent_type"].as_str(), input["description"].as_str());
            facts.describe(agent, About { view: Some(View::Viewer), ..named });
            facts.push(agent, Fact::Alive);
        }
        for block in items(&line["message"]["content"]) {
            match str_of(&block["type"]) {
                "text" if line["type"] == "assistant" => facts.reply(agent, &block["text"]),
                "tool_use" => {
                    let id = str_of(&block["id"]);
                    let name = str_of(&block["name"]);
                    facts.tool_start(agent, id, name, &block["input"]);
                    self.calls.insert(
                        id.to_owned(),
                        OpenCall { name: name.to_owned(), input: block["input"].clone() },
                    );
                }
                "tool_result" => self.tool_result(agent, block, &line["tool_use_result"], facts),
                _ => {}
            }
        }
    }

    fn tool_result(
        &mut self,
        agent: Option<&str>,
        block: &Value,
        result: &Value,
        facts: &mut Facts,
    ) {
        let id = str_of(&block["tool_use_id"]);
        let failed = block["is_error"] == true;
        let OpenCall { name, input } = self.calls.remove(id).unwrap_or_default();
        facts.tool_end(agent, id, failed, &block["content"]);
        if edits::is_edit_tool(&name) {
            facts.changed_file(&input);
            let response = edits::Response::deserialize(result).unwrap_or_default();
            let call = edits::file_call(agent, id, Stage::after(failed), &name, &input, response);
            facts.file_calls.extend(call.map(|call| call.within(&self.cwd)));
        }

        // A child that was not announced as a task ends with its call.
        if tools::spawns(&name) && !self.children.contains_key(id) {
            let ending = if failed { Ending::Failed } else { Ending::Done };
            facts.end(Some(id), ending, &Value::Null);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_edited_notebook_is_a_changed_file() {
        let input = json!({"notebook_path": "plots.ipynb"});
        let call = json!({"type": "tool_use", "id": "1", "name": "NotebookEdit", "input": input});
        let result = json!({"type": "tool_result", "tool_use_id": "1"});
        let mut stream = Stream::default();
        let mut facts = Facts::default();
        for (role, block) in [("assistant", call), ("user", result)] {
            stream.line(&json!({"type": role, "message": {"content": [block]}}), &mut facts);
        }
        let Some((_, Fact::ToolEnd(end))) = facts.items.last() else { panic!("no call ended") };
        assert_eq!(end.changed.as_deref(), Some("plots.ipynb"));
    }
}
