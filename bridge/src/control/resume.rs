//! The harness's own command that takes up a conversation again.

use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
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
        let id = match &main.conversation {
            Some(id) => id,
            None if !origin.root.starts_with(connection::RUN_PREFIX) => &origin.root,
            None => bail!("{name} did not tell its session's id"),
        };

        // Agents report these values, so neither may add an option or hide a part of the command.
        ensure!(
            is_plain_id(id) && cwd.as_deref().is_none_or(is_plain_folder),
            "{name}'s stored session id or folder is not safe to put in a command"
        );
        let words = adapter.resume.iter().map(|word| word.replace("ID", id)).collect();
        Ok(Self { folder: cwd.clone(), words })
    }

    /// The command as a line for a shell.
    pub fn line(&self) -> String {
        let folder = self.folder.as_deref().and_then(|folder| shlex::try_quote(folder).ok());
        folder.map(|folder| format!("cd {folder} && ")).unwrap_or_default() + &self.words.join(" ")
    }

    /// Replaces this process with the harness.
    pub fn run(&self) -> Result<()> {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).current_dir(self.folder.as_deref().unwrap_or("."));
        Err(command.exec()).with_context(|| format!("cannot run `{}`", self.line()))
    }
}

fn is_plain_id(id: &str) -> bool {
    id.starts_with(|c: char| c.is_ascii_alphanumeric())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

fn is_plain_folder(path: &str) -> bool {
    path.starts_with('/') && text::printable(path) == path && !path.contains(['\n', '\t'])
}
