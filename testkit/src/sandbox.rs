//! A throwaway home, and the whole environment that points at it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// Each variable that names a folder, and that folder's path below the root.
const FOLDERS: [(&str, &str); 9] = [
    ("HOME", "home"),
    ("XDG_CONFIG_HOME", "home/.config"),
    ("XDG_CACHE_HOME", "home/.cache"),
    ("XDG_DATA_HOME", "home/.local/share"),
    ("XDG_STATE_HOME", "home/.local/state"),
    ("XDG_RUNTIME_DIR", "run"),
    ("TMPDIR", "tmp"),
    ("ZELLIJ_SOCKET_DIR", "sockets"),
    ("ZELLIJ_SUBAGENTS_STATE_DIR", "state"),
];

pub struct Sandbox {
    root: PathBuf,
    env: BTreeMap<OsString, OsString>,
    clean_ups: Vec<fn(&Self)>,
    folder: TempDir,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    pub fn new() -> Self {
        // A socket's path may have about 100 bytes, and macOS's own temp folder takes half.
        // Codex's sandbox makes a `/tmp/.git`, which other harnesses would take for a repository.
        let folder =
            tempfile::Builder::new().prefix("zs").tempdir_in("/var/tmp").expect("temp folder");
        let root = folder.path().canonicalize().expect("the temp folder's real path");
        let mut sandbox = Self { root, env: BTreeMap::new(), clean_ups: Vec::new(), folder };

        for (name, folder) in FOLDERS {
            let path = sandbox.path(folder);
            fs::create_dir_all(&path).expect("a sandbox folder");
            sandbox.set(name, path);
        }
        fs::create_dir(sandbox.project()).expect("the project folder");

        sandbox.set("PATH", std::env::var_os("PATH").unwrap_or_default());
        sandbox.set("TERM", "xterm-256color").set("LANG", "C.UTF-8").set("SHELL", "/bin/bash");
        sandbox.set("USER", "tester").set("DO_NOT_TRACK", "1");
        // Without this, macOS's bash opens each pane with three lines about zsh.
        sandbox.set("BASH_SILENCE_DEPRECATION_WARNING", "1");
        sandbox
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    pub fn home(&self) -> PathBuf {
        self.path("home")
    }

    pub fn state(&self) -> PathBuf {
        self.path("state")
    }

    /// Where commands run.
    pub fn project(&self) -> PathBuf {
        self.path("project")
    }

    /// The whole environment: nothing but `PATH` comes from the caller's.
    pub fn env(&self) -> &BTreeMap<OsString, OsString> {
        &self.env
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.env.insert(name.into(), value.as_ref().to_owned());
        self
    }

    /// Puts a program's folder first on the `PATH`.
    pub fn prefer(&mut self, program: impl AsRef<Path>) -> &mut Self {
        let first = program.as_ref().parent().expect("a program in a folder").to_owned();
        let rest = std::env::split_paths(&self.env[OsStr::new("PATH")]);
        let path = std::env::join_paths([first].into_iter().chain(rest)).expect("a valid PATH");
        self.set("PATH", path)
    }

    /// Registers a step that stops a server which outlives its clients. The step runs when the
    /// sandbox is dropped: by then the clients are gone, and cannot restart the server.
    pub fn on_drop(&mut self, clean_up: fn(&Self)) {
        self.clean_ups.push(clean_up);
    }

    pub fn stop_servers(&mut self) {
        for clean_up in std::mem::take(&mut self.clean_ups) {
            clean_up(self);
        }
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(self.project());
        command
    }

    /// Runs git in a folder below the root, with its words split at spaces.
    #[track_caller]
    pub fn git(&self, folder: &str, words: &str) {
        fs::create_dir_all(self.path(folder)).expect("a folder");
        let mut git = self.command("git");
        git.args(["-c", "user.name=Tester", "-c", "user.email=tester@example.com"]);
        git.current_dir(self.path(folder)).args(words.split(' '));
        crate::output::succeeded(&git.output().expect("git"));
    }

    /// Makes a repository with one commit.
    #[track_caller]
    pub fn repository(&self, folder: &str, branch: &str) {
        self.git(folder, &format!("init --initial-branch {branch}"));
        self.git(folder, "commit --allow-empty --message first");
    }

    /// Writes a file below the root, making its folders, and gives its full path.
    pub fn write(&self, relative: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().expect("a file in a folder")).expect("a folder");
        fs::write(&path, contents).expect("a sandbox file");
        path
    }

    /// Writes an executable shell script, and gives its full path.
    pub fn script(&self, relative: impl AsRef<Path>, body: &str) -> PathBuf {
        let path = self.write(relative, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).expect("an executable");
        path
    }

    /// Writes a file in the bridge's configuration folder.
    pub fn configure(&self, file: &str, text: &str) {
        self.write(format!("home/.config/zellij-subagents/{file}"), text);
    }

    #[track_caller]
    pub fn read(&self, relative: impl AsRef<Path>) -> String {
        let path = self.path(relative);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.stop_servers();
        if std::thread::panicking() && std::env::var_os("TEST_KEEP").is_some() {
            self.folder.disable_cleanup(true);
            eprintln!("The sandbox's files are in {}", self.root.display());
        }
    }
}

/// Where a program is on the `PATH`. The test fails if the program is missing.
#[track_caller]
pub fn require(program: &str) -> PathBuf {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .map(|folder| folder.join(program))
        .find(|path| path.is_file())
        .unwrap_or_else(|| panic!("`{program}` is not on the PATH; scripts/test installs it"))
}

/// Every file below a folder, sorted. A missing folder has none.
pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder) else { return Vec::new() };
    let mut files = Vec::new();
    for entry in entries.flatten() {
        let path = entry.path();
        if path.is_dir() {
            files.extend(files_below(&path));
        } else {
            files.push(path);
        }
    }
    files.sort();
    files
}
