//! The hooks that keep a pane's own dialog back while nobody looks at that pane.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use subagents_core::Time;
use subagents_core::wire::{Focus, Reply, ShownIn};

use super::SidebarId;

/// When a person changes tabs, one sidebar stops watching a moment before the next begins.
const UNWATCHED_FOR: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Holds {
    /// The latest report of each sidebar.
    sidebars: BTreeMap<SidebarId, FocusReport>,
    /// By the number of the hook's connection.
    held: HashMap<u64, HeldHook>,
    unwatched_since: Option<Instant>,
}

#[derive(Default)]
struct FocusReport {
    at: Time,
    /// None unless the sidebar is on the screen.
    focus: Option<Focus>,
}

struct HeldHook {
    pane: u32,
    shown_in: ShownIn,
    /// Dropping this closes the connection, which makes the hook let go.
    _replies: Sender<Reply>,
}

impl Holds {
    /// Reports can arrive out of order, so an older report never replaces a newer one.
    pub fn report_focus(&mut self, client: u16, plugin: u32, at: Time, focus: Option<Focus>) {
        let known = self.sidebars.entry(SidebarId { client, plugin }).or_default();
        if at >= known.at {
            *known = FocusReport { at, focus };
        }
    }

    /// Holds the hook if its request is on a screen, and its pane is not in focus. `covered` are
    /// the panes that a viewer stands in front of.
    pub fn hold(
        &mut self,
        hook: u64,
        pane: u32,
        shown_in: ShownIn,
        covered: &[u32],
        replies: Sender<Reply>,
    ) {
        let is_shown = shown_in == ShownIn::Watch || self.is_watched();
        if is_shown && !self.is_focused(pane, covered) {
            let _ = replies.send(Reply::Done(None));
            self.held.insert(hook, HeldHook { pane, shown_in, _replies: replies });
        }
    }

    pub fn hook_left(&mut self, hook: u64) {
        self.held.remove(&hook);
    }

    /// Lets go of the hooks whose panes are in focus, and of the sidebar's once nobody watches it.
    pub fn let_go(&mut self, now: Instant, covered: &[u32]) {
        let is_for_watch = |hook: &HeldHook| hook.shown_in == ShownIn::Watch;
        if self.held.values().all(is_for_watch) || self.is_watched() {
            self.unwatched_since = None;
        } else {
            self.unwatched_since.get_or_insert(now);
        }
        if self.deadline().is_some_and(|at| now >= at) {
            self.unwatched_since = None;
            self.held.retain(|_, hook| is_for_watch(hook));
        }

        let mut held = std::mem::take(&mut self.held);
        held.retain(|_, hook| !self.is_focused(hook.pane, covered));
        self.held = held;
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.unwatched_since.map(|since| since + UNWATCHED_FOR)
    }

    /// The terminals that people are looking at.
    pub fn looked_at(&self) -> BTreeSet<u32> {
        self.watchers().filter_map(|(_, focus)| focus.active).collect()
    }

    /// The clients whose focus is known, each with that focus.
    fn watchers(&self) -> impl Iterator<Item = (u16, &Focus)> {
        self.sidebars
            .iter()
            .filter_map(|(sidebar, report)| Some((sidebar.client, report.focus.as_ref()?)))
    }

    /// Whether somebody is attached, and every client's focus is known.
    fn is_watched(&self) -> bool {
        let mut others = self.watchers().flat_map(|(_, focus)| &focus.other_clients);
        self.watchers().next().is_some()
            && others.all(|other| self.watchers().any(|(client, _)| client == *other))
    }

    fn is_focused(&self, pane: u32, covered: &[u32]) -> bool {
        !covered.contains(&pane) && self.watchers().any(|(_, focus)| focus.pane == Some(pane))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{Receiver, TryRecvError, channel};

    use super::*;

    fn on(pane: u32, other_clients: &[u16]) -> Option<Focus> {
        Some(Focus {
            pane: Some(pane),
            active: Some(pane),
            other_clients: other_clients.iter().copied().collect(),
        })
    }

    fn hold(holds: &mut Holds) -> Receiver<Reply> {
        let (sender, replies) = channel();
        holds.hold(1, 7, ShownIn::Sidebar, &[], sender);
        replies
    }

    fn is_held(replies: &Receiver<Reply>) -> bool {
        while replies.try_recv().is_ok() {}
        replies.try_recv() == Err(TryRecvError::Empty)
    }

    #[test]
    fn nothing_is_held_unless_every_client_is_known_to_look_elsewhere() {
        let mut holds = Holds::default();
        assert!(!is_held(&hold(&mut holds)));
        holds.report_focus(1, 0, Time(1), on(7, &[]));
        assert!(!is_held(&hold(&mut holds)));
        holds.report_focus(1, 0, Time(2), on(8, &[2]));
        assert!(!is_held(&hold(&mut holds)));
        holds.report_focus(2, 0, Time(3), on(8, &[1]));
        assert!(is_held(&hold(&mut holds)));
    }

    #[test]
    fn focus_lets_go_though_an_older_report_overtakes_it() {
        let mut holds = Holds::default();
        holds.report_focus(1, 0, Time(1), on(8, &[]));
        let replies = hold(&mut holds);
        holds.report_focus(1, 0, Time(3), on(7, &[]));
        holds.report_focus(1, 0, Time(2), on(9, &[]));
        holds.let_go(Instant::now(), &[7]);
        assert!(is_held(&replies), "a viewer is in front of the pane");
        holds.let_go(Instant::now(), &[]);
        assert!(!is_held(&replies));
    }

    #[test]
    fn a_change_of_tab_keeps_a_hold_and_a_detach_ends_it() {
        let mut holds = Holds::default();
        let now = Instant::now();
        holds.report_focus(1, 0, Time(1), on(8, &[]));
        let replies = hold(&mut holds);
        holds.report_focus(1, 0, Time(2), None);
        holds.let_go(now, &[]);
        holds.report_focus(1, 5, Time(3), on(9, &[]));
        holds.let_go(now + UNWATCHED_FOR, &[]);
        assert!(is_held(&replies));
        holds.report_focus(1, 5, Time(4), None);
        holds.let_go(now + UNWATCHED_FOR, &[]);
        holds.let_go(holds.deadline().unwrap(), &[]);
        assert!(!is_held(&replies));
    }
}
