//! Qwen Code's transcripts. The main agent's also logs each request to the model.

use std::path::Path;

use serde_json::Value;
use subagents_core::event::{About, Charge, Fact, Status, Tokens};
use subagents_core::transcript::Body;
use subagents_core::{Agent, Time};

use super::children;
use crate::values::{self, items, label, str_of, to_text};
use crate::{Environment, transcripts};

pub fn observe(env: &Environment, agent: &Agent, _: &[Agent]) -> Vec<(Time, Fact)> {
    let Some(transcript) = agent.transcript.as_deref().map(Path::new) else { return Vec::new() };
    let meta = agent.source_id.as_ref().map(|_| children::meta(transcript));
    let mut seen = transcripts::follow(env, agent, |line, count, facts| {
        if is_copy(line) {
            return;
        }
        if let Some(charge) = charge(transcript, line, meta.as_ref()) {
            let model = charge.model.clone();
            let context = count.usage.context;
            count.add_request(None, str_of(&line["uuid"]), charge, facts);
            if subagent(line).is_some() {
                // A helper's request says nothing of the main agent's context.
                count.usage.context = context;
            } else if let Some(model) = model.filter(|model| *model != count.reader_state) {
                count.reader_state.clone_from(&model);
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
    if str_of(&logged["prompt_id"]).contains("########") {
        return None;
    }
    logged["subagent_id"].as_str()
}

/// A child's lines do not name its model, so they are read with its meta file. Qwen's own helpers,
/// such as the one for its memory, have no transcript, and count for the main agent.
pub fn charge(transcript: &Path, line: &Value, meta: Option<&Value>) -> Option<Charge> {
    let logged = &line["systemPayload"]["uiEvent"];
    let charge = if let Some(meta) = meta {
        let used = &line["usageMetadata"];
        let tokens = tokens(
            &used["promptTokenCount"],
            &used["candidatesTokenCount"],
            &used["cachedContentTokenCount"],
            &used["totalTokenCount"],
        );
        Charge::of(children::model(meta), tokens)
    } else if logged["event.name"] == "qwen-code.api_response" && !is_a_childs(transcript, line) {
        let tokens = tokens(
            &logged["input_token_count"],
            &logged["output_token_count"],
            &logged["cached_content_token_count"],
            &logged["total_token_count"],
        );
        Charge::of(label(&logged["model"]), tokens)
    } else {
        return None;
    };
    if charge.tokens.total() > 0 { Some(charge) } else { None }
}

/// Whether a request in the main agent's log is that of a child with a transcript of its own.
fn is_a_childs(main: &Path, line: &Value) -> bool {
    let transcript = subagent(line).and_then(|id| children::transcript(main, id));
    transcript.is_some_and(|transcript| transcript.exists())
}

fn tokens(input: &Value, output: &Value, cached: &Value, total: &Value) -> Tokens {
    let mut tokens = values::tokens_including_cache(input, output, cached, &Value::Null);
    // Some providers count thoughts as output, and others beside it. The total has them once.
    let all_output = total.as_u64().and_then(|all| all.checked_sub(input.as_u64()?));
    tokens.output = tokens.output.max(all_output);
    tokens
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
            let text = shown.unwrap_or_else(|| to_text(&line["message"]["parts"]));
            vec![if line["provenance"] == "system" {
                Body::Notice { text }
            } else {
                Body::Prompt { text }
            }]
        }
        "assistant" => parts.iter().map(said).collect(),
        "tool_result" => {
            parts.iter().filter_map(|part| part.get("functionResponse")).map(result).collect()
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
    let id = str_of(&result["id"]).to_owned();
    let response = &result["response"];
    let failed = !response["error"].is_null();
    Body::ToolResult {
        id,
        text: to_text(&response[if failed { "error" } else { "output" }]),
        failed,
    }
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
