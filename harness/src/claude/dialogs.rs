//! Dialogs that no `PermissionRequest` announces. Their hooks do not say who is blocked.

use subagents_core::event::{Fact, Question};
use subagents_core::text;
use subagents_core::tree::{Agent, Tool};

use super::background::only;
use super::{permission, tools};
use crate::AgentFact;

const NOTIFIED: &str = "dialog";
const ELICITED: &str = "elicitation";
/// The notifications that tell of an open dialog. They come some seconds after it opens.
pub const BLOCKING: &[&str] = &[
    "permission_prompt",
    "worker_permission_prompt",
    "elicitation_dialog",
    "elicitation_url_dialog",
    "agent_needs_input",
];

/// A permission is for an open call. If only one agent has one, the question is that agent's;
/// otherwise it is the main agent's, whose pane has the dialog.
pub fn notified(kind: &str, message: Option<String>, known: &[Agent]) -> Option<AgentFact> {
    if known.iter().filter_map(|agent| agent.question.as_ref()).any(|asked| asked.key != NOTIFIED) {
        return None;
    }

    let caller = if kind == "agent_needs_input" { None } else { only(open_calls(known)) };
    let text = match caller {
        Some((_, call)) if kind == "permission_prompt" && runs_alone(call) => {
            Some(permission::wording(&call.name, &call.summary))
        }
        _ => message,
    };
    Some(ask(NOTIFIED, text, caller))
}

/// Of calls that run side by side, the latest need not be the one in the dialog.
fn runs_alone(call: &Tool) -> bool {
    !tools::runs_concurrently(&call.name) && !tools::spawns(&call.name)
}

/// An MCP server asks on behalf of one of the calls that it is serving.
pub fn elicited(server: &str, message: Option<String>, known: &[Agent]) -> AgentFact {
    let prefix = format!("mcp__{server}__");
    let caller = only(open_calls(known).filter(|(_, call)| call.name.starts_with(&prefix)));
    ask(ELICITED, message, caller)
}

pub fn elicitation_answered(known: &[Agent]) -> impl Iterator<Item = AgentFact> {
    known
        .iter()
        .filter(|agent| agent.question.as_ref().is_some_and(|asked| asked.key == ELICITED))
        .map(|agent| (agent.source_id.clone(), Fact::Settled { key: ELICITED.into() }))
}

fn ask(key: &str, text: Option<String>, caller: Option<(&Agent, &Tool)>) -> AgentFact {
    let question = Question {
        key: key.to_owned(),
        text: text::label(text.as_deref().unwrap_or("Claude Code needs your input")),
        tool: caller.map(|(_, call)| (call.name.clone(), call.summary.clone())),
        concurrent: caller.is_some_and(|(_, call)| tools::runs_concurrently(&call.name)),
        ..Question::default()
    };
    (caller.and_then(|(agent, _)| agent.source_id.clone()), Fact::Question(question))
}

/// Without the calls that only wait for a child.
fn open_calls(known: &[Agent]) -> impl Iterator<Item = (&Agent, &Tool)> {
    let calls = known.iter().filter_map(|agent| Some((agent, agent.tool.as_deref()?)));
    calls.filter(|(_, call)| !known.iter().any(|child| child.spawned_by.as_ref() == Some(&call.id)))
}
