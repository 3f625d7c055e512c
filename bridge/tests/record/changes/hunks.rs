//! Undo and redo of single hunks, which only the library offers.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;

use subagents_core::event::Fact;
use zellij_subagents::changes::{Part, Scope};
use zellij_subagents::control::undo::{self, Wanted};
use zellij_subagents::store::HistoryStore;
use zellij_subagents::system::{Paths, System};

use super::checkout::{Checkout, numbers};

/// Undoes these hunks of the file's first edit.
fn undo_hunks(work: &Checkout, child: &str, name: &str, hunks: &[usize]) -> anyhow::Result<()> {
    work.rig.run("history");
    let system = System::at(Paths { state: work.rig.sandbox.state(), ..Paths::default() });
    let mut stored = HistoryStore::open(system)?;
    let path = work.path(name).to_str().unwrap().to_owned();
    let (_, _, Fact::Edited(edited)) = stored.history.edits_to(None, &[&path])?.remove(0) else {
        panic!("the first change is no edit");
    };
    let step = edited.files[0].position.unwrap().to_string();
    let parts = hunks.iter().map(|hunk| Part { step: step.clone(), hunk: Some(*hunk) });
    let scope = Scope { only: Some(BTreeMap::from([(path, parts.collect())])), ..Scope::default() };

    let agents = [stored.find(child)?];
    let plan = undo::plan(system, &mut stored, &agents, &Wanted::Undo(scope))?;
    undo::carry_out(system, &mut stored, &agents, &plan, "test", &AtomicBool::new(false))?;
    Ok(())
}

/// Nine lines, of which these are marked.
fn marked(lines: &[usize]) -> String {
    lines.iter().fold(numbers(9), |text, line| text.replace(&line.to_string(), &format!("x{line}")))
}

fn with_three_hunks() -> Checkout {
    let work = Checkout::with(&[("a.txt", &numbers(9))]);
    work.write("Coder", "a.txt", &marked(&[2, 5, 8]));
    work.end("Coder");
    work
}

#[test]
fn hunks_and_whole_steps_are_redone_in_the_order_of_a_stack() {
    let work = with_three_hunks();
    undo_hunks(&work, "Coder", "a.txt", &[1]).unwrap();
    assert_eq!(work.read("a.txt"), marked(&[2, 8]));
    assert_eq!(work.lines_of("Coder", "a.txt"), ["x2", "x8"]);
    let refusal = undo_hunks(&work, "Coder", "a.txt", &[1]).unwrap_err().to_string();
    assert!(refusal.contains("undone already"), "{refusal}");
    undo_hunks(&work, "Coder", "a.txt", &[0]).unwrap();
    work.act("undo Coder --yes").unwrap();
    assert_eq!(work.read("a.txt"), numbers(9));

    for lines in [&[8][..], &[2, 8], &[2, 5, 8]] {
        work.act("redo Coder --yes").unwrap();
        assert_eq!(work.read("a.txt"), marked(lines));
    }
    assert_eq!(work.lines_of("Coder", "a.txt"), ["x2", "x5", "x8"]);
    assert!(work.act("redo Coder --yes").unwrap_err().contains("nothing of Coder is undone"));
}

#[test]
fn a_hunk_that_another_built_on_stops_the_undo_of_all_and_of_no_other() {
    let work = with_three_hunks();
    work.edit("Other", "a.txt", "x5", "y5");
    let refusal = undo_hunks(&work, "Coder", "a.txt", &[0, 1]).unwrap_err().to_string();
    assert!(refusal.contains("line 5 changed since, by Other"), "{refusal}");
    undo_hunks(&work, "Coder", "a.txt", &[0, 3]).unwrap_err();
    undo_hunks(&work, "Coder", "a.txt", &[0, 2]).unwrap();
    assert_eq!(work.read("a.txt"), numbers(9).replace('5', "y5"));
}

#[test]
fn the_one_hunk_of_a_new_file_takes_the_file_with_it() {
    let work = Checkout::with(&[("a.txt", "a\n")]);
    work.write("Coder", "new.txt", "new\n");
    work.end("Coder");
    undo_hunks(&work, "Coder", "new.txt", &[0]).unwrap();
    assert!(!work.path("new.txt").exists());
    work.act("redo Coder --yes").unwrap();
    assert_eq!(work.lines_of("Coder", "new.txt"), ["new"]);
}
