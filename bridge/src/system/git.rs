//! Which git checkout a folder is in, from git's own files.

use std::io::Read;
use std::path::{Path, PathBuf};

use subagents_core::event::Checkout;

const HEAD_BYTES: u64 = 4096;

pub fn checkout(folder: &Path) -> Option<Checkout> {
    let (found, _) = gix_discover::upwards(folder).ok()?;
    let (git_dir, work_dir) = found.into_repository_and_work_tree_directories();
    let git_dir = git_dir.canonicalize().ok()?;
    let common = gix_discover::path::from_plain_file(&git_dir.join("commondir"));
    let common = common.and_then(|path| git_dir.join(path.ok()?).canonicalize().ok());
    let folder = match &common {
        Some(common) => repository_of(common),
        None => work_dir.and_then(|path| path.canonicalize().ok()).unwrap_or(git_dir.clone()),
    };
    // Only a linked worktree has a common folder apart from its own.
    let worktree = if common.is_some() { git_dir.file_name() } else { None };

    let head = git_dir.join("HEAD");
    Some(Checkout {
        folder: folder.to_string_lossy().into_owned(),
        branch: branch(&head),
        worktree: worktree.map(|name| name.to_string_lossy().into_owned()),
        head: Some(head.to_string_lossy().into_owned()),
    })
}

/// `api/.git` and `api/.bare` are the repository `api`.
fn repository_of(common: &Path) -> PathBuf {
    let is_hidden =
        common.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    match common.parent() {
        Some(parent) if is_hidden => parent.to_owned(),
        _ => common.to_owned(),
    }
}

fn branch(head: &Path) -> Option<String> {
    let mut text = String::new();
    subagents_files::open_regular(head).ok()?.take(HEAD_BYTES).read_to_string(&mut text).ok()?;
    // A repository that keeps its refs in a table has this placeholder here.
    let name = text.trim().strip_prefix("ref: refs/heads/").filter(|name| *name != ".invalid")?;
    Some(name.to_owned())
}
