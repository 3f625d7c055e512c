//! Records that a person has seen a pane's endings.

use std::time::{Duration, Instant};

use subagents_core::event::Fact;

use super::{Relay, Screen};

/// While a person watches a pane, its endings are marked together, this long after the first.
pub const MARKED_AFTER: Duration = Duration::from_secs(1);

impl Relay {
    /// A person is on their way to this pane, where a hidden sidebar would not report their
    /// arrival.
    pub(super) fn expect_visit(&mut self, pane: Option<u32>) {
        self.expected_visit = pane;
        self.visit_due.get_or_insert_with(|| Instant::now() + MARKED_AFTER);
    }

    pub(super) fn note_visits(&mut self, now: Instant) {
        let looked_at = self.holds.looked_at();
        if looked_at == self.rows.looked_at && self.visit_due.is_none_or(|due| now < due) {
            return;
        }

        // A pane that was just left was watched until now, so the old panes count as well.
        self.rows.looked_at.extend(&looked_at);
        self.rows.looked_at.extend(self.expected_visit.take());
        let mut seen = Vec::new();
        for agent in self.monitor.groups.values().flatten() {
            if agent.is_top_level() && agent.has_unseen() && self.rows.is_looked_at(agent) {
                seen.push(agent.event(self.system.now(), Fact::Seen));
            }
        }

        self.rows.looked_at = looked_at;
        self.visit_due = None;
        if !seen.is_empty() {
            self.monitor.record(&seen);
            self.is_behind = true;
        }
    }
}
