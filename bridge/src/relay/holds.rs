//! The hooks that keep a pane's own dialog back while nobody looks at that pane.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use subagents_core::Time;
use subagents_core::wire::{Focus, Reply};

/// When a person changes tabs, one sidebar stops watching a moment before the next begins.
const UNWATCHED_FOR: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Holds {
    /// The latest word of each sidebar, by client and plugin.
    sidebars: BTreeMap<(u16, u32), (Time, Option<Focus>)>,
    /// Each hook's pane, by its connection. Dropping the line lets go.
    held: BTreeMap<u64, (u32, Sender<Reply>)>,
    unwatched_since: Option<Instant>,
}

impl Holds {
    pub fn look(&mut self, client: u16, plugin: u32, at: Time, focus: Option<Focus>) {
        let known = self.sidebars.entry((client, plugin)).or_default();
        if at >= known.0 {
            *known = (at, focus);
        }
    }

    /// `covered` are the panes that a viewer stands in front of.
    pub fn hold(&mut self, hook: u64, pane: u32, covered: &[u32], line: Sender<Reply>) {
        if self.is_watched() && !self.is_focused(pane, covered) {
            let _ = line.send(Reply::Done(None));
            self.held.insert(hook, (pane, line));
        }
    }

    pub fn hook_left(&mut self, hook: u64) {
        self.held.remove(&hook);
    }

    pub fn let_go(&mut self, now: Instant, covered: &[u32]) {
        let is_at_risk = !self.held.is_empty() && !self.is_watched();
        self.unwatched_since = is_at_risk.then(|| self.unwatched_since.unwrap_or(now));
        let mut held = std::mem::take(&mut self.held);
        match self.deadline().is_some_and(|at| now >= at) {
            true => self.unwatched_since = None,
            false => {
                held.retain(|_, (pane, _)| !self.is_focused(*pane, covered));
                self.held = held;
            }
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.unwatched_since.map(|since| since + UNWATCHED_FOR)
    }

    /// The terminals that people are looking at.
    pub fn looked_at(&self) -> BTreeSet<u32> {
        self.watchers().filter_map(|(_, focus)| focus.active).collect()
    }

    fn watchers(&self) -> impl Iterator<Item = (u16, &Focus)> {
        self.sidebars
            .iter()
            .filter_map(|((client, _), (_, focus))| Some((*client, focus.as_ref()?)))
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
        let (line, replies) = channel();
        holds.hold(1, 7, &[], line);
        replies
    }

    fn is_held(replies: &Receiver<Reply>) -> bool {
        replies.try_iter().for_each(drop);
        replies.try_recv() == Err(TryRecvError::Empty)
    }

    #[test]
    fn nothing_is_held_unless_every_client_is_known_to_look_elsewhere() {
        let mut holds = Holds::default();
        assert!(!is_held(&hold(&mut holds)));
        holds.look(1, 0, Time(1), on(7, &[]));
        assert!(!is_held(&hold(&mut holds)));
        holds.look(1, 0, Time(2), on(8, &[2]));
        assert!(!is_held(&hold(&mut holds)));
        holds.look(2, 0, Time(3), on(8, &[1]));
        assert!(is_held(&hold(&mut holds)));
    }

    #[test]
    fn focus_lets_go_though_an_older_report_overtakes_it() {
        let mut holds = Holds::default();
        holds.look(1, 0, Time(1), on(8, &[]));
        let replies = hold(&mut holds);
        holds.look(1, 0, Time(3), on(7, &[]));
        holds.look(1, 0, Time(2), on(9, &[]));
        holds.let_go(Instant::now(), &[7]);
        assert!(is_held(&replies), "a viewer is in front of the pane");
        holds.let_go(Instant::now(), &[]);
        assert!(!is_held(&replies));
    }

    #[test]
    fn a_change_of_tab_keeps_a_hold_and_a_detach_ends_it() {
        let (mut holds, now) = (Holds::default(), Instant::now());
        holds.look(1, 0, Time(1), on(8, &[]));
        let replies = hold(&mut holds);
        holds.look(1, 0, Time(2), None);
        holds.let_go(now, &[]);
        holds.look(1, 5, Time(3), on(9, &[]));
        holds.let_go(now + UNWATCHED_FOR, &[]);
        assert!(is_held(&replies));
        holds.look(1, 5, Time(4), None);
        holds.let_go(now + UNWATCHED_FOR, &[]);
        holds.let_go(holds.deadline().unwrap(), &[]);
        assert!(!is_held(&replies));
    }
}
