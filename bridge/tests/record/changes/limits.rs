//! The record stays small and private, and a limit costs only an agent's completeness.

use std::fs;

use serde_json::json;
use testkit::sandbox::files_below;
use testkit::{process, wait};

use super::checkout::{Checkout, kinds_and_paths, numbers};
use crate::retention::clock::compact_ahead;
use crate::rig::BINARY;

/// What `changes` says is missing, which must be one line.
fn gap(work: &Checkout, child: &str) -> String {
    assert_eq!(work.changes(child)["complete"], false);
    let table = work.rig.run(&format!("changes {child}"));
    let gaps: Vec<_> = table.lines().filter(|line| line.contains("may not be all")).collect();
    assert_eq!(gaps.len(), 1, "{table}");
    gaps[0].to_owned()
}

fn many_files(work: &Checkout, count: usize, text: &str) {
    for number in 0..count {
        work.put(&format!("many/{}/{number}", number % 20), format!("{text} {number}\n"));
    }
}

#[test]
fn text_that_no_agent_may_have_changed_is_not_stored() {
    let work = Checkout::with(&[("clean.txt", "clean-marker\n"), ("a.txt", "a\n")]);
    work.put("dirty.txt", "dirty-marker\n");
    work.start(&["Coder"]);
    work.put("later.txt", "later-marker\n");
    work.shell("Coder", "cat clean.txt dirty.txt && echo own-marker >> a.txt");
    assert_eq!(work.diff("Coder"), ["+own-marker"]);
    for marker in ["clean-marker", "dirty-marker", "later-marker"] {
        assert!(!work.rig.holds(marker), "{marker}");
    }
}

#[test]
fn recording_changes_nothing_in_the_repository() {
    let work = Checkout::with(&[("a.txt", "a\n"), ("b.txt", "b\n")]);
    // An index with stale times is one that `git status` would write again.
    work.sh("touch -d 2001-01-01 b.txt 2>/dev/null || touch -t 200101010000 b.txt");
    let repository = || {
        let files = files_below(&work.path(".git")).into_iter();
        Vec::from_iter(files.map(|path| (fs::read(&path).unwrap(), path)))
    };
    let before = repository();
    work.shell("Coder", "echo more >> a.txt");
    assert_eq!(work.listing().len(), 1);
    work.undo("Coder");
    assert!(repository() == before);
}

#[test]
fn a_flood_costs_that_agent_its_completeness_and_nobody_else() {
    let work = Checkout::new();
    many_files(&work, 2500, "old");
    work.put("a.txt", "a\n");
    work.commit();
    work.start(&["Flood", "Calm"]);
    work.during("Flood", "./rewrite", || many_files(&work, 2500, "new"));
    assert!(gap(&work, "Flood").contains("too much changed"));

    work.shell("Calm", "echo more >> a.txt");
    assert_eq!(work.diff("Calm"), ["+more"]);
    assert_eq!(work.changes("Calm")["complete"], true);
    let files = work.listing();
    assert_eq!(files.len(), 2501);
    for file in &files[1..] {
        assert_eq!(json!([file["by"], file["by_someone_else"]]), json!([[], false]), "{file}");
    }
}

#[test]
fn a_large_folder_outside_git_has_only_the_named_files_recorded() {
    let work = Checkout::new();
    many_files(&work, 5100, "old");
    work.start(&["Coder"]);
    work.shell("Coder", "echo new > a.txt");
    assert_eq!(work.diff("Coder"), ["+new"]);
    assert!(gap(&work, "Coder").contains("more than 5000 files"));
}

#[test]
fn a_home_folder_is_never_walked() {
    let mut work = Checkout::new();
    let project = work.path("");
    work.rig.sandbox.set("HOME", project);
    work.put("private/diary.txt", "diary-marker\n");
    work.start(&["Coder"]);
    work.during("Coder", "./tidy", || work.put("private/diary.txt", "diary-marker\nmore\n"));
    work.shell("Coder", "echo new > a.txt");
    assert!(gap(&work, "Coder").contains("home folder"));
    assert_eq!(work.diff("Coder --maybe"), ["+new"]);
    assert!(!work.rig.holds("diary"));
}

