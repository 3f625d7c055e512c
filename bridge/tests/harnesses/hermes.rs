//! Real Hermes, and our plugin for it.

use serde_json::{Value, json};
use testkit::harness::Harness;
use testkit::harness::hermes::Hermes;
use testkit::{Model, Pty, Script, Step, wait};

use crate::kit::{self, User, succeeded, then_finish};

fn connect(script: Script) -> (User, Model) {
    kit::connect("hermes", |sandbox, model| Hermes.prepare(sandbox, model), script)
}

/// Conversations overlap in Hermes's gateway. No terminal holds two turns at once, so a script
/// drives the plugin.
#[test]
#[ignore = "needs Python"]
fn conversations_that_overlap_keep_their_own_turns_and_approvals() {
    let user = User::with_programs();
    user.ok(&["setup", "--yes", "hermes"]);
    let driver = r#"
import importlib, sys
from unittest import mock
sys.path.insert(0, sys.argv[1])
hooks = {}
plugin = importlib.import_module("zellij-subagents")
plugin.register(mock.Mock(register_hook=hooks.__setitem__))
hooks["pre_llm_call"](session_id="first", user_message="Half of one: \ud83d")
hooks["pre_llm_call"](session_id="second", user_message="Go")
hooks["pre_tool_call"](session_id="first", tool_call_id="call", tool_name="terminal")
hooks["pre_approval_request"](tool_call_id="call", command="rm -r old", surface="gateway")
input()
"#;
    let mut python = user.sandbox.command("python3");
    python.args(["-c", driver]).arg(user.sandbox.path("home/.hermes/plugins"));
    let _running = Pty::spawn(&python, 80, 24);
    assert_eq!(user.wait_for("hermes", "waiting")["source_id"], "first");
    assert_eq!(user.wait_for("hermes", "running")["source_id"], "second");
    assert!(user.journal().contains("Half of one: ?"));
}

#[test]
#[ignore = "needs Hermes"]
fn the_active_profile_reports_and_doctor_reads_its_settings() {
    let mut user = User::with_programs();
    let model = Model::start(Script::default());
    Hermes.prepare(&mut user.sandbox, &model);
    for action in [&["create", "work", "--clone", "--no-alias"][..], &["use", "work"]] {
        succeeded(&user.sandbox.command("hermes").arg("profile").args(action).output().unwrap());
    }
    let config = "home/.hermes/profiles/work/config.yaml";
    user.ok(&["setup", "--yes", "hermes"]);
    let hermes = Pty::spawn(&user.sandbox.command("hermes"), 120, 50);
    hermes.wait_for("work ❯");
    hermes.submit("[[main]] Go");
    // Hermes may redraw its reply off the screen.
    wait::that("the request", || !model.requests("main").is_empty());
    user.wait_for("hermes", "idle");
    drop(hermes);

    let connected = user.sandbox.read(config);
    let disabled = connected.replace("plugins:", "plugins:\n  disabled: [zellij-subagents]");
    user.sandbox.write(config, disabled);
    let is_hermes_fault = |check: &Value| check["name"] == "Hermes" && check["status"] == "fault";
    assert!(user.doctor().iter().any(is_hermes_fault));
    user.sandbox.write(config, connected);
    user.ok(&["uninstall", "--yes"]);
    assert!(!user.sandbox.read(config).contains("zellij-subagents"));
    assert!(!user.sandbox.path("home/.hermes/profiles/work/plugins/zellij-subagents").exists());
}

#[test]
#[ignore = "needs Hermes"]
fn the_row_ends_when_hermes_is_killed() {
    let spawn = Step::call("delegate_task", json!({"goal": "[[child]] Check it"}));
    let script = Script::default()
        .with("main", then_finish(spawn))
        .with("child", [Step::text("Checked.").after("child")]);
    let (user, model) = connect(script);
    let hermes = Pty::spawn(&user.sandbox.command("hermes"), 120, 50);
    hermes.wait_for("❯");
    hermes.submit("[[main]] Go");
    user.wait_for("Check it", "running");
    model.release("child");
    user.wait_for("Check it", "done");
    drop(hermes);
    testkit::wait::that("Hermes's row to end", || user.agent("hermes")["ended_at"] != Value::Null);
}
