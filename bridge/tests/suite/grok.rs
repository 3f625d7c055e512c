//! Grok CLI.

use serde_json::json;
use testkit::harness::Harness;
use testkit::harness::grok::Grok;
use testkit::output::succeeded;
use testkit::{Script, Step};

use crate::control::{self, working};
use crate::hook_control::{self, PROBE};
use crate::run::{BINARY, Run};
use crate::scenarios::{ONE, TWO, delegating};

suite! {
    Grok;
    runs: parallel background failure failed_turn question interrupt clear resume;
    cannot nested: "a subagent is not given the tool that starts one";
    cannot follow_up: "`resume_from` starts a new child, and the tool for messages is off";
}

#[test]
#[ignore = "needs Grok CLI and Zellij"]
fn it_reports_once_although_it_runs_the_hooks_of_claude_code() {
    let script = Script::default()
        .with("main", delegating(&Grok, &[ONE]))
        .with("one", [Grok.work(), Step::text("Report.")]);
    let run = Run::start_with(&Grok, script, vec![ONE.into()], "grok", |sandbox| {
        succeeded(&sandbox.command(BINARY).args(["setup", "--yes", "claude"]).output().unwrap());
        let file = "home/.claude/settings.json";
        let log = sandbox.path("ran.txt");
        let marked =
            sandbox.read(file).replace("|| true", &format!("; echo ran >> {}", log.display()));
        sandbox.write(file, marked);
    });
    run.finish();
    assert!(run.session.sandbox.read("ran.txt").lines().count() > 4);
    assert_eq!(
        Vec::from_iter(run.history().iter().map(|agent| agent["harness"].clone())),
        ["grok"; 2]
    );
}

#[test]
#[ignore = "needs Grok CLI and Zellij"]
fn steer() {
    hook_control::steer(&Grok);
}

#[test]
#[ignore = "needs Grok CLI and Zellij"]
fn a_cancel_denies_the_calls_and_tells_the_parent() {
    hook_control::deny_calls(&control::three(&Grok, working(&Grok, TWO)));
}

#[test]
#[ignore = "needs Grok CLI and Zellij"]
fn only_its_own_dialog_answers_and_its_agents_give_no_orders() {
    let probe =
        Step::call("run_terminal_command", json!({"command": PROBE, "description": "Run it"}));
    let run = control::three(&Grok, vec![probe.after("two"), Grok.finish("Report two.")]);
    hook_control::write_probe(&run);
    run.model.release("two");
    run.wait_status(TWO, "waiting");
    assert_eq!(run.child(TWO)["can"], json!(["steer", "cancel"]));
    run.session.client.answer(Grok.dialog().shown, Grok.dialog().keys);
    run.wait_status(TWO, "done");
    hook_control::assert_probe_was_refused(&run);
}
