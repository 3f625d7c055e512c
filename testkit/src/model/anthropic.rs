//! Anthropic's Messages API.

use regex_lite::Regex;
use serde_json::{Value, json};

use super::wire::{Message, Reply, Wire, by_role, stream};

pub const WIRE: Wire = Wire { serves: |path| path.ends_with("/v1/messages"), messages, render };

/// Claude Code quotes one agent's prompts to another, which must not begin their conversations.
fn messages(request: &Value) -> Vec<Message> {
    let quote = r"(?s)<system-reminder id[^>]*>[^<]*\n  \[\[[^<]*</system-reminder|<task-notification>.*?</task-notification>";
    let quote = Regex::new(quote).expect("a valid pattern");
    let unquoted = |message| match message {
        Message::Prompt(text) => Message::Prompt(quote.replace_all(&text, "").into_owned()),
        other => other,
    };
    by_role(&request["messages"]).into_iter().map(unquoted).collect()
}

fn render(reply: &Reply) -> String {
    let text = reply.text.iter().map(|text| json!({"type": "text", "text": text}));
    let calls = reply.calls.iter().map(
        |call| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.input}),
    );
    let blocks: Vec<_> = text.chain(calls).collect();
    let stop = if reply.calls.is_empty() { "end_turn" } else { "tool_use" };
    let message = |content: &[Value], stop: Option<&str>, output: u64| {
        json!({
            "id": reply.id, "type": "message", "role": "assistant", "model": reply.model,
            "content": content, "stop_reason": stop, "stop_sequence": null,
            "usage": {
                "input_tokens": reply.billed.input, "output_tokens": output,
                "cache_read_input_tokens": reply.billed.cache_read, "cache_creation_input_tokens": 0,
            },
        })
    };
    if !reply.streamed {
        return message(&blocks, Some(stop), reply.billed.output).to_string();
    }
    let start = json!({"type": "message_start", "message": message(&[], None, 1)});
    let end = json!({
        "type": "message_delta", "delta": {"stop_reason": stop, "stop_sequence": null},
        "usage": {"output_tokens": reply.billed.output},
    });
    let body = blocks.into_iter().enumerate().flat_map(block_events);
    stream([start].into_iter().chain(body).chain([end, json!({"type": "message_stop"})]))
}

fn block_events((index, mut block): (usize, Value)) -> [Value; 3] {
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
