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
        json!({"type": "message", "id": reply.id, "role": "assistant", "status": "completed", "content": content})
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
        "output_tokens_details": {"reasoning_tokens": 0},
        // xAI's price, in ten-billionths of a dollar: 4, 20 and 0.2 dollars for a million tokens.
        "cost_in_usd_ticks": 2000 * (20 * reply.billed.input + 100 * reply.billed.output + reply.billed.cache_read),
    });
    let output: Vec<_> = text.chain(calls).collect();
    let response = |status, output: &[Value], usage| {
        json!({
            "id": reply.id, "object": "response", "created_at": 1, "model": reply.model,
            "status": status, "output": output, "usage": usage,
        })
    };
    let start =
        json!({"type": "response.created", "response": response("in_progress", &[], Value::Null)});
    let body = output.iter().enumerate().map(|(index, item)| {
        json!({"type": "response.output_item.done", "output_index": index, "item": item})
    });
    let end =
        json!({"type": "response.completed", "response": response("completed", &output, usage)});
    stream([start].into_iter().chain(body).chain([end]).enumerate().map(|(number, mut event)| {
        event["sequence_number"] = number.into();
        event
    }))
}
