//! A command that outlasts its call's wait goes on behind the agent, and no hook tells of its end.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use subagents_core::Agent;
use subagents_core::event::Fact;

use crate::facts::Facts;
use crate::values::{label, str_of};

/// What must be remembered from one line of a rollout to the next.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Commands {
    /// One of the model's calls has no output yet.
    is_in_call: bool,
    /// The ids of the commands that ended during that call.
    ended: Vec<String>,
}

impl Commands {
    /// A command that ends during a call may be that call's own, and then a hook follows with its
    /// result. So it is closed only after the call's output.
    pub fn read(&mut self, agent: &Agent, event: &Value, facts: &mut Facts) {
        let item = &event["item"];
        match str_of(&event["type"]) {
            "function_call" | "custom_tool_call" => self.is_in_call = true,
            "function_call_output" | "custom_tool_call_output" | "task_started" => {
                self.is_in_call = false;
            }
            "item_completed" if item["type"] == "CommandExecution" => {
                self.ended.extend(label(&item["id"]));
            }
            _ => {}
        }
        if self.is_in_call || self.ended.is_empty() {
            return;
        }
        let ids = std::mem::take(&mut self.ended);
        if agent.tool.is_some() {
            facts.push(None, Fact::ToolsOver { ids, keys: Vec::new() });
        }
    }
}
