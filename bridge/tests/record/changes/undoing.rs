//! `undo` and `redo`.

use std::fs;
use std::io::Write;
use std::time::Duration;

use serde_json::json;
use testkit::{Pty, bridge, process, wait};

use super::checkout::{Checkout, numbers};
use crate::rig::{BINARY, Rig};

#[test]
fn one_child_is_taken_out_from_between_a_sibling_and_a_person_outside_git() {
    let work = Checkout::new();
    work.put("a.txt", numbers(20));
    work.edit("Lint", "a.txt", "\n3\n", "\nthree\n");
    work.edit("Explore", "a.txt", "\n9\n", "\nnine\n");
    work.edit("Lint", "a.txt", "\n15\n", "\n");
    work.write("Lint", "new/b.txt", "made\n");
    work.put("a.txt", work.read("a.txt") + "mine");
    let before = work.read("a.txt");
    assert!(work.act("undo Lint --yes").unwrap_err().contains("Stop it first"));
    work.end("Lint");
    assert!(work.rig.refusal("undo Lint --yes").contains("edit access"));
    let listed = work.rig.run("undo Lint --dry-run");
    assert!(listed.contains(&format!("delete  {}", work.path("new/b.txt").display())), "{listed}");
    assert_eq!(work.read("a.txt"), before);

    work.act("undo Lint a.txt --yes").unwrap();
    assert_eq!(work.read("a.txt"), numbers(20).replace("\n9\n", "\nnine\n") + "mine");
    work.act("undo Lint --yes").unwrap();
    assert!(!work.path("new/b.txt").exists());
    assert!(work.act("undo Lint --yes").unwrap_err().contains("undone already"));
    let call = json!({"tool_name": "Read", "tool_use_id": "r"});
    let told = bridge::hook(work.rig.sandbox.command(BINARY), "main", "PostToolUse", call);
    assert!(told.contains("undid the edits of the subagent") && told.contains("a.txt"), "{told}");

    for _ in 0..2 {
        work.act("redo Lint --yes").unwrap();
    }
    assert_eq!([work.read("a.txt"), work.read("new/b.txt")], [before, "made\n".into()]);
    assert!(work.act("redo Lint --yes").unwrap_err().contains("nothing of Lint is undone"));
    assert_eq!(work.rig.run("blame a.txt").lines().filter(|line| line.contains("Lint")).count(), 1);
}

#[test]
fn a_conflict_writes_nothing_and_names_the_file_the_lines_and_who() {
    let work = Checkout::new();
    for name in ["a.txt", "b.txt", "c.txt"] {
        work.put(name, numbers(9));
        work.edit("Lint", name, "5\n", "five\n");
    }
    work.edit("Explore", "b.txt", "five\n", "FIVE\nSIX\n");
    work.put("c.txt", numbers(9).replace('5', "mine"));
    work.end("Lint");
    let refusal = work.act("undo Lint --yes").unwrap_err();
    assert!(refusal.contains("b.txt: lines 5-6 changed since, by Explore ("), "{refusal}");
    assert!(refusal.contains("c.txt: line 5 changed since, by someone else"), "{refusal}");
    assert!(work.read("a.txt").contains("five"));
}

