//! Works out an undo or a redo in memory. Nothing is written here.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use subagents_core::event::{EditKind, FileEdit, Undone};
use subagents_core::{Agent, text};
use subagents_history::History;

use super::root::Root;
use super::unfinished::{Note, NotedFile};
use super::{Direction, conflict, last_undo};
use crate::changes::record::{self, FileLog, Step, Texts};
use crate::changes::{Content, bytes, diff, in_words, net, relative, root_of};

pub struct Plan {
    pub(super) agent: Agent,
    pub direction: Direction,
    /// By path, the ids of the edits that are taken out or put back.
    edits: BTreeMap<String, Vec<String>>,
    /// By path.
    pub(super) files: BTreeMap<String, Rewrite>,
    /// The same by file, for the record: from where, to where, and its texts.
    moves: Vec<(String, String, Texts)>,
    /// The files of an unfinished undo or redo that are left alone, since they have changed since.
    pub spared: BTreeSet<String>,
}

pub(super) struct Rewrite {
    pub root: Root,
    pub old: Option<Content>,
    pub new: Option<Content>,
}

impl Plan {
    /// `agents` is one agent, perhaps followed by its descendants. `unfinished` has its notes.
    pub fn undo(
        history: &History,
        agents: &[Agent],
        only: &[PathBuf],
        unfinished: &[Note],
    ) -> Result<Self> {
        let mut plan = Self::new(history, &agents[0], Direction::Undo, unfinished)?;
        if plan.only_reverts(unfinished) {
            return Ok(plan.without_unchanged_files());
        }

        let ids: BTreeSet<_> = agents.iter().map(|agent| agent.id).collect();
        let mut logs = record::of_agents(history, agents)?;
        logs.retain(|log| only.is_empty() || only.iter().any(|path| log.is_under(path)));
        let name = &agents[0].name;
        let place = if only.is_empty() { "" } else { " to those paths" };
        ensure!(!logs.is_empty(), "{name} has no edits{place} on record");

        let is_wanted = |step: &Step| step.is_by(&ids) && !step.is_undone;
        for step in logs.iter().flat_map(|log| &log.steps).filter(|step| is_wanted(step)) {
            for path in step.file.paths() {
                plan.edits.entry(path.clone()).or_default().extend(step.edit.clone());
            }
        }
        ensure!(
            !plan.edits.is_empty(),
            "the edits of {name}{place} are undone already; `redo` puts them back"
        );
        let plan = plan.take_back(history, &logs, is_wanted)?;
        ensure!(
            !plan.files.is_empty() || !unfinished.is_empty(),
            "the files hold no edit of {name}{place} any more; nothing was changed"
        );
        Ok(plan)
    }

    /// Takes back the latest undo of this agent that has not been taken back.
    pub fn redo(history: &History, agent: &Agent, unfinished: &[Note]) -> Result<Self> {
        let mut plan = Self::new(history, agent, Direction::Redo, unfinished)?;
        if plan.only_reverts(unfinished) {
            return Ok(plan.without_unchanged_files());
        }

        let (at, undone) = last_undo(history, agent.id)?
            .with_context(|| format!("nothing of {} is undone", agent.name))?;
        let paths = undone.files.iter().flat_map(FileEdit::paths).cloned().collect();
        let logs = record::of_paths(history, None, paths)?;
        let is_wanted =
            |step: &Step| step.edit.is_none() && step.agent == agent.id && step.at == at;
        plan.edits = undone.edits;
        plan.take_back(history, &logs, is_wanted)
    }

    /// Starts from the files as they would be had no unfinished undo or redo begun.
    fn new(
        history: &History,
        agent: &Agent,
        direction: Direction,
        unfinished: &[Note],
    ) -> Result<Self> {
        let mut plan = Self {
            agent: agent.clone(),
            direction,
            edits: BTreeMap::new(),
            files: BTreeMap::new(),
            moves: Vec::new(),
            spared: BTreeSet::new(),
        };
        for noted in unfinished.iter().rev().flat_map(|note| &note.files) {
            let texts = record::between(history, &noted.old, &noted.new)?;
            if texts.and_then(|texts| plan.revert(noted, &texts)).is_none() {
                plan.spared.insert(noted.path.clone());
            }
        }
        Ok(plan)
    }

    /// A merge keeps what was written since, and does nothing to a file that was never reached.
    fn revert(&mut self, noted: &NotedFile, (old, new): &Texts) -> Option<()> {
        let file = self.file(&noted.root, &noted.path).ok()?;
        *file = net::merge(new, file, old)?;
        Some(())
    }

    /// An unfinished undo is taken back by `redo`, and an unfinished redo by `undo`.
    fn only_reverts(&self, unfinished: &[Note]) -> bool {
        unfinished.first().is_some_and(|note| note.direction != self.direction)
    }

    fn without_unchanged_files(mut self) -> Self {
        self.files.retain(|_, file| file.old != file.new);
        self
    }

