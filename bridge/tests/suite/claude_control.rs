//! Answering, steering and stopping Claude Code's children, which run in the background.

use std::fs;

use serde_json::{Value, json};
use testkit::harness::Harness;
use testkit::harness::claude::Claude;
use testkit::{Sandbox, Step, bridge, process, wait};

use crate::control::{self, STOPPED, THREE, working};
use crate::run::{BINARY, Child, Run};
use crate::scenarios::{ONE, TWO, then};

const DIALOG: &str = "Do you want to proceed?";

/// A command that Claude Code runs unasked, and that never ends.
fn hang() -> Step {
    Step::call("Bash", json!({"command": "sleep 900"}))
}

/// A command that needs permission, and counts its runs.
fn append() -> Step {
    Step::call("Bash", json!({"command": "echo ran >> ../runs.txt"}))
}

/// Without the vendor's server, the default mode's own check asks by a dialog that fires no hook.
/// A rule in the user's settings asks in the usual way.
pub fn ask_before_appending(sandbox: &mut Sandbox) {
    let rules = json!({"permissions": {"ask": ["Bash(echo ran:*)"]}});
    sandbox.write("project/.claude/settings.json", rules.to_string());
}

/// Child two asks while nobody looks at its pane.
fn asking() -> Run<'static> {
    asking_with(|_| {})
}

fn asking_with(adjust: fn(&Sandbox)) -> Run<'static> {
    let script =
        control::script(&Claude, vec![append().after("two"), Claude.finish("Report two.")]);
    let children = [ONE, TWO, THREE].map(Child::from).into();
    let run = Run::start_with(&Claude, script, children, "claude", |sandbox| {
        ask_before_appending(sandbox);
        adjust(sandbox);
    });
    let run = control::at_gates(run);
    run.look_away();
    run.wait_held("two");
    run
}

fn runs(run: &Run) -> usize {
    fs::read_to_string(run.session.sandbox.path("runs.txt")).unwrap_or_default().lines().count()
}

