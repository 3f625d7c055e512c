//! Qwen Code's transcripts. The main agent's also logs each request to the model.

use std::path::Path;

use serde_json::Value;
use subagents_core::event::{About, Charge, Fact, Status};
use subagents_core::transcript::Body;
use subagents_core::{Agent, Time};

use super::children;
use crate::values::{self, items, label, plain, str_of};
use crate::{Environment, transcripts};

pub fn observe(env: &Environment, agent: &Agent, _: &[Agent]) -> Vec<(Time, Fact)> {
    let Some(transcript) = agent.transcript.as_deref().map(Path::new) else { return Vec::new() };
    let meta = agent.source_id.as_ref().map(|_| children::meta(transcript));
    let mut seen = transcripts::follow(env, agent, |line, count, facts| {
        if is_copy(line) {
            return;
        }
        if let Some(charge) = charge(transcript, line, meta.as_ref()) {
            let (model, context) = (charge.model.clone(), count.usage.context);
            count.spend(None, str_of(&line["uuid"]), charge, facts);
            if subagent(line).is_some() {
                count.usage.context = context;
            } else if let Some(model) = model.filter(|model| *model != count.note) {
                count.note.clone_from(&model);
                facts.describe(None, About { model: Some(model), ..About::default() });
            }
        }
        count.usage.context_limit =
            line["contextWindowSize"].as_u64().or(count.usage.context_limit);
        // No hook tells of the turn that a child's end begins.
        if meta.is_none() && line["subtype"] == "notification" {
            facts.push(None, Fact::Status(Status::Running));
        }
    });
    // A resumed transcript has the turns of its earlier runs.
    seen.retain(|(at, fact)| !matches!(fact, Fact::Status(_)) || *at >= agent.started_at);
    seen.extend(meta.iter().flat_map(|meta| children::news(env, agent, meta)));
    seen
}

/// A fork begins with the lines of the session that it was made from.
pub fn is_copy(line: &Value) -> bool {
    !line["forkedFrom"].is_null()
}

/// The child or helper that made a logged request. A turn that a child's end begins is sometimes
/// logged with that child's id, and only the form of its prompt's id shows it to be the main agent's.
fn subagent(line: &Value) -> Option<&str> {
    let logged = &line["systemPayload"]["uiEvent"];
    logged["subagent_id"].as_str().filter(|_| !str_of(&logged["prompt_id"]).contains("########"))
}

/// A child's lines do not name its model, so they are read with its meta file. Qwen's own helpers,
/// such as the one for its memory, have no transcript, and count for the main agent.
pub fn charge(transcript: &Path, line: &Value, meta: Option<&Value>) -> Option<Charge> {
    let (logged, used) = (&line["systemPayload"]["uiEvent"], &line["usageMetadata"]);
    let is_a_childs = || {
        let own = subagent(line).and_then(|id| children::transcript(transcript, id));
        own.is_some_and(|transcript| transcript.exists())
    };
    let (model, [input, cached, output, total]) = match meta {
        Some(meta) => {
            let fields = [
                "promptTokenCount",
                "cachedContentTokenCount",
                "candidatesTokenCount",
                "totalTokenCount",
            ];
            (children::model(meta), fields.map(|field| &used[field]))
        }
        None if logged["event.name"] == "qwen-code.api_response" && !is_a_childs() => {
            let fields = [
                "input_token_count",
                "cached_content_token_count",
                "output_token_count",
                "total_token_count",
            ];
            (label(&logged["model"]), fields.map(|field| &logged[field]))
        }
        None => return None,
    };
    let mut tokens = values::inclusive(input, output, cached, &Value::Null);
    // Some providers count thoughts as output, and others beside it. The total has them once.
    tokens.output =
        total.as_u64().and_then(|all| all.checked_sub(input.as_u64()?)).max(tokens.output);
    Some(Charge::of(model, tokens)).filter(|it| it.tokens.total() > 0)
}

pub fn has_call(transcript: &Path, id: &str) -> bool {
    transcripts::lines_with(transcript, &[&format!("\"id\":{}", Value::from(id))]).next().is_some()
}

/// Whether a call to this tool is yet to have its result.
pub fn is_calling(transcript: &Path, tool: &str) -> bool {
    let mut open = Vec::new();
    for body in transcripts::lines(transcript, 0).flat_map(|(_, line)| bodies(&line)) {
        match body {
            Body::ToolCall { id, name, .. } if name == tool => open.push(id),
            Body::ToolResult { id, .. } => open.retain(|call| *call != id),
            _ => {}
        }
    }
    !open.is_empty()
}

pub fn bodies(line: &Value) -> Vec<Body> {
    let parts = items(&line["message"]["parts"]);
    let shown = line["systemPayload"]["displayText"].as_str().map(str::to_owned);
    match str_of(&line["type"]) {
        "user" => {
            let text = shown.unwrap_or_else(|| plain(&line["message"]["parts"]));
            vec![if line["provenance"] == "system" {
                Body::Notice { text }
            } else {
                Body::Prompt { text }
            }]
        }
        "assistant" => parts.iter().map(said).collect(),
        "tool_result" => {
            parts.iter().filter_map(|it| it.get("functionResponse")).map(result).collect()
        }
        _ => Vec::new(),
    }
}

fn said(part: &Value) -> Body {
    let text = str_of(&part["text"]).to_owned();
    let Some(call) = part.get("functionCall") else {
        return if part["thought"] == true {
            Body::Thinking { text }
        } else {
            Body::Reply { text }
        };
    };
    let (name, input) = tool_of(call);
    values::call(&call["id"], name, input, super::claims(str_of(name), input))
}

/// A call's tool and input. A tool that is loaded on demand is called through `tool_call`.
pub fn tool_of(call: &Value) -> (&Value, &Value) {
    match str_of(&call["name"]) {
        "tool_call" => (&call["args"]["name"], &call["args"]["arguments"]),
        _ => (&call["name"], &call["args"]),
    }
}

fn result(result: &Value) -> Body {
    let (response, id) = (&result["response"], str_of(&result["id"]).to_owned());
    let failed = !response["error"].is_null();
    Body::ToolResult { id, text: plain(&response[if failed { "error" } else { "output" }]), failed }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_main_agents_request_is_its_own_though_logged_with_a_childs_id() {
        let folder = tempfile::tempdir().unwrap();
        let transcript = folder.path().join("chats/s.jsonl");
        let childs = children::transcript(&transcript, "child").unwrap();
        std::fs::create_dir_all(childs.parent().unwrap()).unwrap();
        std::fs::write(childs, "").unwrap();
        let output = |prompt: &str| {
            let logged = json!({"event.name": "qwen-code.api_response", "subagent_id": "child",
                "prompt_id": prompt, "input_token_count": 1, "output_token_count": 62});
            charge(&transcript, &json!({"systemPayload": {"uiEvent": logged}}), None)?.tokens.output
        };
        assert_eq!(["s########1", "s#child#1"].map(output), [Some(62), None]);
    }
}
