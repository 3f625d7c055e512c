//! `opencode run --format json`. It tells of a tool, and so of a child, only once that has ended.

use serde_json::Value;
use subagents_core::event::{About, Ending, Fact, Tokens};
use subagents_core::text;

use super::claims;
use crate::edits::{FileCall, Stage};
use crate::facts::{Facts, Translator};
use crate::values::{self, label, str_of};

#[derive(Default)]
pub struct Stream {
    tokens: Tokens,
    cost_usd: f64,
}

impl Translator for Stream {
    fn line(&mut self, line: &Value, facts: &mut Facts) {
        let part = &line["part"];
        match str_of(&line["type"]) {
            "step_start" | "reasoning" => facts.push(None, Fact::Alive),
            "text" => facts.reply(None, &part["text"]),
            "tool_use" => tool(part, facts),
            "step_finish" => {
                self.tokens = self.tokens + tokens(&part["tokens"]);
                self.cost_usd += part["cost"].as_f64().unwrap_or(0.0);
                // OpenCode writes 0 for a model whose price it does not know.
                facts.tokens(None, self.tokens, Some(self.cost_usd).filter(|cost| *cost > 0.0));
            }
            "error" => {
                let error = &line["error"];
                let messages = [&error["message"], &error["data"]["message"], &error["name"]];
                facts.failure = messages.into_iter().find_map(label);
            }
            other => facts.ignore(other, &[]),
        }
    }
}

pub fn tokens(used: &Value) -> Tokens {
    let reasoning = Tokens { output: used["reasoning"].as_u64(), ..Tokens::default() };
    values::tokens_excluding_cache(
        &used["input"],
        &used["output"],
        &used["cache"]["read"],
        &used["cache"]["write"],
    ) + reasoning
}

/// The end of a call, from its `state`.
pub fn tool_end(id: &str, name: &str, state: &Value, facts: &mut Facts) {
    let input = &state["input"];
    let failed = state["status"] == "error";
    let result = state.get(if failed { "error" } else { "output" }).unwrap_or(&state["content"]);
    facts.tool_end(None, id, failed, result);
    let claims = claims(name, input);
    facts.changed_files(claims.iter().map(|claim| claim.path.as_str()));
    facts.file_calls.extend(FileCall::new(None, id, Stage::after(failed), claims));
}

fn tool(part: &Value, facts: &mut Facts) {
    let id = part["callID"].as_str().unwrap_or(str_of(&part["id"]));
    let name = str_of(&part["tool"]);
    let state = &part["state"];
    facts.tool_start(None, id, name, &state["input"]);
    tool_end(id, name, state, facts);
    child_of_call(id, name, state, facts);
}

/// Adds the facts of the child that a call started, if it started one.
fn child_of_call(id: &str, name: &str, state: &Value, facts: &mut Facts) {
    let (child, background) = match name {
        "task" => {
            (state["metadata"]["sessionId"].as_str(), state["metadata"]["background"] == true)
        }
        "subagent" => {
            let result = &state["metadata"]["metadata"];
            let child =
                result["sessionID"].as_str().or_else(|| session_in(str_of(&state["error"])));
            (child, result["status"] == "running")
        }
        _ => (None, false),
    };
    if child.is_none() {
        return;
    }

    let input = &state["input"];
    let about = About {
        name: label(&input["description"]),
        task: label(&input["description"]),
        spawned_by: Some(text::label(id)),
        ..About::default()
    };
    facts.push(child, Fact::Start(about));
    facts.prompt(child, &input["prompt"]);
    if !background {
        facts.reply(child, &state["output"]);
        let ending = match str_of(&state["error"]) {
            _ if state["status"] != "error" => Ending::Done,
            error if error.starts_with("Subagent cancelled") => Ending::Cancelled,
            _ => Ending::Failed,
        };
        facts.end(child, ending, &state["error"]);
    }
}

/// Version 2 names a child that failed only in the text of the error.
fn session_in(error: &str) -> Option<&str> {
    let (_, rest) = error.split_once("(sessionID: ")?;
    let (session, _) = rest.split_once(')')?;
    Some(session)
}
