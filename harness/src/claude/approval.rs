//! Whether a person has answered a request in Claude Code's own dialog. No hook tells of that.

use std::path::{Path, PathBuf};
use std::time::Duration;

use subagents_core::tree::{self, Asked};
use subagents_core::{Agent, Time, text};

use super::session::{self, Session};
use crate::dialogs::{Asker, Command, Dialog};

/// A dialog takes a moment to open after its hook. Until then its absence means nothing.
const DIALOG_OPENS_WITHIN: Duration = Duration::from_millis(500);

pub fn look(asker: &Asker) -> Dialog {
    let has_closed = dialog_closed_at(asker.agent, asker.question, asker.pane).is_some();
    if has_closed || has_begun_before_others(asker) { Dialog::Answered } else { Dialog::Unknown }
}

/// When the last of the session's dialogs closed, if that was after this question's had opened.
pub fn dialog_closed_at(agent: &Agent, question: &Asked, pane: &[Agent]) -> Option<Time> {
    // While our hook holds a background child's request, no dialog has opened.
    if question.is_own() || (question.answerable && agent.background == Some(true)) {
        return None;
    }
    let (home, pid) = home_and_pid(tree::harness_main(pane, agent)?)?;
    let session = Session::read(home, pid)?;
    if session.status? == "waiting" {
        return None;
    }
    let closed_at = Time::from_millis(session.status_updated_at);
    if closed_at > question.at + DIALOG_OPENS_WITHIN { Some(closed_at) } else { None }
}

pub fn session_file(main: &Agent) -> Option<PathBuf> {
    home_and_pid(main).map(|(home, pid)| session::path(home, pid))
}

/// Our own environment may name another folder of Claude Code's than the agent's.
fn home_and_pid(main: &Agent) -> Option<(&Path, u32)> {
    Some((Path::new(main.transcript.as_deref()?).ancestors().nth(3)?, main.process?.pid))
}

/// While other dialogs are queued, only a command's process shows that it was approved.
fn has_begun_before_others(asker: &Asker) -> bool {
    let is_only_dialog = asker.pane.iter().filter(|agent| agent.question.is_some()).count() == 1;
    let Some(call) = &asker.agent.tool else { return false };
    if is_only_dialog || asker.question.call.as_ref() != Some(&call.id) {
        return false;
    }

    let calls = asker.pane.iter().filter_map(|agent| agent.tool.as_ref());
    let equal = calls.filter(|other| other.name == call.name && other.summary == call.summary);
    let made_at: Vec<_> = equal.map(|call| call.started_at).collect();
    asker.have_all_begun(&made_at, |command| {
        line_of(command).is_some_and(|line| text::label(&line) == call.summary)
    })
}

/// Claude Code's script for the shell ends by giving the call's command to `eval`.
fn line_of(command: &Command) -> Option<String> {
    let (_, quoted) = command.arguments.last()?.split_once(" && eval ")?;
    shlex::Shlex::new(quoted).next()
}
