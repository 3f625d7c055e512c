//! Tool calls that our mod reports in place of hooks.

use serde_json::{Value, json};
use testkit::harness::Harness;
use testkit::harness::claude::Claude;
use testkit::{Sandbox, Script, Step, process, wait};

use crate::control::{self, THREE, working};
use crate::run::{BINARY, Run};
use crate::scenarios::{FINISHED, ONE, TWO, delegating, held};

const SETTINGS: &str = "home/.claude/settings.json";
const MOD: &str = "home/.claude/skills/zellij-subagents/hooks/register.ts";

/// Logs the payloads of our hooks in the file `ours`, and adds a user's hooks that log to `theirs`.
fn log_hooks(sandbox: &mut Sandbox) {
    let ours = sandbox.path("ours").display().to_string();
    let theirs = sandbox.path("theirs").display().to_string();
    let body = format!("[ $1 = hook ] || exec {BINARY} \"$@\"\ntee -a {ours} | {BINARY} \"$@\"");
    let wrapper = sandbox.script("bin/zellij-subagents", &body).display().to_string();
    for file in [SETTINGS, MOD] {
        sandbox.write(file, sandbox.read(file).replace(BINARY, &wrapper));
    }
    let mut settings: Value = serde_json::from_str(&sandbox.read(SETTINGS)).unwrap();
    for event in ["PreToolUse", "PostToolUse"] {
        let group = settings["hooks"][event][0]["hooks"].as_array_mut().unwrap();
        group.push(json!({"type": "command", "command": format!("cat >> {theirs}")}));
    }
    sandbox.write(SETTINGS, settings.to_string());
    sandbox.write("before", settings["hooks"].to_string());
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn a_call_starts_no_hook_of_ours_and_all_of_the_users() {
    let script = held(Script::default().with("main", delegating(&Claude, &[ONE])), &Claude, ONE);
    let run = Run::start_with(&Claude, script, vec![ONE.into()], "claude", log_hooks);
    run.model.reach("one");
    run.model.release("one");
    run.finish();
    let sandbox = &run.session.sandbox;
    let ours = sandbox.read("ours");
    let theirs = sandbox.read("theirs");
    assert!(ours.contains("\"SubagentStart\"") && !ours.contains("ToolUse\""), "{ours}");
    for event in ["\"PreToolUse\"", "\"PostToolUse\""] {
        assert_eq!(theirs.matches(event).count(), 3, "{theirs}");
    }
    let history = run.history();
    let child = history.iter().find(|agent| agent["depth"] == 1).unwrap();
    assert_eq!(child["tools"], 2, "{child:#}");
    let settings: Value = serde_json::from_str(&sandbox.read(SETTINGS)).unwrap();
    assert_eq!(settings["hooks"].to_string(), sandbox.read("before"));
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn a_bridge_that_hangs_is_ended_and_hooks_take_over() {
    let run = control::three(&Claude, working(&Claude, TWO));
    let is_bridge = |pid: &u32| process::command_line(*pid).ends_with(" listen claude");
    let bridge = process::descendants(run.session.server).into_iter().find(is_bridge).unwrap();
    process::signal(bridge, "STOP");
    run.finish_others();
    wait::that("the bridge's end", || !process::is_alive(bridge));
    control::cancel_two(&run);
    assert_eq!(run.model.requests("two").len(), 1);
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn a_workflows_agent_is_cancelled_too() {
    let source = "export const meta = {name: 'review', description: 'Review it'}
        return await agent('[[two]] Check the tests', {label: 'Check the tests'})";
    let script = Script::default()
        .with("main", [Step::call("Workflow", json!({"script": source})), Step::text(FINISHED)])
        .with("two", [Claude.work().after("two"), Claude.work(), Step::text("Report two.")]);
    let run = Run::start(&Claude, script, Vec::new());
    run.session.client.answer("Yes, run it", "\r");
    run.session.client.wait_rows(&["● Check the tests"]);
    run.model.reach("two");
    run.order("cancel", TWO, &["--yes"]);
    run.model.release("two");
    run.wait_status(TWO, "cancelled");
    run.session.client.wait_no_row("review");
    assert_eq!(run.model.requests("two").len(), 1);
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn a_child_that_it_cannot_stop_ends_at_its_next_call() {
    let script = control::script(&Claude, working(&Claude, TWO));
    let children = [ONE, TWO, THREE].map(Into::into).into();
    let run = control::at_gates(Run::start_with(&Claude, script, children, "claude", |sandbox| {
        let source = sandbox.read(MOD);
        assert!(source.contains("task_id: agent"));
        sandbox.write(MOD, source.replace("task_id: agent", "task_id: \"unknown\""));
    }));
    control::cancel_two(&run);
    assert_eq!(run.model.requests("two").len(), 1);
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn it_falls_silent_with_the_hooks() {
    let calls = (0..40).map(|n| Claude.work().after(&n.to_string()));
    let run = Run::start(&Claude, Script::default().with("main", calls), Vec::new());
    let sandbox = &run.session.sandbox;
    let mut made = 0;
    let mut is_call_reported = || {
        let journal = || sandbox.read("state/journal/current.ndjson").matches("tool_start").count();
        let before = journal();
        run.model.release(&made.to_string());
        made += 1;
        run.model.reach(&made.to_string());
        journal() > before
    };
    assert!(is_call_reported());
    let mut settings: Value = serde_json::from_str(&sandbox.read(SETTINGS)).unwrap();
    settings["disableAllHooks"] = true.into();
    sandbox.write(SETTINGS, settings.to_string());
    wait::that("Claude Code to read its settings again", || {
        std::thread::sleep(std::time::Duration::from_secs(1));
        !is_call_reported()
    });
    assert!(!is_call_reported());
}
