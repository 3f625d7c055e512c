//! What a main agent and its descendants did since the person's last prompt.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use subagents_core::event::{EditKind, Edited, Ending, Event, Fact};
use subagents_core::wire::Outcome;
use subagents_core::{AgentId, Time, limits};
use subagents_history::{History, sha256};

use crate::changes::review::{Status, of_agents};
use crate::changes::turn_start;
use crate::system::git::{self, Git, Repository};

/// Git's answer for each checkout, so that turns in one checkout ask once. None if git failed.
pub type Statuses = BTreeMap<PathBuf, Option<Status>>;

#[derive(Default)]
pub struct Turn {
    /// The children's endings, without the files.
    endings: Outcome,
    started: Time,
    has_edits: bool,
    /// By root.
    checkouts: BTreeMap<PathBuf, Checkout>,
    outside_git: BTreeMap<PathBuf, Before>,
}

struct Checkout {
    git_dir: PathBuf,
    /// The files that the turn changed, each with the time of its last edit.
    files: BTreeMap<PathBuf, Time>,
}

/// A file as it was before the turn's first edit of it.
enum Before {
    Absent,
    Sha256(String),
    Unknown,
}

impl Turn {
    pub fn read(history: &History, main: AgentId) -> Result<Self> {
        let family = history.subtree(main)?;
        let (main, children) = family.split_first().context("the agent is not on record")?;

        let events = history.events(main.id)?;
        let since = turn_start(history, main)?;

        let mut turn = Self { started: since, ..Self::default() };
        let is_edit = |event: &Event| event.at >= since && matches!(event.fact, Fact::Edited(_));
        let mut edits: Vec<_> = events.into_iter().filter(is_edit).collect();
        for child in children.iter().filter(|child| child.ended_at >= Some(since)) {
            if child.is_local() {
                edits.extend(history.events(child.id)?.into_iter().filter(is_edit));
            }
            match child.state.ending() {
                _ if child.is_group || child.is_stand_in => {}
                Some(Ending::Done) => turn.endings.done += 1,
                Some(Ending::Failed | Ending::Lost) => turn.endings.failed += 1,
                Some(Ending::Cancelled) => turn.endings.cancelled += 1,
                None => {}
            }
        }

        edits.sort_by_key(|event| event.at);
        for event in edits {
            if let Fact::Edited(edited) = event.fact {
                turn.add_edit(&edited, event.at);
            }
        }
        Ok(turn)
    }

    fn add_edit(&mut self, edited: &Edited, at: Time) {
        for file in &edited.files {
            // Only its new name counts, so that a renamed file is one file.
            let path = PathBuf::from(&file.path);
            if let Some(Repository { git_dir, folder }) = path.parent().and_then(git::work_tree) {
                let new = Checkout { git_dir, files: BTreeMap::new() };
                self.checkouts.entry(folder).or_insert(new).files.insert(path, at);
            } else if path.starts_with(&edited.root) {
                self.outside_git.entry(path).or_insert(match (file.kind, &file.before) {
                    (EditKind::Created | EditKind::Renamed, _) => Before::Absent,
                    (_, Some(version)) => Before::Sha256(version.sha256.clone()),
                    (_, None) => Before::Unknown,
                });
            } else {
                // A harness's notes in its own folder are no work to review.
                continue;
            }
            self.has_edits = true;
        }
    }

    /// None if there is nothing to say: the turn did nothing, or none of its files is left.
    pub fn outcome(&self, history: &History, statuses: &mut Statuses) -> Option<Outcome> {
        let plain = self.outside_git.iter().filter(|(path, before)| differs(path, before));
        let mut files = Some(plain.count());
        for (root, checkout) in &self.checkouts {
            // A worktree that has been removed has nothing left to commit.
            if !root.exists() {
                continue;
            }
            let ask = || Git::unattended(root).and_then(Status::by).ok();
            let status = statuses.entry(root.clone()).or_insert_with(ask);
            let count = status.as_ref().and_then(|status| {
                of_agents::count_left(history, status, &checkout.files, self.started).ok()
            });
            files = files.zip(count).map(|(sum, count)| sum + count);
        }

        let Outcome { done, failed, cancelled, .. } = self.endings;
        let is_news = if self.has_edits { files != Some(0) } else { done + failed + cancelled > 0 };
        is_news.then_some(Outcome { files, ..self.endings })
    }

    /// Git's files that a commit, a reset or a stash writes.
    pub fn git_files(&self) -> impl Iterator<Item = PathBuf> {
        self.checkouts.values().flat_map(|checkout| {
            ["index", "logs/HEAD", "reftable/tables.list"].map(|name| checkout.git_dir.join(name))
        })
    }

    /// The files that an undo, a redo or the person's editor would write.
    pub fn working_files(&self) -> impl Iterator<Item = PathBuf> {
        let in_git = self.checkouts.values().flat_map(|checkout| checkout.files.keys());
        in_git.chain(self.outside_git.keys()).cloned()
    }
}

fn differs(path: &Path, before: &Before) -> bool {
    match before {
        Before::Absent => path.symlink_metadata().is_ok(),
        Before::Sha256(old) => hash_of(path).as_ref() != Some(old),
        Before::Unknown => true,
    }
}

/// No version on record is larger than the limit, so a byte more is enough to tell them apart.
fn hash_of(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    let file = subagents_files::open_regular(path).ok()?;
    file.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes).ok()?;
    Some(sha256(&bytes))
}
