//! Orders that travel as a hook's reply, in the harnesses where a child goes on after a denial.

use std::fs;

use testkit::harness::Harness;
use testkit::output::listed;
use testkit::{Step, wait};

use crate::control::{self, STOPPED, working};
use crate::run::{BINARY, Child, Run};
use crate::scenarios::{ONE, TWO};

/// A command that needs permission. It counts its runs, and tries to give orders from a terminal.
pub const PROBE: &str = "./probe.sh";
pub const NEW_LINE: &str = "a fresh line";
const DENIED: &str = "The user cancelled this subagent";

pub fn write_probe(run: &Run) {
    let target = run.child(ONE)["id"].as_str().unwrap().to_owned();
    let body = format!(
        r#"echo ran >> ../runs.txt
env > ../variables.txt
for order in 'cancel {target} --yes' 'steer {target} hello' 'answer {target} yes'; do
    '{BINARY}' $order 0<>/dev/ptmx
done > ../refusals.txt 2>&1"#
    );
    run.session.sandbox.script("project/probe.sh", &body);
}

pub fn children() -> Vec<Child> {
    [ONE, TWO, control::THREE].map(Child::from).into()
}

fn runs(run: &Run) -> usize {
    fs::read_to_string(run.session.sandbox.path("runs.txt")).unwrap_or_default().lines().count()
}

#[track_caller]
pub fn assert_probe_was_refused(run: &Run) {
    let variables = run.session.sandbox.read("variables.txt");
    let refusals = run.session.sandbox.read("refusals.txt");
    let markers = subagents_harness::find(run.harness.name()).unwrap().variables;
    for name in markers {
        assert!(variables.lines().any(|line| line.starts_with(&format!("{name}="))), "no {name}");
    }
    let refusal = format!("an agent has report access only, and {} shows", markers[0]);
    assert_eq!(refusals.matches(&refusal).count(), 3, "{refusals}");
}

/// Steers a child with two of the longest messages, which do not fit in one hook's reply. Then
/// steers the main agent, while it is idle and while it works.
pub fn steer(harness: &dyn Harness) {
    let second = [harness.work(), harness.work().after("second")];
    // One wait at most: two ends may come as one, and a wait for each would never be over.
    let main = harness.delegate(&[ONE, TWO, control::THREE]).into_iter().take(2);
    let script = control::script(harness, working(harness, TWO));
    let script = script.with("main", main).with("second", second);
    let run = control::at_gates(Run::start(harness, script, children()));

    let most = subagents_harness::find(harness.name()).unwrap().steer_bytes;
    let messages =
        ["walrus, ", "narwhal,"].map(|word| word.repeat(most / word.len() - 1) + "the end.");
    let id = run.child(TWO)["id"].as_str().unwrap().to_owned();
    let refusal = run.command(&["steer", &id, &"x".repeat(most + 1)]).unwrap_err();
    assert!(refusal.contains("longer than"), "{refusal}");
    for message in &messages {
        run.order("steer", TWO, &[message]);
    }
    run.model.release("two");
    run.wait_status(TWO, "done");
    run.finish_others();
    run.wait_heard("main", "Report two.");
    for (message, word) in messages.iter().zip(["walrus", "narwhal"]) {
        assert!(run.model.heard("two", message), "{word}");
        assert!(!["main", "one", "three"].iter().any(|other| run.model.heard(other, word)));
    }
    assert!(!run.model.heard("main", STOPPED));

    let main = run.main(|main| main["status"] == "idle");
    run.command(&["steer", main["id"].as_str().unwrap(), "mind the otter"]).unwrap();
    run.prompt("second");
    run.wait_heard("second", "mind the otter");
    run.model.reach("second");
    run.command(&["steer", main["id"].as_str().unwrap(), "mind the seal"]).unwrap();
    run.model.release("second");
    run.wait_heard("second", "mind the seal");
}

