//! The record is not trusted, and an undo may be killed.

use std::fs;
use std::os::unix::fs::symlink;

use testkit::bridge;
use testkit::sandbox::{files_below, require};

use super::checkout::Checkout;
use crate::rig::BINARY;

#[test]
fn nothing_is_written_outside_the_folder_under_git_or_through_a_link() {
    let work = Checkout::new();
    work.put("src/a.txt", "old\n");
    work.put("b.txt", "old\n");
    work.commit();
    for (child, name) in
        [("Out", "../out.txt"), ("Git", ".git/hooks/x"), ("Folder", "src/a.txt"), ("File", "b.txt")]
    {
        work.write(child, name, "new\n");
        work.end(child);
    }
    work.rig.run("history");
    for (name, outside) in [("src", "../moved"), ("b.txt", "../b.txt")] {
        fs::rename(work.path(name), work.path(outside)).unwrap();
        symlink(outside, work.path(name)).unwrap();
    }
    for (child, why) in
        [("Out", "outside"), ("Git", "under .git"), ("Folder", "a link"), ("File", "a link")]
    {
        let refusal = work.act(&format!("undo {child} --yes")).unwrap_err();
        assert!(refusal.contains(why), "{refusal}");
    }
    for name in ["../out.txt", ".git/hooks/x", "../moved/a.txt", "../b.txt"] {
        assert_eq!(work.read(name), "new\n");
    }
}

#[test]
fn a_hook_does_not_wait_on_a_pipe() {
    let work = Checkout::new();
    assert!(work.rig.sandbox.command("mkfifo").arg("pipe").status().unwrap().success());
    let input = serde_json::json!({"file_path": "pipe", "content": "text"});
    work.call("Lint", serde_json::json!({"tool_name": "Write", "tool_input": input}), || {});
    assert_eq!(work.changes("Lint")["files"][0]["undoable"], false);
}

#[test]
#[ignore = "needs strace"]
fn an_undo_killed_at_any_rename_leaves_whole_files_and_the_next_command_mends_it() {
    let work = Checkout::new();
    let names = ["a", "b", "c"];
    for name in names {
        work.put(name, "old\n");
        work.write("Lint", name, "new\n");
    }
    work.end("Lint");
    let texts = || names.map(|name| work.read(name));
    let mut was_half_done = false;
    for nth in 1.. {
        let mut undo = work.rig.sandbox.command(require("strace"));
        let kill = format!("inject=/^rename:signal=KILL:when={nth}");
        undo.args(["-o", "/dev/null", "-e", &kill, BINARY, "undo", "Lint", "--yes"]);
        if bridge::at_terminal(&mut undo).is_ok() {
            break;
        }
        assert!(texts().iter().all(|text| text == "old\n" || text == "new\n"));
        was_half_done |= texts()[0] != texts()[2];
        // It has nothing to redo unless the undo had got onto the record.
        let _ = work.act("redo Lint --yes");
        assert_eq!(texts(), ["new\n"; 3], "killed at rename {nth}");
        assert_eq!(files_below(&work.path("")).len(), 3);
    }
    assert!(was_half_done);
    assert_eq!(texts(), ["old\n"; 3]);
}
