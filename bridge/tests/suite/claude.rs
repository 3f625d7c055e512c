//! Claude Code.

use serde_json::json;
use testkit::harness::Harness;
use testkit::harness::claude::Claude;
use testkit::{Script, Step};

use crate::run::Run;
use crate::scenarios::{FINISHED, ONE, TWO, delegating, held};

suite! {
    Claude;
    runs: parallel nested background follow_up failure failed_turn question interrupt clear resume;
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn a_workflows_agent_is_under_its_phase_before_it_calls_a_tool() {
    let source = "export const meta = {name: 'review', description: 'Review it'}
        phase('Read')
        return await agent('[[one]] Map the routes', {label: 'Map the routes'})";
    let script = Script::default()
        .with("main", [Step::call("Workflow", json!({"script": source})), Step::text(FINISHED)])
        .with("one", [Step::text("Report one.").after("one")]);
    let run = Run::start(&Claude, script, Vec::new());
    let client = &run.session.client;
    client.answer("Yes, run it", "\r");
    client.wait_pane(FINISHED);
    client.wait_rows(&["● review", "● Read", "● Map the routes"]);
    run.model.release("one");
    client.wait_no_row("review");
    assert!(run.ps()[1..].iter().all(|agent| agent["status"] == "done"), "{:#?}", run.ps());
    run.check_tokens(|| run.child(ONE), &["one"]);
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn background_children_keep_their_rows_and_their_view_through_a_clear() {
    let script = Script::default().with("main", delegating(&Claude, &[ONE, TWO]));
    let script = held(held(script, &Claude, ONE), &Claude, TWO);
    let run = Run::start(&Claude, script, vec![ONE.into(), TWO.into()]);
    let client = &run.session.client;
    client.wait_pane(FINISHED);
    for gate in ["one", "two"] {
        run.model.reach(gate);
    }
    let first = run.main(|_| true);
    let before = run.child(ONE);
    Claude.clear(client);
    let second = run.main(|main| main["id"] != first["id"]);
    run.check();
    let after = run.child(ONE);
    assert_eq!([&after["id"], &after["started_at"]], [&before["id"], &before["started_at"]]);
    assert_eq!(after["parent"], second["id"]);

    client.click("● Map the routes");
    client.wait_pane("echo hello");
    for gate in ["one", "two"] {
        run.model.release(gate);
    }
    client.wait_pane("Report one.");
    run.finish();
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn a_call_that_a_rule_denies_ends_and_a_cd_shows_within_the_turn() {
    let bash = |command| Step::call("Bash", json!({"command": command}));
    let steps = [bash("cd inner"), bash("touch denied"), Step::text("Over.").after("main")];
    let run = Run::start_with(
        &Claude,
        Script::default().with("main", steps),
        Vec::new(),
        "claude",
        |sandbox| {
            sandbox.repository("project/inner", "inner-branch");
            let rules =
                json!({"permissions": {"allow": ["Bash(cd:*)"], "deny": ["Bash(touch:*)"]}});
            sandbox.write("project/.claude/settings.json", rules.to_string());
        },
    );
    run.model.reach("main");
    run.main(|main| main["tool"].is_null() && main["branch"] == "inner-branch");
}
