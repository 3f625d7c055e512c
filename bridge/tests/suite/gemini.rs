//! Gemini CLI.

use serde_json::json;
use testkit::harness::Harness;
use testkit::harness::gemini::Gemini;
use testkit::{Script, Step, wait};

use crate::control::{self, working};
use crate::hook_control::{self, PROBE};
use crate::run::Run;
use crate::scenarios::{ONE, TWO, delegating, held};

suite! {
    Gemini;
    runs: parallel failure failed_turn question interrupt clear resume;
    cannot nested: "a subagent is not given the tool that starts one";
    cannot background: "`invoke_agent` always waits for its child";
    cannot follow_up: "a subagent cannot be resumed";
}

#[test]
#[ignore = "needs Gemini CLI and Zellij"]
fn steer() {
    hook_control::steer(&Gemini);
}

#[test]
#[ignore = "needs Gemini CLI and Zellij"]
fn a_cancel_denies_the_calls_and_replaces_the_result() {
    let run = control::three(&Gemini, working(&Gemini, TWO));
    hook_control::deny_calls(&run);
    assert!(!run.model.heard("main", "Report two."));
}

#[test]
#[ignore = "needs Gemini CLI and Zellij"]
fn only_its_own_dialog_answers_and_its_agents_give_no_orders() {
    let probe = Step::call("run_shell_command", json!({"command": PROBE}));
    let run = control::three(&Gemini, vec![probe.after("two"), Gemini.finish("Report two.")]);
    hook_control::write_probe(&run);
    run.model.release("two");
    run.wait_status(TWO, "waiting");
    assert_eq!(run.child(TWO)["can"], json!(["steer", "cancel"]));
    run.session.client.answer(Gemini.dialog().shown, Gemini.dialog().keys);
    run.wait_status(TWO, "done");
    hook_control::assert_probe_was_refused(&run);
}

#[test]
#[ignore = "needs Gemini CLI and Zellij"]
fn children_with_one_prompt_each_have_a_row() {
    let script = Script::default()
        .with("main", delegating(&Gemini, &[ONE, ONE]))
        .with("second", delegating(&Gemini, &[ONE]));
    let run = Run::start(&Gemini, held(script, &Gemini, ONE), Vec::new());
    let wait_for_children = |statuses: &[&str]| {
        wait::until(|| {
            let children = run.ps().split_off(1);
            let shown: Vec<_> = children.iter().map(|child| &child["status"]).collect();
            if shown == statuses { Ok(children) } else { Err(format!("{children:#?}")) }
        })
    };
    wait::that("both to call a tool", || run.model.requests("one").len() == 4);
    wait_for_children(&["running", "running"]);
    run.session.client.wait_rows(&["2 subagents"]);
    run.model.release("one");
    wait_for_children(&["done", "done"]);
    run.main(|main| main["status"] == "idle");

    run.prompt("second");
    wait_for_children(&["done", "done", "done"]);
    let main = run.main(|main| main["status"] == "idle");
    let on_record = run.history().into_iter().find(|agent| agent["id"] == main["id"]);
    assert_eq!(on_record.unwrap()["tools"], 3);
    wait::until(|| {
        let children = run.ps().split_off(1);
        let output = children.iter().filter_map(|child| child["tokens"]["output"].as_u64());
        let is_billed = output.sum::<u64>() == run.model.billed("one").output;
        if is_billed { Ok(()) } else { Err(format!("the bill, in {children:#?}")) }
    });
    run.check_import(true);
}
