//! Copilot's events, which both its log and `--output-format json` consist of. An event's
//! `parentId` is the event before it; a child's parent is the one in `subagent.started`.

use serde_json::Value;
use subagents_core::event::{About, Ending, Fact, Parent, Status, View};
use subagents_core::{Agent, Time};

use crate::facts::{Facts, Translator};
use crate::values::{self, items, label, word};
use crate::{Environment, transcripts};

/// The families of events that tell us nothing beyond the ones that are read.
const QUIET: &str = "session assistant tool model subagent system hook permission user skill";

/// What the log has about one agent that hooks do not.
pub fn observe(env: &Environment, agent: &Agent, _: &[Agent]) -> Vec<(Time, Fact)> {
    let own = agent.source_id.as_deref();
    transcripts::follow(env, agent, |event, count, facts| {
        if event["agentId"].as_str() != own {
            return;
        }
        let used = &event["data"]["usage"];
        match word(&event["type"]) {
            "subagent.started" => facts.describe(own, about(&event["data"])),
            "session.usage_record" => {
                let reply = values::inclusive(
                    &used["inputTokens"],
                    &used["outputTokens"],
                    &used["cacheReadTokens"],
                    &used["cacheWriteTokens"],
                );
                count.usage.tokens = Some(count.usage.tokens.unwrap_or_default() + reply);
                count.usage.context = Some(reply.total());
                if let Some(model) = label(&used["model"]).filter(|model| *model != count.note) {
                    count.note.clone_from(&model);
                    facts.describe(own, About { model: Some(model), ..About::default() });
                }
            }
            // Hooks carry only the last message of a turn.
            "assistant.message" if !items(&event["data"]["toolRequests"]).is_empty() => {
                facts.reply(own, &event["data"]["content"]);
            }
            "abort" if own.is_none() => facts.push(None, Fact::Status(Status::Idle)),
            "session.error" if own.is_none() => {
                facts.push(None, Fact::TurnFailed { reason: label(&event["data"]["message"]) });
            }
            _ => _ = unhooked(event, own, facts),
        }
    })
}

/// The type `general-purpose` says nothing, so such a child goes by its label.
pub fn naming(kind: &Value, description: &Value) -> About {
    match label(kind).filter(|kind| kind != "general-purpose") {
        Some(kind) => About { name: Some(kind), activity: label(description), ..About::default() },
        None => About { name: label(description), ..About::default() },
    }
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

/// Reads an event for which no hook fires. Says whether it was one.
fn unhooked(event: &Value, agent: Option<&str>, facts: &mut Facts) -> bool {
    let data = &event["data"];
    match word(&event["type"]) {
        "subagent.failed" if agent.is_some() => facts.end(agent, Ending::Failed, &data["error"]),
        "subagent.completed" if agent.is_some() => {
            facts.end(
                agent,
                if data["cancelled"] == true { Ending::Cancelled } else { Ending::Done },
                &Value::Null,
            );
        }
        "permission.completed" => facts.push(agent, Fact::Settled { key: super::DIALOG.into() }),
        _ => return false,
    }
    true
}

/// `copilot --output-format json`, for `run`.
#[derive(Default)]
pub struct Stream;

impl Translator for Stream {
    fn line(&mut self, event: &Value, facts: &mut Facts) {
        let (agent, data) = (event["agentId"].as_str(), &event["data"]);
        let call = word(&data["toolCallId"]);
        match word(&event["type"]) {
            "subagent.started" if agent.is_some() => facts.push(agent, Fact::Start(about(data))),
            "user.message" => facts.prompt(agent, &data["content"]),
            "assistant.message" => facts.reply(agent, &data["content"]),
            "tool.execution_start" => {
                facts.tool_start(agent, call, word(&data["toolName"]), &data["arguments"]);
            }
            "tool.execution_complete" => match data["success"] == false {
                true => facts.tool_end(agent, call, true, &data["error"]["message"]),
                false => facts.tool_end(agent, call, false, &data["result"]["content"]),
            },
            "session.error" if agent.is_none() => facts.failure = label(&data["message"]),
            "result" if event["exitCode"] == 0 => facts.failure = None,
            _ if unhooked(event, agent, facts) => {}
            other if QUIET.split(' ').any(|family| other.split('.').next() == Some(family)) => {}
            other => facts.ignore(other, "result abort"),
        }
    }
}
