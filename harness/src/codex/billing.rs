//! A rollout's requests. Its running totals repeat, restart and are copied, so each step is counted.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use subagents_core::Agent;
use subagents_core::event::{Charge, Tokens};

use super::commands::Commands;
use crate::facts::Facts;
use crate::transcripts::Count;
use crate::values::{label, str_of};

/// What must be remembered from one line to the next. It is stored in an agent's bookmark.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Reader {
    /// A child's rollout begins with a copy of its parent's, which ends at this line.
    own_from: Option<u64>,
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
        let is_own = line["ordinal"].as_u64() >= self.own_from;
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
                let is_repeat = self.total.replace(total) == Some(total);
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
}
