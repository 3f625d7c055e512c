//! One child's `git checkout .` throws a sibling's edit away.

use serde_json::json;
use testkit::harness::Harness;
use testkit::harness::claude::Claude;
use testkit::{Script, Step};

use crate::edits::{SHARED, commit};
use crate::run::Run;
use crate::scenarios::{ONE, TWO, delegating};

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn claude() {
    let shell = |command: &str| Step::call("Bash", json!({"command": command}));
    let one = [
        shell("sed -i.bak s/alpha/ALPHA/ shared.txt && rm shared.txt.bak"),
        Claude.finish("Edited.").after("one-ends"),
    ];
    let two = [
        shell("git checkout .").after("two"),
        shell("echo delta >> shared.txt").after("two-writes"),
        Claude.finish("Tidied.").after("two-ends"),
    ];
    let script = Script::default()
        .with("main", delegating(&Claude, &[ONE, TWO]))
        .with("one", one)
        .with("two", two);
    let run = Run::start_with(&Claude, script, vec![ONE.into(), TWO.into()], "claude", |sandbox| {
        sandbox.write("project/shared.txt", SHARED);
        commit(sandbox);
    });
    let client = &run.session.client;
    client.attend(|screen| {
        let (_, dialog) = screen.split_once("Bash command")?;
        Some(if dialog.contains("❯ No") { "\x1b[B" } else { "\r" })
    });
    run.model.reach("one-ends");
    run.model.release("two");
    run.model.reach("two-writes");
    run.model.release("one-ends");
    run.wait_status(ONE, "done");
    client.wait_rows(&["✓", "! Discarded by"]);
    run.model.release("two-writes");
    run.model.reach("two-ends");
    let warning = &run.child(ONE)["warnings"][0];
    let words = format!("Discarded by {}: shared.txt", run.child(TWO)["name"].as_str().unwrap());
    assert!(warning["text"].as_str().unwrap().starts_with(&words), "{warning}");

    run.command(&["restore", run.child(ONE)["id"].as_str().unwrap(), "--yes"]).unwrap();
    let text = run.session.sandbox.read("project/shared.txt");
    assert_eq!(text, SHARED.replace("alpha", "ALPHA") + "delta\n");
    assert_eq!(run.child(ONE)["warnings"], json!([]));
    run.model.release("two-ends");
    run.wait_status(TWO, "done");
}
