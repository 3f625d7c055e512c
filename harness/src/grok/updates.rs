//! A session's transcript: the updates that Grok sends to its own screen.

use std::path::Path;

use serde_json::Value;
use subagents_core::event::{About, Ending, Fact, Usage};
use subagents_core::transcript::Body;
use subagents_core::{Agent, Time};

use super::{dialogs, sessions, usage};
use crate::edits::Stage;
use crate::values::{self, items, label, str_of};
use crate::{Environment, transcripts};

pub fn time(line: &Value) -> Option<Time> {
    transcripts::moment(&line["params"]["_meta"]["agentTimestampMs"])
}

pub fn update(line: &Value) -> &Value {
    &line["params"]["update"]
}

pub fn kind(line: &Value) -> &str {
    str_of(&update(line)["sessionUpdate"])
}

pub fn is_copy(line: &Value, forked_at: Option<Time>) -> bool {
    time(line).is_some_and(|at| Some(at) < forked_at)
}

pub fn observe(env: &Environment, agent: &Agent, _: &[Agent]) -> Vec<(Time, Fact)> {
    let Some(transcript) = agent.transcript.as_deref().map(Path::new) else { return Vec::new() };
    let forked_at = sessions::forked_at(transcript);
    let mut seen = transcripts::follow_dated(env, agent, time, |line, count, facts| {
        if is_copy(line, forked_at) {
            return;
        }
        let update = update(line);
        let context = line["params"]["_meta"]["totalTokens"].as_u64().or(count.usage.context);
        if kind(line) == "turn_completed" {
            for (id, charge) in usage::own(transcript, update) {
                count.add_request(None, &id, charge, facts);
            }
            count.usage.cost_usd = Usage::of(count.usage.charges.clone()).cost_usd;
            if !agent.is_harness_main()
                && let Some(end) = ending(update)
            {
                facts.push(None, end);
            }
        }
        count.usage.context = context;

        if let Some(model) = label(&update["_meta"]["modelId"])
            && model != count.reader_state
        {
            count.reader_state.clone_from(&model);
            facts.describe(None, About { model: Some(model), ..About::default() });
        }
    });
    seen.extend(dialogs::settled(agent).map(|fact| (env.now(), fact)));
    seen
}

/// A child has one turn, and ends with it.
pub fn ending(turn: &Value) -> Option<Fact> {
    let (status, reason) = match turn["stop_reason"].as_str()? {
        "end_turn" => (Ending::Done, None),
        "cancelled" => (Ending::Cancelled, None),
        other => (Ending::Failed, label(&turn["agent_result"]).or(label(&other.into()))),
    };
    Some(Fact::End { status, reason })
}

pub fn bodies(line: &Value) -> Vec<Body> {
    let update = update(line);
    let text = str_of(&update["content"]["text"]).to_owned();
    Vec::from_iter(match kind(line) {
        "user_message_chunk" if update["_meta"]["hideFromScrollback"] != true => {
            Some(Body::Prompt { text })
        }
        "agent_message_chunk" => Some(Body::Reply { text }),
        "agent_thought_chunk" => Some(Body::Thinking { text }),
        "tool_call" => Some(call(update)),
        "tool_call_update" => result(update),
        "retry_state" => label(&update["message"]).map(|text| Body::Notice { text }),
        _ => None,
    })
}

/// A call's title is the tool's name until the call has been checked.
fn call(call: &Value) -> Body {
    let input = &call["rawInput"];
    let claims = super::claims(str_of(&call["title"]), input);
    values::call(&call["toolCallId"], &call["title"], input, claims)
}

/// `Stage::Before` for any call that is not over.
pub fn stage(call: &Value) -> Stage {
    match str_of(&call["status"]) {
        "completed" => Stage::after(is_failure(&call["rawOutput"])),
        "failed" => Stage::Failed,
        _ => Stage::Before,
    }
}

fn result(call: &Value) -> Option<Body> {
    let stage = stage(call);
    if stage == Stage::Before {
        return None;
    }
    let mut shown =
        items(&call["content"]).iter().filter_map(|part| part["content"]["text"].as_str());
    let text = output(&call["rawOutput"]).or_else(|| shown.next());
    Some(Body::ToolResult {
        id: str_of(&call["toolCallId"]).to_owned(),
        text: text.unwrap_or_default().to_owned(),
        failed: stage == Stage::Failed,
    })
}

/// A tool that ran has a result, whatever came of it.
pub fn is_failure(result: &Value) -> bool {
    match str_of(&result["type"]) {
        "SearchReplace" => result["EditsApplied"].is_null(),
        _ => result["exit_code"].as_i64().is_some_and(|code| code != 0),
    }
}

/// Each tool has a shape of its own, with the text at its top or one level down.
pub fn output(result: &Value) -> Option<&str> {
    const TEXTS: [&str; 6] =
        ["output_for_prompt", "tool_output_for_prompt", "text", "output", "content", "message"];
    let inner = result.as_object().into_iter().flat_map(|fields| fields.values());
    let mut places = [result].into_iter().chain(inner);
    places.find_map(|place| TEXTS.iter().find_map(|name| place[name].as_str())).or(result.as_str())
}
