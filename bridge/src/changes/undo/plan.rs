//! Works out an undo, a redo or a restore in memory. Nothing is written here.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use subagents_core::event::{FileEdit, Undone};
use subagents_core::{Agent, text};
use subagents_history::History;

use super::Direction;
use super::cautions::{self, Written};
use super::conflict;
use super::file::{Outcome, Task};
use super::restore::DiscardedBy;
use super::root::Root;
use super::stack::Redoable;
use super::unfinished::{Note, NotedFile};
use crate::changes::chain::{self, Chain, Step, Woven};
use crate::changes::coverage::list;
use crate::changes::discarded::Copies;
use crate::changes::disk::{self, Content, Found};
use crate::changes::lines::{self, SingleHunks};
use crate::changes::paths::{relative, to_text};
use crate::changes::selection::{Scope, Selection};

pub struct Plan {
    pub(super) agent: Agent,
    pub direction: Direction,
    /// By path, the ids of the steps that are taken out or put back.
    edits: BTreeMap<String, Vec<String>>,
    /// By path.
    pub(super) files: BTreeMap<String, Rewrite>,
    /// What happens to each file through its renames, which is what the journal records.
    moves: Vec<Move>,
    /// What a person should know before agreeing, in sentences.
    pub cautions: Vec<String>,
    /// The same about git's index.
    pub stays_staged: Vec<String>,
    /// It takes out only the hunks that a person chose.
    pub is_partial: bool,
}

pub(super) struct Rewrite {
    pub root: Root,
    pub old: Option<Content>,
    pub new: Option<Content>,
}

/// A change to one file. The two paths differ only for a rename.
struct Move {
    root: Root,
    from: String,
    to: String,
    before: Option<Content>,
    after: Option<Content>,
}

/// What a plan does with one file.
enum Verdict {
    Written(Box<Written>),
    /// It holds none of the wanted lines now.
    Absent,
    /// The wanted steps cancel out.
    Unchanged,
}

/// What is found while the files are worked out one by one.
#[derive(Default)]
struct Findings {
    written: Vec<Written>,
    obstacles: Vec<String>,
    /// The files that hold none of the wanted lines now.
    absent: BTreeSet<String>,
    rough: BTreeSet<String>,
}

impl Plan {
    /// `agents` is one agent, perhaps followed by its descendants. `unfinished` has its notes.
    pub fn undo(
        history: &History,
        agents: &[Agent],
        scope: &Scope,
        unfinished: &[Note],
    ) -> Result<Self> {
        let mut plan = Self::new(history, &agents[0], Direction::Undo, unfinished)?;
        if plan.only_reverts(unfinished) {
            return Ok(plan.without_unchanged_files());
        }

        let selection = Selection::new(history, agents, scope)?;
        plan.is_partial = scope.only.is_some();
        let mut chains = chain::of_agents(history, agents)?;
        let hunks_taken = |chain: &Chain, step: &Step| selection.hunks_taken(chain, step);
        chains.retain(|chain| {
            selection.covers(chain)
                && chain.steps.iter().any(|step| !hunks_taken(chain, step).is_empty())
        });
        let name = &agents[0].name;
        let place = if scope.paths.is_empty() { "" } else { " to those paths" };
        let time = if scope.is_turn { " in this turn" } else { "" };
        ensure!(!chains.is_empty(), "{name} has no edits{place}{time} on record");

        plan.work_out(history, &chains, hunks_taken, |task| task.undo())?;
        if plan.files.is_empty() && unfinished.is_empty() {
            let is_out = |chain: &Chain| {
                chain.steps.iter().any(|step| is_undone(step, &hunks_taken(chain, step)))
            };
            ensure!(
                !chains.iter().all(is_out),
                "the edits of {name}{place} are undone already; `redo` puts them back"
            );
            bail!(
                "found none of the edits of {name}{place} in the files, so nothing was changed. \
                 If they are stashed or on another branch, `undo` works once they are back. \
                 If git or a deletion threw them away, `restore` brings them back"
            );
        }
        Ok(plan)
    }

