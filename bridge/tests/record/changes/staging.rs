//! `stage`.

use super::checkout::{Checkout, numbers};

/// The added and removed lines that are staged.
fn staged(work: &Checkout) -> Vec<String> {
    let patch = work.git("diff --cached --unified=0");
    let changes = patch.lines().filter(|line| line.starts_with(['+', '-']));
    changes
        .filter(|line| !line.starts_with("+++") && !line.starts_with("---"))
        .map(str::to_owned)
        .collect()
}

/// Staging the rest must give what `git add -A` gives.
#[track_caller]
fn assert_all_is_staged(work: &Checkout) {
    let ours = work.git("write-tree");
    work.git("reset -q");
    work.git("add -A");
    assert_eq!(ours, work.git("write-tree"));
}

#[test]
fn one_agents_lines_go_on_top_of_what_is_staged_and_no_file_is_written() {
    let work = Checkout::with(&[("a.txt", &numbers(9))]);
    work.put("a.txt", numbers(9).replace('9', "mine"));
    work.git("add a.txt");
    work.edit("Lint", "a.txt", "2\n", "two\n");
    work.edit("Docs", "a.txt", "3\n", "three\n");
    work.write("Lint", "new.txt", "new\n");
    let before = (work.read("a.txt"), work.path("a.txt").metadata().unwrap().modified().unwrap());

    let said = work.act("stage Lint a.txt").unwrap();
    assert!(said.ends_with("Staged the edits of Lint in 1 file."), "{said}");
    assert_eq!(staged(&work), ["-2", "+two", "-9", "+mine"]);
    assert!(work.act("stage Lint a.txt").unwrap().contains("staged already"));
    work.git("commit -qm lint");

    work.act("stage Docs").unwrap();
    assert_eq!(staged(&work), ["-3", "+three"]);
    assert_eq!(
        before,
        (work.read("a.txt"), work.path("a.txt").metadata().unwrap().modified().unwrap())
    );
    assert!(work.act("stage Lint a.txt").unwrap_err().contains("no uncommitted edits"));
}

#[test]
fn lines_that_build_on_anothers_are_refused_with_its_name_and_nothing_is_staged() {
    let work = Checkout::with(&[("a.txt", &numbers(3)), ("b.txt", "b\n")]);
    work.edit("First", "a.txt", "2\n", "two\n");
    work.edit("Second", "a.txt", "two\n", "TWO\n");
    work.edit("Second", "b.txt", "b", "B");
    let refusal = work.act("stage Second").unwrap_err();
    assert!(refusal.contains("the lines in a.txt build on edits of First ("), "{refusal}");
    assert_eq!(staged(&work), [""; 0]);

    work.act("stage First").unwrap();
    assert_eq!(staged(&work), ["-2", "+two"]);
    work.act("stage Second").unwrap();
    assert_all_is_staged(&work);
}

#[test]
fn edits_that_cancel_out_hold_nobody_back() {
    let work = Checkout::with(&[("a.txt", &numbers(3))]);
    work.edit("First", "a.txt", "2\n", "two\n");
    work.edit("Second", "a.txt", "two\n", "2\n");
    work.edit("Third", "a.txt", "2\n", "zwei\n");
    work.act("stage Third").unwrap();
    assert_eq!(staged(&work), ["-2", "+zwei"]);
}

#[test]
fn what_an_agent_only_may_have_changed_needs_the_flag() {
    let work = Checkout::with(&[("a.txt", "a\n"), ("b.txt", "b\n")]);
    work.edit("Lint", "a.txt", "a", "A");
    work.during("Lint", "./generate", || work.put("b.txt", "B\n"));
    work.act("stage Lint").unwrap();
    assert_eq!(staged(&work), ["-a", "+A"]);
    work.act("stage Lint --maybe").unwrap();
    assert_all_is_staged(&work);
}

