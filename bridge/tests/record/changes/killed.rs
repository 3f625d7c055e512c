//! An undo that gets a signal half way.

use testkit::bridge;
use testkit::sandbox::{files_below, require};

use super::checkout::{Checkout, numbers};
use crate::rig::BINARY;

const NAMES: [&str; 3] = ["a", "b", "c"];

fn edited() -> String {
    numbers(9).replace('1', "one")
}

fn three_edits() -> Checkout {
    let work = Checkout::new();
    for name in NAMES {
        work.put(name, numbers(9));
        work.edit("Lint", name, "1", "one");
    }
    work.end("Lint");
    work.rig.run("history");
    work
}

fn texts(work: &Checkout) -> [String; 3] {
    NAMES.map(|name| work.read(name))
}

/// Runs `undo` or `redo`, which gets a signal as it comes to its nth rename.
fn signalled(work: &Checkout, command: &str, signal: &str, nth: usize) -> Result<String, String> {
    let mut traced = work.rig.sandbox.command(require("strace"));
    // A kill may come at any rename. Another signal is caught only once working files are written.
    let calls = if signal == "KILL" { "/^rename" } else { "/^renameat" };
    let inject = format!("inject={calls}:signal={signal}:when={nth}");
    traced.args(["-o", "/dev/null", "-e", &inject, BINARY, command, "Lint", "--yes"]);
    bridge::at_terminal(&mut traced)
}

/// Kills an undo after it has written `a` and `b`.
fn half_undone() -> Checkout {
    for nth in 1.. {
        let work = three_edits();
        signalled(&work, "undo", "KILL", nth).unwrap_err();
        if texts(&work) == [numbers(9), numbers(9), edited()] {
            return work;
        }
    }
    unreachable!()
}

#[test]
#[ignore = "needs strace"]
fn ctrl_c_at_any_step_leaves_it_whole_or_not_begun_as_it_says() {
    for signal in ["INT", "TERM", "HUP"] {
        let work = three_edits();
        let mut rolled_back = 0;
        for nth in 1.. {
            let Err(said) = signalled(&work, "undo", signal, nth) else { break };
            assert_eq!(texts(&work), [edited(), edited(), edited()], "{signal} at rename {nth}");
            assert_eq!(files_below(&work.path("")).len(), 3);
            assert!(!said.contains("cut short"), "{said}");
            rolled_back += usize::from(said.contains("nothing was changed: it was interrupted"));
        }
        assert!(rolled_back >= 3, "{rolled_back}");
        assert_eq!(texts(&work), [numbers(9), numbers(9), numbers(9)]);
    }
}

#[test]
#[ignore = "needs strace"]
fn after_a_kill_at_any_step_the_opposite_command_takes_it_back() {
    let work = three_edits();
    for (command, opposite) in [("undo", "redo"), ("redo", "undo")] {
        let before = texts(&work);
        let mut was_half_done = false;
        for nth in 1.. {
            if signalled(&work, command, "KILL", nth).is_ok() {
                break;
            }
            assert!(texts(&work).iter().all(|text| *text == edited() || *text == numbers(9)));
            was_half_done |= texts(&work)[0] != texts(&work)[2];
            // The opposite command is refused if the kill came before anything was noted.
            let _ = work.act(&format!("{opposite} Lint --yes"));
            assert_eq!(texts(&work), before, "{command} killed at rename {nth}");
            assert_eq!(files_below(&work.path("")).len(), 3);
        }
        assert!(was_half_done);
        assert!(texts(&work).iter().all(|text| *text != before[0]));
    }
}

#[test]
#[ignore = "needs strace"]
fn a_killed_undo_is_finished_by_the_next_and_then_redone_whole() {
    let work = half_undone();
    let outcome = work.act("undo Lint --yes").unwrap();
    assert_eq!(outcome.matches("  change  ").count(), 1, "{outcome}");
    assert!(outcome.contains("in 3 files, of which 2 had been written before"), "{outcome}");
    assert_eq!(texts(&work), [numbers(9), numbers(9), numbers(9)]);
    work.act("redo Lint --yes").unwrap();
    assert_eq!(texts(&work), [edited(), edited(), edited()]);
}

#[test]
#[ignore = "needs strace"]
fn recovery_waits_for_a_yes_and_spares_what_was_written_since() {
    let work = half_undone();
    work.put("a", "rewritten\n");
    work.put("b", numbers(9) + "mine\n");
    work.commit();
    assert_eq!(work.git("ls-files"), "a\nb\nc\n", "the draft of `c` is committed");
    let said = work.rig.command("changes Lint").output().unwrap().stderr;
    assert!(String::from_utf8(said).unwrap().contains("cut short"));
    let committed = texts(&work);
    work.write("Other", "d", "new\n");
    work.end("Other");

    for command in ["undo Other", "redo Lint"] {
        let mut unconfirmed = work.rig.command(command);
        let key = bridge::key(work.rig.sandbox.command(BINARY), "edit");
        let refusal = bridge::with_key(&mut unconfirmed, &key).unwrap_err();
        assert!(refusal.contains("The undo of Lint was cut short"), "{refusal}");
        assert!(refusal.contains("nothing was changed"), "{refusal}");
        assert_eq!(texts(&work), committed);
    }
    work.act("undo Other --yes").unwrap();
    assert_eq!(texts(&work), committed);

    work.act("redo Lint --yes").unwrap();
    assert_eq!(texts(&work), ["rewritten\n".into(), edited() + "mine\n", edited()]);
    assert!(work.act("redo Lint --yes").unwrap_err().contains("nothing of Lint is undone"));
}

#[test]
fn a_version_1_note_is_taken_back_on_request() {
    let work = three_edits();
    work.put("a", numbers(9));
    // Commit 073d005 left this note when it was killed in an undo of these edits.
    let note = include_str!("../../samples/undo-v1.json");
    let project = work.rig.sandbox.project().display().to_string();
    work.rig.sandbox.write("state/door/undo.json", note.replace("/sandbox/project", &project));
    work.act("redo Lint --yes").unwrap();
    assert_eq!(texts(&work), [edited(), edited(), edited()]);
}
