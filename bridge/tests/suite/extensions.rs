//! Orders for the harnesses in which an extension of ours carries them out.

use serde_json::{Value, json};
use testkit::harness::Harness;
use testkit::{Sandbox, Script, Step, bridge, process, wait};

use crate::control::{self, STOPPED, THREE};
use crate::run::{BINARY, Child, Run};
use crate::scenarios::{ONE, TWO, delegating, then};

const MESSAGE: &str = "Skip the vendored code";
/// A command that writes its pid to a file, and then hangs.
const HANG: &str = "echo $$ > pid; exec sleep 600";

fn id(agent: &Value) -> &str {
    agent["id"].as_str().unwrap()
}

fn is_logged(run: &Run, agent: &Value, verb: &str) -> bool {
    run.command(&["logs", id(agent), "--json"]).unwrap().contains(&format!(r#""verb":"{verb}""#))
}

fn hung_process(run: &Run) -> u32 {
    let file = run.session.sandbox.project().join("pid");
    wait::until(|| {
        let text = std::fs::read_to_string(&file).unwrap_or_default();
        text.trim().parse().map_err(|_| "the hung call".to_owned())
    })
}

/// The conversations in which a request had this text.
fn who_heard(run: &Run, text: &str) -> Vec<&'static str> {
    ["main", "one", "two", "three"].into_iter().filter(|name| run.model.heard(name, text)).collect()
}

/// Of three children, one is stopped in a hung call, one is steered, and one is left alone.
pub fn steer_and_cancel(harness: &dyn Harness, shell: impl Fn(&str) -> Step) {
    let exports = shell("env -0 > variables").after("three");
    let script = control::script(harness, control::working(harness, TWO))
        .with("one", [shell(HANG), harness.finish("Report one.")])
        .with("three", [exports, harness.finish("Report three.")]);
    let mut run = Run::start(harness, script, [ONE, TWO, THREE].map(Child::from).into());
    for gate in ["two", "three"] {
        run.model.reach(gate);
    }
    let hung = hung_process(&run);
    run.check();
    let one = run.child(ONE);
    let two = run.child(TWO);
    assert_eq!(one["can"], json!(["steer", "cancel"]));

    run.order("steer", TWO, &[MESSAGE]);
    run.order("steer", ONE, &["Too late"]);
    run.order("cancel", ONE, &["--yes"]);
    wait::that("the hung call's process to end", || !process::is_alive(hung));
    run.children[0].forced = Some("cancelled");
    run.wait_status(ONE, "cancelled");
    wait::that("its message to expire", || is_logged(&run, &one, "expired"));
    assert!(!is_logged(&run, &one, "delivered") && !is_logged(&run, &two, "delivered"));
    for gate in ["two", "three"] {
        run.model.release(gate);
    }

    run.wait_heard("main", "Report three.");
    run.finish();
    assert!(is_logged(&run, &two, "delivered"));
    assert_eq!(who_heard(&run, MESSAGE), ["two"]);
    assert_eq!(who_heard(&run, STOPPED), ["main"]);
    assert_eq!(run.model.requests("one").len(), 1);
    let mut bodies = run.model.requests("main").into_iter().map(|request| request.body.to_string());
    let results = bodies.find(|body| body.contains("Report three.")).unwrap();
    assert_eq!(results.matches(STOPPED).count(), 1, "{results}");
    assert!(results.contains(one["source_id"].as_str().unwrap()));
    its_markers_refuse_a_detached_command(&run);
}

/// A detached command has no agent above it. At a terminal or with a key, only one of the harness's
/// variables can give it away. A tool must have left its environment in the file `variables`.
pub fn its_markers_refuse_a_detached_command(run: &Run) {
    let sandbox = &run.session.sandbox;
    let main = run.main(|_| true);
    let exported = sandbox.read("project/variables");
    let key = bridge::key(sandbox.command(BINARY), "edit");
    let markers = subagents_harness::find(run.harness.name()).unwrap().variables;
    let variables = exported.split('\0').filter_map(|entry| entry.split_once('='));
    let found: Vec<_> = variables.filter(|(name, _)| markers.contains(name)).collect();
    assert!(!found.is_empty(), "none of {markers:?} in {exported}");
    for (marker, value) in found {
        for [verb, word] in [["answer", "yes"], ["steer", "Go"], ["cancel", "--yes"]] {
            let mut command = sandbox.command(BINARY);
            command.args([verb, id(&main), word]).env(marker, value);
            assert!(bridge::at_terminal(&mut command).unwrap_err().contains(marker));
            assert!(bridge::with_key(&mut command, &key).unwrap_err().contains(marker));
        }
    }
}

/// An idle main agent starts a turn for a message. Cancelling it then stops its children alone.
pub fn steer_main_and_stop_all(harness: &dyn Harness) {
    let steps = [vec![Step::text("Ready.")], delegating(harness, &[ONE, TWO])].concat();
    let script = Script::default()
        .with("main", steps)
        .with("one", control::working(harness, ONE))
        .with("two", control::working(harness, TWO));
    let mut run = Run::start(harness, script, vec![ONE.into(), TWO.into()]);
    run.session.client.wait_pane("Ready.");
    let main = run.main(|main| main["status"] == "idle");
    run.command(&["steer", id(&main), MESSAGE]).unwrap();
    for gate in ["one", "two"] {
        run.model.reach(gate);
    }
    wait::that("the message's receipt", || is_logged(&run, &main, "delivered"));
    assert_eq!(run.model.requests("main")[1].body.to_string().matches(MESSAGE).count(), 1);
    run.check();

    run.command(&["cancel", id(&main), "--yes"]).unwrap();
    for child in &mut run.children {
        child.forced = Some("cancelled");
    }
    wait::that("the parent to hear of both", || {
        let requests = run.model.requests("main");
        requests.iter().any(|request| request.body.to_string().matches(STOPPED).count() == 2)
    });
    run.finish();
    assert_eq!(who_heard(&run, MESSAGE), ["main"]);
}

/// The child's own parent is told, and goes on.
pub fn cancel_a_grandchild(
    harness: &dyn Harness,
    shell: impl Fn(&str) -> Step,
    allow_nesting: fn(&mut Sandbox),
) {
    let script = Script::default()
        .with("main", delegating(harness, &[ONE]))
        .with("one", then(harness.delegate(&[TWO]), harness.finish("Report one.")))
        .with("two", [shell(HANG), harness.finish("Report two.")]);
    let children = vec![ONE.into(), Child { parent: Some(ONE), ..TWO.into() }];
    let mut run = Run::start_with(harness, script, children, harness.name(), allow_nesting);
    let hung = hung_process(&run);
    run.check();
    run.order("cancel", TWO, &["--yes"]);
    run.children[1].forced = Some("cancelled");
    run.wait_heard("main", "Report one.");
    run.finish();
    assert!(!process::is_alive(hung));
    assert_eq!(who_heard(&run, STOPPED), ["one"]);
}
