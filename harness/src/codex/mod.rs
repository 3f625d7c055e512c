//! Codex: hooks say what happens, and each agent's rollout says what it cost and how it ended.

mod billing;
mod commands;
mod copied;
mod dialog;
mod files;
mod hook;
mod moves;
mod past;
mod patch;
mod permission;
mod rewind;
mod rollout;
mod server;
mod setup;
mod stream;
mod transcript;

use std::path::PathBuf;

use serde_json::Value;
use subagents_core::event::Tokens;

use crate::Support::Yes;
use crate::edits::patches;
use crate::values::{self, str_of};
use crate::{Abilities, Adapter, Environment, Observer, transcripts};

pub const ADAPTER: Adapter = Adapter {
    name: "codex",
    title: "Codex",
    tested: &["0.177.3"],
    programs: &["codex"],
    daemon_arguments: &["app-server"],
    daemon_client: Some(server::client_of),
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
    // Of a longer message, Codex's model gets only a part and the path of a file.
    steer_bytes: 8 << 10,
    interrupt: Some(server::interrupt),
    stream: Some(|env| Box::new(stream::Stream::new(home(env)))),
    transcript: Some(|line| transcripts::entries(line, transcript::bodies)),
    observer: Some(Observer { read: rollout::observe, files: rollout::watched_files }),
    dialog: Some(dialog::look),
    integration: Some(setup::INTEGRATION),
    importer: Some(past::IMPORTER),
    ..Adapter::DEFAULT
};

fn home(env: &Environment) -> PathBuf {
    env.path("CODEX_HOME").unwrap_or_else(|| env.home.join(".codex"))
}

/// A call's arguments as a person can read them, with the main one under a usual name.
fn arguments(tool: &str, input: &Value) -> Value {
    let Some(mut fields) = input.as_object().cloned() else { return input.clone() };
    fields.retain(|name, text| name != "message" || !transcript::is_ciphertext(str_of(text)));
    if tool == "apply_patch"
        && let Some(patch) = input["command"].as_str()
    {
        let files = patches::enveloped(patch).into_iter().map(|claim| claim.path);
        let files = files.collect::<Vec<_>>().join(", ");
        return serde_json::json!({"path": files, "patch": patch});
    }
    fields.into()
}

fn tokens(used: &Value) -> Tokens {
    values::tokens_including_cache(
        &used["input_tokens"],
        &used["output_tokens"],
        &used["cached_input_tokens"],
        &used["cache_write_input_tokens"],
    )
}
