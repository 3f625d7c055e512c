//! What each pane should show, and how far its viewer has got. Every click of every
//! client passes through here, so one click opens one viewer.

use std::collections::BTreeMap;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use subagents_core::wire::{Reply, Subject, Swap};

/// A claimed swap whose sidebar went away is given up after this.
const SWAP_WITHIN: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct PaneViews {
    panes: BTreeMap<u32, PaneView>,
    /// How many swaps have been claimed.
    claims: u64,
}

#[derive(Default)]
struct PaneView {
    wanted: Option<WantedView>,
    viewer: Option<Viewer>,
    /// When a sidebar took on the swap that is under way.
    claimed: Option<Instant>,
}

struct WantedView {
    subject: Subject,
    /// The folder in which to open the viewer.
    cwd: Option<String>,
}

struct Viewer {
    pane: u32,
    /// None once the viewer's process has gone.
    replies: Option<Sender<Reply>>,
}

impl PaneView {
    /// What a sidebar must do so that the pane shows what is wanted.
    fn swap(&self, pane: u32) -> Option<Swap> {
        if self.claimed.is_some() {
            return None;
        }
        match (&self.wanted, &self.viewer) {
            (None, None) => None,
            (Some(wanted), None) => Some(Swap::Open { pane, cwd: wanted.cwd.clone() }),
            (Some(_), Some(viewer)) if viewer.replies.is_some() => None,
            (_, Some(viewer)) => Some(Swap::Restore { pane, viewer: viewer.pane }),
        }
    }

    fn inform_viewer(&self) {
        if let Some(wanted) = &self.wanted
            && let Some(Viewer { replies: Some(replies), .. }) = &self.viewer
        {
            let _ = replies.send(match wanted.subject.clone() {
                Subject::Child(id) => Reply::Show(id),
                Subject::Review(reviewed) => Reply::Review(reviewed),
            });
        }
    }

    /// Ends the swap under way: the viewer was put away, or could not be opened.
    fn finish_swap(&mut self) {
        if self.claimed.take().is_none() {
            return;
        }
        let failed_to_open = self.viewer.take().is_none();
        if failed_to_open {
            self.wanted = None;
        }
    }

    fn is_in_use(&self) -> bool {
        self.wanted.is_some() || self.viewer.is_some() || self.claimed.is_some()
    }
}

impl PaneViews {
    pub fn show(&mut self, pane: u32, subject: Subject, cwd: Option<String>) {
        let view = self.panes.entry(pane).or_default();
        view.wanted = Some(WantedView { subject, cwd });
        view.inform_viewer();
    }

    /// Goes back in one pane, or in all.
    pub fn back(&mut self, pane: Option<u32>) {
        for (id, view) in &mut self.panes {
            if pane.is_none_or(|pane| pane == *id) {
                view.wanted = None;
            }
        }
    }

    /// Takes in a viewer that we opened, or, with `shown`, a viewer that outlived the last relay.
    pub fn viewer_came(
        &mut self,
        pane: u32,
        viewer: u32,
        shown: Option<Subject>,
        replies: Sender<Reply>,
    ) {
        let view = self.panes.entry(pane).or_default();
        let is_expected = view.claimed.is_some() || shown.is_some();
        if view.viewer.is_some() || !is_expected {
            let _ = replies.send(Reply::Refused("nobody asked for this view".into()));
            return;
        }

        let was_opened_by_us = view.claimed.take().is_some();
        if !was_opened_by_us && view.wanted.is_none() {
            view.wanted = shown.map(|subject| WantedView { subject, cwd: None });
        }
        view.viewer = Some(Viewer { pane: viewer, replies: Some(replies) });
        view.inform_viewer();
    }

    pub fn viewer_left(&mut self, pane: u32, viewer: u32) {
        let Some(view) = self.panes.get_mut(&pane) else { return };
        if let Some(known) = view.viewer.as_mut().filter(|known| known.pane == viewer) {
            known.replies = None;
            // While the viewer is being put away, a person may already have asked for the next
            // view.
            if view.claimed.is_none() {
                view.wanted = None;
            }
        }
    }

