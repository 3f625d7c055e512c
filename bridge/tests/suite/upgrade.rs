//! This binary is put in the place of an earlier release that is set up and at work.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use subagents_harness::settings::yaml;
use testkit::harness::Harness;
use testkit::harness::claude::Claude;
use testkit::harness::pi::Pi;
use testkit::output::{listed, succeeded};
use testkit::sandbox::{files_below, require};
use testkit::zellij::Session;
use testkit::{Model, Sandbox, bridge, process, wait};

use crate::control::{self, THREE};
use crate::run::{BINARY, Child, Run};
use crate::scenarios::{ONE, TWO};

/// `scripts/lib/earlier.sh` builds it.
const EARLIER: &str = "zellij-subagents-ec1ec09";
const INSTALLED: &str = "bin/zellij-subagents";
/// What it could set up: the name in `setup` and in `doctor`, and the folder in the home.
const INTEGRATIONS: [(&str, &str, &str); 7] = [
    ("claude", "Claude Code", ".claude"),
    ("codex", "Codex", ".codex"),
    ("opencode", "OpenCode", ".config/opencode"),
    ("pi", "pi", ".pi"),
    ("hermes", "Hermes", ".hermes"),
    ("gemini", "Gemini CLI", ".gemini"),
    ("copilot", "Copilot CLI", ".copilot"),
];

/// As installers do it: a copy, renamed over the one that runs.
fn install(sandbox: &Sandbox, binary: impl AsRef<Path>) -> PathBuf {
    let (copy, installed) = (sandbox.path("bin/new"), sandbox.path(INSTALLED));
    fs::create_dir_all(sandbox.path("bin")).unwrap();
    // Through `cp`, so that no other test's child inherits it open for writing.
    succeeded(&sandbox.command("cp").arg(binary.as_ref()).arg(&copy).output().unwrap());
    fs::rename(copy, &installed).unwrap();
    installed
}

#[track_caller]
fn run(sandbox: &Sandbox, words: &[&str]) -> String {
    succeeded(&sandbox.command(sandbox.path(INSTALLED)).args(words).output().unwrap())
}

/// The faults that `doctor` finds, by name, each with its detail and its fix.
fn faults(sandbox: &Sandbox, binary: impl AsRef<Path>) -> BTreeMap<String, String> {
    let mut doctor = sandbox.command(binary.as_ref());
    // With the harnesses on the PATH, it would start each for its version.
    let output = doctor.env("PATH", "/usr/bin:/bin").args(["doctor", "--json"]).output().unwrap();
    let checks = listed(&output, "checks").into_iter();
    checks
        .filter(|it| it["status"] == "fault" && it["name"] != "Zellij")
        .map(|it| (it["name"].as_str().unwrap().into(), format!("{} {}", it["detail"], it["fix"])))
        .collect()
}

/// The files below a folder of the home, with the sandbox's own path taken out of them.
fn files(sandbox: &Sandbox, folder: &str) -> BTreeMap<PathBuf, Value> {
    let read = |file: PathBuf| {
        let text = sandbox.read(&file).replace(sandbox.root().to_str().unwrap(), "");
        // Settings are compared by what they say. Their order and spelling are the earlier one's.
        let content = match file.extension().and_then(|it| it.to_str()) {
            Some("json") => serde_json::from_str(&text).unwrap(),
            Some("yaml") => json!(yaml::value(&text).unwrap()),
            _ => Value::from(text),
        };
        (file.strip_prefix(sandbox.home()).unwrap().to_owned(), content)
    };
    files_below(&sandbox.home().join(folder)).into_iter().map(read).collect()
}

fn set_up(binary: impl AsRef<Path>) -> Sandbox {
    let mut sandbox = Sandbox::new();
    let installed = install(&sandbox, binary);
    sandbox.set("PATH", "/usr/bin:/bin").prefer(installed);
    run(&sandbox, &[&["setup", "--yes"][..], &INTEGRATIONS.map(|it| it.0)].concat());
    sandbox
}

#[test]
#[ignore = "needs the earlier release"]
fn doctor_names_what_is_out_of_date_and_setup_renews_it() {
    let (upgraded, fresh) = (set_up(require(EARLIER)), set_up(BINARY));
    let installed = install(&upgraded, BINARY);
    let found = faults(&upgraded, &installed);
    let says = |name: &str, text: &str| found.get(name).is_some_and(|it| it.contains(text));
    assert!(says("Layout", "out of date") && says("Plugin", "out of date"), "{found:#?}");
    for (name, title, folder) in INTEGRATIONS {
        let differs = files(&upgraded, folder) != files(&fresh, folder);
        let is_named = says(title, &format!("setup {name}`"));
        assert_eq!(is_named, differs, "{title} in {found:#?}");
    }

    run(&upgraded, &["setup", "--yes"]);
    // Codex's hooks wait for a person's trust, as after a first set-up.
    assert_eq!(Vec::from_iter(faults(&upgraded, &installed).keys()), ["Codex"]);
    for folder in INTEGRATIONS.map(|it| it.2).into_iter().chain([".config/zellij"]) {
        assert_eq!(files(&upgraded, folder), files(&fresh, folder));
    }
    run(&upgraded, &["uninstall", "--yes"]);
    let is_backup = |file: &PathBuf| file.iter().any(|part| part == "backups");
    let left = files_below(&upgraded.home());
    assert!(left.iter().all(is_backup), "{left:#?}");
}

fn hook(session: &Session, event: &str, fields: Value) {
    bridge::hook(session.bridge_in(0), "conversation", event, fields);
}

