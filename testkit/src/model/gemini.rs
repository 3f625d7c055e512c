//! Google's `generateContent` API.

use serde_json::{Value, json};

use super::wire::{Message, Reply, Wire, items, stream, text_of};

pub const WIRE: Wire = Wire { serves: |path| path.ends_with("enerateContent"), messages, render };

fn messages(request: &Value) -> Vec<Message> {
    let read = |content: &Value| match content["role"].as_str() {
        Some("model") => Message::Reply,
        _ => Message::Prompt(text_of(&content["parts"])),
    };
    items(&request["contents"]).iter().map(read).collect()
}

fn render(reply: &Reply) -> String {
    // Only its own side requests are not streamed. The router's is retried until it gets a score.
    let score = json!({"complexity_reasoning": "Scripted.", "complexity_score": 50}).to_string();
    let text = if reply.streamed { reply.text.clone() } else { Some(score) };
    let text = text.iter().map(|text| json!({"text": text}));
    let calls = (reply.calls.iter()).map(
        |call| json!({"functionCall": {"id": call.id, "name": call.name, "args": call.input}}),
    );
    let content = json!({"role": "model", "parts": text.chain(calls).collect::<Vec<_>>()});
    let whole = json!({
        "responseId": reply.id,
        "candidates": [{"index": 0, "content": content, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": reply.billed.prompt(), "candidatesTokenCount": reply.billed.output,
            "cachedContentTokenCount": reply.billed.cache_read, "totalTokenCount": reply.billed.total(),
        },
    });
    if reply.streamed { stream([whole]) } else { whole.to_string() }
}