    /// Takes back the latest undo of this agent that has not been taken back.
    pub fn redo(history: &History, agent: &Agent, unfinished: &[Note]) -> Result<Self> {
        let mut plan = Self::new(history, agent, Direction::Redo, unfinished)?;
        if plan.only_reverts(unfinished) {
            return Ok(plan.without_unchanged_files());
        }

        let redoable = Redoable::of(history, agent)?
            .with_context(|| format!("nothing of {} is undone", agent.name))?;
        let redo = |task: &Task| {
            let undo = task.woven.steps.iter().rposition(|step| redoable.is_undo(step));
            task.redo(undo).map(Some)
        };
        plan.work_out(history, &redoable.chains, |_, step| redoable.hunks_of(step), redo)?;
        Ok(plan)
    }

    /// Brings back what git or a deletion threw away of these agents' work. What an agent threw away
    /// itself comes back only if there is nothing else, since it may have been given up for the rest.
    pub fn restore(
        history: &History,
        agents: &[Agent],
        scope: &Scope,
        unfinished: &[Note],
    ) -> Result<Self> {
        let name = &agents[0].name;
        if let Some(note) = unfinished.iter().find(|note| note.direction != Direction::Restore) {
            bail!(
                "the {} of {name} must be finished or taken back first",
                note.direction.command()
            );
        }
        let selection = Selection::new(history, agents, scope)?;
        let mut chains = chain::of_agents(history, agents)?;
        chains.retain(|chain| selection.covers(chain) && !chain.is_displaced);

        let mut copies = Copies::default();
        for by in [DiscardedBy::Others, DiscardedBy::Anybody] {
            let mut plan = Self::new(history, &agents[0], Direction::Restore, unfinished)?;
            let hunks_taken = |chain: &Chain, step: &Step| selection.hunks_taken(chain, step);
            plan.work_out(history, &chains, hunks_taken, |task| task.restore(&mut copies, by))?;
            if !plan.moves.is_empty() {
                return Ok(plan);
            }
        }
        let place = if scope.paths.is_empty() { "" } else { " in those paths" };
        bail!(
            "found no work of {name}{place} that was thrown away, so nothing was changed. \
             Git brings back what is stashed or committed, and `redo` what is undone"
        )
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
            cautions: Vec::new(),
            stays_staged: Vec::new(),
            is_partial: false,
        };
        for noted in unfinished.iter().rev().flat_map(|note| &note.files) {
            let old = chain::load(history, &noted.old)?;
            let new = chain::load(history, &noted.new)?;
            if !plan.revert(noted, &old, &new) {
                plan.cautions.push(format!(
                    "{} has changed since, and is left as it is. `diff` still has the edits.",
                    text::label(&noted.path)
                ));
            }
        }
        Ok(plan)
    }

    /// Returns whether the noted change could be taken back. A merge keeps what was written since,
    /// and does nothing to a file that the unfinished undo or redo never reached.
    fn revert(&mut self, noted: &NotedFile, old: &Found, new: &Found) -> bool {
        let Ok(file) = self.file(&noted.root, &noted.path) else { return false };
        let current = Found::from(file.clone());
        match (old, new, file.as_mut()) {
            (Found::Unread(_), ..) | (_, Found::Unread(_), _) => return false,
            _ if current == *old || current == *new => *file = old.content().cloned(),
            (Found::File(old), Found::File(new), Some(file)) => {
                let Ok(merged) = lines::merge(&old.bytes, &new.bytes, &file.bytes) else {
                    return false;
                };
                file.bytes = merged;
            }
            _ => return false,
        }
        true
    }

    /// An unfinished undo is taken back by `redo`, and an unfinished redo or restore by `undo`.
    fn only_reverts(&self, unfinished: &[Note]) -> bool {
        unfinished.first().is_some_and(|note| note.direction != self.direction)
    }

    fn without_unchanged_files(mut self) -> Self {
        self.files.retain(|_, file| file.old != file.new);
        self
    }

    fn work_out(
        &mut self,
        history: &History,
        chains: &[Chain],
        wanted_hunks: impl Fn(&Chain, &Step) -> Vec<Option<usize>>,
        mut solve: impl FnMut(&Task) -> Result<Option<Outcome>>,
    ) -> Result<()> {
        let mut findings = Findings::default();
        let mut unchanged = 0;
        for chain in chains {
            let root = Root::of(chain.path(), &chain.steps[chain.steps.len() - 1].root);
            let name = text::label(relative(chain.path(), &to_text(&root.0)));
            let wanted = |step: &Step| wanted_hunks(chain, step);
            match self.add_file(history, chain, root, wanted, &mut solve) {
                Ok(Verdict::Written(written)) => {
                    if chain.steps.iter().any(|step| !wanted(step).is_empty() && step.is_rough) {
                        findings.rough.insert(name);
                    }
                    findings.written.push(*written);
                }
                Ok(_) if self.direction == Direction::Restore => {}
                Ok(Verdict::Unchanged) => unchanged += 1,
                Ok(_) if chain.steps.iter().any(|step| is_undone(step, &wanted(step))) => {}
                Ok(Verdict::Absent) => _ = findings.absent.insert(name),
                Err(why) => findings.obstacles.push(format!("\n  {name}: {why:#}")),
            }
        }
        let name = &self.agent.name;
        ensure!(
            unchanged < chains.len().max(1),
            "{name} took its own edits back, so there is nothing to undo"
        );
        findings.obstacles.extend(self.make_moves());

        if !findings.obstacles.is_empty() {
            let hint = match self.direction {
                Direction::Undo if findings.obstacles.len() < chains.len() => {
                    "\nIts other files can be undone by name."
                }
                Direction::Restore if !findings.written.is_empty() => {
                    "\nIts other files can be restored by name, with `restore ID PATH`."
                }
                _ => "",
            };
            findings.obstacles.sort();
            bail!("nothing was changed, because of:{}{hint}", findings.obstacles.concat());
        }
        self.files.retain(|_, file| file.old != file.new);
        self.stays_staged = cautions::about_index(&findings.written);
        self.cautions.extend(findings.into_cautions());
        Ok(())
    }

    fn add_file(
        &mut self,
        history: &History,
        chain: &Chain,
        root: Root,
        wanted_hunks: impl Fn(&Step) -> Vec<Option<usize>>,
        solve: impl FnOnce(&Task) -> Result<Option<Outcome>>,
    ) -> Result<Verdict> {
        let path = chain.path();
        let at_path = self.file(&root, path)?;
        let current = if chain.is_displaced { None } else { at_path.clone() };
        let woven = Woven::up_to(history, chain, &current.clone().into())?;
        let mut task = Task {
            history,
            woven: &woven,
            path,
            current: &current,
            wanted: Vec::new(),
            singles: SingleHunks::new(),
        };
        for (number, step) in woven.steps.iter().enumerate() {
            let hunks = wanted_hunks(step);
            // A creation or a deletion is one hunk, which takes the file with it.
            let is_whole = step.creates_or_deletes() && hunks.contains(&Some(0));
            task.want(number, if is_whole { &[None] } else { &hunks });
        }
        let Some(&first) = task.touched().first() else { return Ok(Verdict::Absent) };
        let first_at = woven.steps[first].at;
        let Some(outcome) = solve(&task)? else {
            return Ok(if task.cancels_out() { Verdict::Unchanged } else { Verdict::Absent });
        };

        let old_path = woven.steps.iter().find_map(|step| step.file.from.as_deref());
        if self.direction == Direction::Restore
            && current.is_none()
            && let Some(old) = old_path.filter(|old| *old != path && Path::new(old).exists())
        {
            let [old, new] = [old, path].map(|path| text::label(relative(path, &to_text(&root.0))));
            self.cautions.push(format!("{new} was renamed from {old}, which stays."));
        }
        if !outcome.builds_on.is_empty() && outcome.content.is_some() {
            let steps = outcome.builds_on.iter().map(|number| &woven.steps[*number]);
            self.cautions.push(format!(
                "In {} it built on lines of {}, which come back too.",
                text::label(relative(path, &to_text(&root.0))),
                conflict::names(history, steps)?
            ));
        }

        // A file that does not exist on one side has only one path.
        let from = if current.is_some() { path } else { &outcome.path };
        let to = if outcome.content.is_some() { &outcome.path } else { path };
        let ids = outcome.steps.iter().map(|number| woven.steps[*number].id.clone());
        let singles = outcome.singles.iter();
        let ids = ids.chain(singles.map(|(number, hunk)| woven.steps[*number].hunk_id(*hunk)));
        for named in BTreeSet::from([path, to]) {
            self.edits.entry(named.to_owned()).or_default().extend(ids.clone());
        }
        let paths = [from.to_owned(), to.to_owned()];
        let written = Written {
            root: root.0.clone(),
            paths,
            undo: outcome.weave.map(|next| (woven.weave, next, first_at)),
        };
        self.moves.push(Move {
            root,
            from: path.to_owned(),
            to: to.to_owned(),
            before: current,
            after: outcome.content,
        });
        Ok(Verdict::Written(written.into()))
    }

    /// Every file leaves its path before any takes its new one, since two may swap. Gives the obstacles.
    fn make_moves(&mut self) -> Vec<String> {
        let mut moves = std::mem::take(&mut self.moves);
        moves.sort_by_key(|one| (one.after.is_some(), one.from == one.to));
        for Move { from, .. } in moves.iter().filter(|one| one.before.is_some()) {
            self.files.entry(from.clone()).and_modify(|file| file.new = None);
        }

        let mut obstacles = Vec::new();
        for Move { root, from, to, after, .. } in moves.iter().filter(|one| one.after.is_some()) {
            let [name, new_name] =
                [from, to].map(|path| text::label(relative(path, &to_text(&root.0))));
            match self.file(root, to) {
                Ok(file @ None) => file.clone_from(after),
                Ok(Some(_)) => {
                    obstacles
                        .push(format!("\n  {name}: another file has its old name, {new_name}"));
                }
                Err(why) => obstacles.push(format!("\n  {new_name}: {why:#}")),
            }
        }
        self.moves = moves;
        obstacles
    }

    /// The file as this plan leaves it so far.
    fn file(&mut self, root: &Root, path: &str) -> Result<&mut Option<Content>> {
        let file = if let Some(known) = self.files.remove(path) {
            known
        } else {
            let old = root.read(path)?;
            Rewrite { root: root.clone(), new: old.clone(), old }
        };
        Ok(&mut self.files.entry(path.to_owned()).or_insert(file).new)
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
        for Move { from, to, before, after, .. } in &self.moves {
            if before != after || from != to {
                paths.extend(before.as_ref().and(Some(from.as_str())));
                paths.extend(after.as_ref().and(Some(to.as_str())));
            }
        }
        paths
    }

    /// The fact that records this plan in the journal. Its files take the positions from `position` on.
    pub(super) fn to_fact(&self, by: &str, position: i64) -> Undone {
        let mut files = Vec::new();
        for (Move { from, to, before, after, .. }, position) in self.moves.iter().zip(position..) {
            let from = (from != to).then(|| Path::new(from));
            let file =
                disk::describe(to.as_ref(), from, &before.clone().into(), &after.clone().into());
            files.push(FileEdit { position: Some(position), ..file });
        }
        Undone {
            by: by.to_owned(),
            is_redo: self.direction != Direction::Undo,
            is_restore: self.direction == Direction::Restore,
            edits: self.edits.clone(),
            files,
        }
    }

    /// Every text that the history must keep so that this plan can be taken back.
    pub(super) fn texts(&self) -> impl Iterator<Item = &[u8]> {
        let recorded = self.moves.iter().flat_map(|one| [&one.before, &one.after]);
        let written = self.files.values().flat_map(|file| [&file.old, &file.new]);
        recorded.chain(written).flatten().map(|content| content.bytes.as_slice())
    }
}

/// Whether an undo has taken out any of these hunks of a step. None stands for the whole step.
fn is_undone(step: &Step, hunks: &[Option<usize>]) -> bool {
    let overlap =
        |one: Option<usize>, other: Option<usize>| one.zip(other).is_none() || one == other;
    step.undos().any(|(undone, _)| hunks.iter().any(|hunk| overlap(*hunk, undone)))
}

impl Findings {
    fn into_cautions(self) -> Vec<String> {
        let mut cautions = cautions::about_commits(&self.written);
        if !self.absent.is_empty() {
            cautions.push(format!("None of its lines are in {} now.", list(&self.absent)));
        }
        if !self.rough.is_empty() {
            cautions.push(format!(
                "The text from just before its call was not seen for {}, so uncommitted work of others may go too.",
                list(&self.rough)
            ));
        }
        cautions
    }
}
