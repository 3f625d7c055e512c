//! OpenAI's Responses API. A tool in a namespace is scripted as `namespace.tool`, and a
//! custom tool has a string for its input.

use serde_json::{Value, json};

use super::Billed;
use super::wire::{Call, Message, Reply, Wire, items, stream};

pub const WIRE: Wire = Wire { serves: |path| path.ends_with("/responses"), messages, render };

fn messages(request: &Value) -> Vec<Message> {
    items(&request["input"]).iter().map(message).collect()
}

fn message(item: &Value) -> Message {
    let is_call = item["type"] == "function_call" || item["type"] == "custom_tool_call";
    if item["role"] == "assistant" || is_call {
        Message::Reply
    } else if item["role"] == "user" || item["type"] == "agent_message" {
        Message::Prompt(item["content"].to_string())
    } else {
        Message::ToolResult
    }
}

fn render(reply: &Reply) -> String {
    let mut output = Vec::new();
    if let Some(text) = &reply.text {
        output.push(json!({
            "type": "message", "id": reply.id, "role": "assistant", "status": "completed",
            "content": [{"type": "output_text", "text": text, "annotations": []}],
        }));
    }
    output.extend(reply.calls.iter().map(call_item));

    let created = response(reply, "in_progress", &[], Value::Null);
    let mut events = vec![json!({"type": "response.created", "response": created})];
    for (index, item) in output.iter().enumerate() {
        events.push(
            json!({"type": "response.output_item.done", "output_index": index, "item": item}),
        );
    }
    let completed = response(reply, "completed", &output, usage(reply.billed));
    events.push(json!({"type": "response.completed", "response": completed}));

    for (number, event) in events.iter_mut().enumerate() {
        event["sequence_number"] = number.into();
    }
    stream(events)
}

fn call_item(call: &Call) -> Value {
    if call.input.is_string() {
        return json!({
            "type": "custom_tool_call", "call_id": call.id, "name": call.name, "input": call.input,
        });
    }
    let (namespace, name) = call.name.split_once('.').unzip();
    json!({
        "type": "function_call", "call_id": call.id, "namespace": namespace,
        "name": name.unwrap_or(&call.name), "arguments": call.input.to_string(),
    })
}

fn usage(billed: Billed) -> Value {
    // xAI's price, in ten-billionths of a dollar: 4, 20 and 0.2 dollars for a million tokens.
    let ticks = 2000 * (20 * billed.input + 100 * billed.output + billed.cache_read);
    json!({
        "input_tokens": billed.prompt(), "output_tokens": billed.output,
        "total_tokens": billed.total(),
        "input_tokens_details": {"cached_tokens": billed.cache_read},
        "output_tokens_details": {"reasoning_tokens": 0},
        "cost_in_usd_ticks": ticks,
    })
}

fn response(reply: &Reply, status: &str, output: &[Value], usage: Value) -> Value {
    json!({
        "id": reply.id, "object": "response", "created_at": 1, "model": reply.model,
        "status": status, "output": output, "usage": usage,
    })
}
