//! Anthropic's Messages API.

use regex_lite::Regex;
use serde_json::{Value, json};

use super::wire::{Message, Reply, Wire, by_role, stream};

pub const WIRE: Wire = Wire { serves: |path| path.ends_with("/v1/messages"), messages, render };

/// Claude Code quotes one agent's prompts to another, which must not begin their conversations.
fn messages(request: &Value) -> Vec<Message> {
    let quote = r"(?s)<system-reminder id[^>]*>[^<]*\n  \[\[[^<]*</system-reminder|<task-notification>.*?</task-notification>";
    let quote = Regex::new(quote).expect("a valid pattern");
    let mut messages = by_role(&request["messages"]);
    for message in &mut messages {
        if let Message::Prompt(text) = message {
            *text = quote.replace_all(text, "").into_owned();
        }
    }
    messages
}

fn render(reply: &Reply) -> String {
    let mut blocks = Vec::new();
    if let Some(text) = &reply.text {
        blocks.push(json!({"type": "text", "text": text}));
    }
    for call in &reply.calls {
        blocks.push(
            json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.input}),
        );
    }
    let stop = if reply.calls.is_empty() { "end_turn" } else { "tool_use" };
    if !reply.streamed {
        return message(reply, &blocks, Some(stop), reply.billed.output).to_string();
    }

    let mut events =
        vec![json!({"type": "message_start", "message": message(reply, &[], None, 1)})];
    for (index, block) in blocks.into_iter().enumerate() {
        events.extend(block_events(index, block));
    }
    events.push(json!({
        "type": "message_delta", "delta": {"stop_reason": stop, "stop_sequence": null},
        "usage": {"output_tokens": reply.billed.output},
    }));
    events.push(json!({"type": "message_stop"}));
    stream(events)
}

fn message(reply: &Reply, content: &[Value], stop: Option<&str>, output_tokens: u64) -> Value {
    json!({
        "id": reply.id, "type": "message", "role": "assistant", "model": reply.model,
        "content": content, "stop_reason": stop, "stop_sequence": null,
        "usage": {
            "input_tokens": reply.billed.input, "output_tokens": output_tokens,
            "cache_read_input_tokens": reply.billed.cache_read, "cache_creation_input_tokens": 0,
        },
    })
}

/// A block starts empty, gets its content in one delta, and stops.
fn block_events(index: usize, mut block: Value) -> [Value; 3] {
    let delta = if block["type"] == "text" {
        json!({"type": "text_delta", "text": std::mem::replace(&mut block["text"], json!(""))})
    } else {
        let input = std::mem::replace(&mut block["input"], json!({}));
        json!({"type": "input_json_delta", "partial_json": input.to_string()})
    };
    [
        json!({"type": "content_block_start", "index": index, "content_block": block}),
        json!({"type": "content_block_delta", "index": index, "delta": delta}),
        json!({"type": "content_block_stop", "index": index}),
    ]
}
