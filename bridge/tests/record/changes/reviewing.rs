//! `review` in a terminal, with real git.

use std::time::Duration;

use serde_json::json;
use testkit::{Pty, wait};

use super::checkout::{Checkout, numbers};

/// Lint has two hunks in `a.txt`, and Docs and the person have one each.
fn shared_file() -> Checkout {
    let work = Checkout::with(&[("a.txt", &numbers(30))]);
    work.put("a.txt", numbers(30).replace("30\n", "mine\n"));
    work.main_hook("UserPromptSubmit", json!({"prompt": "Go"}));
    work.start(&["Lint", "Docs"]);
    work.edit("Lint", "a.txt", "\n2\n", "\ntwo\n");
    work.edit("Lint", "a.txt", "\n12\n", "\ntwelve\n");
    work.edit("Docs", "a.txt", "\n22\n", "\nby docs\n");
    work
}

fn review(work: &Checkout, arguments: &str) -> Pty {
    let editor = work.rig.sandbox.script("editor", "echo \"$@\" > ../edited; echo EDITING; read line; [ -z \"$line\" ] || echo \"$line\" > \"$1\"");
    let mut command = work.rig.command(format!("review {arguments}").trim());
    let screen = Pty::spawn(command.env("EDITOR", editor), 80, 24);
    screen.wait_for("? help");
    screen
}

/// A key that acts is ignored just after the screen has changed.
fn press(screen: &Pty, keys: &str) {
    std::thread::sleep(Duration::from_millis(600));
    screen.send(keys);
}

fn confirm(screen: &Pty, question: &str) {
    screen.wait_for(question);
    press(screen, "\r");
}

#[test]
fn a_staged_hunk_that_is_undone_leaves_the_index_too_and_can_be_redone() {
    let work = shared_file();
    work.end("Lint");
    let screen = review(&work, "Lint");
    screen.wait_for("Someone else");
    press(&screen, " ");
    screen.wait_for("[x] ✓ Lint");
    press(&screen, "\rlu");
    confirm(&screen, "unstaged too");
    screen.wait_for("Undid edits of Lint");
    assert!(!work.read("a.txt").contains("twelve"));
    let staged = work.git("diff --cached");
    assert!(staged.contains("+two") && !staged.contains("twelve"), "{staged}");

    press(&screen, "r");
    confirm(&screen, "Put back the edits of Lint?");
    screen.wait_for("[~] ✓ Lint");
    assert!(work.read("a.txt").contains("twelve"));
}

#[test]
fn nothing_is_undone_of_a_file_that_changed_or_of_someone_else() {
    let work = shared_file();
    work.end("Lint");
    let screen = review(&work, "Lint");
    screen.wait_for("Someone else");
    press(&screen, "u");
    screen.wait_for("Undo these edits of Lint?");
    let edited = work.read("a.txt").replace("\n7\n", "\nseven\n");
    work.put("a.txt", &edited);
    press(&screen, "\r");
    screen.wait_for("Nothing was done: a.txt has changed");

    press(&screen, "Gu");
    screen.wait_for("+ seven");
    screen.wait_for("Only what an agent changed");
    assert_eq!(work.read("a.txt"), edited);
}

#[test]
fn the_editor_and_the_commit_get_the_terminal() {
    let work = shared_file();
    let screen = review(&work, "Docs");
    screen.wait_for("by docs");
    press(&screen, "e");
    screen.wait_for("EDITING");
    screen.send("\r");
    screen.wait_for("Someone else");
    assert_eq!(work.rig.sandbox.read("edited"), format!("+22 {}\n", work.path("a.txt").display()));

    press(&screen, "C");
    screen.wait_for("Nothing is staged");
    let hook = work.rig.sandbox.script("project/.git/hooks/pre-commit", "echo Lint failed; exit 1");
    screen.send(" C");
    screen.wait_for("Lint failed");
    screen.wait_for("Press Enter");
    screen.send("\r");
    screen.wait_for("Nothing was committed");

    std::fs::remove_file(hook).unwrap();
    screen.send("C");
    screen.wait_for("EDITING");
    screen.send("My own words\r");
    screen.wait_for("Committed");
    let log = work.git("log -1 -p");
    assert!(
        log.contains("My own words") && log.contains("+by docs") && !log.contains("+two"),
        "{log}"
    );
}

