//! The children that a conversation takes over from the one whose place it takes. They keep their
//! ids, and so their rows.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use subagents_core::event::{Fact, Origin};
use subagents_core::{Agent, tree};
use subagents_harness::Follows;

use super::is_same_pane;

/// What the journal must be told, each from a main agent's origin.
type Facts = Vec<(Origin, Fact)>;

/// The origin of each such child, by the harness's id for the child.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Inherited(BTreeMap<String, Origin>);

impl Inherited {
    pub fn origin_of(&self, child: &str) -> Option<&Origin> {
        self.0.get(child)
    }

    /// Ends the conversation that `main` replaces in its pane, and takes the children still at work.
    pub fn take_from_replaced(
        &mut self,
        follows: Follows,
        main: &Origin,
        agents: &[Agent],
    ) -> Facts {
        let beside = agents.iter().filter(|agent| {
            let from = &agent.origin;
            let is_other = from.harness == main.harness
                && from.root != main.root
                && !from.reports_children_only;
            is_other && is_same_pane(from, main) && agent.is_live()
        });
        let under_daemon =
            beside.clone().filter(|agent| follows == Follows::Unended && agent.client.is_some());
        let replaced = under_daemon.max_by_key(|agent| agent.updated_at).map(|agent| &agent.origin);

        let orphans = beside.filter(|child| {
            tree::harness_main(agents, child)
                .is_some_and(|runner| Some(&runner.origin) == replaced || !runner.is_live())
        });
        let mut facts = Vec::from_iter(replaced.map(|from| (Origin::clone(from), Fact::Cleared)));
        facts.extend(self.take(orphans, main));
        facts
    }

    /// Ends the conversation `root`, which moved to the background to go on as `main`, and takes all
    /// its children. Those that were at work have been interrupted, and are about to start again.
    pub fn take_from_moved(&mut self, root: &str, main: &Origin, agents: &[Agent]) -> Facts {
        let is_earlier = |agent: &&Agent| {
            let from = &agent.origin;
            agent.is_harness_main() && from.harness == main.harness && from.root == root
        };
        let earlier = agents.iter().filter(is_earlier).max_by_key(|agent| agent.updated_at);
        let Some(earlier) = earlier else { return Vec::new() };

        let family = tree::subtree(agents, earlier.id).iter();
        let children = family.filter(|child| child.origin.harness == main.harness);
        let mut facts = vec![(Origin::clone(&earlier.origin), Fact::Backgrounded)];
        facts.extend(self.take(children, main));
        facts
    }

    /// Moves the children that still work for `main` to its pane.
    pub fn bring_along(&mut self, main: &Origin, agents: &[Agent]) -> Facts {
        let works_for_main = |child: &&Agent| {
            let runner = tree::harness_main(agents, child);
            runner.is_some_and(|runner| runner.id == main.id(None))
        };
        let inherited = agents.iter().filter(|child| self.has(child)).filter(works_for_main);
        let elsewhere: Vec<_> =
            inherited.filter(|child| !is_same_pane(&child.origin, main)).collect();
        self.take(elsewhere.into_iter(), main)
    }

    fn has(&self, child: &Agent) -> bool {
        child.source_id.as_ref().is_some_and(|id| self.0.contains_key(id))
    }

    /// Says that these children work for `main` from now on, in its pane.
    fn take<'a>(&mut self, children: impl Iterator<Item = &'a Agent>, main: &Origin) -> Facts {
        let mut origins = BTreeSet::new();
        for child in children {
            let Some(id) = &child.source_id else { continue };
            let from = child.origin.moved_to(main.session.clone(), main.pane);
            origins.insert((from.clone(), !is_same_pane(&child.origin, main)));
            self.0.insert(id.clone(), from);
        }

        let mut facts = Vec::new();
        for (from, has_moved) in origins {
            if has_moved {
                facts.push((from.clone(), Fact::Moved));
            }
            facts.push((from, Fact::Succeeded { by: main.id(None) }));
        }
        facts
    }
}
