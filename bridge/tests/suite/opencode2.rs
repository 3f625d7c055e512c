//! OpenCode 2.

use testkit::harness::Harness;
use testkit::harness::opencode::OpenCode;
use testkit::{Script, Step, wait};

use crate::run::Run;
use crate::scenarios::{FINISHED, ONE, TWO, delegating, held, then};

suite! {
    OpenCode::V2;
    runs: parallel background follow_up failure failed_turn question interrupt clear resume;
    cannot nested: "its `subagent_depth` is 1";
}

/// The pane and the name of each live agent, sorted.
fn live_rows(run: &Run) -> Vec<(u64, String)> {
    let agents = run.ps();
    let live = agents.iter().filter(|agent| agent["ended_at"].is_null());
    let mut rows: Vec<_> = live
        .map(|agent| (agent["pane"].as_u64().unwrap(), agent["name"].as_str().unwrap().to_owned()))
        .collect();
    rows.sort();
    rows
}

#[track_caller]
fn wait_for_rows(run: &Run, expected: &[(u64, &str)]) {
    wait::until(|| {
        let rows = live_rows(run);
        let is_right = rows.iter().map(|(pane, name)| (*pane, name.as_str())).eq(expected.to_vec());
        if is_right { Ok(()) } else { Err(format!("{expected:?}, not {rows:?}")) }
    });
}

fn two_conversations(harness: &dyn Harness) -> Script {
    let script = Script::default()
        .with("main", delegating(harness, &[ONE]))
        .with("second", delegating(harness, &[TWO]));
    held(held(script, harness, ONE), harness, TWO)
}

#[test]
#[ignore = "needs OpenCode 2 and Zellij"]
fn two_panes_on_one_server_each_show_their_own_sessions() {
    let harness = &OpenCode::V2;
    let mut run = Run::start(harness, two_conversations(harness), vec![ONE.into(), TWO.into()]);
    run.model.reach("one");
    run.open_tab("opencode");
    run.prompt("second");
    run.model.reach("two");
    let pane = run.pane;
    wait_for_rows(&run, &[(0, ONE.title), (0, "opencode"), (pane, TWO.title), (pane, "opencode")]);
    run.model.release("one");
    wait_for_rows(&run, &[(0, "opencode"), (pane, TWO.title), (pane, "opencode")]);
    run.model.release("two");
    run.finish();
}

#[test]
#[ignore = "needs OpenCode 2 and Zellij"]
fn a_session_left_at_work_in_one_of_its_tabs_shows_until_it_ends() {
    let harness = &OpenCode::V2;
    let script = two_conversations(harness)
        .with("main", then(harness.delegate_in_background(ONE), Step::text(FINISHED)));
    let run = Run::start(harness, script, vec![ONE.into(), TWO.into()]);
    run.model.reach("one");
    run.session.client.wait_pane(FINISHED);
    let first = run.main(|_| true);
    harness.clear(&run.session.client);
    run.prompt("second");
    run.model.reach("two");
    run.check();
    assert_eq!(run.child(ONE)["parent"], first["id"]);
    // A click on a child goes back to the tab of that child's session.
    run.session.client.click(&format!("● {}", ONE.title));
    run.session.client.wait_pane(&format!("⑂ {}", ONE.title));
    run.session.client.click(&format!("● {}", TWO.title));
    run.session.client.wait_pane(&format!("⑂ {}", TWO.title));
    run.model.release("one");
    wait_for_rows(&run, &[(0, TWO.title), (0, "opencode")]);
    run.model.release("two");
    run.finish();
    // The child's end woke the first session for one more turn.
    let left = || run.ps().into_iter().find(|agent| agent["id"] == first["id"]).unwrap();
    assert_eq!(run.model.requests("main").len(), 3);
    run.check_tokens(left, &["main"]);
}

#[test]
#[ignore = "needs OpenCode 2 and Zellij"]
fn a_child_that_outlived_its_screen_is_found_at_work_from_another_pane() {
    let harness = &OpenCode::V2;
    let mut run = Run::start(harness, two_conversations(harness), vec![ONE.into()]);
    run.model.reach("one");
    run.check();
    let main = run.main(|_| true);
    let child = run.child(ONE);
    harness.quit(&run.session.client);
    wait_for_rows(&run, &[]);
    run.resume(&main);
    run.check();
    assert_eq!(run.child(ONE)["id"], child["id"]);
    run.model.release("one");
    run.finish();
}

#[test]
#[ignore = "needs OpenCode 2 and Zellij"]
fn it_lists_our_plugin_and_none_as_failed() {
    let run = Run::start(&OpenCode::V2, two_conversations(&OpenCode::V2), Vec::new());
    let client = &run.session.client;
    run.model.reach("one");
    client.submit("/plugins");
    client.wait_pane("zellij-subagents");
    assert!(!client.panes().contains("failed"), "{}", client.text());
}
