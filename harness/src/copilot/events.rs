//! Copilot's events, which both its log and `--output-format json` consist of. An event's
//! `parentId` is the event before it; a child's parent is the one in `subagent.started`.

use serde_json::Value;
use subagents_core::event::{About, Charge, Ending, Fact, Parent, Question, Status, Tokens, View};
use subagents_core::{Agent, Time, text};

use crate::facts::{Facts, Translator, naming};
use crate::values::{self, items, label, str_of};
use crate::{Environment, transcripts};

/// The families of events that tell us nothing beyond the ones that are read.
const QUIET: &[&str] = &[
    "session",
    "assistant",
    "tool",
    "model",
    "subagent",
    "system",
    "hook",
    "permission",
    "user",
    "skill",
];

/// The fields in which the kinds of request name what they are about.
const SUBJECTS: [&str; 6] = ["fullCommandText", "fileName", "path", "url", "toolName", "intention"];

/// What the log has about one agent that hooks do not.
pub fn observe(env: &Environment, agent: &Agent, _: &[Agent]) -> Vec<(Time, Fact)> {
    let own = agent.source_id.as_deref();
    transcripts::follow(env, agent, |event, count, facts| {
        if event["agentId"].as_str() != own {
            return;
        }
        if let Some(charge) = charge(event) {
            if let Some(model) = charge.model.clone().filter(|model| *model != count.reader_state) {
                count.reader_state.clone_from(&model);
                facts.describe(own, About { model: Some(model), ..About::default() });
            }
            count.add_request(own, str_of(&event["id"]), charge, facts);
        }
        match str_of(&event["type"]) {
            "subagent.started" => facts.describe(own, about(&event["data"])),
            "tool.execution_complete" => {
                let metrics = &event["data"]["toolTelemetry"]["metrics"];
                if let Some(limit) = metrics["context_token_limit"].as_f64() {
                    count.usage.context_limit = Some(limit as u64);
                }
            }
            // Hooks carry only the last message of a turn.
            "assistant.message" if !items(&event["data"]["toolRequests"]).is_empty() => {
                facts.reply(own, &event["data"]["content"]);
            }
            "permission.requested" => {
                facts.push(own, Fact::Question(question(agent, &event["data"])));
            }
            "permission.completed" => {
                facts.push(own, Fact::Settled { key: key_of(&event["data"]) });
            }
            "abort" if own.is_none() => facts.push(None, Fact::Status(Status::Idle)),
            "session.error" if own.is_none() => {
                facts.push(None, Fact::TurnFailed { reason: label(&event["data"]["message"]) });
            }
            _ => _ = unhooked(event, own, facts),
        }
    })
}

fn key_of(permission: &Value) -> String {
    values::id_of(&[str_of(&permission["requestId"])])
}

fn question(agent: &Agent, permission: &Value) -> Question {
    let request = &permission["permissionRequest"];
    let subject = SUBJECTS.iter().find_map(|field| label(&request[field])).unwrap_or_default();
    let call = agent.tool.as_ref().filter(|call| call.summary == subject);
    let tool = call.map_or(str_of(&request["kind"]), |call| &call.name);
    Question {
        key: key_of(permission),
        text: text::label(format!("Allow {tool}: {subject}").trim_end_matches(": ")),
        tool: call.map(|call| (call.name.clone(), call.summary.clone())),
        ..Question::default()
    }
}

pub fn charge(event: &Value) -> Option<Charge> {
    let used = match str_of(&event["type"]) {
        "session.usage_record" => &event["data"]["usage"],
        "session.compaction_complete" => &event["data"]["compactionTokensUsed"],
        _ => return None,
    };
    let charge = Charge::of(label(&used["model"]), tokens(used));
    if charge.tokens.total() > 0 { Some(charge) } else { None }
}

pub fn tokens(used: &Value) -> Tokens {
    values::tokens_including_cache(
        &used["inputTokens"],
        &used["outputTokens"],
        &used["cacheReadTokens"],
        &used["cacheWriteTokens"],
    )
}

fn about(started: &Value) -> About {
    About {
        parent: started["parentId"].as_str().map(|id| Parent::Child(id.to_owned())),
        spawned_by: label(&started["toolCallId"]),
        background: started["executionMode"].as_str().map(|mode| mode != "sync"),
        view: Some(View::Viewer),
        ..naming(&started["agentName"], &started["agentDescription"])
    }
}

/// Reads an event for which no hook fires. Returns false for any other event.
fn unhooked(event: &Value, agent: Option<&str>, facts: &mut Facts) -> bool {
    let data = &event["data"];
    match str_of(&event["type"]) {
        "subagent.failed" if agent.is_some() => facts.end(agent, Ending::Failed, &data["error"]),
        "subagent.completed" if agent.is_some() => {
            let ending = if data["cancelled"] == true { Ending::Cancelled } else { Ending::Done };
            facts.end(agent, ending, &Value::Null);
        }
        _ => return false,
    }
    true
}

/// `copilot --output-format json`, for `run`.
#[derive(Default)]
pub struct Stream;

impl Translator for Stream {
    fn line(&mut self, event: &Value, facts: &mut Facts) {
        let agent = event["agentId"].as_str();
        let data = &event["data"];
        let call = str_of(&data["toolCallId"]);
        match str_of(&event["type"]) {
            "subagent.started" if agent.is_some() => facts.push(agent, Fact::Start(about(data))),
            "user.message" => facts.prompt(agent, &data["content"]),
            "assistant.message" => facts.reply(agent, &data["content"]),
            "tool.execution_start" => {
                facts.tool_start(agent, call, str_of(&data["toolName"]), &data["arguments"]);
            }
            "tool.execution_complete" => {
                let failed = data["success"] == false;
                let result =
                    if failed { &data["error"]["message"] } else { &data["result"]["content"] };
                facts.tool_end(agent, call, failed, result);
            }
            "session.error" if agent.is_none() => facts.failure = label(&data["message"]),
            "result" if event["exitCode"] == 0 => facts.failure = None,
            other => {
                let family = other.split('.').next().unwrap_or_default();
                let was_read = unhooked(event, agent, facts);
                if !was_read && !QUIET.contains(&family) {
                    facts.ignore(other, &["result", "abort"]);
                }
            }
        }
    }
}
