//! Puts some edits in git's index, or takes them out. The working files are never written.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use subagents_core::text;
use subagents_history::History;

use super::{Effect, File, Owner, Picked, Status};
use crate::changes::coverage::list;
use crate::changes::disk::Found;
use crate::system::git::{Entry, Git};

const PLAIN: u32 = 0o100_644;
const EXECUTABLE: u32 = 0o100_755;
const LINK: u32 = 0o120_000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Direction {
    Stage,
    Unstage,
}

/// What the index is to get. Nothing is written until `write`.
pub struct Staging<'a> {
    status: &'a Status,
    files: Vec<(&'a File, Target)>,
}

struct Target {
    path: PathBuf,
    content: Staged,
    /// None for the mode that the working file has.
    mode: Option<u32>,
}

enum Staged {
    Absent,
    Text(Vec<u8>),
    /// A text that git has already.
    Stored(String),
    WorkingFile,
}

impl<'a> Staging<'a> {
    /// Fails, and names the others, if any picked lines cannot go without theirs.
    pub fn plan(
        history: &History,
        status: &'a Status,
        picks: &[(&'a File, Picked)],
        direction: Direction,
    ) -> Result<Self> {
        ensure!(status.differences.is_some(), "{} is in no git repository", status.root.display());
        let mut files = Vec::new();
        let mut obstacles = Vec::new();
        for (file, picked) in picks {
            let name = file.path.strip_prefix(&status.root).unwrap_or(&file.path);
            let name = text::label(&name.to_string_lossy());
            if file.versions.git.is_conflicted {
                obstacles.push(format!("{name} has a merge conflict"));
                continue;
            }
            match file.target(picked, direction) {
                Ok(target) => files.extend(target.map(|target| (*file, target))),
                Err(needed) => {
                    let owners: BTreeSet<_> =
                        needed.iter().map(|edit| &file.edits[*edit].owner).collect();
                    let names = owners.into_iter().map(|owner| whose(history, owner));
                    let names = list(&names.collect::<Result<_>>()?);
                    obstacles.push(match (&file.no_diff, direction) {
                        (Some(why), _) => {
                            format!("{name} also has {names}, and goes only whole, since {why}")
                        }
                        (_, Direction::Stage) => format!("the lines in {name} build on {names}"),
                        (_, Direction::Unstage) => {
                            format!("{names} build on the lines in {name}")
                        }
                    });
                }
            }
        }
        ensure!(
            obstacles.is_empty(),
            "nothing was changed: {}. {} those first, or the whole file",
            obstacles.join("; "),
            if direction == Direction::Stage { "Stage" } else { "Unstage" },
        );
        Ok(Self { status, files })
    }

    /// The files whose entries change.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|(file, _)| file.path.as_path())
    }

    pub fn write(&self) -> Result<()> {
        if self.files.is_empty() {
            return Ok(());
        }
        let git = Git::at(&self.status.root);
        let keeps_modes = git.keeps_modes()?;
        let mut entries = BTreeMap::new();
        for (file, target) in &self.files {
            entries.insert(file.versions.index_path.clone(), None);
            let entry = file.entry(&git, target, keeps_modes).context("nothing was changed")?;
            entries.insert(target.path.clone(), entry);
        }

        // Filters can take long, and what was read must still hold.
        let now = git.differences()?;
        let then = self.status.differences.as_ref().context("no repository")?;
        for (file, _) in &self.files {
            let paths = [&file.path].into_iter().chain(&file.from);
            let is_same =
                paths.into_iter().all(|path| now.get(path) == then.get(path)) && file.is_on_disk();
            let name = text::label(&file.path.to_string_lossy());
            ensure!(is_same, "nothing was changed: {name} has changed meanwhile");
        }
        git.set_index(&entries).context("nothing was changed")
    }
}

fn whose(history: &History, owner: &Owner) -> Result<String> {
    let mut names = BTreeSet::new();
    for id in owner.agents() {
        let name = history.agent(*id)?.map_or("an agent".to_owned(), |agent| agent.name);
        names.insert(format!("{name} ({})", id.short()));
    }
    Ok(match owner {
        Owner::Agent(_) => format!("edits of {}", list(&names)),
        Owner::Maybe { .. } => format!("edits that may be of {}", list(&names)),
        Owner::SomeoneElse => "someone else's edits".to_owned(),
    })
}

impl File {
    /// None if the index would stay as it is. The error has the edits that are needed too.
    fn target(&self, picked: &Picked, direction: Direction) -> Result<Option<Target>, Picked> {
        if self.no_diff.is_some() {
            return self.whole_target(picked, direction);
        }
        let is_stage = direction == Direction::Stage;
        let takes = |effect| self.edit_of(effect).is_some_and(|edit| picked.contains(&edit));
        let versions = &self.versions;
        let text = self.text_after(picked, direction)?;

        // Whoever only moved a new file has none of its lines, and must not stage it empty.
        if is_stage && text.is_empty() && takes(Effect::Existence) && self.was_moved_in {
            let present = self.lines.iter().filter(|line| line.removed_by.is_none());
            let writers: Picked = present.filter_map(|line| line.added_by).collect();
            if !writers.is_empty() {
                return Err(writers);
            }
        }

        let goal = if is_stage { &versions.working } else { &versions.committed };
        // A file that is new, or gone, comes into the index with its first line and leaves with its last.
        let is_emptied = !versions.staged.bytes().is_empty();
        let if_empty = if takes(Effect::Existence) || is_emptied { goal } else { &versions.staged };
        let exists = !text.is_empty() || *if_empty != Found::Absent;
        let committed_mode = versions.git.head.as_ref().map(|entry| entry.mode);
        let staged_mode = versions.git.index.as_ref().map(|entry| entry.mode);
        let mode = match (takes(Effect::Mode), direction) {
            (true, Direction::Stage) => versions.git.mode,
            (true, Direction::Unstage) => committed_mode,
            // A new file's mode is part of its creation.
            _ if committed_mode.is_none() && takes(Effect::Existence) => versions.git.mode,
            _ => staged_mode.or(committed_mode),
        };
        let path = match &self.from {
            Some(old) if takes(Effect::Rename) && !is_stage => old,
            Some(_) if takes(Effect::Rename) => &self.path,
            _ => &versions.index_path,
        };

        let is_same = exists == (versions.staged != Found::Absent)
            && (!exists || (text == versions.staged.bytes() && mode == staged_mode))
            && *path == versions.index_path;
        let content = match &versions.git.head {
            _ if is_same => return Ok(None),
            _ if !exists => Staged::Absent,
            Some(head) if text == versions.committed.bytes() => Staged::Stored(head.id.clone()),
            _ => Staged::Text(text),
        };
        Ok(Some(Target { path: path.clone(), content, mode }))
    }

