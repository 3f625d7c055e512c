//! The working files below one folder. Recorded paths come from agents, so they are not trusted:
//! each is walked a name at a time from that folder, and no link is followed.

use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use nix::errno::Errno;
use nix::fcntl::{OFlag, open, openat, renameat};
use nix::sys::stat::{Mode, mkdirat};
use nix::unistd::{UnlinkatFlags, unlinkat};
use serde::{Deserialize, Serialize};
use subagents_core::event::Missing;
use subagents_core::limits;
use xattr::FileExt;

use crate::changes::disk::Content;
use crate::changes::paths::real_path;
use crate::changes::why_missing;
use crate::system::git;

/// Made beside a file, to hold its new text until that is renamed over it. Git ignores the folder
/// and all in it, so one that a kill leaves behind is never committed.
pub const DRAFT_FOLDER: &str = ".zellij-subagents-undo";
const IGNORE_FILE: &str = ".gitignore";
const DRAFT: &str = "draft";
const NO_LINKS: OFlag = OFlag::O_NOFOLLOW.union(OFlag::O_CLOEXEC);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Root(pub PathBuf);

/// What a walk does when a folder on its way does not exist.
#[derive(Clone, Copy, PartialEq)]
enum IfMissing {
    Create,
    Stop,
}

impl Root {
    /// The file's own repository, or else the folder in which the agent worked.
    pub fn of(path: &str, worked_in: &str) -> Self {
        let repository = Path::new(path).parent().and_then(git::work_tree).map(|tree| tree.folder);
        // A link may have taken the place of one of the file's folders.
        Self(repository.filter(|folder| real_path(folder) == *folder).unwrap_or(worked_in.into()))
    }

    pub fn read(&self, path: &str) -> Result<Option<Content>> {
        let Some((folder, name)) = self.walk(path, IfMissing::Stop)? else { return Ok(None) };
        let file = match openat(folder, name, NO_LINKS | OFlag::O_NONBLOCK, Mode::empty()) {
            Err(Errno::ENOENT) => return Ok(None),
            Err(Errno::ELOOP) => bail!("it is a link now"),
            opened => File::from(opened?),
        };
        let metadata = file.metadata()?;
        ensure!(metadata.is_file(), "it is not a plain file now");
        ensure!(metadata.len() <= limits::FILE_BYTES, why_missing(Missing::TooLarge));

        let mut bytes = Vec::new();
        (&file).read_to_end(&mut bytes)?;
        Ok(Some(Content { bytes, mode: metadata.mode() & 0o777 }))
    }

    /// If the file is not `old`, it is left as it is. It is at all times either `old` or `new`, unless
    /// only a write in place can keep its hard links, owner or extended attributes.
    pub fn replace(&self, path: &str, old: &Option<Content>, new: &Option<Content>) -> Result<()> {
        let outcome = self.replace_through_draft(path, old, new);
        let _ = self.remove_draft(path);
        outcome
    }

    fn replace_through_draft(
        &self,
        path: &str,
        old: &Option<Content>,
        new: &Option<Content>,
    ) -> Result<()> {
        let if_missing = if new.is_some() { IfMissing::Create } else { IfMissing::Stop };
        let (folder, name) = self.walk(path, if_missing)?.context("its folder is gone")?;
        let draft = new.as_ref().map(|new| write_draft(&folder, new)).transpose()?;
        let open = |flags| {
            openat(&folder, name, NO_LINKS | OFlag::O_NONBLOCK | flags, Mode::empty())
                .map(File::from)
        };
        let is_replaceable = match (&draft, open(OFlag::O_RDONLY)) {
            (Some(draft), Ok(file)) => take_over(&draft.file, &file).is_ok(),
            _ => true,
        };

        // After the slow steps, so that a save by somebody else has the least time to come between.
        ensure!(self.read(path)? == *old, "it has just been changed");
        match (new, draft) {
            (Some(new), _) if !is_replaceable => overwrite(open(OFlag::O_WRONLY)?, new),
            (_, Some(draft)) => Ok(renameat(&draft.folder, DRAFT, &folder, name)?),
            (_, None) => Ok(unlinkat(&folder, name, UnlinkatFlags::NoRemoveDir)?),
        }
    }

    pub fn remove_draft(&self, path: &str) -> Result<()> {
        if let Some((folder, _)) = self.walk(path, IfMissing::Stop)? {
            remove_draft_folder(&folder);
        }
        Ok(())
    }

