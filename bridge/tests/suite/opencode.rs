//! A person's orders in OpenCode 1 and 2.

use serde_json::{Value, json};
use testkit::harness::Task;
use testkit::harness::opencode::OpenCode;
use testkit::{Script, Step};

use crate::control::THREE;
use crate::extensions;
use crate::run::{BINARY, Child, Run};
use crate::scenarios::{FINISHED, ONE, TWO, delegating};

testkit::for_both_opencode_versions! {
    steer_and_cancel
    steer_main_and_stop_all
    three_requests_are_answered_apart_and_always_is_remembered
    a_question_takes_its_choices_and_an_edit_shows_as_a_diff
}

fn steer_and_cancel(version: OpenCode) {
    extensions::steer_and_cancel(&version, |command| version.shell(command));
}

fn steer_main_and_stop_all(version: OpenCode) {
    extensions::steer_main_and_stop_all(&version);
}

fn three_requests_are_answered_apart_and_always_is_remembered(version: OpenCode) {
    let reads = |task: Task| version.read(&format!("{}.env", task.conversation));
    let script = Script::default()
        .with("main", delegating(&version, &[ONE, TWO, THREE]))
        .with("one", [reads(ONE), Step::text("Report one.")])
        .with("two", [reads(TWO), Step::text("Report two.")])
        .with("three", [reads(THREE), reads(THREE), Step::text("Report three.")]);
    let waiting = |task: Task| Child { forced: Some("waiting"), ..task.into() };
    let children = [ONE, TWO, THREE].map(waiting).into();
    let mut run = Run::start_with(&version, script, children, "opencode", |sandbox| {
        for name in ["one", "two", "three"] {
            sandbox.write(format!("project/{name}.env"), format!("Inside {name}"));
        }
    });
    run.session.client.wait_rows(&["3 waiting"]);
    run.check();

    run.order("answer", ONE, &["yes"]);
    run.children[0].forced = None;
    run.wait_status(ONE, "done");
    assert!(run.model.heard("one", "Inside one"));
    assert_eq!(["two", "three"].map(|name| run.model.requests(name).len()), [1, 1]);

    run.order("answer", TWO, &["no", "Not that file"]);
    let client = &run.session.client;
    client.wait_rows(&["1 waiting"]);
    client.click("Allow read");
    client.wait_rows(&["Always: every read"]);
    // Nobody has to answer for child three's second call.
    client.answer("[A Always]", "A");
    for child in &mut run.children {
        child.forced = None;
    }
    run.finish();
    assert!(run.model.heard("two", "Not that file") && !run.model.heard("two", "Inside two"));
    assert!(run.model.heard("three", "Inside three") && run.model.heard("main", "Report three."));
}

/// Only a main agent has the tool that asks. Edits need permission by a setting.
fn a_question_takes_its_choices_and_an_edit_shows_as_a_diff(version: OpenCode) {
    let ask = |question: &str, labels: [&str; 2], multiple: bool| {
        let options = labels.map(|label| json!({"label": label, "description": "As it says"}));
        json!({"question": question, "header": "Choose", "options": options, "multiple": multiple})
    };
    let asking = |questions: Value| Step::call("question", json!({"questions": questions}));
    let both = json!([
        ask("Which database?", ["Staging", "Local"], false),
        ask("Which checks?", ["Lint", "Tests"], true)
    ]);
    let steps = [
        asking(both),
        asking(json!([ask("Which branch?", ["Old", "New"], false)])),
        version.edit("notes.md", "second", "last"),
        Step::text(FINISHED),
    ];
    let script = Script::default().with("main", steps);
    let run = Run::start_with(&version, script, Vec::new(), "opencode", |sandbox| {
        sandbox.write("project/notes.md", "first\nsecond\n");
        version.ask_before_edits(sandbox);
    });
    let asks = |text: &str| run.main(|main| main["question"].to_string().contains(text));
    let main = asks("Which database?");
    let client = &run.session.client;
    let answer =
        |words: &[&str]| run.command(&[&["answer", main["id"].as_str().unwrap()], words].concat());
    answer(&["yes"]).unwrap_err();
    client.click("Which database?");
    client.answer("[2] Local", "2");
    client.answer("[1] Lint", "1");

    asks("Which branch?");
    answer(&["no", "Neither of them"]).unwrap();
    client.click("Allow edit");
    client.wait_rows(&["-second", "+last"]);
    client.answer("[y Allow]", "y");
    run.session.client.wait_pane(FINISHED);
    assert_eq!(run.session.sandbox.read("project/notes.md"), "first\nlast\n");
    for told in [r#"\"Which database?\"=\"Local\""#, r#"\"Which checks?\"=\"Lint\""#, "Neither of"]
    {
        assert!(run.model.heard("main", told), "{told}");
    }
}

/// Version 1 gives up on a silent call after a minute, which the setting shortens. Version 2 waits
/// for twelve hours.
#[test]
#[ignore = "needs OpenCode 1 and Zellij"]
fn mcp_ask_outlasts_the_harnesss_patience() {
    let ask = Step::call("sidebar_ask", json!({"question": "Go on?", "timeout": 10}));
    let script = Script::default().with("main", [ask, Step::text(FINISHED)]);
    let run = Run::start_with(&OpenCode::V1, script, Vec::new(), "opencode", |sandbox| {
        let server = json!({"type": "local", "command": [BINARY, "mcp"], "timeout": 7000});
        sandbox.write("project/opencode.json", json!({"mcp": {"sidebar": server}}).to_string());
    });
    run.session.client.wait_pane(FINISHED);
    assert!(run.model.heard("main", r#"{\"answer\":\"timeout\"}"#));
}
