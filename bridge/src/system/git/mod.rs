//! Which git checkout a folder is in, from git's own files. Starting `git` for each pane would be
//! too slow, and `gix-discover` adds 24 crates to the build.

mod index;
mod objects;
mod program;
mod reflog;
mod switches;

use std::io::Read;
use std::path::{Path, PathBuf};

use subagents_core::event::Checkout;

pub use self::index::{Conversion, Difference, LineEnds};
pub use self::objects::{Entry, Objects};
pub use self::program::{Git, Status, StatusEntry};
pub use self::switches::{Switch, switches};

/// Enough for a branch's name or a path.
const LINE_BYTES: u64 = 4096;

pub struct Repository {
    pub git_dir: PathBuf,
    /// The folder of its working files, or `git_dir` if it is bare.
    pub folder: PathBuf,
}

/// The repository whose working files hold a path. The path's links must be resolved.
pub fn work_tree(path: &Path) -> Option<Repository> {
    path.ancestors().find_map(repository_at).filter(|found| found.folder != found.git_dir)
}

pub fn checkout(folder: &Path) -> Option<Checkout> {
    let Repository { git_dir, folder } =
        folder.canonicalize().ok()?.ancestors().find_map(repository_at)?;

    // Only a linked worktree has a common folder apart from its own.
    let common = read_line(&git_dir.join("commondir"))
        .and_then(|path| git_dir.join(path).canonicalize().ok());
    let worktree = if common.is_some() { git_dir.file_name() } else { None };
    let folder = common.map_or(folder, |common| repository_of(&common));

    let (branch, head) = branch_and_its_file(&git_dir);
    Some(Checkout {
        folder: folder.to_string_lossy().into_owned(),
        branch,
        worktree: worktree.map(|name| name.to_string_lossy().into_owned()),
        head: Some(head.to_string_lossy().into_owned()),
    })
}

fn repository_at(folder: &Path) -> Option<Repository> {
    // In a linked worktree or a submodule, `.git` is a file that names the real folder.
    let dot_git = folder.join(".git");
    let git_dir = match read_line(&dot_git) {
        Some(line) => folder.join(line.strip_prefix("gitdir: ")?),
        None => dot_git,
    };
    if is_git_dir(&git_dir) {
        return Some(Repository { git_dir: git_dir.canonicalize().ok()?, folder: folder.into() });
    }

    let is_bare = is_git_dir(folder) && !folder.ends_with(".git");
    is_bare.then(|| Repository { git_dir: folder.into(), folder: folder.into() })
}

fn is_git_dir(folder: &Path) -> bool {
    let has_own_store = folder.join("objects").is_dir() && folder.join("refs").is_dir();
    folder.join("HEAD").is_file() && (has_own_store || folder.join("commondir").is_file())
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

/// The branch that `HEAD` names, and the file that changes when the branch does.
fn branch_and_its_file(git_dir: &Path) -> (Option<String>, PathBuf) {
    // A repository that keeps its refs in binary tables has only a placeholder in `HEAD`.
    let tables = git_dir.join("reftable/tables.list");
    if tables.is_file() {
        return (Git::at(git_dir).branch(), tables);
    }
    let head = git_dir.join("HEAD");
    let line = read_line(&head).unwrap_or_default();
    (line.strip_prefix("ref: refs/heads/").map(str::to_owned), head)
}

/// The text of one of git's one-line files. None if it is not a plain file.
fn read_line(path: &Path) -> Option<String> {
    let mut text = String::new();
    subagents_files::open_regular(path).ok()?.take(LINE_BYTES).read_to_string(&mut text).ok()?;
    Some(text.trim_end().to_owned())
}