    /// The folder that holds a file, and the file's name. None if there is no such folder.
    fn walk<'a>(
        &self,
        path: &'a str,
        if_missing: IfMissing,
    ) -> Result<Option<(OwnedFd, &'a OsStr)>> {
        let outside = || format!("it is outside {}", self.0.display());
        let mut names = self.names_below(path).with_context(outside)?;
        ensure!(
            !Path::new(path).iter().any(|name| name.eq_ignore_ascii_case(".git")),
            "it is under .git"
        );
        let file_name = names.pop().with_context(outside)?;

        let flags = NO_LINKS | OFlag::O_DIRECTORY;
        let mut folder = open(&self.0, flags, Mode::empty())
            .with_context(|| format!("cannot open {}", self.0.display()))?;
        for name in names {
            if if_missing == IfMissing::Create {
                let _ = mkdirat(&folder, name, Mode::from_bits_truncate(0o777));
            }
            folder = match openat(&folder, name, flags, Mode::empty()) {
                Err(Errno::ENOENT) if if_missing == IfMissing::Stop => return Ok(None),
                Err(Errno::ELOOP | Errno::ENOTDIR) => {
                    bail!("{} is a link or a file now", name.display())
                }
                opened => opened?,
            };
        }
        Ok(Some((folder, file_name)))
    }

    /// The names that lead from the root to `path`. None if the path is elsewhere, or has a `..`.
    fn names_below<'a>(&self, path: &'a str) -> Option<Vec<&'a OsStr>> {
        if !self.0.is_absolute() {
            return None;
        }
        let mut names = Vec::new();
        for component in Path::new(path).strip_prefix(&self.0).ok()?.components() {
            let Component::Normal(name) = component else { return None };
            names.push(name);
        }
        Some(names)
    }
}

struct Draft {
    folder: OwnedFd,
    file: File,
}

fn write_draft(beside: &OwnedFd, content: &Content) -> Result<Draft> {
    remove_draft_folder(beside);
    mkdirat(beside, DRAFT_FOLDER, Mode::S_IRWXU)?;
    let folder = openat(beside, DRAFT_FOLDER, NO_LINKS | OFlag::O_DIRECTORY, Mode::empty())?;
    create(&folder, IGNORE_FILE)?.write_all(b"*\n")?;

    let mut file = create(&folder, DRAFT)?;
    file.write_all(&content.bytes)?;
    file.set_permissions(Permissions::from_mode(content.mode))?;
    file.sync_all()?;
    Ok(Draft { folder, file })
}

/// Gives a draft what the file has besides its text and mode. Fails if the draft cannot have all of it.
fn take_over(draft: &File, file: &File) -> Result<()> {
    let metadata = file.metadata()?;
    ensure!(metadata.nlink() == 1, "it has another name");
    fchown(draft, Some(metadata.uid()), Some(metadata.gid()))?;
    // A file system that has no extended attributes lists none.
    for name in file.list_xattr().into_iter().flatten() {
        if let Some(value) = file.get_xattr(&name)? {
            draft.set_xattr(&name, &value)?;
        }
    }
    Ok(())
}

fn overwrite(mut file: File, content: &Content) -> Result<()> {
    file.write_all(&content.bytes)?;
    file.set_len(content.bytes.len() as u64)?;
    if file.metadata()?.mode() & 0o777 != content.mode {
        file.set_permissions(Permissions::from_mode(content.mode))?;
    }
    Ok(file.sync_all()?)
}

fn create(folder: &OwnedFd, name: &str) -> Result<File> {
    let flags = NO_LINKS | OFlag::O_WRONLY | OFlag::O_CREAT | OFlag::O_EXCL;
    Ok(File::from(openat(folder, name, flags, Mode::S_IRUSR | Mode::S_IWUSR)?))
}

/// A failure is not reported here. It shows when the folder cannot be made again.
fn remove_draft_folder(beside: &OwnedFd) {
    let Ok(folder) = openat(beside, DRAFT_FOLDER, NO_LINKS | OFlag::O_DIRECTORY, Mode::empty())
    else {
        // An undo that wrote version 1 of `undo.json` left a plain file of this name.
        let _ = unlinkat(beside, DRAFT_FOLDER, UnlinkatFlags::NoRemoveDir);
        return;
    };
    for name in [DRAFT, IGNORE_FILE] {
        let _ = unlinkat(&folder, name, UnlinkatFlags::NoRemoveDir);
    }
    let _ = unlinkat(beside, DRAFT_FOLDER, UnlinkatFlags::RemoveDir);
}