#[test]
#[ignore = "needs strace"]
fn with_no_watches_left_changes_are_found_by_comparing_and_that_is_said() {
    let work = Checkout::with(&[("a.txt", "a\n"), ("src/b.txt", "b\n")]);
    let mut traced = work.rig.sandbox.command(testkit::sandbox::require("strace"));
    // The first watch is of the recorder's own folder.
    let inject = "inject=inotify_add_watch:error=ENOSPC:when=2+";
    traced.args([
        "-f",
        "-o",
        "/dev/null",
        "-e",
        "trace=inotify_add_watch",
        "-e",
        inject,
        BINARY,
        "hook",
        "claude",
    ]);
    let start =
        json!({"hook_event_name": "UserPromptSubmit", "session_id": "main", "cwd": work.path("")});
    std::thread::scope(|scope| {
        scope.spawn(|| process::feed(&mut traced, start.to_string()));
        wait::that("the recorder", || work.recorder().is_some());
        work.start(&["Coder"]);
        work.shell("Coder", "echo more >> a.txt");
        work.during("Coder", "./generate", || work.put("src/b.txt", "b\ngenerated\n"));
        work.stop_recorder();
    });
    assert_eq!(work.diff("Coder"), ["+more"]);
    assert_eq!(kinds_and_paths(&work.changes("Coder")["maybe"]), ["modified src/b.txt"]);
    assert!(gap(&work, "Coder").contains("no file watches left"));
}

#[test]
fn without_content_a_commands_changes_have_counts_and_no_text() {
    let work = Checkout::with(&[("a.txt", "old-marker\n"), ("b.txt", "old-marker\n")]);
    work.rig.sandbox.configure("config.toml", "[history]\ncontent = false\n");
    work.start(&["Coder"]);
    work.shell("Coder", "echo new-marker >> a.txt");
    work.during("Coder", "./generate", || work.put("b.txt", "other-marker\n"));
    let changes = work.changes("Coder");
    let told = ["files", "maybe"].map(|list| {
        let file = &changes[list][0];
        json!([file["path"], file["added"], file["missing"]])
    });
    assert_eq!(told, [json!(["a.txt", 1, "not_kept"]), json!(["b.txt", 1, "not_kept"])]);
    assert_eq!(work.listing()[0]["by"], json!([work.id("Coder")]));
    assert!(!work.rig.holds("-marker"));
}

#[test]
fn a_persons_changes_do_not_leave_and_go_when_the_agents_do() {
    let work = Checkout::with(&[("a.txt", &numbers(5))]);
    work.put("a.txt", numbers(5).replace('1', "before-marker"));
    work.start(&["Coder"]);
    work.during("Coder", "cargo test", || {
        work.put("a.txt", work.read("a.txt").replace('4', "during-marker"));
        work.put("name-marker.txt", "text-marker\n");
    });
    work.edit("Coder", "a.txt", "3", "three");
    work.end("Coder");
    assert!(work.printed_and_said("diff Coder").0.contains(" during-marker"));
    for command in ["export", "export --format otlp", "replay main -o -"] {
        let shared = work.rig.run(command);
        for kind in ["before", "during", "name", "text"] {
            assert!(!shared.contains(&format!("{kind}-marker")), "{command} has {kind}");
        }
        assert!(shared.contains("+three") || command.contains("otlp"), "{command}");
    }

    work.main_hook("SessionEnd", json!({}));
    work.stop_recorder();
    let is_kept =
        || ["during-marker", "name-marker", "text-marker"].map(|text| work.rig.holds(text));
    assert_eq!(is_kept(), [true; 3]);
    compact_ahead::<365>(&work.rig);
    compact_ahead::<373>(&work.rig);
    work.rig.run("prune");
    assert_eq!(is_kept(), [false; 3]);
}

#[test]
fn the_recorder_ends_when_its_folder_is_gone() {
    let work = Checkout::with(&[("a.txt", "a\n")]);
    work.start(&["Coder"]);
    let recorder = work.recorder().unwrap();
    fs::remove_dir_all(work.rig.sandbox.state()).unwrap();
    wait::that("its end", || !process::is_alive(recorder));
}

#[test]
#[ignore = "slow"]
fn the_recorder_ends_by_itself_once_nobody_is_at_work() {
    let work = Checkout::with(&[("a.txt", "a\n")]);
    work.shell("Coder", "echo more >> a.txt");
    work.end("Coder");
    work.rig.run("history");
    let recorder = work.recorder().unwrap();
    wait::that("its end", || !process::is_alive(recorder));
}
