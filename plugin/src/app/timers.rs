//! Everything that is due later, on as few of Zellij's timers as will do.

use std::time::Duration;

use subagents_core::time::Time;
use subagents_core::wire::Request;

use super::App;
use crate::host::{Host, Job};

impl App {
    pub(super) fn tick(&mut self, host: &mut impl Host) -> bool {
        let now = host.now();
        // Timers fire in order, so this one was the earliest.
        self.timers.pop_first();
        // A timer can fire a hair early, and the clock can be set back.
        let is_due =
            |at: &mut Time| *at <= now + Duration::from_millis(5) || at.since(now).as_secs() > 60;
        if self.link.due.take_if(is_due).is_some() {
            self.link.greet(host);
        }
        if self.claim_due.take_if(is_due).is_some() && self.shared.chore.is_some() {
            host.run(Job::Tell(Request::Claim));
        }
        if self.pane_check_due.take_if(is_due).is_some() {
            let missing =
                self.roster.panes_in_use().filter(|pane| self.workspace.terminal(*pane).is_none());
            let closed: Vec<_> = missing.filter(|pane| host.has_ended(*pane)).collect();
            if !closed.is_empty() {
                host.run(Job::Tell(Request::Closed(closed)));
            }
        }
        if std::mem::take(&mut self.room_check_due) {
            self.follow_room(host);
        }
        let commands = std::mem::take(&mut self.commands);
        commands.iter().for_each(|command| self.command(command, host));
        !commands.is_empty() || self.frame.stale_at.take_if(is_due).is_some()
    }

    /// With nothing on the screen that ages, no timer is set at all.
    pub(super) fn set_timer(&mut self, host: &mut impl Host) {
        let repaint = self.frame.stale_at.filter(|_| self.visible && !self.own_pane.hidden);
        let at_once = (!self.commands.is_empty() || self.room_check_due).then(Time::default);
        let next = [self.link.due, self.claim_due, self.pane_check_due, repaint, at_once]
            .into_iter()
            .flatten()
            .min();
        if let Some(next) = next.filter(|next| self.timers.first().is_none_or(|set| next < set)) {
            self.timers.insert(next);
            host.set_timer(next.since(host.now()));
        }
    }
}
