//! Claude Code's background sessions, which its daemon runs outside every pane.

use std::fs;

use serde_json::{Value, json};
use testkit::harness::claude::Claude;
use testkit::harness::{Harness, Task};
use testkit::output::listed;
use testkit::zellij::PROMPT;
use testkit::{Sandbox, Script, Step, sandbox, wait};

use crate::control::STOPPED;
use crate::run::Run;
use crate::scenarios::{FINISHED, ONE, TWO, delegating, held};
use crate::side_paths::{self, check_bill};

const LEFT_ARROW: &str = "\x1b[D";
/// Without the vendor's server, a background session's default mode refuses to start a child.
const IN_BACKGROUND: &str = "claude --bg --permission-mode acceptEdits '[[second]] Go'";

fn stop_daemon_at_the_end(sandbox: &mut Sandbox) {
    sandbox.on_drop(|sandbox| {
        let _ = sandbox.command("claude").args(["daemon", "stop", "--any"]).output();
    });
}

fn type_in_new_tab(run: &Run, command: &str) {
    let client = &run.session.client;
    run.session.action("new-tab");
    client.wait_until("an empty shell", || {
        let panes = client.panes();
        panes.matches(PROMPT).count() == 1 && !panes.contains("claude stop")
    });
    client.wait_rows(&["▌·"]);
    client.send(&format!("{command}\r"));
}

/// Returns the id of the new session.
fn start_in_background(run: &Run) -> String {
    type_in_new_tab(run, IN_BACKGROUND);
    printed_job(run)
}

fn printed_job(run: &Run) -> String {
    let client = &run.session.client;
    client.wait_pane("claude stop ");
    let screen = client.panes();
    let (_, rest) = screen.split_once("claude attach ").unwrap();
    rest.split_whitespace().next().unwrap().to_owned()
}

fn wait_unplaced(run: &Run, task: Task) {
    let client = &run.session.client;
    client.wait_until("its row under Unplaced", || {
        let rows = client.sidebar().concat();
        rows.split_once("Unplaced").is_some_and(|(_, below)| below.contains(task.title))
    });
}

