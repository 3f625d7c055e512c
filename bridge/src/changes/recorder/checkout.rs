//! A folder in which agents work, and which of its folders are watched.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use subagents_core::event::Unwatched;
use subagents_core::id::fingerprint;
use subagents_core::limits;

use super::feed::Feed;
use crate::changes::paths::real_path;
use crate::changes::undo::DRAFT_FOLDER;
use crate::system::System;
use crate::system::git::{self, Git, Objects};

pub struct Checkout {
    pub root: PathBuf,
    /// None outside git.
    pub repository: Option<Repository>,
    pub method: Method,
    pub needs_scan: bool,
    pub has_been_scanned: bool,
    /// Its ignore rules have changed.
    pub needs_reopening: bool,
    /// A change from before this time, by the file system's clock, is no call's.
    pub quiet_until: i64,
    /// The fingerprints of the paths that were not read, though git does not have their texts.
    pub unread: HashSet<u64>,
    /// The fingerprints of the files that git has said it does not ignore.
    pub unignored: HashSet<u64>,
    pub last_used: Instant,
    /// Our own folder, which may lie inside the checkout.
    state_folder: PathBuf,
}

pub struct Repository {
    pub git: Git,
    pub git_dir: PathBuf,
    /// It is kept running, since starting git costs more than recording a change.
    pub objects: Objects,
    /// The commit that has the files which were never read: `HEAD` as the first scan found it, and
    /// until then as it was when the watch began.
    pub base: Option<String>,
    /// The files that git tracks although an ignore rule matches them, and the folders above them.
    forced: HashSet<PathBuf>,
    /// The files in `git_dir` that exist while git writes working files.
    pub locks: HashSet<OsString>,
}

/// How changes are found.
#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Events,
    /// By comparing files' stamps at each call's start and end.
    Scans,
    /// Only the files that a call names are recorded.
    None(Unwatched),
}

/// The folders and files below some folders.
#[derive(Default)]
pub struct Listing {
    pub folders: Vec<PathBuf>,
    pub files: Vec<PathBuf>,
}

/// By root.
#[derive(Default)]
pub struct Checkouts(pub BTreeMap<PathBuf, Checkout>);

impl Checkouts {
    pub fn iter(&self) -> impl Iterator<Item = &Checkout> {
        self.0.values()
    }

    /// The innermost checkout that a path lies in.
    pub fn holding(&self, path: &Path) -> Option<&Checkout> {
        path.ancestors().find_map(|folder| self.0.get(folder))
    }

    /// The repository of that checkout.
    pub fn repository_of(&mut self, path: &Path) -> Option<&mut Repository> {
        let root = self.holding(path)?.root.clone();
        self.0.get_mut(&root)?.repository.as_mut()
    }

    /// The root to watch for an agent that works in a folder. A home folder is never a repository
    /// here, so that a project below it is watched by itself.
    pub fn root_for(&self, folder: &Path, home: &Path) -> PathBuf {
        if let Some(tree) = git::work_tree(folder).filter(|tree| !is_home(&tree.folder, home)) {
            return tree.folder;
        }
        let around = self
            .holding(folder)
            .filter(|checkout| checkout.repository.is_none() && checkout.is_followed());
        around.map_or(folder, |checkout| &checkout.root).to_owned()
    }
}

/// Whether a folder is the home folder, or holds it.
fn is_home(folder: &Path, home: &Path) -> bool {
    real_path(home).starts_with(folder)
}

impl Checkout {
    pub fn open(system: System, root: &Path, feed: &mut Feed) -> Self {
        let mut checkout = Self {
            root: root.to_owned(),
            repository: None,
            method: Method::Events,
            needs_scan: true,
            has_been_scanned: false,
            needs_reopening: false,
            quiet_until: 0,
            unread: HashSet::new(),
            unignored: HashSet::new(),
            last_used: Instant::now(),
            state_folder: real_path(&system.paths.state),
        };
        if let Err(why) = checkout.begin_watch(&system.paths.home, feed) {
            checkout.method = Method::None(why);
            checkout.needs_scan = false;
        }
        checkout
    }

    fn begin_watch(&mut self, home: &Path, feed: &mut Feed) -> Result<(), Unwatched> {
        if is_home(&self.root, home) {
            return Err(Unwatched::HomeFolder);
        }
        let mut folders = vec![self.root.clone()];
        if let Some(tree) = git::work_tree(&self.root).filter(|tree| tree.folder == self.root) {
            folders.push(tree.git_dir.clone());
            // The first writes may come at any moment, and most are to the top folder.
            let _ = feed.watch(&folders);
            self.repository = Some(Repository::open(tree).map_err(|_| Unwatched::GitFailed)?);
        }
        if feed.watch(&folders).is_err() {
            self.method = Method::Scans;
            return Ok(());
        }
        let root = self.root.clone();
        self.watch_below(vec![root], feed, 0).map(drop)
    }

