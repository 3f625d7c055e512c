//! The scripts by which the model makes its calls. A rollout with numbered lines has an item for
//! each of those calls. An older rollout has only the script, which then counts as the call.

use serde_json::Value;
use subagents_core::Time;
use subagents_core::transcript::Body;

use crate::past::PastAgent;
use crate::values::{self, str_of, to_text};

#[derive(Default)]
pub struct Scripts {
    /// The script that has had no result and no item yet, as a call.
    open: Option<(Time, Body)>,
}

impl Scripts {
    pub fn read(&mut self, agent: &mut PastAgent, at: Time, line: &Value) {
        let event = &line["payload"];
        let is_numbered = line["ordinal"].is_u64();
        match str_of(&event["type"]) {
            "custom_tool_call" if event["name"] == "exec" => {
                self.finish(agent);
                let call =
                    values::call(&event["call_id"], &event["name"], &event["input"], Vec::new());
                self.open = Some((at, call));
            }
            "item_completed" if str_of(&event["item"]["id"]).starts_with("exec-") => {
                self.open = None;
            }
            "custom_tool_call_output" => {
                let id = str_of(&event["call_id"]);
                let Some((began, call)) = self.open.take_if(|(_, call)| has_id(call, id)) else {
                    return;
                };
                let text = to_text(&event["output"]);
                let failed = text.starts_with("Script failed");
                // A call that was refused has no item. One that still runs has its item later.
                if failed || !is_numbered {
                    agent.add_entries(began, [call]);
                    agent.add_entries(at, [Body::ToolResult { id: id.to_owned(), text, failed }]);
                }
            }
            _ => {}
        }
    }

    /// Records a script that never returned.
    pub fn finish(&mut self, agent: &mut PastAgent) {
        if let Some((began, call)) = self.open.take() {
            agent.add_entries(began, [call]);
        }
    }
}

fn has_id(call: &Body, wanted: &str) -> bool {
    matches!(call, Body::ToolCall { id, .. } if id == wanted)
}
