//! Each file's recorded edits, undos and redos, whoever made them.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;
use subagents_core::event::{Fact, FileEdit, Missing, Version};
use subagents_core::{Agent, AgentId, Time};
use subagents_history::History;

use super::{Content, Texts, relative};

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
    /// False for an undo or a redo.
    pub fn is_edit(&self) -> bool {
        self.edit.is_some()
    }

    /// Whether this is an edit by one of these agents.
    pub fn is_by(&self, agents: &BTreeSet<AgentId>) -> bool {
        self.is_edit() && agents.contains(&self.agent)
    }

    /// Whether one run can hold both steps: the same agent went on from its own text.
    fn is_continued_by(&self, next: &Self) -> bool {
        self.agent == next.agent
            && self.file.after == next.file.before
            && self.is_plain_text_change()
            && next.is_plain_text_change()
    }

    fn is_plain_text_change(&self) -> bool {
        self.file.from.is_none() && self.file.missing.is_none()
    }
}

/// One file's steps in time order, through its renames.
#[derive(Default)]
pub struct FileLog {
    pub steps: Vec<Step>,
}

impl FileLog {
    /// The file's latest path.
    pub fn path(&self) -> &str {
        self.steps.last().map_or("", |step| &step.file.path)
    }

    /// The wanted steps, in runs. A run is one agent's consecutive steps, taken as one change.
    pub fn runs(&self, is_wanted: impl Fn(&Step) -> bool) -> Vec<&[Step]> {
        self.steps
            .chunk_by(|step, next| step.is_continued_by(next) && is_wanted(step) && is_wanted(next))
            .filter(|run| is_wanted(&run[0]))
            .collect()
    }

    /// Whether the file ever lay at or below this path, which is absolute or starts from its root.
    pub fn is_under(&self, wanted: &Path) -> bool {
        self.steps.iter().any(|step| {
            step.file.paths().any(|path| {
                Path::new(path).starts_with(wanted)
                    || Path::new(relative(path, &step.root)).starts_with(wanted)
            })
        })
    }
}

/// The logs of the files that these agents changed. The agents must be on one machine.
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

/// The logs of these files, with their steps under any earlier or later name.
pub fn of_paths(
    history: &History,
    node: Option<&str>,
    mut paths: BTreeSet<String>,
) -> Result<Vec<FileLog>> {
    loop {
        let wanted: Vec<_> = paths.iter().map(String::as_str).collect();
        let facts = history.edits_to(node, &wanted, Time(0))?;

        let mut other_names = Vec::new();
        for file in facts.iter().flat_map(|(_, _, fact)| fact.files()) {
            if file.paths().any(|path| paths.contains(path)) {
                other_names.extend(file.paths().filter(|path| !paths.contains(*path)).cloned());
            }
        }
        if other_names.is_empty() {
            return Ok(by_file(steps(facts, &paths)));
        }
        paths.extend(other_names);
    }
}

fn steps(facts: Vec<(AgentId, Time, Fact)>, paths: &BTreeSet<String>) -> Vec<Step> {
    let mut steps = Vec::new();
    // By the edit's id and the path. The last undo or redo decides.
    let mut is_undone = HashMap::new();
    for (agent, at, fact) in facts {
        let (edit, root, files) = match fact {
            Fact::Edited(edited) => (Some(edited.id), edited.root, edited.files),
            Fact::Undone(undo) => {
                for (path, ids) in undo.edits {
                    for id in ids {
                        is_undone.insert((id, path.clone()), !undo.is_redo);
                    }
                }
                (None, String::new(), undo.files)
            }
            _ => continue,
        };
        for file in files.into_iter().filter(|file| paths.contains(&file.path)) {
            steps.push(Step {
                agent,
                at,
                order: steps.len(),
                edit: edit.clone(),
                is_undone: false,
                root: root.clone(),
                file,
            });
        }
    }

    for step in &mut steps {
        if let Some(id) = &step.edit {
            step.is_undone = is_undone.get(&(id.clone(), step.file.path.clone())) == Some(&true);
        }
    }
    steps
}

fn by_file(steps: Vec<Step>) -> Vec<FileLog> {
    let mut logs = Vec::new();
    let mut index_by_path = HashMap::new();
    for step in steps {
        let index = index_by_path.remove(step.file.source()).unwrap_or(logs.len());
        if index == logs.len() {
            logs.push(FileLog::default());
        }
        index_by_path.insert(step.file.path.clone(), index);
        logs[index].steps.push(step);
    }
    logs
}

/// The texts at both ends of a run, or why the history does not have them.
pub fn texts(history: &History, run: &[Step]) -> Result<Result<Texts, Missing>> {
    let first = &run[0].file;
    let last = &run[run.len() - 1].file;
    if let Some(why) = first.missing {
        return Ok(Err(why));
    }
    Ok(load_texts(history, &first.before, &last.after)?.ok_or(Missing::NotKept))
}

/// None if the history lacks the text of either version.
pub fn load_texts(
    history: &History,
    before: &Option<Version>,
    after: &Option<Version>,
) -> Result<Option<Texts>> {
    match (load(history, before)?, load(history, after)?) {
        (Ok(before), Ok(after)) => Ok(Some(Texts { before, after })),
        _ => Ok(None),
    }
}

fn load(history: &History, version: &Option<Version>) -> Result<Result<Option<Content>, Missing>> {
    let Some(Version { sha256, mode }) = version else { return Ok(Ok(None)) };
    Ok(match history.text(sha256)? {
        Some(bytes) => Ok(Some(Content { bytes, mode: mode & 0o777 })),
        None => Err(Missing::NotKept),
    })
}
