//! Talking to the bridge. `bridge` is its command, with an environment and no arguments yet.

use std::process::Command;

use serde_json::{Value, json};

use crate::output::{listed, succeeded};
use crate::process;

/// Fires one of Claude Code's hooks, which must exit 0 and not complain, and gives its reply.
#[track_caller]
pub fn hook(mut bridge: Command, conversation: &str, event: &str, mut fields: Value) -> String {
    fields["hook_event_name"] = event.into();
    fields["session_id"] = conversation.into();
    let output = process::feed(bridge.args(["hook", "claude"]), fields.to_string());
    assert!(output.stderr.is_empty(), "{output:?}");
    succeeded(&output)
}

/// The input of `report`.
pub fn snapshot(agents: impl IntoIterator<Item = Value>) -> String {
    json!({"agents": Value::from_iter(agents)}).to_string()
}

/// A snapshot's running child, whose name is also its id.
pub fn running(name: impl ToString) -> Value {
    json!({"id": name.to_string(), "name": name.to_string(), "status": "running"})
}

/// The agents that `ps` lists.
#[track_caller]
pub fn ps(mut bridge: Command) -> Vec<Value> {
    let output = bridge.args(["ps", "--json"]).output().expect("the bridge");
    succeeded(&output);
    listed(&output, "agents")
}

/// A new key with this access, made by a person at a terminal.
#[track_caller]
pub fn key(mut bridge: Command, access: &str) -> String {
    process::as_person(bridge.args(["key", "add", "--access", access]), "/dev/ptmx").expect("a key")
}

/// Runs a whole command as a person who has no key. Gives its stdout, or its stderr if it failed.
pub fn at_terminal(command: &mut Command) -> Result<String, String> {
    process::as_person(command, "/dev/ptmx")
}

/// Runs a whole command as a person who holds `key`. Gives its stdout, or its stderr if it failed.
pub fn with_key(command: &mut Command, key: &str) -> Result<String, String> {
    process::as_person(command.env("ZELLIJ_SUBAGENTS_KEY", key), "/dev/null")
}
