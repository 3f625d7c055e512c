//! Narrows the list to the agents whose name, checkout or status has every word that was typed.

use std::collections::BTreeSet;

use subagents_core::id::AgentId;
use subagents_core::tree::Unseen;
use subagents_core::wire::Row;

use crate::tree::Tree;

pub struct Filter {
    words: Vec<String>,
    /// The agents that match, and the agents above them.
    shown: BTreeSet<AgentId>,
}

impl Filter {
    pub fn new(typed: &str, tree: &Tree) -> Self {
        let words = typed.split_whitespace().map(str::to_lowercase).collect();
        let mut filter = Self { words, shown: BTreeSet::new() };
        if filter.is_on() {
            for main in tree.children(None) {
                filter.search(main, "", tree);
            }
        }
        filter
    }

    /// Returns whether the agent or any of its descendants matches.
    fn search(&mut self, row: &Row, parents_checkout: &str, tree: &Tree) -> bool {
        let checkout = row.checkout.as_deref().unwrap_or(parents_checkout);
        let harness = row.place.as_ref().map_or("", |place| &place.harness);
        let ending = match row.unseen() {
            _ if row.turn_failed => "failed",
            Some((Unseen::Failed, _)) => "failed",
            Some((Unseen::Done, _)) => "done",
            None => "",
        };
        let mut found = self.matches(&[&row.name, checkout, row.state.as_str(), harness, ending]);
        for child in tree.children(Some(row.id)) {
            found |= self.search(child, checkout, tree);
        }
        if found {
            self.shown.insert(row.id);
        }
        found
    }

    pub fn is_on(&self) -> bool {
        !self.words.is_empty()
    }

    pub fn shows(&self, id: AgentId) -> bool {
        !self.is_on() || self.shown.contains(&id)
    }

    pub fn matches(&self, texts: &[&str]) -> bool {
        self.words.iter().all(|word| texts.iter().any(|text| text.to_lowercase().contains(word)))
    }
}
