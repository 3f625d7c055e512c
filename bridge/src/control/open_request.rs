//! A question from the agent's side: it is recorded, and something waits for a person's answer.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::Result;
use subagents_core::AgentId;
use subagents_core::event::{Fact, Origin, Question};
use subagents_core::registry::{GroupId, Registry};
use subagents_core::wire::Order;

use crate::control::client::Hold;
use crate::control::mailbox;
use crate::store::{Journal, LiveRegistry, requests};
use crate::system::{FileWatcher, System, process};

pub struct OpenRequest {
    pub system: System,
    pub from: Origin,
    pub agent: Option<String>,
    pub question: Question,
}

impl OpenRequest {
    pub fn id(&self) -> AgentId {
        self.from.id(self.agent.as_deref())
    }

    pub fn record(&self, fact: Fact) -> Result<()> {
        Ok(Journal::new(self.system).note(&self.from, self.agent.clone(), fact)?)
    }

    /// Records the question as answerable and waits. An answer settles it. None means that time
    /// ran out, that our caller died, or that it was settled elsewhere: never a yes.
    pub fn wait(&self, limit: Option<Duration>) -> Result<Option<Order>> {
        self.wait_while(limit, None)
    }

    /// Also gives up when the relay ends `hold`.
    pub fn wait_while(&self, limit: Option<Duration>, hold: Option<Hold>) -> Result<Option<Order>> {
        let deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
        let (wake, woken) = mpsc::sync_channel(1);
        let caller = process::ancestors().next().map(|info| info.identity());
        if let Some(caller) = caller {
            let wake = wake.clone();
            std::thread::spawn(move || {
                process::wait_for_end(caller);
                let _ = wake.send(());
            });
        }
        let hold_ended = Arc::new(AtomicBool::new(false));
        if let Some(hold) = hold {
            let wake = wake.clone();
            let hold_ended = hold_ended.clone();
            std::thread::spawn(move || {
                hold.wait_for_end();
                hold_ended.store(true, Ordering::SeqCst);
                let _ = wake.send(());
            });
        }
        let mut watcher = FileWatcher::new(move |_| _ = wake.try_send(()));

        let held =
            Question { answerable: true, held_by: process::myself(), ..self.question.clone() };
        self.record(Fact::Question(held))?;
        let mut live = LiveRegistry::load(self.system)?;
        loop {
            watcher.watch([mailbox::folder(self.system), live.journal.current()]);
            live.catch_up(|_, _| {})?;
            live.save_if_due();
            if !self.is_open_in(&live.registry) {
                return Ok(None);
            }
            if let Some(answer) = self.take_answer() {
                requests::discard(self.system, self.id(), &self.question.key);
                let _ = self.record(Fact::Settled { key: self.question.key.clone() });
                return Ok(Some(answer));
            }

            let left =
                deadline.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
            let is_woken = !left.is_zero() && woken.recv_timeout(left).is_ok();
            if !is_woken
                || hold_ended.load(Ordering::SeqCst)
                || caller.is_some_and(process::is_gone)
            {
                return Ok(None);
            }
        }
    }

    pub fn is_open(&self) -> Result<bool> {
        Ok(self.is_open_in(&LiveRegistry::load(self.system)?.registry))
    }

    fn is_open_in(&self, registry: &Registry) -> bool {
        let agents = registry.group(GroupId::of(&self.from));
        agents.iter().any(|agent| agent.id == self.id() && agent.is_live())
            && registry.open_question(&self.from, self.id(), &self.question.key).is_some()
    }

    /// Takes only the oldest answer, since whoever gave an answer that is taken is told that it
    /// counted. There can be several: a cancel and a node's host answer without `first_answer`.
    fn take_answer(&self) -> Option<Order> {
        let is_first = Cell::new(true);
        let taken = mailbox::take(self.system, &self.from, self.agent.as_deref(), |order| {
            matches!(order, Order::Answer { key, .. } if *key == self.question.key)
                && is_first.replace(false)
        });
        taken.into_iter().next().map(|envelope| envelope.order)
    }
}