    /// From the latest run to the first, whichever file it is in, since renames join files.
    fn take_back(
        mut self,
        history: &History,
        logs: &[FileLog],
        is_wanted: impl Fn(&Step) -> bool,
    ) -> Result<Self> {
        let mut runs = Vec::new();
        for (index, log) in logs.iter().enumerate() {
            runs.extend(log.runs(&is_wanted).into_iter().map(|run| (index, run)));
        }
        runs.sort_by_key(|(_, run)| std::cmp::Reverse(run[run.len() - 1].order));
        let files_wanted: BTreeSet<_> = runs.iter().map(|(index, _)| *index).collect();
        let mut places: Vec<_> = logs.iter().map(|log| log.path().to_owned()).collect();
        let (mut obstacles, mut last_move) = (BTreeMap::new(), HashMap::new());
        for (index, run) in runs {
            if obstacles.contains_key(&index) {
                continue;
            }
            let (log, from) = (&logs[index], places[index].clone());
            let root = self.root(history, log, &run[0])?;
            match self.take_back_run(history, (log, run), &root, &from) {
                Ok((to, texts)) => {
                    match last_move.get(&index).map(|at: &usize| &mut self.moves[*at]) {
                        Some(last) if from == to && last.0 == last.1 => last.2.1 = texts.1,
                        _ => {
                            last_move.insert(index, self.moves.len());
                            self.moves.push((from, to.clone(), texts));
                        }
                    }
                    places[index] = to;
                }
                Err(why) => {
                    let path = text::label(relative(&from, &root.0.to_string_lossy()));
                    obstacles.insert(index, format!("\n  {path}: {why:#}"));
                }
            }
        }
        if !obstacles.is_empty() {
            let others = self.direction == Direction::Undo && obstacles.len() < files_wanted.len();
            let hint = if others { "\nIts other files can be undone by name." } else { "" };
            let list: String = obstacles.into_values().collect();
            bail!("nothing was changed, because of:{list}{hint}");
        }
        Ok(self.without_unchanged_files())
    }

    /// Gives where the file lies afterwards, and what this did to it.
    fn take_back_run(
        &mut self,
        history: &History,
        (log, run): (&FileLog, &[Step]),
        root: &Root,
        here: &str,
    ) -> Result<(String, Texts)> {
        let present = self.file(root, here)?.clone();
        let texts = record::texts(history, run)?.map_err(|why| anyhow!(in_words(why)))?;
        let Some(merged) = net::merge(&texts.1, &present, &texts.0) else {
            bail!(conflict::describe(history, (log, &run[run.len() - 1]), &texts, &present)?);
        };
        let to = run[0].file.from.as_deref().unwrap_or(here);
        if to != here {
            ensure!(here == run[0].file.path, "it was renamed again since");
            let is_free = self.file(root, to).context(text::label(to))?.is_none();
            ensure!(is_free, "another file has its old name, {}", text::label(to));
            *self.file(root, here)? = None;
        }
        self.file(root, to)?.clone_from(&merged);
        Ok((to.to_owned(), (present, merged)))
    }

    /// The file as this plan leaves it so far.
    fn file(&mut self, root: &Root, path: &str) -> Result<&mut Option<Content>> {
        let file = match self.files.remove(path) {
            Some(known) if known.root == *root => known,
            known => {
                let old = root.read(path)?;
                known.unwrap_or_else(|| Rewrite { root: root.clone(), new: old.clone(), old })
            }
        };
        Ok(&mut self.files.entry(path.to_owned()).or_insert(file).new)
    }

    /// Where the agent that made the edit worked. What the edit itself says is the last resort.
    fn root(&self, history: &History, log: &FileLog, step: &Step) -> Result<Root> {
        let is_undone = |it: &&Step| {
            let ids = self.edits.get(&it.file.path);
            it.edit.as_ref().zip(ids).is_some_and(|(id, ids)| ids.contains(id))
        };
        let edit =
            step.edit.as_ref().map_or_else(|| log.steps.iter().find(is_undone), |_| Some(step));
        let agent =
            history.agent(edit.unwrap_or(step).agent)?.unwrap_or_else(|| self.agent.clone());
        let above = history.ancestors(&agent)?.into_iter().rev();
        let cwd = [agent].into_iter().chain(above).find_map(|agent| agent.cwd);
        let told = || PathBuf::from(edit.map_or("", |edit| &edit.root));
        Ok(Root(cwd.map_or_else(told, |cwd| root_of(Path::new(&cwd)))))
    }

    /// What is done to each path, in a word, and the path.
    pub fn listing(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.files.iter().map(|(path, file)| match (&file.old, &file.new) {
            (None, _) => ("create", path.as_str()),
            (_, None) => ("delete", path.as_str()),
            _ => ("change", path.as_str()),
        })
    }

    /// The paths that it writes, and those that an unfinished undo or redo has written for it.
    pub fn changed_paths(&self) -> BTreeSet<&str> {
        let mut paths: BTreeSet<_> = self.files.keys().map(String::as_str).collect();
        for (from, to, (old, new)) in &self.moves {
            if from != to || old != new {
                paths.extend([from.as_str(), to.as_str()]);
            }
        }
        paths
    }

    pub(super) fn record(&self, by: &str) -> Undone {
        let edit = |(from, to, (old, new)): &(String, String, Texts)| FileEdit {
            path: to.clone(),
            from: (from != to).then(|| from.clone()),
            kind: EditKind::of(old.is_some(), new.is_some(), from != to),
            before: old.as_ref().map(Content::version),
            after: new.as_ref().map(Content::version),
            lines: diff::count(&diff::regions(bytes(old), bytes(new))),
            missing: None,
        };
        Undone {
            by: by.to_owned(),
            redo: self.direction == Direction::Redo,
            edits: self.edits.clone(),
            files: self.moves.iter().map(edit).collect(),
        }
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = &[u8]> {
        let recorded = self.moves.iter().flat_map(|(_, _, (old, new))| [old, new]);
        let written = self.files.values().flat_map(|file| [&file.old, &file.new]);
        recorded.chain(written).map(bytes)
    }
}
