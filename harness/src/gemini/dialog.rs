//! Whether a command that Gemini asked about has begun. No hook or file tells of an approval.

use std::path::Path;
use std::time::Duration;

use super::chats::{self, Call};
use crate::dialogs::{Asker, Command, Dialog};
use crate::values::{self, str_of};

/// A process's start is known only this well.
const CLOCK_ERROR: Duration = Duration::from_secs(2);

/// The key of the question about a command. The agents that ask about one command share it.
pub fn key_of(line: &str) -> String {
    values::id_of(&["command", line.trim()])
}

/// Nothing says which agent a process works for. So the question is settled once every agent's
/// pending call of that command has a process.
pub fn look(asker: &Asker) -> Dialog {
    let transcripts = asker.pane.iter().filter(|agent| agent.is_live());
    let transcripts = transcripts.filter_map(|agent| agent.transcript.as_deref());
    let calls: Vec<_> = transcripts
        .flat_map(|transcript| chats::pending(Path::new(transcript)))
        .filter(|call| key_of(line_of(call)) == asker.question.key)
        .collect();
    let Some(first) = calls.iter().min_by_key(|call| call.at) else { return Dialog::Unknown };

    let begun = asker.commands.iter().filter(|command| {
        Some(command.started_at + CLOCK_ERROR) >= first.at && runs(command, line_of(first))
    });
    if begun.count() >= calls.len() { Dialog::Approved } else { Dialog::Unknown }
}

fn line_of(call: &Call) -> &str {
    str_of(&call.input["command"]).trim()
}

/// Gemini puts the command on lines of its own, in a script that it gives to bash.
fn runs(command: &Command, line: &str) -> bool {
    let lines = format!("\n{}\n", without_own_shell(line));
    command.arguments.iter().any(|script| format!("\n{script}\n").contains(&lines))
}

/// Gemini takes a leading `bash -c` off a command, with the quotes that follow.
fn without_own_shell(line: &str) -> &str {
    let Some((shell, script)) = line.split_once(" -c ") else { return line };
    if !["sh", "bash", "zsh"].contains(&shell.rsplit('/').next().unwrap_or(shell)) {
        return line;
    }
    let script = script.trim();
    let unquoted = |quote| script.strip_prefix(quote)?.strip_suffix(quote);
    unquoted('"').or(unquoted('\'')).unwrap_or(script).trim()
}
