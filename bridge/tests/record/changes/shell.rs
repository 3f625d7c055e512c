//! What changes while a shell command runs is credited to nobody.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use testkit::output::listed;
use testkit::sandbox::files_below;

use super::checkout::Checkout;

/// Written by 073d005. Each of its two children edited `own.txt` in its folder, and then ran the
/// tests while a person changed `notes.txt` and made `todo.txt`. One is in the history, and the
/// other's edits are still in the spool.
const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/073d005-shell-diffs");

fn paths(changes: &Value) -> Vec<&str> {
    changes["files"].as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap()).collect()
}

/// A command's stdout and its stderr.
fn printed_and_said(work: &Checkout, arguments: &str) -> (String, String) {
    let output = work.rig.command(arguments).output().unwrap();
    (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

fn blamed(work: &Checkout, file: &str) -> Vec<Value> {
    let output = work.rig.command(&format!("blame {file} --json")).output().unwrap();
    listed(&output, "lines").iter().map(|line| line["name"].clone()).collect()
}

#[test]
fn what_a_person_and_a_sibling_write_during_a_test_run_is_not_the_childs() {
    let work = Checkout::new();
    work.put("notes.txt", "first\n");
    work.put("lib.rs", "old\n");
    let hunk = |old: usize, lines: &[&str]| {
        let new = old + 1;
        json!([{"oldStart": old, "oldLines": old, "newStart": 1, "newLines": new, "lines": lines}])
    };
    let diff = json!({"files": [
        {"filePath": work.path("notes.txt"), "hunks": hunk(1, &[" first", "+mine"])},
        {"filePath": work.path("todo.txt"), "hunks": hunk(0, &["+mine"]), "created": true},
    ], "changedFiles": [work.path("notes.txt"), work.path("todo.txt"), work.path("lib.rs")]});
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "cargo test"},
        "tool_response": {"bashEditDiff": diff}});
    work.call("Tester", call, || {
        work.put("notes.txt", "first\nmine\n");
        work.put("todo.txt", "mine\n");
        work.edit("Sibling", "lib.rs", "old", "new");
    });
    work.end("Tester");

    let changes = work.changes("Tester");
    assert_eq!(json!([changes["files"], changes["complete"]]), json!([[], false]));
    assert_eq!(work.rig.agents("trace Tester")[0]["lines"], json!(null));
    let left_out = "Changes to lib.rs, notes.txt, todo.txt during its shell commands are left out";
    let (patch, said) = printed_and_said(&work, "diff Tester");
    assert!(patch.is_empty() && said.contains(left_out), "{patch}{said}");
    let refusal = work.act("undo Tester --yes").unwrap_err();
    assert!(refusal.contains(left_out) && refusal.contains("no edits"), "{refusal}");
    let texts = ["notes.txt", "todo.txt", "lib.rs"].map(|name| work.read(name));
    assert_eq!(texts, ["first\nmine\n", "mine\n", "new\n"]);

    assert_eq!(blamed(&work, "notes.txt"), [Value::Null, Value::Null]);
    assert_eq!(blamed(&work, "lib.rs"), ["Sibling"]);
    assert!(printed_and_said(&work, "blame notes.txt").1.contains("commands of Tester"));
}

#[test]
fn what_an_earlier_release_credited_is_left_out_and_its_real_edits_stay() {
    let work = Checkout::new();
    for file in files_below(Path::new(SAMPLE)) {
        work.rig.sandbox.write(file.strip_prefix(SAMPLE).unwrap(), fs::read(&file).unwrap());
    }
    for child in ["Stored", "Spooled"] {
        let changes = work.changes(child);
        assert_eq!(paths(&changes), [format!("{child}/own.txt")]);
        assert_eq!(changes["complete"], false);
        let (patch, said) = printed_and_said(&work, &format!("diff {child}"));
        assert!(patch.contains("+new") && !patch.contains("mine"), "{patch}");
        assert!(said.contains(&format!("{child}/notes.txt, {child}/todo.txt during")), "{said}");
        let agent = &work.rig.agents(&format!("trace {child}"))[0];
        assert_eq!(agent["lines"], json!({"added": 1, "removed": 1}), "{child}");
        assert_eq!(agent["files_changed"], 1, "{child}");
    }
    assert_eq!(work.rig.names("history --file notes.txt"), [""; 0]);
    assert_eq!(work.rig.names("history --file own.txt").len(), 2);
}

#[test]
fn undo_and_blame_spare_what_an_earlier_release_credited() {
    let work = Checkout::new();
    let project = work.rig.sandbox.project().display().to_string();
    for file in files_below(&Path::new(SAMPLE).join("state/journal")) {
        let moved = fs::read_to_string(&file).unwrap().replace("/sandbox/project", &project);
        work.rig.sandbox.write(file.strip_prefix(SAMPLE).unwrap(), moved);
    }
    let names = ["Spooled/own.txt", "Spooled/notes.txt", "Spooled/todo.txt"];
    for (name, text) in names.into_iter().zip(["new\n", "first\nmine\n", "mine\n"]) {
        work.put(name, text);
    }
    assert_eq!(blamed(&work, "Spooled/todo.txt"), [Value::Null]);
    assert!(printed_and_said(&work, "blame Spooled/todo.txt").1.contains("left out"));
    work.act("undo Spooled --yes").unwrap();
    assert_eq!(names.map(|name| work.read(name)), ["old\n", "first\nmine\n", "mine\n"]);
}
