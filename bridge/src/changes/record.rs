//! The edits on record to some files, whoever made them.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;
use subagents_core::event::{Fact, FileEdit, Missing, Version};
use subagents_core::{Agent, AgentId, Time};
use subagents_history::History;

use super::{Content, relative};

/// One change to one file.
pub struct Step {
    pub agent: AgentId,
    pub at: Time,
    /// Its place among the steps of all files.
    pub order: usize,
    /// The id of the edit. None where a person undid or redid that agent's edits.
    pub edit: Option<String>,
    pub is_undone: bool,
    pub root: String,
    pub file: FileEdit,
}

impl Step {
    pub fn is_by(&self, agents: &BTreeSet<AgentId>) -> bool {
        self.edit.is_some() && agents.contains(&self.agent)
    }
}

/// One file's steps in time order, through its renames.
pub struct FileLog {
    pub steps: Vec<Step>,
}

impl FileLog {
    pub fn path(&self) -> &str {
        self.steps.last().map_or("", |step| &step.file.path)
    }

    /// The wanted steps, joined where one agent went on from its own text.
    pub fn runs(&self, is_wanted: impl Fn(&Step) -> bool) -> Vec<&[Step]> {
        let is_plain =
            |it: &Step| is_wanted(it) && it.file.from.is_none() && it.file.missing.is_none();
        let continues = |one: &Step, next: &Step| {
            let is_next = one.agent == next.agent && one.file.after == next.file.before;
            is_next && is_plain(one) && is_plain(next)
        };
        self.steps.chunk_by(continues).filter(|run| is_wanted(&run[0])).collect()
    }

    /// Whether it ever lay at or below this path, which is absolute or starts from its root.
    pub fn is_under(&self, wanted: &Path) -> bool {
        let fits = |path: &str| Path::new(path).starts_with(wanted);
        let named =
            |it: &Step| it.file.paths().any(|path| fits(path) || fits(relative(path, &it.root)));
        self.steps.iter().any(named)
    }
}

/// The files that these agents, which are on one machine, changed.
pub fn of_agents(history: &History, agents: &[Agent]) -> Result<Vec<FileLog>> {
    let mut paths = BTreeSet::new();
    for agent in agents {
        paths.extend(history.edited_paths(agent.id)?);
    }
    let mut logs = of_paths(history, agents[0].origin.node.as_deref(), paths)?;
    let ids = agents.iter().map(|agent| agent.id).collect();
    logs.retain(|log| log.steps.iter().any(|step| step.is_by(&ids)));
    Ok(logs)
}

pub fn of_paths(
    history: &History,
    node: Option<&str>,
    mut paths: BTreeSet<String>,
) -> Result<Vec<FileLog>> {
    loop {
        let facts =
            history.edits_to(node, &Vec::from_iter(paths.iter().map(String::as_str)), Time(0))?;
        let files = facts.iter().flat_map(|(_, _, fact)| fact.files());
        let linked = files.filter(|file| file.paths().any(|path| paths.contains(path)));
        let renamed: Vec<_> =
            linked.flat_map(FileEdit::paths).filter(|it| !paths.contains(*it)).cloned().collect();
        if renamed.is_empty() {
            return Ok(by_file(steps(facts, &paths)));
        }
        paths.extend(renamed);
    }
}

fn steps(facts: Vec<(AgentId, Time, Fact)>, paths: &BTreeSet<String>) -> Vec<Step> {
    let (mut steps, mut undone) = (Vec::new(), HashMap::new());
    for (agent, at, fact) in facts {
        let (edit, root, files) = match fact {
            Fact::Edited(edited) => (Some(edited.id), edited.root, edited.files),
            Fact::Undone(undo) => {
                for (path, ids) in undo.edits {
                    undone.extend(ids.into_iter().map(|id| ((Some(id), path.clone()), !undo.redo)));
                }
                (None, String::new(), undo.files)
            }
            _ => continue,
        };
        for file in files.into_iter().filter(|file| paths.contains(&file.path)) {
            let (edit, root, order) = (edit.clone(), root.clone(), steps.len());
            steps.push(Step { agent, at, order, edit, is_undone: false, root, file });
        }
    }
    for step in &mut steps {
        step.is_undone = undone.get(&(step.edit.clone(), step.file.path.clone())) == Some(&true);
    }
    steps
}

fn by_file(steps: Vec<Step>) -> Vec<FileLog> {
    let (mut logs, mut at_path) = (Vec::new(), HashMap::new());
    for step in steps {
        let index = at_path.remove(step.file.source()).unwrap_or_else(|| {
            logs.push(FileLog { steps: Vec::new() });
            logs.len() - 1
        });
        at_path.insert(step.file.path.clone(), index);
        logs[index].steps.push(step);
    }
    logs
}

/// A file before and after. None stands for no file.
pub type Texts = (Option<Content>, Option<Content>);

/// The texts at both ends of a run, or why they are not on record.
pub fn texts(history: &History, run: &[Step]) -> Result<Result<Texts, Missing>> {
    let (first, last) = (&run[0].file, &run[run.len() - 1].file);
    if let Some(why) = first.missing {
        return Ok(Err(why));
    }
    Ok(between(history, &first.before, &last.after)?.ok_or(Missing::NotKept))
}

pub fn between(
    history: &History,
    old: &Option<Version>,
    new: &Option<Version>,
) -> Result<Option<Texts>> {
    let load = |version: &Option<Version>| -> Result<_> {
        let Some(Version { sha256, mode }) = version else { return Ok(Some(None)) };
        Ok(history.text(sha256)?.map(|bytes| Some(Content { bytes, mode: mode & 0o777 })))
    };
    Ok(load(old)?.zip(load(new)?))
}
