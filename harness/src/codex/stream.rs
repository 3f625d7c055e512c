//! `codex exec --json`, for `run`. It names the agent's own children; their rollouts tell the rest.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use serde_json::{Value, json};
use subagents_core::event::{About, Ending, Fact, Tokens, View};

use super::rollout;
use crate::facts::{Facts, Translator};
use crate::values::{self, items, label, str_of};

#[derive(Default)]
pub struct Stream {
    started: HashSet<String>,
    tokens: Tokens,
    home: PathBuf,
    thread: String,
    /// Each descendant's rollout, once that has been found.
    rollouts: BTreeMap<String, Option<PathBuf>>,
}

impl Translator for Stream {
    fn line(&mut self, line: &Value, facts: &mut Facts) {
        match str_of(&line["type"]) {
            "thread.started" => str_of(&line["thread_id"]).clone_into(&mut self.thread),
            "turn.started" | "item.updated" | "error" => {
                facts.push(None, Fact::Alive);
            }
            "item.started" => self.item(&line["item"], false, facts),
            "item.completed" => self.item(&line["item"], true, facts),
            "turn.completed" => {
                self.tokens = self.tokens + super::tokens(&line["usage"]);
                facts.tokens(None, self.tokens, None);
            }
            "turn.failed" => facts.failure = label(&line["error"]["message"]),
            other => facts.ignore(other, &[]),
        }
        if line["type"] == "turn.completed" || line["item"]["type"] == "collab_tool_call" {
            self.find_descendants(facts);
        }
    }
}

impl Stream {
    pub fn new(home: PathBuf) -> Self {
        Self { home, ..Self::default() }
    }

    fn find_descendants(&mut self, facts: &mut Facts) {
        let mut pending: Vec<_> = self.rollouts.keys().cloned().collect();
        while let Some(id) = pending.pop() {
            let known = self.rollouts.entry(id.clone()).or_default();
            if known.is_none() {
                *known = rollout::find_new(&self.home, &id);
                if let Some(path) = known {
                    facts.describe(Some(&id), rollout::about_child(path, &id, &self.thread));
                    facts.push(Some(&id), Fact::Alive);
                }
            }
            for (other, _) in known.clone().iter().flat_map(|path| rollout::contacts(path)) {
                if other != self.thread && !self.rollouts.contains_key(&other) {
                    self.rollouts.insert(other.clone(), None);
                    pending.push(other);
                }
            }
        }
    }

    fn item(&mut self, item: &Value, ended: bool, facts: &mut Facts) {
        let id = str_of(&item["id"]);
        let kind = str_of(&item["type"]);
        let (name, input) = match kind {
            "agent_message" if ended => {
                facts.reply(None, &item["text"]);
                return;
            }
            "command_execution" => ("Bash", json!({"command": item["command"]})),
            "file_change" => ("apply_patch", json!({"path": item["changes"][0]["path"]})),
            "web_search" => (kind, json!({"query": item["query"]})),
            "mcp_tool_call" | "collab_tool_call" => {
                (str_of(&item["tool"]), item["arguments"].clone())
            }
            other => {
                facts.ignore(other, &["agent_message", "reasoning", "todo_list", "error"]);
                return;
            }
        };
        if self.started.insert(id.to_owned()) {
            facts.tool_start(None, id, name, &input);
        }
        if ended {
            self.started.remove(id);
            facts.tool_end(None, id, item["status"] == "failed", &item["aggregated_output"]);
            if name == "apply_patch" {
                let changes = items(&item["changes"]);
                facts.changed_files(changes.iter().map(|change| str_of(&change["path"])));
            }
            children(item, facts);
            for child in items(&item["receiver_thread_ids"]) {
                self.rollouts.entry(str_of(child).to_owned()).or_default();
            }
        }
    }
}

fn children(call: &Value, facts: &mut Facts) {
    for id in items(&call["receiver_thread_ids"]).iter().filter_map(Value::as_str) {
        let child = Some(id);
        let state = &call["agents_states"][id];
        if call["tool"] == "spawn_agent" {
            let about = About {
                activity: values::headline(&call["prompt"]),
                spawned_by: label(&call["id"]),
                view: Some(View::Viewer),
                ..About::default()
            };
            facts.describe(child, about);
            // Not `Start`, which would undo an ending that its rollout already has.
            facts.push(child, Fact::Alive);
            facts.prompt(child, &call["prompt"]);
        }
        match str_of(&state["status"]) {
            "completed" => {
                facts.reply(child, &state["message"]);
                facts.end(child, Ending::Done, &Value::Null);
            }
            "errored" => facts.end(child, Ending::Failed, &state["message"]),
            "interrupted" | "shutdown" => facts.end(child, Ending::Cancelled, &Value::Null),
            _ => {}
        }
    }
}