fn hung(run: &Run) -> usize {
    let below = process::descendants(run.session.server).into_iter();
    below.filter(|pid| process::command_line(*pid).starts_with("sleep ")).count()
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn steer() {
    control::steer(&Claude);
}

/// More than Claude Code takes whole from a hook.
fn long_message() -> String {
    "walrus, ".repeat(1900) + "the end."
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn a_long_steer_arrives_whole_through_the_mod() {
    let run = control::three(&Claude, working(&Claude, TWO));
    run.order("steer", TWO, &[&long_message()]);
    run.model.release("two");
    run.wait_heard("two", &long_message());
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn a_child_in_a_hung_call_stops_with_its_process_and_its_own_child() {
    let inner = testkit::harness::Task { conversation: "inner", title: "Look deeper" };
    let two = then(Claude.delegate(&[inner]), hang().after("two"));
    let script = control::script(&Claude, two).with("inner", [hang()]);
    let mut children = Vec::from([ONE, TWO, THREE].map(Child::from));
    children.push(Child { parent: Some(TWO), forced: Some("running"), ..inner.into() });
    children[1].forced = Some("running");
    let run = control::at_gates(Run::start(&Claude, script, children));
    run.model.release("two");
    wait::that("two hung calls", || hung(&run) == 2);

    let outcome = run.order("cancel", TWO, &["--yes"]);
    assert!(!outcome.contains("next call"), "{outcome}");
    wait::that("both processes to end", || hung(&run) == 0);
    run.wait_heard("main", STOPPED);
    run.finish_others();
    for task in [TWO, inner] {
        let child = run.child(task);
        assert_eq!([&child["status"], &child["reason"]], ["cancelled", "cancelled by a person"]);
    }
    assert_eq!(["two", "inner"].map(|name| run.model.requests(name).len()), [2, 1]);
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn without_the_mod_a_long_steer_is_refused_and_a_cancel_denies_the_next_call() {
    let script = control::script(&Claude, working(&Claude, TWO));
    let children = [ONE, TWO, THREE].map(Child::from).into();
    let run = control::at_gates(Run::start_with(&Claude, script, children, "claude", |sandbox| {
        fs::remove_dir_all(sandbox.path("home/.claude/skills")).unwrap();
    }));
    let steer = run.command(&["steer", run.child(TWO)["id"].as_str().unwrap(), &long_message()]);
    assert!(steer.unwrap_err().contains("longer than 8 KiB"));
    assert!(run.order("cancel", TWO, &["--yes"]).contains("by denying the next call"));
    run.session.client.wait_rows(&["cancelling"]);
    run.session.client.wait_rows(&["its next call is denied"]);
    control::cancel_two(&run);
    assert_eq!(run.model.requests("two").len(), 1);
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn cancelling_the_main_agent_stops_every_child_and_leaves_it_running() {
    let run = control::three(&Claude, working(&Claude, TWO));
    let main = run.main(|main| main["can"] == json!(["steer", "cancel"]));
    let outcome = run.command(&["cancel", main["id"].as_str().unwrap(), "--yes"]).unwrap();
    assert_eq!(outcome.trim(), "Cancelling 3 subagents of claude.");
    for task in [ONE, TWO, THREE] {
        run.wait_status(task, "cancelled");
        run.wait_heard("main", &format!("{STOPPED} the subagent \\\"{}", task.title));
    }
    run.main(|main| main["status"] == "idle" && main["can"] == json!(["steer"]));
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn a_request_is_answered_from_the_sidebar_while_its_pane_is_out_of_focus() {
    let run = asking();
    let client = &run.session.client;
    assert!(!client.panes().contains(DIALOG));
    client.click("Allow Bash");
    client.wait_rows(&["command: echo ran"]);
    client.answer("[y Allow]", "y");
    run.wait_status(TWO, "done");
    run.finish_others();
    run.wait_heard("main", "Report two.");
    assert_eq!(runs(&run), 1);
    // The sidebar has given the keyboard back.
    client.submit("echo typed-$((1+1))");
    client.wait_pane("typed-2");
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn focus_brings_the_dialog_and_ends_the_sidebars_offer() {
    let run = asking();
    let id = run.child(TWO)["id"].as_str().unwrap().to_owned();
    run.session.action("move-focus up");
    run.session.client.wait_pane(DIALOG);
    let late = run.command(&["answer", &id, "yes"]).unwrap_err();
    assert!(late.contains("Claude Code's own dialog") && runs(&run) == 0, "{late}");
    run.session.client.answer(DIALOG, "\r");
    run.wait_status(TWO, "done");
    assert_eq!(runs(&run), 1);
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn the_dialog_comes_when_the_relay_is_killed() {
    let run = asking();
    process::signal(run.session.processes("relay")[0], "KILL");
    run.session.client.wait_pane(DIALOG);
    wait::that("the row to say so", || run.child(TWO)["can"] == json!(["steer", "cancel"]));
    assert_eq!(run.child(TWO)["status"], "waiting");
    assert_eq!(runs(&run), 0);
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn the_sidebars_offer_ends_when_the_held_hook_times_out() {
    let run = asking_with(|sandbox| {
        let file = "home/.claude/settings.json";
        let mut settings: Value = serde_json::from_str(&sandbox.read(file)).unwrap();
        settings["hooks"]["PermissionRequest"][0]["hooks"][0]["timeout"] = 8.into();
        sandbox.write(file, settings.to_string());
    });
    run.session.client.wait_pane(DIALOG);
    wait::that("the row to say so", || run.child(TWO)["can"] == json!(["steer", "cancel"]));
    assert_eq!(run.child(TWO)["status"], "waiting");
    assert_eq!(runs(&run), 0);
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn a_question_is_answered_with_its_choices() {
    let options =
        |labels: [&str; 2]| labels.map(|label| json!({"label": label, "description": "Fine"}));
    let ask = |question, labels| {
        let options = options(labels);
        json!({"question": question, "header": "Pick", "multiSelect": false, "options": options})
    };
    let questions =
        [ask("Which store?", ["Redis", "Postgres"]), ask("Which port?", ["Low", "High"])];
    let steps = [Step::call("AskUserQuestion", json!({"questions": questions}))];
    let script = testkit::Script::default().with("main", steps);
    let run = Run::start(&Claude, script, Vec::new());
    let client = &run.session.client;
    run.main(|main| main["can"][0] == "answer");
    client.wait_rows(&["Which store?"]);
    client.click("Which store?");
    client.answer("[2] Postgres", "2");
    client.answer("[1] Low", "1");
    run.wait_heard("main", r#"\"Which store?\"=\"Postgres\", \"Which port?\"=\"Low\""#);
    run.main(|main| main["status"] == "idle");
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn an_edit_is_shown_as_a_diff_and_always_allows_the_next_one_too() {
    let file = |run: &Run, name| run.session.sandbox.project().join(name);
    let write = |name| Step::call("Write", json!({"file_path": name, "content": "new line\n"}));
    let script = testkit::Script::default().with("main", [write("a.txt"), write("b.txt")]);
    let manual = "claude --permission-mode default";
    let run = Run::start_with(&Claude, script, Vec::new(), manual, |_| {});
    let client = &run.session.client;
    client.click("Allow Write");
    client.wait_rows(&["@@ -0,0 +1 @@", "+new line"]);
    client.wait_rows(&["Always: accept all edits"]);
    client.answer("[A Always]", "A");
    run.main(|main| main["status"] == "idle");
    assert!(file(&run, "a.txt").exists() && file(&run, "b.txt").exists());
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn answers_from_both_places_at_once_run_the_call_once() {
    let script = testkit::Script::default().with("main", [append()]);
    let run = Run::start_with(&Claude, script, Vec::new(), "claude", ask_before_appending);
    let id = run.main(|main| main["can"][0] == "answer")["id"].as_str().unwrap().to_owned();
    let client = &run.session.client;
    client.wait_pane(DIALOG);
    std::thread::scope(|scope| {
        for _ in 0..2 {
            let mut answer = run.session.sandbox.command(BINARY);
            answer.args(["answer", &id, "yes"]);
            scope.spawn(move || bridge::at_terminal(&mut answer));
        }
        client.send("\r");
    });
    run.main(|main| main["status"] == "idle");
    assert_eq!(runs(&run), 1);
    assert_eq!(run.model.requests("main").len(), 2);
}
