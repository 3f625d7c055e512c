//! Hermes.

use serde_json::json;
use testkit::harness::Harness;
use testkit::harness::hermes::Hermes;
use testkit::{Script, Step, wait};

use crate::extensions;
use crate::run::{Child, Run};
use crate::scenarios::{FINISHED, ONE, TWO, delegating, held, then};

suite! {
    Hermes;
    runs: parallel background failure failed_turn question interrupt clear resume;
    cannot nested: "its `max_spawn_depth` is 1";
    cannot follow_up: "it has no tool that reaches a child";
}

/// The main agent is idle, and one child is at work.
fn with_one_child(script: Script) -> Run<'static> {
    let script = held(script.with("main", delegating(&Hermes, &[ONE])), &Hermes, ONE);
    let run = Run::start(&Hermes, script, vec![ONE.into()]);
    run.model.reach("one");
    run.session.client.wait_pane(FINISHED);
    run.check();
    run
}

#[test]
#[ignore = "needs Hermes and Zellij"]
fn children_nest_where_the_settings_allow_it() {
    let script = Script::default()
        .with("main", delegating(&Hermes, &[ONE]))
        .with("one", then(Hermes.delegate(&[TWO]), Step::text("Report one.")));
    let children = vec![ONE.into(), Child { parent: Some(ONE), ..TWO.into() }];
    let script = held(script, &Hermes, TWO);
    let run = Run::start_with(&Hermes, script, children, "hermes", Hermes::allow_nesting);
    run.model.reach("two");
    run.check();
    run.model.release("two");
    run.finish();
}

#[test]
#[ignore = "needs Hermes and Zellij"]
fn stop_cancels_a_child() {
    let mut run = with_one_child(Script::default());
    run.session.client.submit("/stop");
    run.children[0].forced = Some("cancelled");
    run.finish();
}

#[test]
#[ignore = "needs Hermes and Zellij"]
fn a_child_works_on_through_a_new_conversation() {
    let run = with_one_child(Script::default());
    let first = run.main(|_| true);
    let child = run.child(ONE);
    Hermes.clear(&run.session.client);
    run.prompt("second");
    run.session.client.wait_pane("Done.");
    run.check();
    run.model.release("one");
    run.finish();
    assert_eq!([&run.child(ONE)["id"], &run.child(ONE)["parent"]], [&child["id"], &first["id"]]);
    run.main(|main| main["id"] != first["id"]);
}

#[test]
#[ignore = "needs Hermes and Zellij"]
fn a_background_prompt_is_a_child() {
    let run = Run::start(&Hermes, held(Script::default(), &Hermes, ONE), vec![ONE.into()]);
    run.session.client.wait_pane("Done.");
    run.session.client.submit(&format!("/background {}", ONE.prompt()));
    run.model.reach("one");
    run.check();
    assert_eq!(run.child(ONE)["can"], json!([]));
    run.model.release("one");
    // Hermes does not store this child's parent, so `import` makes the child a session of its own.
    run.finish_live();
    run.check_tokens(|| run.main(|_| true), &["main"]);
}

#[test]
#[ignore = "needs Hermes and Zellij"]
fn the_review_after_a_long_turn_is_a_child() {
    let work = |n| Step::call("terminal", json!({"command": format!("echo {n}")}));
    let steps = then((0..16).map(work).collect(), Step::text(FINISHED));
    let script = Script::default().with("main", then(steps, Step::text("Read.").after("review")));
    let run = Run::start(&Hermes, script, Vec::new());
    run.model.reach("review");
    run.session.client.wait_rows(&["● Background review"]);
    run.model.release("review");
    let main = run.main(|main| main["status"] == "idle");
    let review = run.ps().into_iter().find(|agent| agent["parent"] == main["id"]).unwrap();
    let billed = run.model.requests("main").last().unwrap().billed;
    assert!(review["status"] == "done" && review["tokens"]["output"] == billed.output, "{review}");
    // The review has its parent's session id, and must not be given its parent's totals.
    wait::until(|| {
        let history = run.history();
        let counted: u64 =
            history.iter().filter_map(|agent| agent["tokens"]["output"].as_u64()).sum();
        let has_ended =
            history.iter().any(|agent| agent["id"] == review["id"] && agent["status"] == "done");
        let billed = run.model.billed("main").output;
        if has_ended && counted == billed {
            Ok(())
        } else {
            Err(format!("{billed} in {history:#?}"))
        }
    });
}

#[test]
#[ignore = "needs Hermes and Zellij"]
fn a_password_prompt_waits_though_no_hook_tells_of_it() {
    let sudo = Step::call("terminal", json!({"command": "sudo true"}));
    let script = Script::default().with("main", [sudo, Step::text(FINISHED).after("answered")]);
    let run = Run::start_with(&Hermes, script, Vec::new(), "hermes", |sandbox| {
        let refusing = sandbox.script("bin/sudo", "exit 1");
        sandbox.prefer(refusing);
    });
    run.main(|main| main["status"] == "waiting" && main["question"] == "Enter the sudo password");
    run.session.client.send("\r");
    run.model.reach("answered");
    run.main(|main| main["status"] == "running");
}

#[test]
#[ignore = "needs Hermes and Zellij"]
fn steer_and_cancel() {
    extensions::steer_and_cancel(&Hermes, Hermes::shell);
}

#[test]
#[ignore = "needs Hermes and Zellij"]
fn steer_main_and_stop_all() {
    extensions::steer_main_and_stop_all(&Hermes);
}

#[test]
#[ignore = "needs Hermes and Zellij"]
fn cancel_a_grandchild() {
    extensions::cancel_a_grandchild(&Hermes, Hermes::shell, Hermes::allow_nesting);
}

#[test]
#[ignore = "needs Hermes and Zellij"]
fn a_script_that_it_runs_may_give_no_orders() {
    let code = "import subprocess; subprocess.run('env -0 > variables', shell=True)";
    let steps = [Step::call("execute_code", json!({"code": code})), Step::text(FINISHED)];
    let run = Run::start(&Hermes, Script::default().with("main", steps), Vec::new());
    run.session.client.wait_pane(FINISHED);
    extensions::its_markers_refuse_a_detached_command(&run);
}
