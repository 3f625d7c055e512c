//! OpenAI's Chat Completions API.

use serde_json::{Value, json};

use super::wire::{Message, Reply, Wire, by_role, stream};

pub const WIRE: Wire =
    Wire { serves: |path| path.ends_with("/chat/completions"), messages, render };

/// Hermes's notice of a child's end quotes its prompt, which must not begin its conversation.
fn messages(request: &Value) -> Vec<Message> {
    let mut messages = by_role(&request["messages"]);
    for message in &mut messages {
        if let Message::Prompt(text) = message
            && text.contains("[ASYNC DELEGATION")
        {
            *message = Message::ToolResult;
        }
    }
    messages
}

fn render(reply: &Reply) -> String {
    let mut message = json!({"role": "assistant", "content": reply.text});
    let mut finish = "stop";
    if !reply.calls.is_empty() {
        finish = "tool_calls";
        let mut calls = Vec::new();
        for (index, call) in reply.calls.iter().enumerate() {
            let function = json!({"name": call.name, "arguments": call.input.to_string()});
            calls.push(
                json!({"index": index, "id": call.id, "type": "function", "function": function}),
            );
        }
        message["tool_calls"] = calls.into();
    }

    let usage = json!({
        "prompt_tokens": reply.billed.prompt(), "completion_tokens": reply.billed.output,
        "total_tokens": reply.billed.total(),
        "prompt_tokens_details": {"cached_tokens": reply.billed.cache_read},
    });
    let (object, field) = if reply.streamed {
        ("chat.completion.chunk", "delta")
    } else {
        ("chat.completion", "message")
    };
    let whole = json!({
        "id": reply.id, "object": object, "created": 1, "model": reply.model, "usage": usage,
        "choices": [{"index": 0, field: message, "finish_reason": finish}],
    });
    if reply.streamed { stream([whole]) + "data: [DONE]\n\n" } else { whole.to_string() }
}
