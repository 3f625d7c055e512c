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
    let is_told = |agent: &Agent| agent.question.as_ref().is_some_and(|it| it.key != NOTIFIED);
    if known.iter().any(is_told) {
        return None;
    }
    let caller = only(open_calls(known)).filter(|_| kind != "agent_needs_input");
    // Of calls that run side by side, the latest need not be the one in the dialog.
    let is_sole =
        |call: &&Tool| !tools::runs_concurrently(&call.name) && !tools::spawns(&call.name);
    let call = caller.map(|(_, call)| call).filter(is_sole).filter(|_| kind == "permission_prompt");
    let text = call.map(|call| permission::wording(&call.name, &call.summary)).or(message);
    Some(ask(NOTIFIED, text, caller))
}

/// An MCP server asks on behalf of one of the calls that it is serving.
pub fn elicited(server: &str, message: Option<String>, known: &[Agent]) -> AgentFact {
    let prefix = format!("mcp__{server}__");
    ask(ELICITED, message, only(open_calls(known).filter(|(_, it)| it.name.starts_with(&prefix))))
}

pub fn elicitation_answered(known: &[Agent]) -> impl Iterator<Item = AgentFact> {
    let asked = |agent: &&Agent| agent.question.as_ref().is_some_and(|it| it.key == ELICITED);
    let settled = |agent: &Agent| (agent.source_id.clone(), Fact::Settled { key: ELICITED.into() });
    known.iter().filter(asked).map(settled)
}

fn ask(key: &str, text: Option<String>, caller: Option<(&Agent, &Tool)>) -> AgentFact {
    let question = Question {
        key: key.to_owned(),
        text: text::label(text.as_deref().unwrap_or("Claude Code needs your input")),
        tool: caller.map(|(_, call)| (call.name.clone(), call.summary.clone())),
        concurrent: caller.is_some_and(|(_, call)| tools::runs_concurrently(&call.name)),
        answerable: false,
    };
    (caller.and_then(|(agent, _)| agent.source_id.clone()), Fact::Question(question))
}

/// Without the calls that only wait for a child.
fn open_calls(known: &[Agent]) -> impl Iterator<Item = (&Agent, &Tool)> {
    let calls = known.iter().filter_map(|agent| Some((agent, agent.tool.as_ref()?)));
    calls.filter(|(_, call)| !known.iter().any(|it| it.spawned_by.as_ref() == Some(&call.id)))
}
