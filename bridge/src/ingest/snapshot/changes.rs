//! The facts that turn a reporter's last set into its new one.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use subagents_core::event::{About, Ending, Fact, Origin, Parent};
use subagents_core::{Agent, Time, limits, names, text};
use subagents_harness::AgentFact;

use super::{Child, Snapshot};

/// Being listed again is a sign of life, recorded no more often than this.
const SIGN_OF_LIFE_EVERY: Duration = Duration::from_secs(5);

pub fn between(
    from: &Origin,
    pane: &[Agent],
    snapshot: &Snapshot,
    now: Time,
) -> Result<Vec<AgentFact>> {
    let live = pane.iter().filter(|agent| agent.is_live() && !agent.is_top_level());
    let (own, others): (Vec<_>, Vec<_>) = live.partition(|agent| *agent.origin == *from);
    let mut before: BTreeMap<_, _> =
        own.into_iter().filter_map(|agent| Some((agent.source_id.as_deref()?, agent))).collect();
    let mut parents = BTreeMap::new();
    for (at, child) in snapshot.agents.iter().enumerate() {
        let repeated = parents.insert(child.id.as_str(), child.parent.as_deref()).is_some();
        ensure!(!repeated, "agents[{at}].id: `{}` is listed twice", text::label(&child.id));
    }
    check_limits(&parents, if from.pane.is_some() { others.len() } else { 0 })?;

    let mut facts = Vec::new();
    for child in &snapshot.agents {
        let changes = match before.remove(child.id.as_str()) {
            Some(known) => update(known, child, pane, now),
            None => vec![Fact::Start(about(child)), Fact::Status(child.status)],
        };
        facts.extend(changes.into_iter().map(|fact| (Some(child.id.clone()), fact)));
    }
    let ended = Fact::End { status: Ending::Done, reason: None };
    facts.extend(before.into_keys().map(|id| (Some(id.to_owned()), ended.clone())));
    Ok(facts)
}

/// Refuses a set, given as each id's parent, that is too large, too deep or a cycle.
pub fn check_limits(parents: &BTreeMap<&str, Option<&str>>, others_in_pane: usize) -> Result<()> {
    let total = parents.len() + others_in_pane;
    let most = limits::CHILDREN_PER_PANE;
    ensure!(total <= most, "agents: {total} active children under one pane; the limit is {most}");
    for &id in parents.keys() {
        // The id itself, and then each of its listed ancestors.
        let mut lineage = std::iter::successors(Some(id), |&id| {
            parents[id].filter(|parent| parents.contains_key(parent))
        });
        if lineage.clone().nth(limits::DEPTH).is_some() {
            let name = text::label(id);
            let is_cycle = lineage.nth(parents.len()).is_some();
            ensure!(!is_cycle, "parent: the parents of `{name}` form a cycle");
            bail!("parent: `{name}` is nested past the depth limit of {}", limits::DEPTH);
        }
    }
    Ok(())
}

fn about(child: &Child) -> About {
    About {
        name: child.name.clone(),
        activity: Some(child.activity.clone().unwrap_or_default()),
        parent: Some(child.parent.clone().map_or(Parent::Main, Parent::Child)),
        ..About::default()
    }
}

fn update(known: &Agent, child: &Child, pane: &[Agent], now: Time) -> Vec<Fact> {
    let renamed = child.name.as_deref().is_some_and(|name| is_new_name(name, known));
    let parent_now =
        pane.iter().find(|agent| Some(agent.id) == known.parent && agent.origin == known.origin);
    let moved = parent_now.and_then(|parent| parent.source_id.as_ref()) != child.parent.as_ref();
    let doing_else = known.activity != child.activity.clone().filter(|text| !text.is_empty());

    let mut facts = Vec::new();
    if renamed || moved || doing_else {
        facts.push(Fact::Describe(about(child)));
    }
    if known.state != child.status.into() && known.question.is_none() {
        facts.push(Fact::Status(child.status));
    } else if !facts.is_empty() || now.since(known.updated_at) >= SIGN_OF_LIFE_EVERY {
        facts.push(Fact::Alive);
    }
    facts
}

fn is_new_name(name: &str, known: &Agent) -> bool {
    if names::is_generic(name) {
        // A child with such a name is named after its number.
        known.number.map(names::numbered).as_ref() != Some(&known.name)
    } else {
        name != known.name
    }
}