fn parent_of(run: &Run, child: &Value) -> Value {
    run.ps().into_iter().find(|agent| agent["id"] == child["parent"]).unwrap()
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn the_left_arrow_keeps_each_childs_row_with_its_orders_and_tokens() {
    let working = |gate| [Claude.work(), Claude.work().after(gate), Claude.finish("Report.")];
    let script = Script::default()
        .with("main", delegating(&Claude, &[ONE, TWO]))
        .with("one", working("one"))
        .with("two", working("two"));
    let children = vec![ONE.into(), TWO.into()];
    let mut run = Run::start_with(&Claude, script, children, "claude", stop_daemon_at_the_end);
    let client = &run.session.client;
    client.wait_pane(FINISHED);
    for gate in ["one", "two"] {
        run.model.reach(gate);
    }
    let first = run.main(|_| true);
    let child = run.child(ONE);

    client.send(LEFT_ARROW);
    let moved = run.main(|main| main["id"] != first["id"]);
    wait::that("both children to go on", || {
        ["one", "two"].iter().all(|name| run.model.requests(name).len() == 3)
    });
    run.check();
    assert_eq!([&run.child(ONE)["id"], &run.child(ONE)["parent"]], [&child["id"], &moved["id"]]);

    run.order("steer", ONE, &["mind the walrus"]);
    let outcome = run.order("cancel", TWO, &["--yes"]);
    assert!(!outcome.contains("next call"), "the mod does not run there: {outcome}");
    run.wait_heard("main", STOPPED);
    run.model.release("one");
    run.wait_heard("one", "mind the walrus");
    run.children[1].forced = Some("cancelled");
    run.check();
    run.main(|main| main["status"] == "idle");
    run.check_import(false);
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn a_session_started_in_the_background_is_under_the_pane_that_is_attached_to_it() {
    let write = Step::call("Write", json!({"file_path": "new.txt", "content": "new\n"}));
    let script =
        side_paths::script(&Claude).with("two", [write, Claude.finish("Report.").after("two")]);
    let run = side_paths::start(&Claude, script, stop_daemon_at_the_end);
    let client = &run.session.client;
    let first = run.main(|_| true);
    // The daemon has the environment of the first pane.
    client.send(LEFT_ARROW);
    run.main(|main| main["id"] != first["id"]);

    let job = start_in_background(&run);
    run.model.reach("two");
    wait_unplaced(&run, TWO);
    let main = parent_of(&run, &run.child(TWO));
    assert!(main["depth"] == 0 && main["pane"].is_null(), "{main:#}");
    wait::that("its edit", || run.child(TWO)["lines"]["added"] == 1);

    client.submit(&format!("claude attach {job}"));
    client.wait_no_row("Unplaced");
    assert_eq!([&run.child(ONE)["pane"], &run.child(TWO)["pane"]], [0, 1]);
    client.send("\x1a");
    wait_unplaced(&run, TWO);

    run.model.release("two");
    run.wait_status(TWO, "done");
    run.check_tokens(|| run.child(TWO), &["two"]);
    client.submit(&format!("claude stop {job}"));
    client.wait_no_row("Unplaced");
    assert_eq!(parent_of(&run, &run.child(TWO))["status"], "done");
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn a_session_keeps_its_rows_through_a_respawn_and_ends_when_it_is_removed() {
    let run = side_paths::start(&Claude, side_paths::script(&Claude), stop_daemon_at_the_end);
    let client = &run.session.client;
    let job = start_in_background(&run);
    run.model.reach("two");
    let child = run.child(TWO);
    client.submit(&format!("claude respawn {job}"));
    wait::that("the child to go on", || run.model.requests("two").len() == 3);
    run.model.release("two");
    run.wait_status(TWO, "done");
    assert_eq!(
        [&run.child(TWO)["id"], &run.child(TWO)["parent"]],
        [&child["id"], &child["parent"]]
    );

    client.submit(&format!("claude rm {job}"));
    wait::that("its end", || parent_of(&run, &child)["status"] == "done");
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn an_unplaced_sessions_request_is_answered_from_the_sidebar() {
    let append = Step::call("Bash", json!({"command": "echo ran >> ../runs.txt"}));
    let script =
        side_paths::script(&Claude).with("two", [append.after("two"), Claude.finish("Report.")]);
    let run = side_paths::start(&Claude, script, stop_daemon_at_the_end);
    let client = &run.session.client;
    start_in_background(&run);
    run.wait_held("two");
    client.click("Allow Bash");
    client.answer("[y Allow]", "y");
    run.wait_status(TWO, "done");
    assert_eq!(run.session.sandbox.read("runs.txt"), "ran\n");
    run.model.release("one");
    run.wait_status(ONE, "done");
    check_bill(&run);
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn a_native_install_is_recognised_in_the_pane_and_in_the_background() {
    let run = side_paths::start(&Claude, side_paths::script(&Claude), |sandbox| {
        stop_daemon_at_the_end(sandbox);
        let program = sandbox.path("home/.local/share/claude/versions/2.1.358");
        let link = sandbox.path("home/.local/bin/claude");
        for file in [&program, &link] {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
        }
        fs::copy(sandbox::require("claude"), &program).unwrap();
        std::os::unix::fs::symlink(program, &link).unwrap();
        sandbox.prefer(link);
    });
    let first = run.main(|_| true);
    run.session.client.submit("/background");
    wait_unplaced(&run, ONE);
    let main = parent_of(&run, &run.child(ONE));
    assert!(main["id"] != first["id"] && main["depth"] == 0, "{main:#}");
    let panes: Vec<_> = run.ps().iter().map(|agent| agent["pane"].clone()).collect();
    assert_eq!(panes, vec![Value::Null; 3], "the daemon's pane may be any other agent's");

    // The child that it took over follows it to another pane.
    let job = printed_job(&run);
    type_in_new_tab(&run, &format!("claude attach {job}"));
    wait::that("the child to move", || run.child(ONE)["pane"] == 1);
    run.session.client.wait_no_row("Unplaced");
    assert_eq!(run.child(ONE)["parent"], main["id"]);
    run.model.release("one");
    run.wait_status(ONE, "done");
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn after_a_move_each_request_call_and_child_is_imported_once() {
    let script = held(Script::default().with("main", delegating(&Claude, &[ONE])), &Claude, ONE);
    let run = Run::start_with(&Claude, script, vec![ONE.into()], "claude", stop_daemon_at_the_end);
    let client = &run.session.client;
    client.wait_pane(FINISHED);
    run.model.reach("one");
    client.send(LEFT_ARROW);
    client.wait_pane("moved to the background");
    run.model.release("one");
    run.wait_heard("main", "Report one.");

    wait::until(|| {
        let imported = run.import_afresh();
        let agents = listed(&imported(&["history", "--json"]), "agents");
        let mut calls: Vec<_> =
            agents.iter().map(|agent| format!("{} {}", agent["depth"], agent["tools"])).collect();
        calls.sort();
        // The move cuts off the child's second request, of which the harness records nothing.
        let mut requests = run.model.requests("one");
        requests.remove(1);
        let childs_bill: u64 = requests.iter().map(|request| request.billed.output).sum();
        let child = agents.iter().find(|agent| agent["depth"] == 1);
        let has_its_bill = child.is_some_and(|child| child["tokens"]["output"] == childs_bill);
        let usage: Value = serde_json::from_slice(&imported(&["usage", "--json"]).stdout).unwrap();
        let output = usage["total"]["tokens"]["output"].as_u64().unwrap_or(0);

        // The harness's own total has some of its side requests, such as for a title.
        let least = run.model.billed("main").output + childs_bill;
        let most = least + run.model.billed("").output;
        if calls == ["0 0", "0 1", "1 2"] && has_its_bill && (least..=most).contains(&output) {
            return Ok(());
        }
        Err(format!("{least} to {most} output tokens, not {output}, in {agents:#?}"))
    });
}