    /// Hands the next swap to one sidebar.
    pub fn claim(&mut self, now: Instant) -> Option<Swap> {
        for (pane, view) in &mut self.panes {
            if let Some(swap) = view.swap(*pane) {
                view.claimed = Some(now);
                self.claims += 1;
                return Some(swap);
            }
        }
        None
    }

    /// A viewer was put away, or could not be opened.
    pub fn finished(&mut self, pane: u32) {
        if let Some(view) = self.panes.get_mut(&pane) {
            view.finish_swap();
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.panes.values().filter_map(|view| view.claimed).min().map(|at| at + SWAP_WITHIN)
    }

    /// Gives up overdue swaps, and forgets the panes that have no view.
    pub fn tidy(&mut self, now: Instant) {
        for view in self.panes.values_mut() {
            if view.claimed.is_some_and(|at| now >= at + SWAP_WITHIN) {
                view.finish_swap();
            }
        }
        self.panes.retain(|_, view| view.is_in_use());
    }

    /// What each pane should show.
    pub fn views(&self) -> impl Iterator<Item = (u32, &Subject)> {
        self.panes.iter().filter_map(|(pane, view)| Some((*pane, &view.wanted.as_ref()?.subject)))
    }

    /// If a swap waits for a sidebar, a number that tells this swap from earlier ones.
    pub fn unclaimed(&self) -> Option<u64> {
        let has_swap = self.panes.iter().any(|(pane, view)| view.swap(*pane).is_some());
        has_swap.then_some(self.claims)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use subagents_core::AgentId;
    use subagents_core::wire::Reviewed;

    use super::*;

    fn agent(digit: char) -> AgentId {
        String::from(digit).repeat(12).parse().unwrap()
    }

    #[test]
    fn two_clicks_at_once_open_one_viewer_on_the_later_child() {
        let mut views = PaneViews::default();
        let now = Instant::now();
        let (sender, shown) = channel();
        views.show(3, Subject::Child(agent('a')), None);
        assert_eq!(views.claim(now), Some(Swap::Open { pane: 3, cwd: None }));
        views.show(3, Subject::Child(agent('b')), None);
        assert_eq!(views.claim(now), None);
        views.viewer_came(3, 9, None, sender);
        assert_eq!(shown.try_recv(), Ok(Reply::Show(agent('b'))));
    }

    #[test]
    fn a_view_asked_for_while_the_last_is_put_away_opens_after_it() {
        let mut views = PaneViews::default();
        let now = Instant::now();
        views.viewer_came(3, 9, Some(Subject::Child(agent('a'))), channel().0);
        views.back(None);
        assert_eq!(views.claim(now), Some(Swap::Restore { pane: 3, viewer: 9 }));
        views.show(3, Subject::Child(agent('b')), None);
        views.viewer_left(3, 9);
        assert_eq!(views.claim(now), None);
        views.finished(3);
        assert_eq!(views.claim(now), Some(Swap::Open { pane: 3, cwd: None }));
    }

    #[test]
    fn one_viewer_goes_from_the_review_to_a_child() {
        let mut views = PaneViews::default();
        let (sender, shown) = channel();
        let reviewed = Reviewed { agent: None, folder: Some("/src/api".into()) };
        views.viewer_came(3, 9, Some(Subject::Review(reviewed.clone())), sender);
        views.show(3, Subject::Child(agent('a')), None);
        assert_eq!(views.claim(Instant::now()), None);
        let replies: Vec<_> = shown.try_iter().collect();
        assert_eq!(replies, [Reply::Review(reviewed), Reply::Show(agent('a'))]);
    }

    #[test]
    fn a_viewer_that_nobody_asked_for_is_refused() {
        let mut views = PaneViews::default();
        let (sender, replies) = channel();
        views.viewer_came(3, 9, None, sender);
        assert!(matches!(replies.try_recv(), Ok(Reply::Refused(_))));
        assert_eq!((views.views().count(), views.unclaimed()), (0, None));
    }
}
