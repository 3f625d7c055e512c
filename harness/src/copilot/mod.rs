//! Copilot CLI: hooks say what happens. Its event log, which it writes late, has the tokens.

mod events;
mod hook;
mod past;
mod permission;
mod reply;
mod sums;

use std::path::Path;

use serde_json::{Map, json};
use subagents_files::Part;

use crate::Support::{NextCall, Yes};
use crate::settings::{self, Installed, Integration};
use crate::{Abilities, Adapter, Environment, Observer, facts, transcripts};

pub const ADAPTER: Adapter = Adapter {
    name: "copilot",
    title: "Copilot CLI",
    tested: &["1.0.102"],
    programs: &["copilot"],
    variables: &["COPILOT_CLI", "COPILOT_AGENT_SESSION_ID"],
    has_settings: true,
    abilities: Abilities { cancel: NextCall, ..Abilities::all(Yes) },
    write_nothing: &[
        "view",
        "glob",
        "grep",
        "rg",
        "web_fetch",
        "web_search",
        "task",
        "read_agent",
        "write_agent",
        "list_agents",
        "read_bash",
        "list_bash",
        "stop_bash",
        "skill",
        "sql",
        "session_store_sql",
        "ask_user",
        "report_intent",
        "fetch_copilot_cli_documentation",
    ],
    own_controls: "Copilot's own dialog, or /tasks in its pane",
    resume: &["copilot", "--resume=ID"],
    hook: Some(hook::translate),
    reply: Some(reply::to),
    // Copilot cuts what a hook adds at 10 KiB.
    steer_bytes: 8 << 10,
    stream: Some(facts::boxed::<events::Stream>),
    observer: Some(Observer { read: events::observe, files: transcripts::own_file }),
    integration: Some(Integration {
        adds: "a file of hooks, to show and control its subagents",
        home,
        parts,
        obstacle: settings::all_hooks_disabled,
    }),
    importer: Some(past::IMPORTER),
    ..Adapter::DEFAULT
};

const EVENTS: [&str; 11] = [
    "sessionStart",
    "sessionEnd",
    "userPromptSubmitted",
    "preToolUse",
    "postToolUse",
    "postToolUseFailure",
    "permissionRequest",
    "notification",
    "subagentStart",
    "subagentStop",
    "agentStop",
];

fn home(env: &Environment) -> std::path::PathBuf {
    env.path("COPILOT_HOME").unwrap_or_else(|| env.home.join(".copilot"))
}

fn parts(home: &Path, bridge: &Path, _: Installed) -> Vec<Part> {
    let command = settings::hook_command(bridge, "copilot");
    let mut hooks = Map::new();
    for event in EVENTS {
        // That hook decides for itself whether it may wait for a person.
        let seconds = if event == "permissionRequest" { 86_400 } else { 5 };
        let hook = json!([{"type": "command", "bash": command, "timeoutSec": seconds}]);
        hooks.insert(event.to_owned(), hook);
    }
    let text = format!("{:#}\n", json!({"version": 1, "hooks": hooks}));
    vec![Part::whole(home.join("hooks/zellij-subagents.json"), text)]
}
