//! pi: our extension sends snapshots, and keeps each child's messages beside pi's session.

use std::path::Path;

use serde_json::Value;
use subagents_core::event::View;
use subagents_core::transcript::Body;

use crate::settings::{Integration, Part};
use crate::snapshots::{self, Snapshots};
use crate::values::{self, items, plain, word};
use crate::{Abilities, Adapter, transcripts};

pub const ADAPTER: Adapter = Adapter {
    name: "pi",
    title: "pi",
    tested: &["1.10.0"],
    programs: &["pi"],
    abilities: Abilities::WATCH_ONLY,
    own_controls: "Esc in pi's pane, which stops the whole turn",
    listener: Some(|_| Snapshots::boxed("pi", View::None)),
    transcript: Some(|line| transcripts::entries(line, bodies)),
    integration: Some(Integration {
        home: |env| env.path("PI_CODING_AGENT_DIR").unwrap_or_else(|| env.home.join(".pi/agent")),
        parts,
        obstacle: |_, _, _| Ok(None),
    }),
    ..Adapter::DEFAULT
};

fn parts(home: &Path, bridge: &Path) -> Vec<Part> {
    let files = [
        snapshots::SENDER,
        ("index.ts", include_str!("extension/index.ts")),
        ("nesting.ts", include_str!("extension/nesting.ts")),
        ("published.ts", include_str!("extension/published.ts")),
        ("subagent-tool.ts", include_str!("extension/subagent-tool.ts")),
        ("usage.ts", include_str!("extension/usage.ts")),
    ];
    Part::extension(&home.join("extensions"), bridge, &files)
}

/// A line of pi's session file, or a child's bare message.
fn bodies(line: &Value) -> Vec<Body> {
    match word(&line["type"]) {
        "" => message(line),
        "message" => message(&line["message"]),
        "custom_message" if line["display"] == true => {
            vec![Body::Notice { text: plain(&line["content"]) }]
        }
        "compaction" | "branch_summary" => vec![Body::Notice { text: plain(&line["summary"]) }],
        _ => Vec::new(),
    }
}

fn message(message: &Value) -> Vec<Body> {
    let content = &message["content"];
    match word(&message["role"]) {
        "user" => vec![Body::Prompt { text: plain(content) }],
        "bashExecution" => {
            let [command, output] = ["command", "output"].map(|field| word(&message[field]));
            vec![Body::Notice { text: format!("$ {command}\n{output}") }]
        }
        "toolResult" => {
            let id = word(&message["toolCallId"]).to_owned();
            vec![Body::ToolResult { id, text: plain(content), failed: message["isError"] == true }]
        }
        "assistant" => {
            let error =
                message["errorMessage"].as_str().map(|text| Body::Notice { text: text.to_owned() });
            items(content).iter().filter_map(part).chain(error).collect()
        }
        _ => Vec::new(),
    }
}

fn part(part: &Value) -> Option<Body> {
    let input = &part["arguments"];
    let changes = match word(&part["name"]) {
        "write" => vec![(&Value::Null, &input["content"])],
        "edit" => {
            items(&input["edits"]).iter().map(|edit| (&edit["oldText"], &edit["newText"])).collect()
        }
        _ => Vec::new(),
    };
    match word(&part["type"]) {
        "text" => Some(Body::Reply { text: word(&part["text"]).to_owned() }),
        "thinking" => Some(Body::Thinking { text: word(&part["thinking"]).to_owned() }),
        "toolCall" => Some(values::call(&part["id"], &part["name"], input, &changes)),
        _ => None,
    }
}
