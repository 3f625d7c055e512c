//! Asking the `git` program about a checkout. No question changes the repository.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Context, Result, ensure};
use subagents_core::event::Lines;

/// A longer answer would take more memory than the checkout is worth.
const ANSWER_BYTES: u64 = 16 << 20;
/// Each would point git at another repository than the folder's.
const PLACE_VARIABLES: &[&str] =
    &["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

#[derive(Clone, PartialEq)]
pub struct Git {
    pub root: PathBuf,
    /// Settings that override the user's, as names and values.
    settings: Vec<(String, &'static str)>,
    has_filters: bool,
}

pub struct Status {
    /// None before the first commit.
    pub head: Option<String>,
    pub entries: Vec<StatusEntry>,
}

pub struct StatusEntry {
    /// Absolute.
    pub path: PathBuf,
    /// Its path in `HEAD`, if a rename is staged.
    pub from: Option<PathBuf>,
    pub is_in_head: bool,
    pub is_untracked: bool,
}

impl Git {
    /// Git as the user has set it up, for a command that the user runs.
    pub fn at(root: &Path) -> Self {
        Self { root: root.to_owned(), settings: Vec::new(), has_filters: false }
    }

    /// For the background. It runs none of the programs that the repository's settings name: an
    /// agent in a sandbox can write those settings, and a filter may write to the repository.
    pub fn unattended(root: &Path) -> Result<Self> {
        let mut git = Self::at(root);
        let names = git.ask(&["config", "-z", "--name-only", "--get-regexp", "^filter\\."], &[])?;
        git.settings = vec![
            ("core.fsmonitor".into(), "false"),
            ("status.renames".into(), "false"),
            ("diff.ignoreSubmodules".into(), "all"),
        ];
        for name in fields(&names).map(String::from_utf8_lossy) {
            let value = if name.ends_with(".required") { "false" } else { "" };
            git.settings.push((name.into_owned(), value));
            git.has_filters = true;
        }
        Ok(git)
    }

    pub(super) fn command(&self) -> Command {
        let mut command = Command::new("git");
        command
            .current_dir(&self.root)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_NO_LAZY_FETCH", "1");
        for name in PLACE_VARIABLES {
            command.env_remove(name);
        }
        if !self.settings.is_empty() {
            command.env("GIT_CONFIG_COUNT", self.settings.len().to_string());
        }
        for (number, (name, value)) in self.settings.iter().enumerate() {
            command.env(format!("GIT_CONFIG_KEY_{number}"), name);
            command.env(format!("GIT_CONFIG_VALUE_{number}"), value);
        }
        command
    }

    /// An exit status of 1 is git's way to say that it found nothing.
    pub(super) fn ask<Word: AsRef<OsStr>>(&self, words: &[Word], input: &[u8]) -> Result<Vec<u8>> {
        let mut child = self.command().args(words).spawn().context("cannot run git")?;
        let (mut stdin, stdout) =
            child.stdin.take().zip(child.stdout.take()).context("git has no pipes")?;
        let mut answer = Vec::new();
        let read = thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            stdout.take(ANSWER_BYTES).read_to_end(&mut answer)
        });
        let status = child.wait()?;
        ensure!((read? as u64) < ANSWER_BYTES, "git lists too many files");
        ensure!(matches!(status.code(), Some(0 | 1)), "git cannot read {}", self.root.display());
        Ok(answer)
    }

    /// The branch that `HEAD` names, if any. The root must be git's own folder.
    pub(super) fn branch(&self) -> Option<String> {
        let answer = self.ask(&["--git-dir=.", "symbolic-ref", "--quiet", "HEAD"], &[]).ok()?;
        let name = str::from_utf8(&answer).ok()?.trim_end().strip_prefix("refs/heads/")?;
        Some(name.to_owned())
    }

    pub(super) fn ask_for_status(&self, options: &[&str]) -> Result<Vec<u8>> {
        let mut words = [&["status", "--porcelain=v2", "-z", "-uall"], options].concat();
        if !self.settings.is_empty() {
            words.push("--ignore-submodules=all");
        }
        self.ask(&words, &[])
    }

    /// The files that differ from `HEAD` or are untracked.
    pub fn status(&self) -> Result<Status> {
        let answer = self.ask_for_status(&["--branch", "--no-ahead-behind"])?;
        let mut status = Status { head: None, entries: Vec::new() };
        let mut records = fields(&answer);
        while let Some(record) = records.next() {
            let fields_before_path = match record.first() {
                Some(b'1') => 8,
                Some(b'2') => 9,
                Some(b'u') => 10,
                Some(b'?') => 1,
                _ => {
                    if let Some(id) =
                        record.strip_prefix(b"# branch.oid ").filter(|id| !id.starts_with(b"("))
                    {
                        status.head = Some(String::from_utf8_lossy(id).into_owned());
                    }
                    continue;
                }
            };
            let parts: Vec<_> =
                record.splitn(fields_before_path + 1, |byte| *byte == b' ').collect();
            let from = if record[0] == b'2' { records.next() } else { None };
            status.entries.push(StatusEntry {
                path: self.absolute(parts[parts.len() - 1]),
                from: from.map(|from| self.absolute(from)),
                is_in_head: parts.get(3).is_some_and(|mode| *mode != b"000000"),
                is_untracked: record[0] == b'?',
            });
        }
        Ok(status)
    }

    /// Those of the paths that an ignore rule matches, whether or not git tracks them.
    pub fn ignored(&self, paths: &[&Path]) -> Result<HashSet<PathBuf>> {
        if paths.is_empty() {
            return Ok(HashSet::new());
        }
        let answer =
            self.ask(&["check-ignore", "-z", "--no-index", "--stdin"], &self.listed(paths))?;
        Ok(self.paths(&answer).collect())
    }

    /// The files that git tracks although an ignore rule matches them.
    pub fn tracked_but_ignored(&self) -> Result<Vec<PathBuf>> {
        let answer =
            self.ask(&["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"], &[])?;
        Ok(self.paths(&answer).collect())
    }

    /// Every file that git tracks or does not ignore.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        let answer =
            self.ask(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"], &[])?;
        Ok(self.paths(&answer).collect())
    }

    /// Those of the paths that a filter, such as LFS, stores as something else.
    pub fn filtered(&self, paths: &[&Path]) -> Result<HashSet<PathBuf>> {
        if !self.has_filters || paths.is_empty() {
            return Ok(HashSet::new());
        }
        let answer = self.ask(&["check-attr", "-z", "--stdin", "filter"], &self.listed(paths))?;
        let fields: Vec<_> = fields(&answer).collect();
        let filtered =
            fields.chunks_exact(3).filter(|row| !matches!(row[2], b"unspecified" | b"unset"));
        Ok(filtered.map(|row| self.absolute(row[0])).collect())
    }

    pub fn changed_between(&self, one: &str, other: &str) -> Result<Vec<PathBuf>> {
        let answer = self.ask(&["diff-tree", "-z", "-r", "--name-only", one, other], &[])?;
        Ok(self.paths(&answer).collect())
    }

    /// The files whose staged version is not that of `HEAD`.
    pub fn staged(&self) -> Result<Vec<PathBuf>> {
        let answer =
            self.ask(&["diff-index", "-z", "--cached", "--name-only", "HEAD", "--"], &[])?;
        Ok(self.paths(&answer).collect())
    }

    /// For each tracked file that differs from `HEAD`, by how many lines. A binary file has no counts.
    pub fn line_counts(&self) -> Result<HashMap<PathBuf, Lines>> {
        let answer = self.ask(&["diff-index", "-z", "--numstat", "HEAD", "--"], &[])?;
        let mut counts = HashMap::new();
        for record in fields(&answer) {
            let parts: Vec<_> = record.splitn(3, |byte| *byte == b'\t').collect();
            let [added, removed, path] = parts[..] else { continue };
            let number = |digits: &[u8]| str::from_utf8(digits).ok()?.parse().ok();
            counts.insert(
                self.absolute(path),
                Lines { added: number(added), removed: number(removed) },
            );
        }
        Ok(counts)
    }

    /// None before the first commit.
    pub fn head(&self) -> Result<Option<String>> {
        let answer = self.ask(&["rev-parse", "--quiet", "--verify", "HEAD"], &[])?;
        Ok(String::from_utf8_lossy(&answer).lines().next().map(str::to_owned))
    }

    /// Its short id and its subject.
    pub fn head_in_words(&self) -> Result<String> {
        let words =
            ["rev-list", "--no-commit-header", "--format=%h %s", "--max-count=1", "HEAD", "--"];
        Ok(String::from_utf8_lossy(&self.ask(&words, &[])?).trim().to_owned())
    }

    /// In seconds since 1970.
    pub fn time_of_head(&self) -> Result<i64> {
        self.time_of_latest(&[])
    }

    /// Of the latest commit that changed this file, in seconds since 1970.
    pub fn time_of_last_change(&self, path: &Path) -> Result<i64> {
        self.time_of_latest(&[self.relative(path).as_os_str()])
    }

    fn time_of_latest(&self, paths: &[&OsStr]) -> Result<i64> {
        let words =
            ["--literal-pathspecs", "rev-list", "--timestamp", "--max-count=1", "HEAD", "--"];
        let answer = self.ask(&[&words.map(OsStr::new), paths].concat(), &[])?;
        Ok(String::from_utf8_lossy(&answer).split(' ').next().unwrap_or_default().parse()?)
    }

    pub(super) fn absolute(&self, path: &[u8]) -> PathBuf {
        self.root.join(OsStr::from_bytes(path)).components().collect()
    }

    pub(super) fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    fn paths(&self, answer: &[u8]) -> impl Iterator<Item = PathBuf> {
        fields(answer).map(|path| self.absolute(path))
    }

    /// With `./` before each, so that a name which begins with a colon is only a name.
    pub(super) fn listed(&self, paths: &[&Path]) -> Vec<u8> {
        let mut list = Vec::new();
        for path in paths {
            list.extend([b"./", self.relative(path).as_os_str().as_bytes(), b"\0"].concat());
        }
        list
    }
}

pub(super) fn fields(answer: &[u8]) -> impl Iterator<Item = &[u8]> {
    answer.strip_suffix(b"\0").into_iter().flat_map(|answer| answer.split(|byte| *byte == 0))
}