fn call(session: &Session, child: &str, id: usize) {
    let input = json!({"file_path": format!("{id}.txt")});
    let call = json!({"agent_id": child, "tool_name": "Read", "tool_use_id": id.to_string(), "tool_input": input});
    hook(session, "PreToolUse", call.clone());
    hook(session, "PostToolUse", call);
}

#[track_caller]
fn wait_for_another_relay(session: &Session, earlier: &[u32]) {
    wait::that(
        "another relay",
        || matches!(session.processes("relay")[..], [it] if [it] != earlier),
    );
}

#[test]
#[ignore = "needs Zellij and the earlier release"]
fn a_running_session_goes_on_and_loses_no_event() {
    let sandbox = Sandbox::new();
    let installed = install(&sandbox, require(EARLIER));
    run(&sandbox, &["setup", "--yes", "claude"]);
    let session = Session::start(sandbox, &installed);
    let (client, sandbox) = (&session.client, &session.sandbox);
    let child = |name: &str| json!({"agent_id": name, "agent_type": name});
    for name in ["Alpha", "Beta"] {
        hook(&session, "SubagentStart", child(name));
        call(&session, name, 0);
    }
    client.click("● Alpha");
    client.wait_pane("claude › Alpha");
    let relay = session.processes("relay");
    let elsewhere = faults(sandbox, BINARY);
    assert!(elsewhere["Session test"].contains("start a new one"), "{elsewhere:#?}");

    install(sandbox, BINARY);
    let is_compacting = || process::children(relay[0]).iter().any(|it| it.1.ends_with("compact"));
    wait::that("the earlier program's compaction to end", || !is_compacting());
    // The earlier relay cannot read this fact, and the calls make it write a checkpoint.
    hook(&session, "StopFailure", json!({"error": "overloaded"}));
    let checkpoint = || fs::read(sandbox.path("state/journal/checkpoint.json")).ok();
    let (before, mut calls) = (checkpoint(), 1);
    wait::that("a checkpoint", || {
        (calls..calls + 10).for_each(|id| call(&session, "Alpha", id));
        calls += 10;
        checkpoint() != before
    });
    hook(&session, "SubagentStop", child("Beta"));
    hook(&session, "SubagentStart", child("Gamma"));
    client.wait_rows(&["● Gamma"]);
    wait_for_another_relay(&session, &relay);

    run(sandbox, &["setup", "--yes", "claude"]);
    assert_eq!(faults(sandbox, &installed), BTreeMap::new());
    call(&session, "Gamma", 0);
    hook(&session, "SubagentStart", child("Delta"));
    client.wait_rows(&["● Delta"]);
    client.click("● Gamma");
    client.wait_pane("claude › Gamma");
    client.click_in_panes("Back to main agent");
    client.wait_pane(testkit::zellij::PROMPT);
    // A new tab loads the earlier plugin again.
    session.action("new-tab");
    client.wait_rows(&["▌·"]);
    client.wait_rows(&["● Delta"]);
    client.click("● Alpha");
    client.wait_pane("claude › Alpha");

    let history = sandbox.command(BINARY).args(["history", "--json"]).output().unwrap();
    let (present, history) = (bridge::ps(sandbox.command(BINARY)), listed(&history, "agents"));
    let each = |agents: &[Value], field: &str| -> Value {
        agents.iter().map(|it| (it["name"].as_str().unwrap(), it[field].clone())).collect()
    };
    for agents in [&present, &history] {
        assert_eq!(each(agents, "turn_failed")["claude"], true);
        let statuses = json!({"claude": "running", "Alpha": "running", "Beta": "done",
            "Gamma": "running", "Delta": "running"});
        assert_eq!(each(agents, "status"), statuses);
    }
    let tools = json!({"claude": 0, "Alpha": calls, "Beta": 1, "Gamma": 1, "Delta": 0});
    assert_eq!(each(&history, "tools"), tools);
}

/// Three children begin under the earlier release, and end under this one.
fn children_go_on(harness: &dyn Harness, can_steer: bool) {
    const MESSAGE: &str = "mind the walrus";
    let script = control::script(harness, control::working(harness, TWO));
    let (mut sandbox, model) = (Sandbox::new(), Model::start(script));
    harness.prepare(&mut sandbox, &model);
    let installed = install(&sandbox, require(EARLIER));
    run(&sandbox, &["setup", "--yes", harness.name()]);
    let session = Session::start(sandbox, installed);
    let children = [ONE, TWO, THREE].map(Child::from).into();
    let run = Run { harness, session, model, children, pane: 0 };
    run.session.client.submit(harness.name());
    harness.wait_ready(&run.session.client, true);
    run.prompt("main");
    ["one", "two", "three"].into_iter().for_each(|gate| run.model.reach(gate));
    run.session.client.wait_rows(&["▾ 3 subagents"]);

    install(&run.session.sandbox, BINARY);
    run.check();
    assert_eq!(run.child(TWO)["can"].to_string().contains("steer"), can_steer);
    if can_steer {
        run.order("steer", TWO, &[MESSAGE]);
    } else {
        let refusal = run.command(&["steer", run.child(TWO)["id"].as_str().unwrap(), MESSAGE]);
        assert!(refusal.unwrap_err().contains("restart it"));
    }
    run.model.release("two");
    run.wait_status(TWO, "done");
    run.finish_others();
    run.finish_live();
    assert_eq!(run.model.heard("two", MESSAGE), can_steer);
}

#[test]
#[ignore = "needs Claude Code, Zellij and the earlier release"]
fn children_that_report_by_hooks_go_on() {
    children_go_on(&Claude, true);
}

#[test]
#[ignore = "needs pi, Zellij and the earlier release"]
fn an_earlier_extension_goes_on_and_is_offered_no_order_that_it_would_drop() {
    children_go_on(&Pi, false);
}