    fn whole_target(
        &self,
        picked: &Picked,
        direction: Direction,
    ) -> Result<Option<Target>, Picked> {
        let owners: BTreeSet<_> = picked.iter().map(|edit| &self.edits[*edit].owner).collect();
        let needed = self.pick(|edit| !owners.contains(&edit.owner));
        if !needed.is_empty() {
            return Err(needed);
        }
        let git = &self.versions.git;
        Ok(match direction {
            Direction::Stage if git.is_staged => None,
            Direction::Stage => {
                let is_there = self.path.symlink_metadata().is_ok();
                let content = if is_there { Staged::WorkingFile } else { Staged::Absent };
                Some(Target { path: self.path.clone(), content, mode: git.mode })
            }
            Direction::Unstage => Some(Target {
                path: self.from.as_ref().unwrap_or(&self.path).clone(),
                content: git
                    .head
                    .as_ref()
                    .map_or(Staged::Absent, |head| Staged::Stored(head.id.clone())),
                mode: git.head.as_ref().map(|head| head.mode),
            }),
        })
    }

    /// Stores the target's text among git's objects.
    fn entry(&self, git: &Git, target: &Target, keeps_modes: bool) -> Result<Option<Entry>> {
        let on_disk = self.path.symlink_metadata().ok();
        let mode = target.mode.unwrap_or(match &on_disk {
            Some(file) if file.is_symlink() => LINK,
            Some(file) if keeps_modes && file.permissions().mode() & 0o100 != 0 => EXECUTABLE,
            _ => PLAIN,
        });
        let id = match (&target.content, on_disk) {
            (Staged::Absent, _) => return Ok(None),
            (Staged::Stored(id), _) => id.clone(),
            (Staged::Text(text), _) if self.versions.keeps_returns => git.store_text(text, None)?,
            (Staged::Text(text), _) => git.store_text(text, Some(&target.path))?,
            (Staged::WorkingFile, Some(file)) if file.is_symlink() => {
                git.store_text(self.path.read_link()?.as_os_str().as_bytes(), None)?
            }
            (Staged::WorkingFile, Some(file)) if file.is_file() => git.store_file(&self.path)?,
            (Staged::WorkingFile, _) => {
                bail!(
                    "{} is no file. Use `git add` for it",
                    text::label(&self.path.to_string_lossy())
                )
            }
        };
        Ok(Some(Entry { id, mode }))
    }
}