#[test]
fn a_patch_that_moves_overwrites_and_deletes_is_undone_and_redone() {
    let work = Checkout::new();
    for name in ["old", "target", "gone"] {
        work.put(name, format!("{name}\n{}", numbers(9)));
    }
    work.commit();
    let patch = "*** Begin Patch\n*** Update File: old\n*** Move to: target\n@@\n-9\n+nine\n\
        *** Delete File: gone\n*** End Patch";
    let hook = |event: &str| {
        let payload = json!({"hook_event_name": event, "session_id": "root", "agent_id": "mover",
            "cwd": work.path(""), "tool_name": "apply_patch", "tool_use_id": "1",
            "tool_input": {"command": patch}, "tool_response": "Success."});
        process::feed(&mut work.rig.command("hook codex"), payload.to_string());
    };
    hook("SubagentStart");
    hook("PreToolUse");
    let moved = work.read("old").replace('9', "nine");
    work.put("target", &moved);
    for name in ["old", "gone"] {
        fs::remove_file(work.path(name)).unwrap();
    }
    hook("PostToolUse");
    hook("SubagentStop");
    let status = work.git("status --porcelain");
    assert!(work.rig.run("changes mover").contains("renamed  +1 −1   old -> target"));

    for _ in 0..2 {
        work.act("undo mover --yes").unwrap();
        assert_eq!(work.git("status --porcelain"), "");
        work.act("redo mover --yes").unwrap();
        assert_eq!(work.git("status --porcelain"), status);
        assert_eq!(work.read("target"), moved);
    }
    work.apply_alone("mover");
    assert_eq!(work.git("status --porcelain"), status);
    assert_eq!(work.read("target"), moved);
}

#[test]
fn a_call_that_waited_overwrites_what_a_sibling_wrote_meanwhile() {
    let work = Checkout::new();
    work.put("a.txt", "first\n");
    let input = json!({"file_path": "a.txt", "content": "third\n"});
    work.call("Slow", json!({"tool_name": "Write", "tool_input": input}), || {
        work.write("Quick", "a.txt", "second\n");
        work.put("a.txt", "third\n");
    });
    work.end("Slow");
    work.act("undo Slow --yes").unwrap();
    assert_eq!(work.read("a.txt"), "second\n");
}

#[test]
fn a_refusal_says_what_would_work_and_nothing_is_undone_that_is_gone() {
    let work = Checkout::new();
    for name in ["a.txt", "b.txt", "c.txt"] {
        work.put(name, numbers(9));
    }
    for (child, old, new) in [("Lint", "5", "a"), ("Explore", "a", "b"), ("Lint", "b", "c")] {
        work.edit(child, "a.txt", &format!("{old}\n"), &format!("{new}\n"));
    }
    work.edit("Lint", "b.txt", "5\n", "five\n");
    work.edit("Explore", "b.txt", "five\n", "FIVE\n");
    work.edit("Lint", "c.txt", "5\n", "five\n");
    work.rig.run("undo Lint c.txt --dry-run");
    for child in ["Lint", "Explore"] {
        work.end(child);
    }
    assert!(work.act("undo Lint a.txt --yes").unwrap_err().contains("They took turns"));

    for child in ["Explore", "Lint"] {
        work.act(&format!("undo {child} b.txt --yes")).unwrap();
    }
    assert!(work.act("redo Explore --yes").unwrap_err().contains("with the undo of Lint"));

    work.put("c.txt", numbers(9));
    assert!(work.act("undo Lint c.txt --yes").unwrap_err().contains("none of the edits of Lint"));
}

#[test]
fn nothing_is_written_if_the_edit_is_taken_out_while_undo_asks() {
    let by_git = |work: &Checkout| drop(work.git("stash"));
    let by_another_undo = |work: &Checkout| drop(work.act("undo Lint --yes").unwrap());
    for take_out in [by_git, by_another_undo] {
        let work = Checkout::new();
        work.put("a.txt", "old\n");
        work.put("b.txt", "old\n");
        work.commit();
        work.edit("Lint", "a.txt", "old", "new");
        work.edit("Lint", "b.txt", "old", "new");
        work.end("Lint");

        let mut shell = work.rig.sandbox.command("sh");
        let terminal = Pty::spawn(shell.args(["-c", "tty > ../terminal; sleep 600"]), 80, 24);
        let name = || fs::read_to_string(work.path("../terminal")).unwrap_or_default();
        wait::that("the terminal's name", || name().ends_with('\n'));
        let undo = work.rig.sandbox.script("undo", &format!("exec {BINARY} undo Lint 2>&0"));
        std::thread::scope(|scope| {
            let asking =
                scope.spawn(|| process::as_person(&work.rig.sandbox.command(&undo), name().trim()));
            terminal.wait_for("[y/N]");
            take_out(&work);
            terminal.send("y\r");
            asking.join().unwrap().unwrap_err();
        });
        terminal.wait_for("nothing was changed");
        assert_eq!([work.read("a.txt"), work.read("b.txt")], ["old\n", "old\n"]);
    }
}

