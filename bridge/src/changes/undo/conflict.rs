//! Says which lines stand in the way of an undo, and who changed them.

use std::collections::BTreeSet;

use anyhow::Result;
use subagents_core::AgentId;
use subagents_history::History;

use crate::changes::diff::{self, Region};
use crate::changes::edit_log::{FileLog, Step};
use crate::changes::{Content, Texts, blame, bytes};

const REGIONS_NAMED: usize = 5;
const NOBODY_ON_RECORD: &str = "a person or a command";

/// Why a run cannot be taken back. The run ended with `last_step` and made the change in `texts`,
/// and the file is now `current`.
pub fn describe(
    history: &History,
    log: &FileLog,
    last_step: &Step,
    texts: &Texts,
    current: &Option<Content>,
) -> Result<String> {
    let later_steps: Vec<_> =
        log.steps.iter().filter(|step| step.order > last_step.order).collect();
    let (own_steps, others_steps): (Vec<&Step>, Vec<&Step>) =
        later_steps.into_iter().partition(|step| step.agent == last_step.agent);

    if !last_step.is_edit() {
        let undone = agents_left_undone(&others_steps);
        if !undone.is_empty() {
            let names = Culprits::agents(undone).names(history)?;
            return Ok(format!("it changed with the undo of {names}; redo that first"));
        }
    }

    let later_editors: BTreeSet<_> =
        others_steps.iter().filter(|step| is_standing_edit(step)).map(|step| step.agent).collect();
    if current.is_none() || texts.after.is_none() {
        let verb = if current.is_none() { "deleted" } else { "created again" };
        let names = Culprits::agents(later_editors).names(history)?;
        return Ok(format!("it was {verb} since, by {names}"));
    }

    let regions = conflicting_regions(texts, current);
    let authors = blame::of_log(history, log, bytes(current))?;
    let mut culprits = Culprits::default();
    for region in &regions {
        for author in &authors[region.new.clone()] {
            match author {
                Some(author) => {
                    culprits.agents.insert(author.agent);
                }
                None => culprits.has_unknown = true,
            }
        }
        // Lines that are gone have no author.
        if region.new.is_empty() {
            culprits.agents.extend(&later_editors);
        }
    }

    // Without the hint, each agent's undo would be told to wait for the other's.
    let took_turns =
        !culprits.agents.is_empty() && own_steps.iter().any(|step| is_standing_edit(step));
    let hint =
        if took_turns { ". They took turns: `undo PARENT --tree PATH` takes out both" } else { "" };
    Ok(format!("{} changed since, by {}{hint}", list_lines(&regions), culprits.names(history)?))
}

fn is_standing_edit(step: &Step) -> bool {
    step.is_edit() && !step.is_undone
}

fn agents_left_undone(steps: &[&Step]) -> BTreeSet<AgentId> {
    let mut undone = BTreeSet::new();
    for step in steps.iter().filter(|step| !step.is_edit()) {
        // An undo and its redo cancel out.
        if !undone.remove(&step.agent) {
            undone.insert(step.agent);
        }
    }
    undone
}

/// The later changes that meet the run's own lines, or all later changes if none does.
fn conflicting_regions(texts: &Texts, current: &Option<Content>) -> Vec<Region> {
    let own = diff::regions(bytes(&texts.after), bytes(&texts.before));
    let later = diff::regions(bytes(&texts.after), bytes(current));
    let (touching, apart): (Vec<_>, Vec<_>) =
        later.into_iter().partition(|theirs| own.iter().any(|ours| touch(ours, theirs)));
    if touching.is_empty() { apart } else { touching }
}

/// As in git, changes conflict even if they are only adjacent.
fn touch(ours: &Region, theirs: &Region) -> bool {
    ours.old.start <= theirs.old.end && theirs.old.start <= ours.old.end
}

fn list_lines(regions: &[Region]) -> String {
    if regions.is_empty() {
        return "its mode".to_owned();
    }
    let mut lines: Vec<_> =
        regions.iter().take(REGIONS_NAMED).map(|region| blame::numbered(&region.new)).collect();
    if regions.len() > REGIONS_NAMED {
        lines.push("more".to_owned());
    }
    lines.join(", ")
}

/// Who made the changes that stand in the way.
#[derive(Default)]
struct Culprits {
    agents: BTreeSet<AgentId>,
    /// Some lines were written by no recorded edit.
    has_unknown: bool,
}

impl Culprits {
    fn agents(agents: BTreeSet<AgentId>) -> Self {
        Self { agents, has_unknown: false }
    }

    fn names(&self, history: &History) -> Result<String> {
        let mut names = Vec::new();
        for id in &self.agents {
            let name = history.agent(*id)?.map_or("an agent".to_owned(), |agent| agent.name);
            names.push(format!("{name} ({})", id.short()));
        }
        if names.is_empty() || self.has_unknown {
            names.push(NOBODY_ON_RECORD.to_owned());
        }
        Ok(names.join(" and "))
    }
}
