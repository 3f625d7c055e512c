//! OpenAI's Responses API. A tool in a namespace is scripted as `namespace.tool`, and a
//! custom tool has a string for its input.

use serde_json::{Value, json};

use super::wire::{Message, Reply, Wire, items, stream};

pub const WIRE: Wire = Wire { serves: |path| path.ends_with("/responses"), messages, render };

fn messages(request: &Value) -> Vec<Message> {
    let read = |item: &Value| {
        if item["role"] == "assistant"
            || item["type"] == "function_call"
            || item["type"] == "custom_tool_call"
        {
            Message::Reply
        } else if item["role"] == "user" || item["type"] == "agent_message" {
            Message::Prompt(item["content"].to_string())
        } else {
            Message::ToolResult
        }
    };
    items(&request["input"]).iter().map(read).collect()
}

fn render(reply: &Reply) -> String {
    let text = reply.text.iter().map(|text| {
        let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
        json!({"type": "message", "id": reply.id, "role": "assistant", "content": content})
    });
    let calls = reply.calls.iter().map(|call| {
        if call.input.is_string() {
            return json!({"type": "custom_tool_call", "call_id": call.id, "name": call.name, "input": call.input});
        }
        let (namespace, name) = call.name.split_once('.').unzip();
        json!({
            "type": "function_call", "call_id": call.id, "namespace": namespace,
            "name": name.unwrap_or(&call.name), "arguments": call.input.to_string(),
        })
    });
    let usage = json!({
        "input_tokens": reply.billed.prompt(), "output_tokens": reply.billed.output,
        "total_tokens": reply.billed.total(),
        "input_tokens_details": {"cached_tokens": reply.billed.cache_read},
    });
    let start = json!({"type": "response.created", "response": {"id": reply.id}});
    let body =
        text.chain(calls).map(|item| json!({"type": "response.output_item.done", "item": item}));
    let end = json!({"type": "response.completed", "response": {"id": reply.id, "usage": usage}});
    stream([start].into_iter().chain(body).chain([end]))
}
