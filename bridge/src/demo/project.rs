//! The small git repository in which a tab's agents work. It is real, so that reviewing, undoing
//! and committing in it are too.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

/// Each file follows a line `==> TAB/PATH`.
const FILES: &str = include_str!("../../assets/demo-files.txt");
/// A commit here needs nothing of the user's, and runs none of their hooks.
const SETTINGS: [(&str, &str); 4] = [
    ("user.name", "Demo"),
    ("user.email", "demo@example.com"),
    ("commit.gpgsign", "false"),
    ("core.hooksPath", ".git/hooks"),
];

pub struct Project {
    pub folder: PathBuf,
}

/// Replaces the first `old` in the file at `path` by `new`.
#[derive(Deserialize)]
pub struct Edit {
    pub path: String,
    pub old: String,
    pub new: String,
}

impl Project {
    /// Makes the tab's repository, with one commit, in a new folder below `parent`.
    pub fn create(parent: &Path, tab: &str, branch: &str) -> Result<Self> {
        let project = Self { folder: tempfile::tempdir_in(parent)?.keep().join(tab) };
        for file in FILES.split("==> ") {
            let Some((name, text)) = file.split_once('\n') else { continue };
            let Ok(path) = Path::new(name).strip_prefix(tab) else { continue };
            let path = project.folder.join(path);
            fs::create_dir_all(path.parent().unwrap_or(&project.folder))?;
            fs::write(path, text)?;
        }

        project.git(&["init", "--template="])?;
        project.git(&["symbolic-ref", "HEAD", &format!("refs/heads/{branch}")])?;
        for (name, value) in SETTINGS {
            project.git(&["config", name, value])?;
        }
        project.git(&["add", "--all"])?;
        project.git(&["commit", "--message", "Start the project"])?;
        Ok(project)
    }

    /// Without git the demo still plays, in a plain folder.
    fn git(&self, words: &[&str]) -> Result<()> {
        let mut git = Command::new("git");
        // The user's variables could point git at another repository.
        git.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path)));
        match git.current_dir(&self.folder).args(words).output() {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            output => {
                let output = output.context("cannot run git")?;
                ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            }
        }
        Ok(())
    }

    /// Returns false, and writes nothing, if the person has taken the old text away meanwhile.
    pub fn apply(&self, edit: &Edit) -> Result<bool> {
        let path = self.folder.join(&edit.path);
        let text = fs::read_to_string(&path).unwrap_or_default();
        if !text.contains(&edit.old) {
            return Ok(false);
        }
        fs::write(&path, text.replacen(&edit.old, &edit.new, 1))?;
        Ok(true)
    }

    pub fn cwd(&self) -> String {
        self.folder.to_string_lossy().into_owned()
    }
}
