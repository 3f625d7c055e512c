//! Works out an undo or a redo in memory. Nothing is written here.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use subagents_core::event::{EditKind, FileEdit, Undone};
use subagents_core::{Agent, text};
use subagents_history::History;

use super::root::Root;
use super::unfinished::{Note, NotedFile};
use super::{Direction, conflict, last_undo};
use crate::changes::edit_log::{self, FileLog, Step};
use crate::changes::{Content, Texts, bytes, diff, net, relative, root_of, why_missing};

pub struct Plan {
    pub(super) agent: Agent,
    pub direction: Direction,
    /// By path, the ids of the edits that are taken out or put back.
    edits: BTreeMap<String, Vec<String>>,
    /// By path.
    pub(super) files: BTreeMap<String, Rewrite>,
    /// What happens to each file through its renames, which is what the journal records.
    moves: Vec<Move>,
    /// The files of an unfinished undo or redo that have changed since, and so are left alone.
    pub spared: BTreeSet<String>,
}

pub(super) struct Rewrite {
    pub root: Root,
    pub old: Option<Content>,
    pub new: Option<Content>,
}

/// A change to one file. The two paths differ only for a rename.
struct Move {
    from: String,
    to: String,
    texts: Texts,
}

impl Move {
    fn is_rename(&self) -> bool {
        self.from != self.to
    }

