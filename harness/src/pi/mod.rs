//! pi: our extension sends snapshots, takes orders, and keeps each child's messages beside pi's
//! session.

mod child_sessions;
mod past;
mod past_diffs;

use std::path::{Path, PathBuf};

use serde_json::Value;
use subagents_core::event::View;
use subagents_core::transcript::Body;
use subagents_files::Part;

use crate::edits::{self, Change, Claim, Replacement};
use crate::settings::{Installed, Integration};
use crate::snapshots::{self, Snapshots};
use crate::values::{self, items, str_of, to_text};
use crate::{Abilities, Adapter, Environment, Support, transcripts};

pub const ADAPTER: Adapter = Adapter {
    name: "pi",
    title: "pi",
    tested: &["1.10.0"],
    programs: &["pi"],
    variables: &["PI_CODING_AGENT", "PI_SESSION_ID"],
    abilities: Abilities { answer: Support::No, ..Abilities::all(Support::Yes) },
    write_nothing: &[
        "read",
        "grep",
        "find",
        "ls",
        "subagent",
        "subagents_enable",
        "bg_wait",
        "contact_supervisor",
        "Agent",
        "get_subagent_result",
        "steer_subagent",
    ],
    own_controls: "Esc in pi's pane, which stops the whole turn",
    resume: &["pi", "--session", "ID"],
    hook: Some(|_, json| edits::before_call(json, claims)),
    listener: Some(|_| Snapshots::boxed(View::None, claims)),
    transcript: Some(|line| transcripts::entries(line, bodies)),
    integration: Some(Integration {
        adds: "an extension, to show and control its subagents",
        home,
        parts,
        obstacle: |_, _, _| Ok(None),
    }),
    importer: Some(past::IMPORTER),
    ..Adapter::DEFAULT
};

fn home(env: &Environment) -> PathBuf {
    env.path("PI_CODING_AGENT_DIR").unwrap_or_else(|| env.home.join(".pi/agent"))
}

fn parts(home: &Path, bridge: &Path, _: Installed) -> Vec<Part> {
    let files = [
        snapshots::SENDER,
        ("before-edit.ts", include_str!("extension/before-edit.ts")),
        ("child-session.ts", include_str!("extension/child-session.ts")),
        ("index.ts", include_str!("extension/index.ts")),
        ("messages.ts", include_str!("extension/messages.ts")),
        ("nesting.ts", include_str!("extension/nesting.ts")),
        ("packages.ts", include_str!("extension/packages.ts")),
        ("pi-subagents.ts", include_str!("extension/pi-subagents.ts")),
        ("published.ts", include_str!("extension/published.ts")),
        ("run-files.ts", include_str!("extension/run-files.ts")),
        ("steering.ts", include_str!("extension/steering.ts")),
        ("subagent-tool.ts", include_str!("extension/subagent-tool.ts")),
        ("tintinweb.ts", include_str!("extension/tintinweb.ts")),
        ("usage.ts", include_str!("extension/usage.ts")),
    ];
    Part::extension(&home.join("extensions"), bridge, &files)
}

/// The tools that write files. Undo, the viewer and the preview of a request all read this.
fn claims(tool: &str, input: &Value) -> Vec<Claim> {
    let path = str_of(&input["path"]);
    let change = match tool {
        "write" => Change::Write(str_of(&input["content"]).to_owned()),
        "edit" => Change::Replace(replacements(input)),
        _ => return Vec::new(),
    };
    vec![Claim::new(path.strip_prefix('@').unwrap_or(path), change)]
}

fn replacements(input: &Value) -> Vec<Replacement> {
    // The tool also takes one edit without a list.
    let single = input.get("oldText").and(Some(input));
    let edits = items(&input["edits"]).iter().chain(single);
    edits.map(|edit| Replacement::of(&edit["oldText"], &edit["newText"], &Value::Null)).collect()
}

/// A line of pi's session file, or a child's bare message.
fn bodies(line: &Value) -> Vec<Body> {
    match str_of(&line["type"]) {
        "" => message(line),
        "message" => message(&line["message"]),
        "custom_message" if line["display"] == true => {
            vec![Body::Notice { text: to_text(&line["content"]) }]
        }
        "compaction" | "branch_summary" => vec![Body::Notice { text: to_text(&line["summary"]) }],
        _ => Vec::new(),
    }
}

fn message(message: &Value) -> Vec<Body> {
    let content = &message["content"];
    match str_of(&message["role"]) {
        "user" => vec![Body::Prompt { text: to_text(content) }],
        "bashExecution" => {
            let command = str_of(&message["command"]);
            let output = str_of(&message["output"]);
            vec![Body::Notice { text: format!("$ {command}\n{output}") }]
        }
        "toolResult" => {
            let id = str_of(&message["toolCallId"]).to_owned();
            vec![Body::ToolResult {
                id,
                text: to_text(content),
                failed: message["isError"] == true,
            }]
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
    match str_of(&part["type"]) {
        "text" => Some(Body::Reply { text: str_of(&part["text"]).to_owned() }),
        "thinking" => Some(Body::Thinking { text: str_of(&part["thinking"]).to_owned() }),
        "toolCall" => {
            let claims = claims(str_of(&part["name"]), input);
            Some(values::call(&part["id"], &part["name"], input, claims))
        }
        _ => None,
    }
}
