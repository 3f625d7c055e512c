//! Whose a step is, as a review lists it.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::Result;
use subagents_core::{AgentId, Time};
use subagents_history::History;

use super::{Edit, Effect, Owner};
use crate::changes::chain::{Author, Chain, Step};
use crate::changes::coverage::Calls;
use crate::changes::paths::to_text;
use crate::changes::{Part, disk};

pub struct Owners {
    calls: Calls,
    /// The calls that ran here while nothing was watched.
    unwatched: Vec<(AgentId, RangeInclusive<Time>)>,
}

impl Owners {
    pub fn of(history: &History, root: &Path, chains: &[Chain]) -> Result<Self> {
        let calls_of = |ids: BTreeSet<AgentId>| {
            let mut agents = Vec::new();
            for id in ids {
                agents.extend(history.agent(id)?);
            }
            Calls::of(history, &agents, Time(0))
        };
        let unwatched = calls_of(BTreeSet::from_iter(history.maybe_edited_by(&to_text(root))?))?;
        let steps = chains.iter().flat_map(|chain| &chain.steps);
        let suspects = steps.flat_map(|step| step.by.calls()).map(|call| call.agent);
        Ok(Self { calls: calls_of(suspects.collect())?, unwatched: unwatched.unwatched_times() })
    }

    /// `step` is None for a change that is not on record. `hunk` is its index within the step.
    pub fn edit(
        &self,
        path: &Path,
        effect: Effect,
        step: Option<&Step>,
        hunk: Option<usize>,
    ) -> Edit {
        let Some(step) = step.filter(|step| step.by != Author::Unwatched) else {
            let at = Time(disk::changed_at(path).unwrap_or(0) / 1000);
            let during = self.unwatched.iter().filter(|(_, times)| times.contains(&at));
            let owner = maybe(during.map(|(id, _)| *id).collect(), None);
            return Edit { key: String::new(), owner, at, effect, part: None };
        };
        let owner = match &step.by {
            Author::Agent(id) => Owner::Agent(*id),
            Author::Maybe(calls) => maybe(
                calls.iter().map(|call| call.agent).collect(),
                calls.iter().find_map(|call| self.calls.summary(call)),
            ),
            _ => Owner::SomeoneElse,
        };
        let part = Some(Part { step: step.id.clone(), hunk });
        Edit { key: String::new(), owner, at: step.at, effect, part }
    }
}

fn maybe(mut agents: Vec<AgentId>, during: Option<String>) -> Owner {
    agents.sort();
    agents.dedup();
    if agents.is_empty() { Owner::SomeoneElse } else { Owner::Maybe { agents, during } }
}
