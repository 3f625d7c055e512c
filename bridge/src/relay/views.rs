//! Which child each pane should show, and how far its viewer has got. Every click of every
//! client passes through here, so one click opens one viewer.

use std::collections::BTreeMap;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use subagents_core::AgentId;
use subagents_core::wire::{Reply, Swap};

/// A claimed swap whose sidebar went away is given up after this.
const SWAP_WITHIN: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct PaneViews {
    panes: BTreeMap<u32, PaneView>,
    claims: u64,
}

#[derive(Default)]
struct PaneView {
    wanted: Option<(AgentId, Option<String>)>,
    viewer: Option<Viewer>,
    claimed: Option<Instant>,
}

struct Viewer {
    pane: u32,
    /// None once it has died.
    line: Option<Sender<Reply>>,
}

impl PaneView {
    fn swap(&self, pane: u32) -> Option<Swap> {
        match (&self.wanted, &self.viewer) {
            _ if self.claimed.is_some() => None,
            (Some((_, cwd)), None) => Some(Swap::Open { pane, cwd: cwd.clone() }),
            (Some(_), Some(Viewer { line: Some(_), .. })) | (None, None) => None,
            (_, Some(viewer)) => Some(Swap::Restore { pane, viewer: viewer.pane }),
        }
    }

    fn inform_viewer(&self) {
        let line = self.viewer.as_ref().and_then(|viewer| viewer.line.as_ref());
        if let Some(((agent, _), line)) = self.wanted.as_ref().zip(line) {
            let _ = line.send(Reply::Show(*agent));
        }
    }
}

impl PaneViews {
    pub fn show(&mut self, pane: u32, agent: AgentId, cwd: Option<String>) {
        let view = self.panes.entry(pane).or_default();
        view.wanted = Some((agent, cwd));
        view.inform_viewer();
    }

    /// Goes back in one pane, or in all.
    pub fn back(&mut self, pane: Option<u32>) {
        let views = self.panes.iter_mut().filter(|(id, _)| pane.is_none_or(|pane| pane == **id));
        views.for_each(|(_, view)| view.wanted = None);
    }

    /// A viewer that we opened, or with `shown`, one that outlived the last relay.
    pub fn viewer_came(
        &mut self,
        pane: u32,
        viewer: u32,
        shown: Option<AgentId>,
        line: Sender<Reply>,
    ) {
        let view = self.panes.entry(pane).or_default();
        if view.viewer.is_some() || view.claimed.is_none() && shown.is_none() {
            let _ = line.send(Reply::Refused("nobody asked for this view".into()));
            return;
        }
        if view.claimed.take().is_none() {
            view.wanted = view.wanted.take().or(shown.map(|agent| (agent, None)));
        }
        view.viewer = Some(Viewer { pane: viewer, line: Some(line) });
        view.inform_viewer();
    }

    pub fn viewer_left(&mut self, pane: u32, viewer: u32) {
        let Some(view) = self.panes.get_mut(&pane) else { return };
        if let Some(known) = view.viewer.as_mut().filter(|known| known.pane == viewer) {
            known.line = None;
            // While it is being put away, a person may already have asked for the next view.
            view.wanted.take_if(|_| view.claimed.is_none());
        }
    }

    pub fn claim(&mut self, now: Instant) -> Option<Swap> {
        let (view, swap) = self.panes.iter_mut().find_map(|(pane, view)| {
            let swap = view.swap(*pane)?;
            Some((view, swap))
        })?;
        (view.claimed, self.claims) = (Some(now), self.claims + 1);
        Some(swap)
    }

    /// A viewer was put away, or could not be opened.
    pub fn finished(&mut self, pane: u32) {
        if let Some(view) = self.panes.get_mut(&pane)
            && view.claimed.take().is_some()
            && view.viewer.take().is_none()
        {
            view.wanted = None;
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.panes.values().filter_map(|view| view.claimed).min().map(|at| at + SWAP_WITHIN)
    }

    pub fn tidy(&mut self, now: Instant) {
        let is_late = |view: &PaneView| view.claimed.is_some_and(|at| now >= at + SWAP_WITHIN);
        let late = self.panes.iter().filter_map(|(pane, view)| is_late(view).then_some(*pane));
        late.collect::<Vec<_>>().into_iter().for_each(|pane| self.finished(pane));
        self.panes.retain(|_, s| s.wanted.is_some() || s.viewer.is_some() || s.claimed.is_some());
    }

    pub fn views(&self) -> impl Iterator<Item = (u32, AgentId)> {
        self.panes.iter().filter_map(|(pane, view)| Some((*pane, view.wanted.as_ref()?.0)))
    }

    pub fn unclaimed(&self) -> Option<u64> {
        self.panes.iter().any(|(pane, view)| view.swap(*pane).is_some()).then_some(self.claims)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;

    fn agent(digit: char) -> AgentId {
        String::from(digit).repeat(12).parse().unwrap()
    }

    #[test]
    fn two_clicks_at_once_open_one_viewer_on_the_later_child() {
        let (mut views, now, (line, shown)) = (PaneViews::default(), Instant::now(), channel());
        views.show(3, agent('a'), None);
        assert_eq!(views.claim(now), Some(Swap::Open { pane: 3, cwd: None }));
        views.show(3, agent('b'), None);
        assert_eq!(views.claim(now), None);
        views.viewer_came(3, 9, None, line);
        assert_eq!(shown.try_recv(), Ok(Reply::Show(agent('b'))));
    }

    #[test]
    fn a_view_asked_for_while_the_last_is_put_away_opens_after_it() {
        let (mut views, now) = (PaneViews::default(), Instant::now());
        views.viewer_came(3, 9, Some(agent('a')), channel().0);
        views.back(None);
        assert_eq!(views.claim(now), Some(Swap::Restore { pane: 3, viewer: 9 }));
        views.show(3, agent('b'), None);
        views.viewer_left(3, 9);
        assert_eq!(views.claim(now), None);
        views.finished(3);
        assert_eq!(views.claim(now), Some(Swap::Open { pane: 3, cwd: None }));
    }

    #[test]
    fn a_viewer_that_nobody_asked_for_is_refused() {
        let (mut views, (line, replies)) = (PaneViews::default(), channel());
        views.viewer_came(3, 9, None, line);
        assert!(matches!(replies.try_recv(), Ok(Reply::Refused(_))));
        assert_eq!((views.views().count(), views.unclaimed()), (0, None));
    }
}
