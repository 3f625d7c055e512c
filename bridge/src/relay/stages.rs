//! Which child each pane should show, and how far its viewer has got. Every click of every
//! client passes through here, so one click opens one viewer.

use std::collections::BTreeMap;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use subagents_core::id::AgentId;
use subagents_core::wire::{Chore, Reply};

/// A claimed chore whose sidebar went away is given up after this.
const CHORE_WITHIN: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Stages {
    panes: BTreeMap<u32, Stage>,
    claims: u64,
}

#[derive(Default)]
struct Stage {
    wanted: Option<(AgentId, Option<String>)>,
    viewer: Option<Viewer>,
    claimed: Option<Instant>,
}

struct Viewer {
    pane: u32,
    /// None once it has died.
    line: Option<Sender<Reply>>,
}

impl Stage {
    fn chore(&self, pane: u32) -> Option<Chore> {
        match (&self.wanted, &self.viewer) {
            _ if self.claimed.is_some() => None,
            (Some((_, cwd)), None) => Some(Chore::Open { pane, cwd: cwd.clone() }),
            (Some(_), Some(Viewer { line: Some(_), .. })) | (None, None) => None,
            (_, Some(viewer)) => Some(Chore::Restore { pane, viewer: viewer.pane }),
        }
    }

    fn inform_viewer(&self) {
        if let (Some((agent, _)), Some(Viewer { line: Some(line), .. })) =
            (&self.wanted, &self.viewer)
        {
            let _ = line.send(Reply::Show(*agent));
        }
    }
}

impl Stages {
    pub fn show(&mut self, pane: u32, agent: AgentId, cwd: Option<String>) {
        let stage = self.panes.entry(pane).or_default();
        stage.wanted = Some((agent, cwd));
        stage.inform_viewer();
    }

    /// Goes back in one pane, or in all.
    pub fn back(&mut self, pane: Option<u32>) {
        let stages = self.panes.iter_mut().filter(|(id, _)| pane.is_none_or(|pane| pane == **id));
        stages.for_each(|(_, stage)| stage.wanted = None);
    }

    /// A viewer that we opened, or with `shown`, one that outlived the last relay.
    pub fn viewer_came(
        &mut self,
        pane: u32,
        viewer: u32,
        shown: Option<AgentId>,
        line: Sender<Reply>,
    ) {
        let stage = self.panes.entry(pane).or_default();
        if stage.viewer.is_some() || stage.claimed.is_none() && shown.is_none() {
            let _ = line.send(Reply::Refused("nobody asked for this view".into()));
            return;
        }
        if stage.claimed.take().is_none() {
            stage.wanted = stage.wanted.take().or(shown.map(|agent| (agent, None)));
        }
        stage.viewer = Some(Viewer { pane: viewer, line: Some(line) });
        stage.inform_viewer();
    }

    pub fn viewer_left(&mut self, pane: u32, viewer: u32) {
        let Some(stage) = self.panes.get_mut(&pane) else { return };
        if let Some(known) = stage.viewer.as_mut().filter(|known| known.pane == viewer) {
            known.line = None;
            // While it is being put away, a person may already have asked for the next view.
            stage.wanted.take_if(|_| stage.claimed.is_none());
        }
    }

    pub fn claim(&mut self, now: Instant) -> Option<Chore> {
        let (stage, chore) = self.panes.iter_mut().find_map(|(pane, stage)| {
            let chore = stage.chore(*pane)?;
            Some((stage, chore))
        })?;
        (stage.claimed, self.claims) = (Some(now), self.claims + 1);
        Some(chore)
    }

    /// A viewer was put away, or could not be opened.
    pub fn finished(&mut self, pane: u32) {
        if let Some(stage) = self.panes.get_mut(&pane)
            && stage.claimed.take().is_some()
            && stage.viewer.take().is_none()
        {
            stage.wanted = None;
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.panes.values().filter_map(|stage| stage.claimed).min().map(|at| at + CHORE_WITHIN)
    }

    pub fn tidy(&mut self, now: Instant) {
        let late = self
            .panes
            .iter()
            .filter(|(_, stage)| stage.claimed.is_some_and(|at| now >= at + CHORE_WITHIN));
        late.map(|(pane, _)| *pane)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|pane| self.finished(pane));
        self.panes.retain(|_, s| s.wanted.is_some() || s.viewer.is_some() || s.claimed.is_some());
    }

    pub fn views(&self) -> impl Iterator<Item = (u32, AgentId)> {
        self.panes.iter().filter_map(|(pane, stage)| Some((*pane, stage.wanted.as_ref()?.0)))
    }

    pub fn unclaimed(&self) -> Option<u64> {
        self.panes.iter().any(|(pane, stage)| stage.chore(*pane).is_some()).then_some(self.claims)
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
        let (mut stages, now, (line, shown)) = (Stages::default(), Instant::now(), channel());
        stages.show(3, agent('a'), None);
        assert_eq!(stages.claim(now), Some(Chore::Open { pane: 3, cwd: None }));
        stages.show(3, agent('b'), None);
        assert_eq!(stages.claim(now), None);
        stages.viewer_came(3, 9, None, line);
        assert_eq!(shown.try_recv(), Ok(Reply::Show(agent('b'))));
    }

    #[test]
    fn a_view_asked_for_while_the_last_is_put_away_opens_after_it() {
        let (mut stages, now) = (Stages::default(), Instant::now());
        stages.viewer_came(3, 9, Some(agent('a')), channel().0);
        stages.back(None);
        assert_eq!(stages.claim(now), Some(Chore::Restore { pane: 3, viewer: 9 }));
        stages.show(3, agent('b'), None);
        stages.viewer_left(3, 9);
        assert_eq!(stages.claim(now), None);
        stages.finished(3);
        assert_eq!(stages.claim(now), Some(Chore::Open { pane: 3, cwd: None }));
    }

    #[test]
    fn a_viewer_that_nobody_asked_for_is_refused() {
        let (mut stages, (line, replies)) = (Stages::default(), channel());
        stages.viewer_came(3, 9, None, line);
        assert!(matches!(replies.try_recv(), Ok(Reply::Refused(_))));
        assert_eq!((stages.views().count(), stages.unclaimed()), (0, None));
    }
}