#[test]
fn renames_modes_deletions_and_binary_files_are_staged_as_git_would() {
    let work =
        Checkout::with(&[("old.txt", &numbers(9)), ("run.sh", "true\n"), ("gone.txt", "x\n")]);
    work.shell("Tidy", "mv old.txt new.txt");
    work.shell("Tidy", "chmod +x run.sh");
    work.shell("Tidy", "rm gone.txt");
    work.shell("Tidy", "printf 'a\\0b' > logo.bin");
    work.shell("Tidy", "touch empty");
    work.edit("Lint", "new.txt", "5", "five");

    work.act("stage Lint").unwrap();
    assert_eq!(work.git("diff --cached --name-status"), "M\told.txt\n");
    work.act("stage Tidy").unwrap();
    assert_all_is_staged(&work);
}

#[test]
fn moving_a_persons_new_file_does_not_make_its_lines_the_agents() {
    let work = Checkout::with(&[("a.txt", "a\n")]);
    work.put("notes.txt", "mine\n");
    work.shell("Tidy", "mv notes.txt docs.txt");
    let refusal = work.act("stage Tidy").unwrap_err();
    assert!(refusal.contains("the lines in docs.txt build on someone else's edits"), "{refusal}");
    assert_eq!(work.git("diff --cached"), "");
}

#[test]
fn a_binary_file_stays_its_authors_through_a_commit_of_other_files() {
    let work = Checkout::with(&[("old.bin", "\0"), ("a.txt", "a\n")]);
    work.shell("Art", "printf 'a\\0' > old.bin; printf 'b\\0' > new.bin");
    work.sh("echo b > a.txt; GIT_COMMITTER_DATE='2090-01-01 00:00' git commit -qm later a.txt");
    assert!(work.listing().iter().all(|file| file["by"][0] == work.id("Art")));
    work.act("stage Art").unwrap();
    assert_eq!(work.git("diff --cached --name-only"), "new.bin\nold.bin\n");
}

#[test]
fn line_ends_and_filters_are_applied_as_git_would() {
    for (setting, attributes) in [
        ("core.autocrlf true", ""),
        ("core.autocrlf false", "*.txt text eol=crlf\n"),
        ("core.autocrlf false", ""),
        ("core.autocrlf false", "*.txt filter=upper\n"),
    ] {
        let work = Checkout::new();
        work.git("init -q");
        work.git(&format!("config {setting}"));
        work.sh("git config filter.upper.clean 'tr a-z A-Z'; git config filter.upper.smudge 'tr A-Z a-z'");
        work.put(".gitattributes", attributes);
        work.put("a.txt", "a\r\nb\r\nc\r\nd\r\n");
        work.commit();
        work.edit("Lint", "a.txt", "a", "x");
        work.edit("Docs", "a.txt", "d", "y");

        assert_eq!(work.listing()[0]["by_someone_else"], false, "{setting} {attributes}");
        work.act("stage Lint").unwrap();
        let lines: Vec<_> = staged(&work).iter().map(|line| line.to_lowercase()).collect();
        assert_eq!(lines, ["-a", "+x"], "{setting} {attributes}");
        work.act("stage Docs").unwrap();
        assert_all_is_staged(&work);
        assert_eq!(work.read("a.txt"), "x\r\nb\r\nc\r\ny\r\n");
    }
}

#[test]
fn gits_lock_and_an_agent_are_both_refused() {
    let work = Checkout::with(&[("a.txt", "a\n")]);
    work.edit("Lint", "a.txt", "a", "A");
    let output = work.rig.command("stage Lint").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("needs edit access"), "{output:?}");

    work.put(".git/index.lock", "");
    let refusal = work.act("stage Lint").unwrap_err();
    assert!(refusal.contains("nothing was changed") && refusal.contains("index.lock"), "{refusal}");
    assert!(work.path(".git/index.lock").exists());
    assert_eq!(staged(&work), [""; 0]);
}

#[test]
fn a_repository_with_no_commit_can_be_staged() {
    let work = Checkout::new();
    work.git("init -q");
    work.write("Lint", "a.txt", "a\n");
    work.write("Docs", "b.txt", "b\n");
    work.act("stage Lint").unwrap();
    assert_eq!(work.git("ls-files"), "a.txt\n");
}
