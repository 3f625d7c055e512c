//! When an agent's latest turn began and ended. A harness may state either more than once.

use serde::{Deserialize, Serialize};

use super::merge::insert_bounded;
use crate::time::Time;

const STATUSES_KEPT: usize = 16;

/// The time of each of the agent's latest statuses, and whether the agent was then at work.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Turns(Vec<(Time, bool)>);

#[derive(Clone, Copy)]
pub(crate) struct Turn {
    pub started_at: Time,
    pub ended_at: Option<Time>,
}

impl Turns {
    pub fn note(&mut self, at: Time, at_work: bool) {
        insert_bounded(&mut self.0, (at, at_work), STATUSES_KEPT);
    }

    pub fn latest(&self) -> Option<Turn> {
        let last_work = self.0.iter().rposition(|(_, at_work)| *at_work)?;
        let turn = self.0[..=last_work].iter().rev().take_while(|(_, at_work)| *at_work);
        let &(started_at, _) = turn.last()?;
        let ended_at = self.0.get(last_work + 1).map(|(at, _)| *at);
        Some(Turn { started_at, ended_at })
    }
}
