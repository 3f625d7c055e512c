//! A question from the agent's side: it is recorded, and something waits for a person's answer.

use std::fs;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::Result;
use subagents_core::event::{Event, Fact, Origin, Question};
use subagents_core::id::{AgentId, fingerprint};
use subagents_core::registry::GroupId;

use super::mailbox::{self, Order};
use crate::journal::Journal;
use crate::present::Present;
use crate::wake::Wake;
use crate::{clock, files, paths, process};

const KEPT_FOR: Duration = Duration::from_secs(24 * 3600);

pub struct Request<'a> {
    pub from: &'a Origin,
    pub agent: Option<String>,
    pub question: Question,
}

fn path(agent: AgentId, key: &str) -> PathBuf {
    paths::door().join(format!("requests/{agent}.{:016x}", fingerprint(&[key.as_bytes()])))
}

/// Keeps the whole of a request beside the journal, whose labels are cut and masked. A person
/// must see what they allow.
pub fn keep_in_full(agent: AgentId, key: &str, text: &str) {
    files::remove_older(&paths::door().join("requests"), KEPT_FOR);
    let _ = files::replace(&path(agent, key), text.as_bytes());
}

pub fn in_full(agent: AgentId, key: &str) -> Option<String> {
    fs::read_to_string(path(agent, key)).ok()
}

pub fn discard(agent: AgentId, key: &str) {
    let _ = fs::remove_file(path(agent, key));
}

impl Request<'_> {
    pub fn id(&self) -> AgentId {
        self.from.id(self.agent.as_deref())
    }

    pub fn record(&self, fact: Fact) -> Result<()> {
        let event = Event::new(clock::now(), self.from.clone(), self.agent.clone(), fact);
        Ok(Journal::default().append(&[event]).map(drop)?)
    }

    /// Records the question as answerable and waits. An answer settles it. None means that time
    /// ran out, that our caller died, or that it was settled elsewhere: never a yes.
    pub fn wait(&self, limit: Option<Duration>) -> Result<Option<Order>> {
        let deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
        let (ring, rung) = mpsc::sync_channel(1);
        let caller = process::ancestors().next().map(|info| info.identity());
        if let Some(caller) = caller {
            let ring = ring.clone();
            std::thread::spawn(move || (process::wait_for_end(caller), ring.send(())));
        }
        let mut wake = Wake::new(move |_| _ = ring.try_send(()));
        self.record(Fact::Question(Question { answerable: true, ..self.question.clone() }))?;
        let mut present = Present::load()?;
        loop {
            wake.watch([mailbox::folder(), paths::journal()]);
            present.catch_up(|_, _| {})?;
            let _ = present.save_if_due();
            let agents = present.registry.group(GroupId::of(self.from));
            let asking = agents.iter().any(|agent| agent.id == self.id() && agent.is_live());
            if !asking || !present.registry.is_asking(self.from, self.id(), &self.question.key) {
                return Ok(None);
            }
            if let Some(answer) = self.take_answer() {
                discard(self.id(), &self.question.key);
                let _ = self.record(Fact::Settled { key: self.question.key.clone() });
                return Ok(Some(answer));
            }
            let left =
                deadline.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
            if left.is_zero()
                || rung.recv_timeout(left).is_err()
                || caller.is_some_and(process::is_gone)
            {
                return Ok(None);
            }
        }
    }

    fn take_answer(&self) -> Option<Order> {
        let is_ours = |letter: &mailbox::Letter| {
            letter.agent == self.agent
                && matches!(&letter.order, Order::Answer { key, .. } if *key == self.question.key)
        };
        mailbox::take(Some(self.from.id(None)), is_ours)
            .into_iter()
            .next()
            .map(|letter| letter.order)
    }
}
