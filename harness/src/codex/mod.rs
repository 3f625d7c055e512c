//! Codex: hooks say what happens, and each agent's rollout says what it cost and how it ended.

mod billing;
mod hook;
mod past;
mod patch;
mod permission;
mod rollout;
mod server;
mod stream;
mod transcript;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;
use subagents_core::event::Tokens;

use crate::Support::Yes;
use crate::edits::patches;
use crate::settings::hooks::Hooks;
use crate::settings::{self, json};
use crate::settings::{Installed, Integration, Obstacle, Part};
use crate::values::{self, items, str_of};
use crate::{Abilities, Adapter, Environment, Observer, transcripts};

pub const ADAPTER: Adapter = Adapter {
    name: "codex",
    title: "Codex",
    tested: &["0.177.3"],
    programs: &["codex"],
    daemon_arguments: &["app-server"],
    variables: &["CODEX_THREAD_ID"],
    has_settings: true,
    abilities: Abilities::all(Yes),
    write_nothing: &[
        "spawn_agent",
        "wait_agent",
        "followup_task",
        "send_message",
        "send_input",
        "list_agents",
        "close_agent",
        "resume_agent",
        "interrupt_agent",
        "update_plan",
        "view_image",
        "web_search",
        "request_user_input",
        "request_user_input_async",
    ],
    own_controls: "Codex's own dialog, or its list of agents (← in its pane)",
    resume: &["codex", "resume", "ID"],
    hook: Some(hook::translate),
    reply: Some(crate::hooks::reply::to_lifecycle_event),
    // Of a longer one, its model gets only a part and the path of a file.
    steer_bytes: 8 << 10,
    interrupt: Some(server::interrupt),
    stream: Some(|env| Box::new(stream::Stream::new(home(env)))),
    transcript: Some(|line| transcripts::entries(line, transcript::bodies)),
    observer: Some(Observer { read: rollout::observe, files: transcripts::own_file }),
    integration: Some(Integration { home, parts, obstacle }),
    importer: Some(past::IMPORTER),
    ..Adapter::DEFAULT
};

const EVENTS: &[&str] = &[
    "SessionStart",
    "SessionEnd",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PermissionRequest",
    "SubagentStart",
    "SubagentStop",
    "Stop",
    "Interrupt",
];

/// The time-out of the one hook that may wait for a person.
const HOLD_SECONDS: u64 = 86_400;

fn home(env: &Environment) -> PathBuf {
    env.path("CODEX_HOME").unwrap_or_else(|| env.home.join(".codex"))
}

/// A call's arguments as a person can read them, with the main one under a usual name.
fn arguments(tool: &str, input: &Value) -> Value {
    let Some(mut fields) = input.as_object().cloned() else { return input.clone() };
    fields.retain(|name, text| name != "message" || !transcript::is_ciphertext(str_of(text)));
    if let Some(patch) = input["command"].as_str().filter(|_| tool == "apply_patch") {
        let files = patches::enveloped(patch).into_iter().map(|claim| claim.path);
        let files = files.collect::<Vec<_>>().join(", ");
        return serde_json::json!({"path": files, "patch": patch});
    }
    fields.into()
}

fn tokens(used: &Value) -> Tokens {
    let (read, written) = (&used["cached_input_tokens"], &used["cache_write_input_tokens"]);
    values::inclusive(&used["input_tokens"], &used["output_tokens"], read, written)
}

fn parts(home: &Path, bridge: &Path, _: Installed) -> Vec<Part> {
    let seconds = |event: &str| if event == "PermissionRequest" { HOLD_SECONDS } else { 3 };
    vec![Part::entry(
        home.join("hooks.json"),
        Hooks::new(bridge, "codex", EVENTS, seconds).keeping_places(),
    )]
}

/// Trust is the user's to give: we only read whether they have.
fn obstacle(
    _: &Environment,
    home: &Path,
    written_at: settings::WrittenAt,
) -> Result<Option<Obstacle>> {
    let (config_file, hooks_file) = (home.join("config.toml"), home.join("hooks.json"));
    let config: Value = settings::inspect(&config_file, |text| Ok(toml::from_str(text)?))?;
    if config["features"]["hooks"] == false {
        return Ok(Some(Obstacle::hooks_off("features.hooks", &config_file)));
    }
    let hooks = settings::inspect(&hooks_file, json::value)?;
    let states = config["hooks"]["state"].as_object();
    let is_trusted = |place: &String| {
        // Its keys are `PATH/hooks.json:pre_tool_use:GROUP:HOOK`.
        let mut matching =
            states.into_iter().flatten().filter(|(key, _)| key.replace('_', "").ends_with(place));
        matching.any(|(_, state)| state["trusted_hash"].is_string() && state["enabled"] != false)
    };
    let mut places = Vec::new();
    for event in EVENTS {
        for (group, entries) in items(&hooks["hooks"][event]).iter().enumerate() {
            let ours =
                items(&entries["hooks"]).iter().position(|hook| Hooks::is_ours(hook, "codex"));
            places.extend(
                ours.map(|hook| format!("hooks.json:{}:{group}:{hook}", event.to_lowercase())),
            );
        }
    }
    // Trust is in a hook's exact text, so a later change by `setup` has undone it.
    let written = written_at(&hooks_file);
    let trusted = config_file.metadata().and_then(|file| file.modified()).ok();
    let is_current = trusted.map(subagents_core::time::Time::from_system) >= written;
    Ok((!(is_current && places.iter().all(is_trusted))).then(|| Obstacle {
        what: "its hooks are not trusted yet, so they do not run".into(),
        fix: "Start Codex, open /hooks, and trust the zellij-subagents hooks.".into(),
    }))
}