    pub fn is_followed(&self) -> bool {
        !matches!(self.method, Method::None(_))
    }

    /// What to say of the calls that run here.
    pub fn gap(&self) -> Option<Unwatched> {
        match self.method {
            Method::None(why) => Some(why),
            Method::Scans if cfg!(target_os = "linux") => Some(Unwatched::NoWatches),
            _ => None,
        }
    }

    pub fn is_git_writing(&self) -> bool {
        self.repository.as_ref().is_some_and(|repository| !repository.locks.is_empty())
    }

    pub fn is_unread(&self, path: &Path) -> bool {
        self.unread.contains(&fingerprint_of(path))
    }

    /// Those of the paths that are not the user's work.
    pub fn ignored(&self, paths: &[&Path]) -> Result<HashSet<PathBuf>, Unwatched> {
        let is_ours = |path: &Path| {
            path.starts_with(&self.state_folder)
                || path.ends_with(".git")
                || path.ends_with(DRAFT_FOLDER)
        };
        let mut ignored: HashSet<_> =
            paths.iter().filter(|path| is_ours(path)).map(PathBuf::from).collect();
        if let Some(repository) = &self.repository {
            let by_rule = repository.git.ignored(paths).map_err(|_| Unwatched::GitFailed)?;
            ignored.extend(by_rule.into_iter().filter(|path| !repository.forced.contains(path)));
        }
        Ok(ignored)
    }

    /// Watches the folders and all below them. Each is watched before it is listed, so that no file is
    /// missed. Gives up to `most_files` of their files.
    pub fn watch_below(
        &mut self,
        mut level: Vec<PathBuf>,
        feed: &mut Feed,
        most_files: usize,
    ) -> Result<Vec<PathBuf>, Unwatched> {
        let mut files = Vec::new();
        let mut entries_seen = 0;
        while !level.is_empty() {
            if feed.watch_count() + level.len() > limits::WATCHED_FOLDERS {
                return Err(Unwatched::TooManyFolders);
            }
            if self.method == Method::Events && feed.watch(&level).is_err() {
                self.method = Method::Scans;
            }
            let mut listing = Listing::default();
            for folder in &level {
                entries_seen += listing.add(folder, most_files.saturating_sub(files.len()));
                if self.repository.is_none() && entries_seen > limits::FILES_OUTSIDE_GIT {
                    return Err(Unwatched::TooManyFiles);
                }
            }
            files.append(&mut listing.files);
            level = self.own_folders(listing.folders)?;
        }
        Ok(files)
    }

    /// Leaves out the ignored folders, and other repositories.
    pub fn own_folders(&self, mut folders: Vec<PathBuf>) -> Result<Vec<PathBuf>, Unwatched> {
        let ignored = self.ignored(&Vec::from_iter(folders.iter().map(PathBuf::as_path)))?;
        let is_repository = |folder: &Path| {
            folder.join(".git").exists()
                && git::work_tree(folder).is_some_and(|tree| tree.folder == folder)
        };
        folders.retain(|folder| !ignored.contains(folder) && !is_repository(folder));
        Ok(folders)
    }
}

impl Repository {
    fn open(tree: git::Repository) -> anyhow::Result<Self> {
        let git = Git::unattended(&tree.folder)?;
        let files = git.tracked_but_ignored()?;
        let forced = files.iter().flat_map(|file| file.ancestors()).map(PathBuf::from).collect();
        let base = git.head()?;
        let objects = git.objects()?;
        Ok(Self { git, git_dir: tree.git_dir, objects, base, forced, locks: HashSet::new() })
    }

    /// Whether the last commit has exactly this text at this path.
    pub fn has_committed(&mut self, path: &Path, text: &[u8]) -> bool {
        let name = path.strip_prefix(&self.git.root).ok().and_then(Path::to_str);
        let Some(name) = name.filter(|name| !name.contains(['\n', '\r'])) else { return false };
        self.objects.read(&format!("HEAD:{name}")).is_ok_and(|read| read.as_deref() == Some(text))
    }
}

impl Listing {
    /// Adds a folder's entries, but no files past `most_files`. Returns how many entries it has.
    fn add(&mut self, folder: &Path, most_files: usize) -> usize {
        let mut count = 0;
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            count += 1;
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                self.folders.push(entry.path());
            } else if self.files.len() < most_files {
                self.files.push(entry.path());
            }
        }
        count
    }
}

pub fn fingerprint_of(path: &Path) -> u64 {
    fingerprint(&[path.as_os_str().as_encoded_bytes()])
}
