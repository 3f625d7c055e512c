//! A person moves, copies, rewinds or renames a conversation, and then goes on with it. The tree and
//! the tokens must still be what the model saw.

use serde_json::Value;
use testkit::harness::Harness;
use testkit::{Sandbox, Script, Step, wait};

use crate::run::Run;
use crate::scenarios::{FINISHED, ONE, TWO, held, then};

/// The reply to the prompt `[[aside]]`.
pub const ASIDE: &str = "An aside.";

/// The prompts `[[main]]` and `[[second]]` each start a child, which outlasts their turn.
pub fn script(harness: &dyn Harness) -> Script {
    let script = Script::default()
        .with("main", then(harness.delegate_in_background(ONE), Step::text(FINISHED)))
        .with("second", then(harness.delegate_in_background(TWO), Step::text("Begun again.")))
        .with("aside", [Step::text(ASIDE)]);
    held(held(script, harness, ONE), harness, TWO)
}

/// Returns after the first turn, while its child waits at the gate `one`.
pub fn with_child_at_work(harness: &dyn Harness) -> Run<'_> {
    start(harness, script(harness), |_| {})
}

pub fn start(harness: &dyn Harness, script: Script, adjust: impl FnOnce(&mut Sandbox)) -> Run<'_> {
    let run = Run::start_with(harness, script, vec![ONE.into()], harness.name(), adjust);
    run.session.client.wait_pane(FINISHED);
    run.model.reach("one");
    run.check();
    run
}

/// Returns after the first turn and its child have ended.
pub fn after_a_child(harness: &dyn Harness) -> Run<'_> {
    let run = with_child_at_work(harness);
    run.model.release("one");
    run.finish_live();
    run
}

/// Gives the second prompt, and lets both children end. Returns the pane's main agent.
#[track_caller]
pub fn go_on(run: &mut Run) -> Value {
    run.children.push(TWO.into());
    run.prompt("second");
    run.model.reach("two");
    run.check();
    for gate in ["two", "one"] {
        run.model.release(gate);
    }
    run.finish_live();
    check_bill(run);
    run.check_import(true);

    let main = run.main(|_| true);
    assert_eq!(run.child(TWO)["parent"], main["id"]);
    main
}

/// Waits until the rows have the output tokens of the script's conversations, each once.
#[track_caller]
pub fn check_bill(run: &Run) {
    wait::until(|| {
        let requests = run.model.all_requests();
        let scripted = requests.iter().filter(|request| !request.conversation.is_empty());
        let billed: u64 = scripted.map(|request| request.billed.output).sum();
        let agents = run.ps();
        let shown: u64 = agents.iter().filter_map(|agent| agent["tokens"]["output"].as_u64()).sum();
        if shown == billed { Ok(()) } else { Err(format!("{billed} output tokens in {agents:#?}")) }
    });
}
