//! Every file in `examples/`, run as its README says.

use std::thread;

use serde_json::json;
use testkit::harness::claude::{self, Mode};
use testkit::sandbox::files_below;
use testkit::{Pty, Script, Step, process, wait};

use crate::kit::{BRIDGE, User, connect, repository, succeeded};

#[test]
fn each_is_listed_and_has_a_test_here() {
    let folder = repository("examples");
    for file in files_below(&folder).iter().filter(|file| !file.ends_with("README.md")) {
        let name = file.strip_prefix(&folder).unwrap().display();
        assert!(
            include_str!("../../../examples/README.md").contains(&format!("({name})")),
            "{name}"
        );
        assert!(include_str!("examples.rs").contains(&format!("\"examples/{name}\"")), "{name}");
    }
}

#[test]
#[ignore = "slow"]
fn the_reporter_shows_each_command_while_it_runs() {
    let user = User::new();
    let held = ["one", "two"].map(|name| user.sandbox.write(format!("project/{name}"), ""));
    let commands =
        ["one", "two"].map(|name| format!(r#"while [ -e "{name}" ]; do \sleep 0.1; done"#));
    let mut script = user.sandbox.command(repository("examples/report.sh"));
    let mut script = script.args(&commands).spawn().unwrap();
    for (command, file) in commands.iter().zip(held) {
        user.wait_for(command, "running");
        std::fs::remove_file(file).unwrap();
        user.wait_for(command, "done");
    }
    assert!(script.wait().unwrap().success());
}

#[test]
fn the_task_script_reports_its_steps() {
    let user = User::new();
    let mut script = user.sandbox.command(repository("examples/tasks.sh"));
    succeeded(&script.args(["true", "false"]).output().unwrap());
    assert_eq!(user.tree()[1..], ["  Checks: done", "    true: done", "    false: failed"]);
}

#[test]
fn the_demos_script_plays_in_each_of_its_tabs() {
    let script = std::fs::read_to_string(repository("examples/demo.json")).unwrap();
    let tabs: serde_json::Map<_, _> = serde_json::from_str(&script).unwrap();
    for (tab, children) in tabs {
        let user = User::new();
        let _player = Pty::spawn(&user.command(&["demo", "--play", &tab]), 80, 24);
        wait::that("a child from the script", || {
            let agents = user.agents();
            let mut ids = agents.iter().filter_map(|agent| agent["source_id"].as_str());
            ids.any(|id| children.as_object().unwrap().keys().any(|child| id.contains(child)))
        });
    }
}

/// Runs a node script against a `program` whose host `far` is a second state folder here.
/// `enter` runs the words that follow the host. The shell there is held open until `child` shows.
fn a_node_script_shows(example: &str, program: &str, enter: &str, child: &str) {
    let mut user = User::new();
    let far = user.sandbox.path("far").display().to_string();
    let stand_in = format!(
        "while [ \"$1\" != far ]; do shift; done; shift; unset ZELLIJ_SESSION_NAME ZELLIJ_PANE_ID\n\
         ZELLIJ_SUBAGENTS_STATE_DIR={far} exec {enter}"
    );
    user.script(program, &stand_in);
    let held = user.sandbox.write("held", "");
    let wait = format!("while [ -e {} ]; do sleep 0.1; done", held.display());
    let typed =
        user.sandbox.write("typed", format!("'{BRIDGE}' run --name Typed -- sh -c '{wait}'\n"));
    let mut script = user.sandbox.command(repository(example));
    script.arg("far");
    let script = thread::spawn(move || process::as_person(&script, typed.to_str().unwrap()));
    wait::that("the child under this pane", || {
        let is_seated = |agent: &serde_json::Value| agent["node"].is_string() && agent["pane"] == 3;
        user.agents().iter().any(|agent| agent["name"] == child && is_seated(agent))
    });
    std::fs::remove_file(held).unwrap();
    script.join().unwrap().unwrap();
    assert!(!user.ok(&["node", "list"]).contains("example-"));
}

#[test]
fn the_ssh_script_shows_what_is_started_in_its_shell() {
    a_node_script_shows("examples/node-ssh.sh", "ssh", r#"sh -c "$*""#, "Typed");
}

#[test]
#[ignore = "slow"]
fn the_container_script_shows_its_counter() {
    a_node_script_shows("examples/node-container.sh", "docker", r#""$@""#, "Count to ten");
}

#[test]
#[ignore = "needs pi"]
fn the_pi_extension_publishes_its_countdown() {
    let script = Script::default().with("main", [Step::call("countdown", json!({"seconds": 2}))]);
    let (user, _model) = crate::pi::connect(script);
    let mut pi = user.sandbox.command("pi");
    pi.arg("--extension").arg(repository("examples/pi/countdown.ts")).arg("[[main]] Go");
    let _pi = Pty::spawn(&pi, 100, 30);
    assert_eq!(user.wait_for("Countdown", "done")["depth"], 1);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_claude_childs_mcp_task_stands_under_it_and_its_parent_sees_it() {
    let update = json!({"id": "lint", "status": "running", "summary": "Reading routes.rs"});
    let spawn = Step::call("Agent", claude::child("Lint it", "child", Mode::Foreground));
    let script = Script::default()
        .with("main", [spawn, Step::call("mcp__zellij-subagents__list_tasks", json!({}))])
        .with("child", [Step::call("mcp__zellij-subagents__update_task", update)]);
    let (user, model) = connect("claude", claude::prepare, script);
    let mut claude = user.sandbox.command("claude");
    claude.args([
        "-p",
        "[[main]] Go",
        "--permission-mode",
        "default",
        "--allowedTools",
        "mcp__zellij-subagents",
        "--mcp-config",
    ]);
    succeeded(&claude.arg(repository("examples/mcp.json")).output().unwrap());
    assert_eq!(user.tree(), ["claude: done", "  Lint it: done", "    lint: lost"]);
    assert!(model.heard("main", "Reading routes.rs"));
}
