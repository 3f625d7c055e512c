//! `changes` with no id, and `--turn`.

use serde_json::{Value, json};

use super::checkout::{Checkout, kinds_and_paths, numbers};

/// Each file's path and its three kinds of author.
fn authors(files: &[Value]) -> Value {
    let row =
        |file: &Value| json!([file["path"], file["by"], file["maybe_by"], file["by_someone_else"]]);
    files.iter().map(row).collect()
}

#[test]
fn the_checkout_lists_the_files_of_git_status_with_their_authors() {
    let text = numbers(9);
    let work =
        Checkout::with(&["both", "gone", "mine", "moved", "same"].map(|name| (name, &*text)));
    work.put("both", text.clone() + "from before\n");
    work.start(&["Coder", "Lint"]);
    work.edit("Coder", "both", "3", "three");
    work.edit("Coder", "same", "3", "three");
    work.edit("Coder", "same", "three", "3");
    work.shell("Coder", "rm gone && git mv moved renamed");
    work.during("Lint", "./generate", || work.put("docs/new", "one\ntwo\n"));
    work.put("mine", "mine\n");

    let files = work.listing();
    let [coder, lint] = ["Coder", "Lint"].map(|child| work.id(child));
    let expected = json!([
        ["both", [coder], [], true],
        ["docs/new", [], [lint], false],
        ["gone", [coder], [], false],
        ["mine", [], [], true],
        ["renamed", [coder], [], false],
    ]);
    assert_eq!(authors(&files), expected);
    let counts = files.iter().map(|file| json!([file["kind"], file["added"], file["removed"]]));
    let expected = json!([
        ["modified", 2, 1],
        ["created", 2, 0],
        ["deleted", 0, 9],
        ["modified", 1, 9],
        ["renamed", 0, 0]
    ]);
    assert_eq!(Value::from_iter(counts), expected);
    let table = work.rig.run("changes");
    assert!(table.contains("moved -> renamed") && table.contains("maybe Lint ("), "{table}");
}

#[test]
fn what_is_committed_or_undone_has_no_author_in_the_list() {
    let work = Checkout::with(&[("a.txt", &numbers(9))]);
    work.edit("Early", "a.txt", "2", "two");
    work.git("commit -qam early");
    assert!(work.rig.run("changes").contains("has no uncommitted changes"));
    work.edit("Undone", "a.txt", "5", "five");
    work.edit("Late", "a.txt", "8\n", "");
    work.undo("Undone");
    assert_eq!(authors(&work.listing()), json!([["a.txt", [work.id("Late")], [], false]]));
}

#[test]
fn a_repository_with_no_commit_and_no_agent_is_listed() {
    let work = Checkout::new();
    work.git("init -q");
    work.put("a.txt", "a\n");
    assert_eq!(authors(&work.listing()), json!([["a.txt", [], [], true]]));
    assert!(work.rig.refusal("changes --turn").contains("no agent has had a turn"));
}

#[test]
fn a_turn_is_what_came_since_the_latest_prompt() {
    let work = Checkout::with(&[("a.txt", &numbers(9)), ("b.txt", "b\n")]);
    let prompt = |text: &str| work.main_hook("UserPromptSubmit", json!({"prompt": text}));
    prompt("first");
    work.edit("Coder", "a.txt", "2", "two");
    work.edit("Coder", "b.txt", "b", "B");
    work.put("mine.txt", "mine\n");
    work.rig.run("history");
    prompt("second");
    work.shell("Coder", "echo ten >> a.txt");

    assert_eq!(kinds_and_paths(&work.changes("Coder --turn")["files"]), ["modified a.txt"]);
    assert_eq!(kinds_and_paths(&work.changes("--turn")["files"]), ["modified a.txt"]);
    assert_eq!(work.diff("Coder --turn"), ["+ten"]);
    work.end("Coder");
    work.act("undo Coder --turn --yes").unwrap();
    assert_eq!(work.read("a.txt"), numbers(9).replace('2', "two"));
    work.act("undo Coder --yes").unwrap();
    work.act("redo Coder --yes").unwrap();
    assert_eq!(work.read("a.txt"), numbers(9).replace('2', "two"));
}

#[test]
fn a_file_that_the_index_lacks_is_counted_as_it_is_on_disk() {
    let work = Checkout::with(&[("kept.txt", "a\nb\n"), ("old.txt", "c\n")]);
    work.sh("git rm -q --cached kept.txt && echo more >> kept.txt");
    work.sh("git mv old.txt new.txt && echo again > old.txt");
    let counts = |file: &Value| json!([file["path"], file["added"], file["removed"]]);
    let listed = Vec::from_iter(work.listing().iter().map(counts));
    assert_eq!(json!(listed), json!([["kept.txt", 1, 0], ["new.txt", 0, 0], ["old.txt", 1, 0]]));
}