    fn to_file_edit(&self) -> FileEdit {
        let Texts { before, after } = &self.texts;
        FileEdit {
            path: self.to.clone(),
            from: self.is_rename().then(|| self.from.clone()),
            kind: EditKind::of(before.is_some(), after.is_some(), self.is_rename()),
            before: before.as_ref().map(Content::version),
            after: after.as_ref().map(Content::version),
            lines: diff::count(&diff::regions(bytes(before), bytes(after))),
            missing: None,
        }
    }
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
        let mut logs = edit_log::of_agents(history, agents)?;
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
        let logs = edit_log::of_paths(history, None, paths)?;
        plan.edits = undone.edits;
        plan.take_back(history, &logs, |step| {
            !step.is_edit() && step.agent == agent.id && step.at == at
        })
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
            let texts = edit_log::load_texts(history, &noted.old, &noted.new)?;
            let is_reverted = texts.is_some_and(|texts| plan.revert(noted, &texts));
            if !is_reverted {
                plan.spared.insert(noted.path.clone());
            }
        }
        Ok(plan)
    }

    /// Returns whether the noted change could be taken back. A merge keeps what was written since,
    /// and does nothing to a file that the unfinished undo or redo never reached.
    fn revert(&mut self, noted: &NotedFile, texts: &Texts) -> bool {
        let Ok(file) = self.file(&noted.root, &noted.path) else { return false };
        let Ok(merged) = net::merge(&texts.after, file, &texts.before) else { return false };
        *file = merged;
        true
    }

    /// An unfinished undo is taken back by `redo`, and an unfinished redo by `undo`.
    fn only_reverts(&self, unfinished: &[Note]) -> bool {
        unfinished.first().is_some_and(|note| note.direction != self.direction)
    }

    fn without_unchanged_files(mut self) -> Self {
        self.files.retain(|_, file| file.old != file.new);
        self
    }

    /// Takes back the wanted steps, from the latest run to the first. The order holds across all
    /// files, because a rename ties two paths together.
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
        runs.sort_by_key(|(_, run)| Reverse(run[run.len() - 1].order));
        let files_wanted: HashSet<_> = runs.iter().map(|(index, _)| *index).collect();

        // All three are keyed by the index of a file's log.
        let mut paths: Vec<_> = logs.iter().map(|log| log.path().to_owned()).collect();
        let mut obstacles = BTreeMap::new();
        let mut last_moves = HashMap::new();
        for (index, run) in runs {
            if obstacles.contains_key(&index) {
                continue;
            }
            let log = &logs[index];
            let root = self.root(history, log, &run[0])?;
            match self.take_back_run(history, log, run, &root, &paths[index]) {
                Ok(next) => {
                    paths[index].clone_from(&next.to);
                    let position = self.add_move(next, last_moves.get(&index).copied());
                    last_moves.insert(index, position);
                }
                Err(why) => {
                    let path = text::label(relative(&paths[index], &root.0.to_string_lossy()));
                    obstacles.insert(index, format!("\n  {path}: {why:#}"));
                }
            }
        }

        if !obstacles.is_empty() {
            let can_undo_others =
                self.direction == Direction::Undo && obstacles.len() < files_wanted.len();
            let hint =
                if can_undo_others { "\nIts other files can be undone by name." } else { "" };
            let list: String = obstacles.into_values().collect();
            bail!("nothing was changed, because of:{list}{hint}");
        }
        Ok(self.without_unchanged_files())
    }

    /// Folds a move into the same file's `previous` move, unless either is a rename. Returns its
    /// position in `moves`.
    fn add_move(&mut self, next: Move, previous: Option<usize>) -> usize {
        if let Some(position) = previous
            && !next.is_rename()
            && !self.moves[position].is_rename()
        {
            self.moves[position].texts.after = next.texts.after;
            return position;
        }
        self.moves.push(next);
        self.moves.len() - 1
    }

    /// Takes one run out of the file that lies at `path`.
    fn take_back_run(
        &mut self,
        history: &History,
        log: &FileLog,
        run: &[Step],
        root: &Root,
        path: &str,
    ) -> Result<Move> {
        let current = self.file(root, path)?.clone();
        let texts = edit_log::texts(history, run)?.map_err(|why| anyhow!(why_missing(why)))?;
        let Ok(merged) = net::merge(&texts.after, &current, &texts.before) else {
            bail!(conflict::describe(history, log, &run[run.len() - 1], &texts, &current)?);
        };

        let to = run[0].file.from.as_deref().unwrap_or(path);
        if to != path {
            ensure!(path == run[0].file.path, "it was renamed again since");
            let is_free = self.file(root, to).context(text::label(to))?.is_none();
            ensure!(is_free, "another file has its old name, {}", text::label(to));
            *self.file(root, path)? = None;
        }
        self.file(root, to)?.clone_from(&merged);

        let texts = Texts { before: current, after: merged };
        Ok(Move { from: path.to_owned(), to: to.to_owned(), texts })
    }

    /// The file as this plan leaves it so far.
    fn file(&mut self, root: &Root, path: &str) -> Result<&mut Option<Content>> {
        let file = match self.files.remove(path) {
            Some(known) if known.root == *root => known,
            Some(known) => {
                // The path must be allowed below this root too.
                root.read(path)?;
                known
            }
            None => {
                let old = root.read(path)?;
                Rewrite { root: root.clone(), new: old.clone(), old }
            }
        };
        Ok(&mut self.files.entry(path.to_owned()).or_insert(file).new)
    }

    /// Where the agent that made the edit worked. The root that the edit itself gives is the last
    /// resort.
    fn root(&self, history: &History, log: &FileLog, step: &Step) -> Result<Root> {
        let edit = if step.is_edit() {
            Some(step)
        } else {
            log.steps.iter().find(|step| self.has_edit(step))
        };
        let agent =
            history.agent(edit.unwrap_or(step).agent)?.unwrap_or_else(|| self.agent.clone());
        let ancestors = history.ancestors(&agent)?;
        let cwd = agent.cwd.or_else(|| ancestors.into_iter().rev().find_map(|above| above.cwd));
        Ok(Root(match cwd {
            Some(cwd) => root_of(Path::new(&cwd)),
            None => PathBuf::from(edit.map_or("", |edit| &edit.root)),
        }))
    }

    /// Whether this plan takes out or puts back the step's edit.
    fn has_edit(&self, step: &Step) -> bool {
        let Some(id) = &step.edit else { return false };
        self.edits.get(&step.file.path).is_some_and(|ids| ids.contains(id))
    }

    /// What is done to each path, in a word, and the path.
    pub fn listing(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.files.iter().map(|(path, file)| match (&file.old, &file.new) {
            (None, _) => ("create", path.as_str()),
            (_, None) => ("delete", path.as_str()),
            _ => ("change", path.as_str()),
        })
    }

    /// The paths that this plan writes, and those that an unfinished undo or redo already wrote.
    pub fn changed_paths(&self) -> BTreeSet<&str> {
        let mut paths: BTreeSet<_> = self.files.keys().map(String::as_str).collect();
        for Move { from, to, texts } in &self.moves {
            if from != to || texts.before != texts.after {
                paths.extend([from.as_str(), to.as_str()]);
            }
        }
        paths
    }

    /// The fact that records this plan in the journal.
    pub(super) fn to_fact(&self, by: &str) -> Undone {
        Undone {
            by: by.to_owned(),
            is_redo: self.direction == Direction::Redo,
            edits: self.edits.clone(),
            files: self.moves.iter().map(Move::to_file_edit).collect(),
        }
    }

    /// Every text that the history must keep so that this plan can be taken back.
    pub(super) fn texts(&self) -> impl Iterator<Item = &[u8]> {
        let recorded =
            self.moves.iter().flat_map(|Move { texts, .. }| [&texts.before, &texts.after]);
        let written = self.files.values().flat_map(|file| [&file.old, &file.new]);
        recorded.chain(written).map(bytes)
    }
}
