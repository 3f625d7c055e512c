//! Codex.

use testkit::harness::Harness;
use testkit::harness::codex::Codex;
use testkit::output::listed;
use testkit::{Model, Sandbox, Script, bridge, process, wait};

use crate::run::{BINARY, Run, connect};
use crate::scenarios::{ONE, TWO, delegating, held, then};

suite! {
    Codex;
    runs: parallel nested background follow_up failure failed_turn question interrupt clear resume;
}

fn two_conversations() -> Script {
    let script = Script::default()
        .with("main", delegating(&Codex, &[ONE]))
        .with("second", delegating(&Codex, &[TWO]));
    held(held(script, &Codex, ONE), &Codex, TWO)
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn two_panes_in_one_folder_share_a_server_and_each_has_its_own_children() {
    let mut run = Run::start(&Codex, two_conversations(), Vec::new());
    run.model.reach("one");
    run.open_tab("codex");
    run.prompt("second");
    run.model.reach("two");
    let client = &run.session.client;
    client.wait_rows(&["● [[main]] Go", "▾ 1 subagent", "● task_one", ONE.conversation]);
    client.wait_rows(&["▌● [[second]] Go", "▾ 1 subagent", "● task_two", TWO.conversation]);
    let servers = process::matching(&run.session.sandbox.home().display().to_string());
    assert!(!servers.is_empty(), "the shared server runs");

    let mut doctor = run.session.sandbox.command(BINARY);
    let checks = listed(&doctor.args(["doctor", "--json"]).output().unwrap(), "checks");
    let about_codex =
        |check: &&serde_json::Value| check["name"].to_string().to_lowercase() == "\"codex\"";
    let [check] = checks.iter().filter(about_codex).collect::<Vec<_>>()[..] else {
        panic!("{checks:#?}")
    };
    assert!(check["detail"].to_string().contains("it last reported"), "{check}");
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn work_that_outlives_its_terminal_is_unplaced_until_it_ends() {
    let run = Run::start(&Codex, two_conversations(), vec![ONE.into()]);
    run.model.reach("one");
    run.check();
    let shell = run.session.processes("/bin/bash")[0];
    let terminal = process::children(shell)[0].0;
    // Under npm's launcher, the terminal program is the launcher's child.
    let program =
        process::children(terminal).into_iter().find(|(_, line)| !line.contains("app-server"));
    process::signal(program.map_or(terminal, |(pid, _)| pid), "KILL");
    run.session.client.wait_rows(&["Unplaced", "● [[main]] Go", "▾ 1 subagent"]);
    run.model.release("one");
    wait::that("both to end", || run.ps().iter().all(|agent| agent["status"] == "done"));
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn without_its_server_it_is_placed_too() {
    let run =
        Run::start_with(&Codex, two_conversations(), vec![ONE.into()], "codex --no-daemon", |_| {});
    run.model.reach("one");
    run.check();
    run.model.release("one");
    run.finish();
}

#[test]
#[ignore = "needs Codex"]
fn under_run_its_children_nest_and_end_as_they_did() {
    let script = Script::default()
        .with("main", delegating(&Codex, &[ONE]))
        .with("one", then(Codex.delegate(&[TWO]), Codex.finish("Report one.")));
    let mut sandbox = Sandbox::new();
    let model = Model::start(script);
    connect(&Codex, &mut sandbox, &model);
    let mut run = sandbox.command(BINARY);
    run.args(["run", "codex", "exec", "--json", "--skip-git-repo-check", "[[main]] Go"]);
    assert!(run.stdin(std::process::Stdio::null()).output().unwrap().status.success());
    let row = |agent: &serde_json::Value| {
        format!("{} {} {}", agent["depth"], agent["name"], agent["status"]).replace('"', "")
    };
    let agents = bridge::ps(sandbox.command(BINARY));
    assert_eq!(
        agents.iter().map(row).collect::<Vec<_>>(),
        ["0 codex done", "1 task_one done", "2 task_two done"]
    );
    assert_eq!(agents[2]["tokens"]["output"], model.billed("two").output);
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn a_child_at_work_is_not_lost_when_its_conversation_is_quit_and_resumed() {
    let mut run = Run::start(&Codex, two_conversations(), vec![ONE.into(), TWO.into()]);
    run.model.reach("one");
    let main = run.main(|_| true);
    Codex.interrupt(&run.session.client);
    run.session.client.wait_pane("interrupted");
    Codex.quit(&run.session.client);
    wait::that("the child to leave its pane", || run.child(ONE)["pane"].is_null());
    run.resume(&main);
    run.prompt("second");
    run.model.reach("two");
    let child = run.child(ONE);
    assert!(child["status"] == "running" && child["pane"].is_u64(), "{child}");
}
