//! What an earlier release recorded of shell commands.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use testkit::sandbox::files_below;

use super::checkout::Checkout;

/// Written by 073d005. Each of its two children edited `own.txt` in its folder, and then ran the
/// tests while a person changed `notes.txt` and made `todo.txt`. One is in the history, and the
/// other's edits are still in the spool.
const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/073d005-shell-diffs");

fn paths(changes: &Value) -> Vec<&str> {
    changes["files"].as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap()).collect()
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
        let (patch, said) = work.printed_and_said(&format!("diff {child}"));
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
    assert_eq!(work.lines_of("Spooled", "Spooled/todo.txt"), [""; 0]);
    assert!(work.printed_and_said("blame Spooled/todo.txt").1.contains("left out"));
    work.act("undo Spooled --yes").unwrap();
    assert_eq!(names.map(|name| work.read(name)), ["old\n", "first\nmine\n", "mine\n"]);
}