#[test]
fn a_file_that_is_half_written_when_its_folder_is_first_seen_is_wholly_the_writers() {
    let work = Checkout::new();
    work.start(&["slow"]);
    let input = json!({"file_path": work.path("new/a.txt"), "content": "one\ntwo\n"});
    work.call("slow", json!({"tool_name": "Write", "tool_input": input}), || {
        // Made outside, so that the file is surely open before its folder can be watched.
        let outside = work.rig.sandbox.path("new");
        fs::create_dir(&outside).unwrap();
        let mut file = fs::File::create(outside.join("a.txt")).unwrap();
        file.write_all(b"one\n").unwrap();
        fs::rename(outside, work.path("new")).unwrap();
        std::thread::sleep(Duration::from_millis(300));
        file.write_all(b"two\n").unwrap();
    });
    assert_eq!(work.diff("slow"), ["+one", "+two"]);
    work.undo("slow");
    assert!(!work.path("new/a.txt").exists());
}

#[test]
#[ignore = "slow"]
fn an_undo_of_thousands_of_files_is_redone() {
    let work = Checkout::new();
    let names: Vec<_> = (0..2500).map(|nth| format!("{}/{nth}.txt", "folder".repeat(20))).collect();
    let hook = |event: &str, call: usize, patch: &str| {
        let payload = json!({"hook_event_name": event, "session_id": "root", "agent_id": "many",
            "cwd": work.path(""), "tool_name": "apply_patch", "tool_use_id": call.to_string(),
            "tool_input": {"command": patch}, "tool_response": "Success."});
        process::feed(&mut work.rig.command("hook codex"), payload.to_string());
    };
    hook("SubagentStart", 0, "");
    for (call, names) in names.chunks(500).enumerate() {
        let added: String =
            names.iter().map(|name| format!("*** Add File: {name}\n+new\n")).collect();
        let patch = format!("*** Begin Patch\n{added}*** End Patch");
        hook("PreToolUse", call, &patch);
        for name in names {
            work.put(name, "new\n");
        }
        hook("PostToolUse", call, &patch);
    }
    hook("SubagentStop", 0, "");

    let existing = || names.iter().filter(|name| work.path(name).exists()).count();
    // On a busy machine the recorder takes longer over so many files than a command waits for it.
    let once_recorded = |command: &str| {
        wait::until(|| match work.act(command) {
            Err(refusal) if refusal.contains("still being recorded") => Err(refusal),
            outcome => Ok(outcome),
        })
    };
    once_recorded("undo many --yes").unwrap();
    assert_eq!(existing(), 0);
    once_recorded("redo many --yes").unwrap();
    assert_eq!(existing(), 2500);
    assert!(once_recorded("redo many --yes").unwrap_err().contains("is undone"));
    assert_eq!(work.changes("many")["files"][2499]["undone"], false);
}

#[test]
fn the_largest_edit_is_read_back_from_the_journal() {
    let rig = Rig::starting(0);
    let path = |nth: usize| format!("/{nth}/{}", "x".repeat(4000));
    let file = |nth| json!({"path": path(nth), "kind": "created", "missing": "unseen"});
    let files = Vec::from_iter((0..512).map(file));
    rig.log([
        (0.0, "long", json!({"start": {}})),
        (1.0, "long", json!({"edited": {"id": "1", "call": "1", "files": files}})),
    ]);
    assert_eq!(rig.agents("trace long")[0]["files_changed"], 512);
}
