//! Whether a command that Gemini asked about has begun. No hook or file tells of an approval.

use std::path::Path;

use super::chats::{self, Call};
use crate::dialogs::{Asker, Command, Dialog};
use crate::values::{self, str_of};

/// The key of the question about a command. The agents that ask about one command share it.
pub fn key_of(line: &str) -> String {
    values::id_of(&["command", line.trim()])
}

pub fn look(asker: &Asker) -> Dialog {
    let transcripts = asker.pane.iter().filter(|agent| agent.is_live());
    let transcripts = transcripts.filter_map(|agent| agent.transcript.as_deref());
    let calls: Vec<_> = transcripts
        .flat_map(|transcript| chats::pending(Path::new(transcript)))
        .filter(|call| key_of(line_of(call)) == asker.question.key)
        .collect();
    let Some(line) = calls.first().map(line_of) else { return Dialog::Unknown };

    let made_at: Vec<_> = calls.iter().map(|call| call.at.unwrap_or(asker.question.at)).collect();
    let have_begun = asker.have_all_begun(&made_at, |command| runs(command, line));
    if have_begun { Dialog::Answered } else { Dialog::Unknown }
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
