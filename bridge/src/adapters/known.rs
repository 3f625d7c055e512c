//! What is already known of a conversation, for a hook whose payload does not say enough. It
//! reads the journal, so a tool's hooks must not ask.

use subagents_core::registry::GroupId;
use subagents_core::tree::Agent;

use crate::origin;
use crate::present::Present;

/// Its agents in this pane, with the children that outlived a cleared conversation there.
pub fn agents(harness: &str, root: &str) -> Vec<Agent> {
    let group = GroupId::of(&origin::from_env(harness, root, false));
    let pane = Present::load().map(|present| present.registry.group(group)).unwrap_or_default();
    let has_ended = |id| pane.iter().any(|agent| agent.id == id && !agent.is_live());
    let belongs = |agent: &&Agent| {
        let from = &agent.origin;
        let outlived = agent.is_live() && has_ended(from.id(None));
        from.harness == harness && !from.proxy && (from.root == root || outlived)
    };
    pane.iter().filter(belongs).cloned().collect()
}
