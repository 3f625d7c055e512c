//! How long a child has been at work, over all its runs. Time in which it was idle, waiting for a
//! person or ended does not count.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::merge::insert_bounded;
use super::reported::Reported;
use super::{Group, GroupId, Registry};
use crate::event::{Fact, Status};
use crate::id::AgentId;
use crate::time::Time;
use crate::tree::{Agent, State};

/// A main agent keeps the working time of this many forgotten children, in case it resumes them.
const CHILDREN_KEPT: usize = 64;

/// The stopwatch is read as events come, so a late event shifts the sum by at most its lateness.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stopwatch {
    millis: u64,
    read_at: Time,
    is_running: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct ForgottenChild {
    ended_at: Time,
    id: AgentId,
    millis: u64,
}

/// A child's present run.
pub struct Run {
    /// When the child was last started or resumed. This tells one run from the next.
    pub started: Option<Time>,
    /// In this run and the earlier ones.
    pub worked: Duration,
}

impl Reported {
    /// The fact must already have been absorbed.
    pub(super) fn read_stopwatch(&mut self, at: Time, fact: &Fact) {
        let can_change_status = matches!(
            fact,
            Fact::Start(_)
                | Fact::Status(_)
                | Fact::ToolStart(_)
                | Fact::ToolEnd(_)
                | Fact::ToolsOver { .. }
                | Fact::Question(_)
                | Fact::Settled { .. }
                | Fact::End { .. }
        );
        let is_first_sign_of_life = *fact == Fact::Alive && self.first_step == Some(at);
        if self.source_id.is_none() || !(can_change_status || is_first_sign_of_life) {
            return;
        }
        // Before a start, the child may have ended with its parent's turn, without any event.
        if self.stopwatch.is_running && !matches!(fact, Fact::Start(_)) {
            let since_read = millis(at.since(self.stopwatch.read_at));
            self.stopwatch.millis = self.stopwatch.millis.saturating_add(since_read);
        }
        self.stopwatch.read_at = self.stopwatch.read_at.max(at);
        self.stopwatch.is_running = self.is_working();
    }

    fn is_working(&self) -> bool {
        self.last_step.is_some_and(|last_step| self.reported_end(last_step).is_none())
            && self.reported_status() == Status::Running
            && self.work.oldest_question().is_none()
    }
}

impl Registry {
    pub fn run_of(&self, child: &Agent, now: Time) -> Option<Run> {
        let group = self.groups.get(&GroupId::of(&child.origin))?;
        let facts = group.get(&child.id)?;
        let earlier = group.get(&child.origin.id(None))?.millis_of_forgotten(child.id);
        let mut worked = Duration::from_millis(facts.stopwatch.millis.saturating_add(earlier));
        if child.state == State::Running {
            let counted_until = facts.stopwatch.read_at.max(facts.first_step?);
            worked += self.clock.registry_time(now).since(counted_until);
        }
        Some(Run { started: facts.last_start, worked })
    }
}

impl Reported {
    fn millis_of_forgotten(&self, child: AgentId) -> u64 {
        let forgotten = self.forgotten_children.iter().find(|forgotten| forgotten.id == child);
        forgotten.map_or(0, |forgotten| forgotten.millis)
    }
}

/// Moves the time of a child that is about to be forgotten to its main agent.
pub(super) fn hand_to_main(group: &mut Group, child: &Agent) {
    let Some(facts) = group.get_mut(&child.id) else { return };
    let stopwatch = std::mem::take(&mut facts.stopwatch);
    let Some(main) = group.get_mut(&child.origin.id(None)) else { return };
    if stopwatch.millis == 0 {
        return;
    }
    let millis = stopwatch.millis.saturating_add(main.millis_of_forgotten(child.id));
    main.forgotten_children.retain(|earlier| earlier.id != child.id);
    let forgotten = ForgottenChild { ended_at: stopwatch.read_at, id: child.id, millis };
    insert_bounded(&mut main.forgotten_children, forgotten, CHILDREN_KEPT);
}

fn millis(span: Duration) -> u64 {
    span.as_millis().try_into().unwrap_or(u64::MAX)
}
