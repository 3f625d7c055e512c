//! Google's `generateContent` API.

use serde_json::{Value, json};

use super::wire::{Message, Reply, Wire, items, stream, text_of};

/// The path ends in `generateContent` or `streamGenerateContent`.
pub const WIRE: Wire = Wire { serves: |path| path.ends_with("enerateContent"), messages, render };

fn messages(request: &Value) -> Vec<Message> {
    items(&request["contents"])
        .iter()
        .map(|content| match content["role"].as_str() {
            Some("model") => Message::Reply,
            _ => Message::Prompt(text_of(&content["parts"])),
        })
        .collect()
}

fn render(reply: &Reply) -> String {
    // Gemini CLI streams all but its side requests, and retries its router's until it gets a score.
    let score = json!({"complexity_reasoning": "Scripted.", "complexity_score": 50}).to_string();
    let text = if reply.streamed { reply.text.clone() } else { Some(score) };

    let mut parts = Vec::new();
    if let Some(text) = text {
        parts.push(json!({"text": text}));
    }
    for call in &reply.calls {
        parts.push(json!({"functionCall": {"id": call.id, "name": call.name, "args": call.input}}));
    }

    let content = json!({"role": "model", "parts": parts});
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