/// Cancels child two, whose model makes two more calls and then reports as if nothing happened.
pub fn deny_calls(run: &Run) {
    assert!(run.order("cancel", TWO, &["--yes"]).contains("by denying the next call"));
    run.session.client.wait_rows(&["cancelling"]);
    run.session.client.wait_rows(&["its next call is denied"]);
    run.model.release("two");
    run.wait_status(TWO, "cancelled");
    run.finish_others();
    run.wait_heard("main", STOPPED);
    let last = run.model.requests("two").pop().unwrap().body.to_string();
    assert_eq!(last.matches(DENIED).count(), 2, "{last}");
    assert!(!["one", "three"].iter().any(|other| run.model.heard(other, DENIED)));
    assert_stopped(run);

    wait::until(|| {
        let imported = listed(&run.import_afresh()(&["history", "--json"]), "agents");
        let cancelled = imported.iter().filter(|agent| agent["status"] == "cancelled");
        if cancelled.count() == 1 { Ok(()) } else { Err(format!("a cancel in {imported:#?}")) }
    });
}

#[track_caller]
pub fn assert_stopped(run: &Run) {
    let child = run.child(TWO);
    assert_eq!([&child["status"], &child["reason"]], ["cancelled", "cancelled by a person"]);
}

/// `edit` adds `NEW_LINE` to `file`, and `probe` runs `PROBE`.
pub fn answer(harness: &dyn Harness, edit: Step, file: &str, probe: Step) {
    let probes = ["no", "yes", "focus"].map(|gate| probe.clone().after(gate));
    let steps = [edit.after("two")].into_iter().chain(probes);
    let run = control::three(harness, steps.chain([harness.finish("Report two.")]).collect());
    let client = &run.session.client;
    let dialog = harness.dialog();
    write_probe(&run);
    run.look_away();

    run.wait_held("two");
    client.wait_rows(&["? ", "Allow "]);
    client.click("Allow ");
    client.wait_rows(&["@@", &format!("+{NEW_LINE}")]);
    assert!(!run.session.sandbox.path(file).exists());
    client.answer("[y Allow]", "y");

    run.wait_held("no");
    assert_eq!(run.session.sandbox.read(file).trim(), NEW_LINE);
    run.order("answer", TWO, &["no", "mind the walrus"]);
    run.wait_heard("two", "mind the walrus");
    assert_eq!(runs(&run), 0);
    assert_eq!(run.child(TWO)["tool"], serde_json::Value::Null);

    run.wait_held("yes");
    // A held request keeps nobody else waiting, and calls that need no permission are not held.
    run.finish_others();
    assert!(!client.panes().contains(dialog.shown));
    run.order("answer", TWO, &["yes"]);

    run.wait_held("focus");
    assert_eq!(runs(&run), 1);
    assert_probe_was_refused(&run);
    run.session.action("move-focus up");
    client.wait_pane(dialog.shown);
    wait::that("the row to point to the dialog", || {
        let child = run.child(TWO);
        child["status"] == "waiting" && child["can"][0] == "steer"
    });
    let late = run.command(&["answer", run.child(TWO)["id"].as_str().unwrap(), "yes"]).unwrap_err();
    assert!(late.contains("own dialog"), "{late}");
    client.answer(dialog.shown, dialog.keys);
    run.wait_status(TWO, "done");
    run.wait_heard("main", "Report two.");
    assert_eq!(runs(&run), 2);
}

/// With `hold_seconds`, a request is held although its pane has the focus.
pub fn cancel_while_held(harness: &dyn Harness, probe: Step) {
    let script = control::script(harness, vec![probe.after("two"), harness.finish("Report two.")]);
    let run = Run::start_with(harness, script, children(), harness.name(), |sandbox| {
        sandbox.configure("config.toml", &format!("[{}]\nhold_seconds = 600", harness.name()));
    });
    let run = control::at_gates(run);
    write_probe(&run);
    run.wait_held("two");
    control::cancel_two(&run);
    assert_stopped(&run);
    assert_eq!(runs(&run), 0);
    assert_eq!(run.model.requests("two").len(), 1);
    assert!(!run.session.client.panes().contains(harness.dialog().shown));
}
