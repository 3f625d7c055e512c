//! The harness's own command that takes up a conversation again.

use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use subagents_core::{Agent, text};

use super::connection;

pub struct Resume {
    folder: Option<String>,
    words: Vec<String>,
}

impl Resume {
    /// `main` is the agent whose conversation it is.
    pub fn of(main: &Agent) -> Result<Self> {
        let Agent { name, origin, cwd, .. } = main;
        let adapter = connection::adapter(main).filter(|adapter| !adapter.resume.is_empty());
        let adapter = adapter.with_context(|| format!("{name} has no command that resumes it"))?;
        let own = Some(&origin.root).filter(|root| !root.starts_with(connection::RUN_PREFIX));
        let id = main
            .conversation
            .as_ref()
            .or(own)
            .with_context(|| format!("{name} did not tell its session's id"))?;
        // Agents write the record, so it must not be able to add an option or hide a part.
        let is_id = id.starts_with(|c: char| c.is_ascii_alphanumeric())
            && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        let is_folder = |path: &String| {
            path.starts_with('/') && text::printable(path) == *path && !path.contains(['\n', '\t'])
        };
        ensure!(is_id && cwd.iter().all(is_folder), "{name}'s id or folder on record is not one");
        let words = adapter.resume.iter().map(|word| word.replace("ID", id)).collect();
        Ok(Self { folder: cwd.clone(), words })
    }

    /// For a shell.
    pub fn line(&self) -> String {
        let folder = self.folder.as_deref().and_then(|folder| shlex::try_quote(folder).ok());
        folder.map(|folder| format!("cd {folder} && ")).unwrap_or_default() + &self.words.join(" ")
    }

    /// Becomes the harness.
    pub fn run(&self) -> Result<()> {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).current_dir(self.folder.as_deref().unwrap_or("."));
        Err(command.exec()).with_context(|| format!("cannot run `{}`", self.line()))
    }
}
