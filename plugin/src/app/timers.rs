//! Everything that is due later, on as few of Zellij's timers as will do.

use std::time::Duration;

use subagents_core::time::Time;
use subagents_core::wire::RelayMessage;

use super::App;
use crate::host::Host;

/// A timer can fire this much early.
const TIMER_SLACK: Duration = Duration::from_millis(5);
/// A deadline that is further away than this shows that the clock was set back.
const LONGEST_WAIT_SECS: u64 = 60;

impl App {
    /// Does whatever is due. Returns whether anything on the screen may have changed.
    pub(super) fn tick(&mut self, host: &mut impl Host) -> bool {
        let now = host.now();
        // Timers fire in order, so this timer was the earliest.
        self.timers.pop_first();

        if take_if_due(&mut self.link.greeting_due, now) {
            self.link.greet(host);
        }
        if take_if_due(&mut self.swap_claim_due, now) && self.shared.pending_swap.is_some() {
            host.tell(RelayMessage::Claim);
        }
        if take_if_due(&mut self.pane_check_due, now) {
            self.report_closed_panes(host);
        }
        if std::mem::take(&mut self.adjustment_due) {
            self.adjust_own_pane(host);
        }
        let commands = std::mem::take(&mut self.commands);
        for command in &commands {
            self.command(command, host);
        }
        !commands.is_empty() || take_if_due(&mut self.frame.stale_at, now)
    }

    fn report_closed_panes(&self, host: &mut impl Host) {
        let missing =
            self.tree.panes_in_use().filter(|pane| self.workspace.terminal(*pane).is_none());
        let closed: Vec<_> = missing.filter(|pane| host.has_ended(*pane)).collect();
        if !closed.is_empty() {
            host.tell(RelayMessage::Closed(closed));
        }
    }

    /// With nothing on the screen that ages, no timer is set at all.
    pub(super) fn set_timer(&mut self, host: &mut impl Host) {
        let Some(next) = self.next_deadline() else { return };
        if self.timers.first().is_none_or(|earliest| next < *earliest) {
            self.timers.insert(next);
            host.set_timer(next.since(host.now()));
        }
    }

    fn next_deadline(&self) -> Option<Time> {
        let repaint = if self.is_on_screen() { self.frame.stale_at } else { None };
        let has_work_now = !self.commands.is_empty() || self.adjustment_due;
        let at_once = if has_work_now { Some(Time::default()) } else { None };
        let deadlines =
            [self.link.greeting_due, self.swap_claim_due, self.pane_check_due, repaint, at_once];
        deadlines.into_iter().flatten().min()
    }
}

/// Clears a deadline that has come. Returns whether it had.
fn take_if_due(deadline: &mut Option<Time>, now: Time) -> bool {
    let taken = deadline
        .take_if(|at| *at <= now + TIMER_SLACK || at.since(now).as_secs() > LONGEST_WAIT_SECS);
    taken.is_some()
}
