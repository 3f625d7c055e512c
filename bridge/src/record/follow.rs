//! Follows the journal with no daemon. It writes nothing.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::Result;
use subagents_core::event::Event;
use subagents_core::time::Time;
use subagents_core::tree::{self, Agent};

use crate::journal::Cursor;
use crate::present::Present;
use crate::wake::Wake;
use crate::{clock, observe};

/// Nothing announces a dead process, or an ending that has been shown long enough.
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// Writers stamp an event before they append it, so a burst is gathered and then sorted.
const GATHER_FOR: Duration = Duration::from_millis(50);
const FORGET_EVERY: Duration = Duration::from_secs(60);

pub struct Follower {
    present: Present,
    wake: Wake,
    forgot_at: Time,
    /// The agents of `ps`, as of the last refresh.
    pub agents: Vec<Agent>,
}

/// Rings when a [`Follower`] is worth refreshing.
pub struct Bell(Receiver<()>);

impl Bell {
    pub fn wait(&self, has_agents: bool) {
        let _ = self.0.recv_timeout(if has_agents { LOOK_EVERY } else { Duration::MAX });
        std::thread::sleep(GATHER_FOR);
        let _ = self.0.try_recv();
    }
}

impl Follower {
    pub fn start() -> Result<(Self, Bell)> {
        let (ring, rung) = mpsc::sync_channel(1);
        let wake = Wake::new(move |_| _ = ring.try_send(()));
        let mut follower =
            Self { present: Present::load()?, wake, forgot_at: clock::now(), agents: Vec::new() };
        follower.refresh(None)?;
        Ok((follower, Bell(rung)))
    }

    /// `also` is another folder whose changes are to ring the bell.
    pub fn refresh(&mut self, also: Option<PathBuf>) -> Result<()> {
        self.wake.watch([self.present.journal.folder().clone()].into_iter().chain(also));
        self.present.catch_up(|_, _| {})?;
        let (registry, now) = (&mut self.present.registry, clock::now());
        if now.since(self.forgot_at) > FORGET_EVERY {
            registry.forget(now);
            self.forgot_at = now;
        }
        self.agents = tree::recent(registry.tree(), now);
        let mut seen = observe::ended_sessions(registry);
        seen.extend(self.agents.iter().filter_map(observe::death));
        self.take_in(&seen);
        Ok(())
    }

    /// The same, with what only the harnesses' own files tell, such as token counts.
    pub fn refresh_fully(&mut self) -> Result<()> {
        self.refresh(None)?;
        self.take_in(&read_records(&self.agents));
        Ok(())
    }

    pub fn take_in(&mut self, seen: &[Event]) {
        if !seen.is_empty() {
            seen.iter().for_each(|event| _ = self.present.registry.apply(event));
            self.agents = tree::recent(self.present.registry.tree(), clock::now());
        }
    }

    /// The wanted events after `cursor`, in time order.
    pub fn read(&self, cursor: &mut Cursor, wanted: impl Fn(&Event) -> bool) -> Result<Vec<Event>> {
        let mut events = Vec::new();
        self.present.journal.read(cursor, |event, _| {
            events.extend(wanted(&event).then_some(event));
            ControlFlow::Continue(())
        })?;
        Ok(in_time_order(events))
    }
}

/// This can mean reading a long transcript, so nothing that opens a view waits for it.
pub fn read_records(agents: &[Agent]) -> Vec<Event> {
    agents.iter().flat_map(|agent| observe::records(agent, agents)).collect()
}

/// Sorted, and each only once.
pub fn in_time_order(mut events: Vec<Event>) -> Vec<Event> {
    events.sort_by_key(|event| event.at);
    let mut distinct: Vec<Event> = Vec::with_capacity(events.len());
    for event in events {
        let mut same_moment = distinct.iter().rev().take_while(|other| other.at == event.at);
        if !same_moment.any(|other| *other == event) {
            distinct.push(event);
        }
    }
    distinct
}
