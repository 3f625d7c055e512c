//! When an agent's latest turn began and ended. A harness may state either more than once.

use serde::{Deserialize, Serialize};

use super::merge::insert_bounded;
use crate::time::Time;

const STATUSES_KEPT: usize = 16;

/// Its latest statuses, each with whether it was at work.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Turns(Vec<(Time, bool)>);

impl Turns {
    pub fn note(&mut self, at: Time, at_work: bool) {
        insert_bounded(&mut self.0, (at, at_work), STATUSES_KEPT);
    }

    /// The start of the latest turn, and its end if it is over.
    pub fn latest(&self) -> Option<(Time, Option<Time>)> {
        let last_work = self.0.iter().rposition(|(_, at_work)| *at_work)?;
        let turn = self.0[..=last_work].iter().rev().take_while(|(_, at_work)| *at_work);
        Some((turn.last()?.0, self.0.get(last_work + 1).map(|(at, _)| *at)))
    }
}
