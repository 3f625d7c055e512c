//! What the relay's updates and replies do.

use std::time::Duration;

use subagents_core::tree::State;
use subagents_core::wire::{self, RelayMessage, Reply, Row, Settings, Shared, Sight, Update};

use super::{App, MISSING_PANE_GRACE, NOTICE_LASTS};
use crate::dialog::Dialog;
use crate::host::{Host, Job};
use crate::request::RequestDialog;
use crate::tree::Tree;

/// A sidebar that nobody sees lets the sidebars on the screen claim a swap first.
const UNSEEN_CLAIM_DELAY: Duration = Duration::from_millis(200);

impl App {
    /// Returns whether anything on the screen changed.
    pub(super) fn apply(&mut self, update: Update, host: &mut impl Host) -> bool {
        let on_screen = update.rows.iter().any(|row| self.frame.agents.contains(&row.id));
        if let Some(failure) = update.rows.iter().find_map(|row| self.vanishing_failure(row)) {
            self.say(&failure, host.now());
        }
        self.items_are_stale |= self.tree.apply(update.rows, &update.gone);
        self.notice.take_if(|notice| notice.waiting.is_some_and(|id| !self.tree.is_waiting(id)));
        if let Some(shared) = update.shared {
            self.apply_shared(shared, host);
        }
        self.close_outdated_dialog();
        on_screen || self.items_are_stale
    }

    /// A child that fails in the active pane leaves the list, and no mark stays behind.
    fn vanishing_failure(&self, row: &Row) -> Option<String> {
        let was_live = self.tree.get(row.id)?.state.ending().is_none();
        let is_watched =
            self.pane_of(row.id).is_some_and(|pane| self.workspace.active == Some(pane));
        let reason = row.activity.as_deref().unwrap_or("no reason given");
        (was_live && is_watched && row.parent.is_some() && row.state == State::Failed)
            .then(|| format!("{} failed: {reason}", row.name))
    }

    fn apply_shared(&mut self, shared: Shared, host: &mut impl Host) {
        let is_new_swap =
            shared.pending_swap.is_some() && shared.pending_swap != self.shared.pending_swap;
        if is_new_swap {
            if self.visible {
                host.tell(RelayMessage::Claim);
            } else {
                self.swap_claim_due = Some(host.now() + UNSEEN_CLAIM_DELAY);
            }
        }
        if let Some((at, notice)) = &shared.notice
            && shared.notice != self.shared.notice
            && host.now().since(*at) < NOTICE_LASTS
        {
            self.say(notice, host.now());
        }
        self.adjustment_due |= shared.hide_all != self.shared.hide_all;

        let is_new_visit = shared.visited != self.shared.visited;
        if shared == self.shared && self.is_standalone {
            return;
        }
        self.shared = shared;
        self.mark_items_stale();
        if is_new_visit {
            self.reveal_visited();
        }
        self.wake_if_wanted(host);
    }

    /// Returns whether anything on the screen may have changed.
    pub(super) fn finished(
        &mut self,
        job: &Job,
        status: Option<i32>,
        stdout: &[u8],
        stderr: &str,
        host: &mut impl Host,
    ) -> bool {
        let Job::Tell(request) = job else {
            self.link.relay_ended(status, stderr, host);
            return true;
        };
        match serde_json::from_slice(stdout) {
            Ok(reply) => return self.replied(request, reply, host),
            Err(_) if *request != RelayMessage::Hello => self.link.greet(host),
            Err(_) if status == Some(wire::NO_RELAY.into()) => {
                self.link.found_no_relay(stderr, host);
            }
            Err(_) => self.link.greeting_failed(stderr, host),
        }
        true
    }

    /// Returns whether anything on the screen may have changed.
    pub(super) fn replied(
        &mut self,
        request: &RelayMessage,
        reply: Reply,
        host: &mut impl Host,
    ) -> bool {
        match reply {
            Reply::Welcome { version, state, settings } => {
                self.welcome(version, state, settings, host);
            }
            Reply::Swap(swap) => {
                self.view_swaps.perform(swap, &self.workspace, host);
                return false;
            }
            Reply::GoTo(id) => self.visit(id, host),
            Reply::OpenRequest { id, key, text, choices } => {
                let request = RequestDialog { id, key, text, choices, chosen: Vec::new() };
                self.open(Dialog::Request(request), host);
            }
            Reply::Refused(why) if *request == RelayMessage::Hello => {
                self.link.greeting_failed(&why, host);
            }
            Reply::Refused(message) | Reply::Done(Some(message)) => {
                if matches!(request, RelayMessage::Inspect(_)) && self.dialog.take().is_some() {
                    self.leave_after_dialog(host);
                }
                self.say(&message, host.now());
            }
            Reply::Done(None) | Reply::Show(_) | Reply::Review(_) => return false,
        }
        true
    }

    fn welcome(&mut self, version: u32, state: Update, settings: Settings, host: &mut impl Host) {
        if version != wire::VERSION {
            self.unusable =
                Some("The bridge was upgraded. Start a new session to get its sidebar.".into());
        }
        let is_first = self.settings == Settings::default();
        self.tree = Tree::default();
        self.settings = settings;
        self.sight = Sight::default();
        let held = self.link.welcome(&state, host);
        for update in [state].into_iter().chain(held) {
            self.apply(update, host);
        }
        // The rows that have just come may push a new tab's own pane off the screen.
        if is_first {
            self.reveal_active_pane();
        }

        // The relay may be new, and then knows nothing that this sidebar told the last.
        if self.visible
            && let Some(name) = &self.session
        {
            host.tell(RelayMessage::Named(name.clone()));
        }
        self.bind_keys(host);
        self.pane_check_due =
            if self.visible { Some(host.now() + MISSING_PANE_GRACE) } else { None };
        self.tell_focus(host);
        self.terminals.clear();
        self.tell_terminals(host);
        self.adjust_own_pane(host);
    }
}
