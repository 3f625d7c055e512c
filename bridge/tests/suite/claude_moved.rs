//! `import` of a Claude Code session that was moved to the background.

use serde_json::Value;
use testkit::harness::claude::Claude;
use testkit::output::listed;
use testkit::{Script, wait};

use crate::run::Run;
use crate::scenarios::{FINISHED, ONE, delegating, held};

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn each_request_call_and_child_is_imported_once() {
    let script = held(Script::default().with("main", delegating(&Claude, &[ONE])), &Claude, ONE);
    let run = Run::start_with(&Claude, script, vec![ONE.into()], "claude", |sandbox| {
        sandbox.on_drop(|sandbox| {
            let _ = sandbox.command("claude").args(["daemon", "stop", "--any"]).output();
        });
    });
    let client = &run.session.client;
    client.wait_pane(FINISHED);
    run.model.reach("one");
    client.send("\x1b[D");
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
