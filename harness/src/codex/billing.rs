//! A rollout's requests. Its running totals repeat, restart and are copied, so each step is counted.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use subagents_core::Agent;
use subagents_core::event::{Charge, Tokens};

use super::commands::Commands;
use super::copied::UnmarkedCopy;
use crate::facts::Facts;
use crate::transcripts::Count;
use crate::values::{label, str_of};

/// What must be remembered from one line to the next. It is stored in an agent's bookmark.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Reader {
    /// A child's rollout begins with a copy of its parent's, which ends at this line.
    own_from: Option<u64>,
    unmarked_copy: UnmarkedCopy,
    /// The id of the rollout being read, if a rewind began it.
    pub rewind: Option<String>,
    /// The rollout goes on from another, and the model has yet to answer in it. Any count is old.
    has_only_base: bool,
    total: Option<u64>,
    turn: String,
    model: Option<String>,
    tier: String,
    pub commands: Commands,
}

impl Reader {
    pub fn of(count: &Count) -> Self {
        // An earlier release stored only `own_from`.
        serde_json::from_str(&count.reader_state).unwrap_or_else(|_| Self {
            own_from: count.reader_state.parse().ok(),
            total: count.usage.tokens.map(Tokens::total),
            ..Self::default()
        })
    }

    /// Counts the line. Returns whether it is the agent's own, and not a copy of its parent's.
    pub fn read(
        &mut self,
        agent: &Agent,
        line: &Value,
        count: &mut Count,
        facts: &mut Facts,
    ) -> bool {
        let event = &line["payload"];
        self.own_from = self.own_from.or(event["subagent_history_start_ordinal"].as_u64());
        let is_own = match self.own_from {
            Some(first) => line["ordinal"].as_u64() >= Some(first),
            None => !self.unmarked_copy.has(line),
        };
        self.note_base(line);
        match event["type"].as_str().unwrap_or(str_of(&line["type"])) {
            "session_meta" => self.turn = label(&event["id"]).unwrap_or_default(),
            "turn_context" => {
                self.turn = label(&event["turn_id"]).unwrap_or(std::mem::take(&mut self.turn));
                self.model = label(&event["model"]);
            }
            "token_usage_record" => self.model = label(&event["model"]).or(self.model.take()),
            "thread_settings_applied" => {
                let tier = label(&event["thread_settings"]["service_tier"]);
                self.tier =
                    tier.filter(|tier| tier != "default" && tier != "auto").unwrap_or_default();
            }
            "token_count" if event["info"].is_object() => {
                let info = &event["info"];
                let total = super::tokens(&info["total_token_usage"]).total();
                let is_repeat = self.total.replace(total) == Some(total) || self.has_only_base;
                if is_own && total > 0 && !is_repeat {
                    let model = self.model.clone().or(agent.model.clone());
                    let charge = Charge {
                        tier: self.tier.clone(),
                        ..Charge::of(model, super::tokens(&info["last_token_usage"]))
                    };
                    count.add_request(None, &format!("{} {total}", self.turn), charge, facts);
                }
                if is_own {
                    count.usage.context = info["last_token_usage"]["total_tokens"].as_u64();
                    count.usage.context_limit = info["model_context_window"].as_u64();
                }
            }
            _ => {}
        }
        is_own
    }

    fn note_base(&mut self, line: &Value) {
        let event = &line["payload"];
        match str_of(&line["type"]) {
            "session_meta" if event["history_base"].is_object() => {
                self.has_only_base = true;
                self.total = None;
            }
            "token_usage_record" | "compacted" => self.has_only_base = false,
            // What the model is told has a role other than its own.
            "response_item" if event["role"].is_null() || event["role"] == "assistant" => {
                self.has_only_base = false;
            }
            _ => {}
        }
    }
}
