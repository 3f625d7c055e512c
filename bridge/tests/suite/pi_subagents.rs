//! pi with `pi-subagents`.

use serde_json::json;
use testkit::harness::Harness;
use testkit::harness::pi::Pi;
use testkit::harness::pi_packages::PiWith::Subagents;
use testkit::{Script, Step};

use crate::control::{STOPPED, working};
use crate::extensions;
use crate::run::{Child, Run};
use crate::scenarios::{ONE, TWO, delegating, then};

suite! {
    Subagents;
    runs: parallel background follow_up failure failed_turn question interrupt clear resume;
    cannot nested: "no bundled agent has the `subagent` tool";
}

#[test]
#[ignore = "needs pi and Zellij"]
fn steer_and_cancel() {
    extensions::steer_and_cancel(&Subagents, Pi::shell);
}

#[test]
#[ignore = "needs pi and Zellij"]
fn a_grandchild_takes_no_orders_and_stops_with_its_parent() {
    let script = Script::default()
        .with("main", delegating(&Subagents, &[ONE]))
        .with("one", then(Subagents.delegate(&[TWO]), Step::text("Report one.").after("one")))
        .with("two", working(&Subagents, TWO));
    let children = vec![ONE.into(), Child { parent: Some(ONE), ..TWO.into() }];
    let mut run = Run::start_with(&Subagents, script, children, "pi", |sandbox| {
        let agent = "---\nname: delegate\ndescription: Works\ntools: bash, subagent\n---\nWork.\n";
        sandbox.write("home/.pi/agent/agents/delegate.md", agent);
    });
    for gate in ["one", "two"] {
        run.model.reach(gate);
    }
    run.check();
    assert_eq!(run.child(TWO)["can"], json!([]));
    run.order("cancel", ONE, &["--yes"]);
    for child in &mut run.children {
        child.forced = Some("cancelled");
    }
    run.check();
    run.wait_heard("main", STOPPED);
    run.finish();
}

#[test]
#[ignore = "needs pi and Zellij"]
fn a_foreground_child_takes_a_cancel_alone_and_goes_by_its_own_task() {
    // The package tells a scout where to write its findings.
    let input = json!({"agent": "scout", "task": ONE.prompt(), "async": false});
    let script = Script::default()
        .with("main", [Step::call("subagent", input), Step::text("Over.")])
        .with("one", [Step::text("Report one.").after("one")]);
    let run = Run::start(&Subagents, script, vec![ONE.into()]);
    run.model.reach("one");
    run.check();
    let child = run.child(ONE);
    assert_eq!(child["can"], json!(["cancel"]));
    assert_eq!(child["activity"], json!(ONE.prompt()));
    run.order("cancel", ONE, &["--yes"]);
    run.wait_status(ONE, "cancelled");
    run.wait_heard("main", STOPPED);
}
