//! Turns a node's prefix into a command. Some prefixes hand their arguments to a shell and some
//! do not, so we only ever add words that need no quoting.

use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};

use crate::system::process;

const CONTAINER_TOOLS: &[&str] = &["docker", "podman", "nerdctl", "kubectl", "oc"];

/// `sh` on the node, reading its commands from stdin, with no way to prompt anyone.
pub fn unattended_shell(prefix: &[String]) -> Command {
    let mut words = prefix.to_vec();
    if let Some(ssh) = position(&words, &["ssh"]) {
        words.splice(ssh + 1..=ssh, ["-oBatchMode=yes".into(), "-oRequestTTY=no".into()]);
    }
    let mut command = Command::new(process::own_program());
    command.args(["node", "carry", "--"]).args(words).arg("sh").env("SSH_ASKPASS_REQUIRE", "never");
    command
}

/// Becomes `words` in a session of its own, where there is no terminal to ask for a password on.
pub fn carry(words: &[String]) -> Result<()> {
    nix::unistd::setsid().context("cannot leave the terminal")?;
    Err(command(words)?.exec()).with_context(|| format!("cannot run `{}`", words[0]))
}

/// The prefix, asked to give its command a terminal.
pub fn with_terminal(prefix: &[String]) -> Vec<String> {
    let mut words = prefix.to_vec();
    if let Some(index) = position(prefix, &["ssh"]).or_else(|| container_exec(prefix)) {
        words.retain(|word| word != "-T");
        words.insert((index + 1).min(words.len()), "-t".into());
    }
    words
}

/// The position of the `exec` that follows a container tool.
fn container_exec(prefix: &[String]) -> Option<usize> {
    let tool = position(prefix, CONTAINER_TOOLS)?;
    Some(tool + position(&prefix[tool..], &["exec"])?)
}

pub fn command(words: &[String]) -> Result<Command> {
    let (program, arguments) = words.split_first().context("the command is empty")?;
    let mut command = Command::new(program);
    command.args(arguments);
    Ok(command)
}

/// The position of the first word that names one of these programs, by any path.
fn position(words: &[String], programs: &[&str]) -> Option<usize> {
    words
        .iter()
        .position(|word| word.rsplit('/').next().is_some_and(|name| programs.contains(&name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_known_prefix_is_asked_for_a_terminal_in_its_own_way() {
        for (prefix, wanted) in [
            ("ssh -T -p 22 box", "ssh -t -p 22 box"),
            ("sudo docker exec -i dev", "sudo docker exec -t -i dev"),
            ("kubectl -n ci exec -i pod --", "kubectl -n ci exec -t -i pod --"),
            ("env HOME=/srv", "env HOME=/srv"),
        ] {
            assert_eq!(with_terminal(&shlex::split(prefix).unwrap()).join(" "), wanted);
        }
    }
}