#[test]
fn comments_outlast_the_screen_and_go_to_the_parent_if_the_child_never_reads_them() {
    let work = shared_file();
    let mut first = review(&work, "Lint");
    first.wait_for("Someone else");
    press(&first, "\rjmSpell it out\rlmToo long");
    first.wait_for("Too long");
    first.wait_for("seen");
    first.send("\rq");
    first.wait_exit();

    let screen = review(&work, "Lint");
    screen.wait_for("└ Spell it out");
    screen.wait_for("seen");
    press(&screen, "S");
    confirm(&screen, "Send this to Lint?");
    screen.wait_for("Sent 2 comments to Lint");
    work.end("Lint");
    screen.wait_for("2 comments came back unread");

    press(&screen, "S");
    confirm(&screen, "since Lint can take no message?");
    screen.wait_for("Sent 2 comments to claude");
    let command = work.rig.sandbox.command(crate::rig::BINARY);
    let reply = testkit::bridge::hook(command, "main", "UserPromptSubmit", json!({"prompt": "Go"}));
    for words in
        ["a.txt:2, in the change by", "> two\\nSpell it out", "a removed line", "> 12\\nToo long"]
    {
        assert!(reply.contains(words), "{reply}");
    }
    wait::that("the sent comments to be forgotten", || {
        !work
            .rig
            .sandbox
            .read(work.rig.sandbox.state().join("door/reviews.json"))
            .contains("Too long")
    });
}

#[test]
fn an_agent_can_read_the_review_and_do_nothing() {
    let work = shared_file();
    let screen = Pty::spawn(work.rig.command("review").env("AI_AGENT", "1"), 80, 24);
    screen.wait_for("Someone else");
    press(&screen, " ");
    screen.wait_for("an agent has report access only");
    assert_eq!(work.git("diff --cached"), "");
}

#[test]
fn a_change_that_is_only_maybe_an_agents_names_the_command() {
    let work = Checkout::with(&[("a.txt", "a\n")]);
    work.start(&["Lint"]);
    work.during("Lint", "./generate", || work.put("a.txt", "generated\n"));
    review(&work, "").wait_for("? maybe Lint during ./generate");
}

#[test]
fn what_only_the_index_has_is_shown_and_can_be_taken_out() {
    let work = Checkout::with(&[("a.txt", &numbers(3))]);
    work.sh("echo secret > a.txt; echo key > new.env; git add .; rm new.env; git show HEAD:a.txt > a.txt");
    let screen = review(&work, "");
    for shown in ["[~] Someone else", "Staged, but not in the file", "+ secret", "- 2", "+ key"] {
        screen.wait_for(shown);
    }
    press(&screen, " ");
    screen.wait_for("nothing to commit");
    assert_eq!(work.git("status --short"), "");
}

#[test]
fn the_turn_leaves_out_what_the_person_changed_before_it() {
    let work = shared_file();
    let screen = review(&work, "");
    screen.wait_for("1 file +4 −4");
    screen.send("t");
    screen.wait_for("1 file +3 −3 · this turn");
}

#[test]
fn discarded_work_is_listed_and_restored() {
    let work = Checkout::with(&[("a.txt", "a\n")]);
    work.start(&["Lint", "Tidy"]);
    work.edit("Lint", "a.txt", "a", "by lint");
    work.end("Lint");
    work.shell("Tidy", "git checkout .");
    let screen = review(&work, "");
    screen.wait_for("Its work in a.txt was discarded by Tidy");
    press(&screen, "R");
    confirm(&screen, "Restore the edits of Lint?");
    screen.wait_for("+ by lint");
    assert_eq!(work.read("a.txt"), "by lint\n");
}
