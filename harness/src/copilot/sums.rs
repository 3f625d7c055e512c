//! The spending of an older release, which logs only sums: at each shutdown, children included.

use std::collections::BTreeMap;

use semver::Version;
use serde_json::Value;
use subagents_core::event::{Charge, Tokens};
use subagents_core::text;

use super::events;
use crate::facts::Facts;
use crate::values::str_of;

/// From this release on, the sums run on through a resume. Before it they begin again.
const SUMS_RUN_ON: Version = Version::new(1, 0, 77);

#[derive(Default)]
pub struct Sums {
    /// The release that began the session. A resume does not name its own.
    release: Option<Version>,
    /// By model, the sums at the last shutdown.
    last: BTreeMap<String, Tokens>,
    /// The output tokens of the messages since then.
    output_since: u64,
    /// The output tokens of the messages that a shutdown left out, as it does after a rewind.
    output_left_out: u64,
}

impl Sums {
    pub fn read(&mut self, event: &Value, facts: &mut Facts) {
        let data = &event["data"];
        match str_of(&event["type"]) {
            "session.start" => self.release = str_of(&data["copilotVersion"]).parse().ok(),
            "assistant.message" => {
                let output = data["outputTokens"].as_u64().unwrap_or(0);
                self.output_since = self.output_since.saturating_add(output);
            }
            "session.shutdown" => self.read_shutdown(event, facts),
            _ => {}
        }
    }

    /// The output tokens that no sum has. Nothing tells of those requests' input.
    pub fn unsummed_output(&self) -> u64 {
        self.output_left_out.saturating_add(self.output_since)
    }

    fn read_shutdown(&mut self, event: &Value, facts: &mut Facts) {
        let metrics = event["data"]["modelMetrics"].as_object().into_iter().flatten();
        let sums: BTreeMap<_, _> =
            metrics.map(|(model, used)| (model.clone(), events::tokens(&used["usage"]))).collect();
        if !self.is_continued_by(&sums) {
            self.last.clear();
        }

        for (model, sum) in &sums {
            let tokens = sum.less(self.last.get(model).copied().unwrap_or_default());
            self.output_since = self.output_since.saturating_sub(tokens.output.unwrap_or(0));
            let charge = Charge { model: Some(text::label(model)), tokens, ..Charge::default() };
            facts.model_request(None, &format!("{} {model}", str_of(&event["id"])), charge);
        }
        self.last.extend(sums);
        self.output_left_out = self.unsummed_output();
        self.output_since = 0;
    }

    /// Whether these sums include the last ones.
    fn is_continued_by(&self, sums: &BTreeMap<String, Tokens>) -> bool {
        self.release.as_ref().is_some_and(|release| *release >= SUMS_RUN_ON)
            || output_of(sums) == output_of(&self.last).saturating_add(self.output_since)
    }
}

fn output_of(sums: &BTreeMap<String, Tokens>) -> u64 {
    sums.values().filter_map(|tokens| tokens.output).fold(0, u64::saturating_add)
}
