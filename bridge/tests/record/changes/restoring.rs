//! What an undo leaves of a file besides its lines, and what it says before it asks.

use std::fs;
use std::os::unix::fs::{MetadataExt, chown};

use super::checkout::{Checkout, kinds_and_paths, numbers};

fn mode(work: &Checkout, name: &str) -> u32 {
    work.path(name).metadata().unwrap().mode() & 0o777
}

#[test]
fn a_tracked_empty_file_is_modified_and_emptied_again() {
    let work = Checkout::with(&[("__init__.py", "")]);
    work.write("Coder", "__init__.py", "import app\n");
    assert_eq!(kinds_and_paths(&work.changes("Coder")["files"]), ["modified __init__.py"]);
    work.undo("Coder");
    assert_eq!(work.read("__init__.py"), "");
}

#[test]
fn a_new_file_that_was_made_executable_is_undone() {
    for is_by_agent in [true, false] {
        let work = Checkout::with(&[("a.txt", "a\n")]);
        work.write("Coder", "run.sh", "echo run\n");
        if is_by_agent {
            work.shell("Coder", "chmod +x run.sh");
        } else {
            work.sh("chmod +x run.sh");
        }
        work.undo("Coder");
        assert!(!work.path("run.sh").exists());
        work.act("redo Coder --yes").unwrap();
        assert_eq!(mode(&work, "run.sh") & 0o100, 0o100, "{is_by_agent}");
    }
}

#[test]
fn a_deleted_executable_with_no_last_newline_comes_back_as_it_was() {
    let work = Checkout::new();
    work.sh("printf 'echo run' > run.sh && chmod 750 run.sh");
    work.commit();
    work.shell("Cleaner", "rm run.sh");
    work.undo("Cleaner");
    assert_eq!((work.read("run.sh"), mode(&work, "run.sh")), ("echo run".into(), 0o750));
}

#[test]
fn a_new_file_stays_for_the_lines_that_others_added() {
    let work = Checkout::with(&[("a.txt", "a\n")]);
    work.write("One", "new.txt", "one\n");
    work.shell("Two", "echo two >> new.txt");
    work.undo("One");
    assert_eq!(work.read("new.txt"), "two\n");
    work.undo("Two");
    assert!(!work.path("new.txt").exists());
    for child in ["One", "Two"] {
        work.act(&format!("redo {child} --yes")).unwrap();
    }
    assert_eq!(work.read("new.txt"), "one\ntwo\n");
}

#[test]
fn a_deleted_file_that_a_person_made_again_is_left_alone() {
    let work = Checkout::with(&[("a.txt", "a\n")]);
    work.shell("Cleaner", "rm a.txt");
    work.rig.run("history");
    work.put("a.txt", "mine\n");
    work.end("Cleaner");
    let refusal = work.act("undo Cleaner --yes").unwrap_err();
    assert!(refusal.contains("created again since, by someone else"), "{refusal}");
}

#[test]
fn a_stashed_edit_is_not_found_and_is_undone_once_it_is_back() {
    let work = Checkout::with(&[("a.txt", &numbers(9))]);
    work.edit("Coder", "a.txt", "3", "three");
    work.end("Coder");
    work.git("stash");
    let refusal = work.act("undo Coder --yes").unwrap_err();
    assert!(refusal.contains("found none of the edits of Coder"), "{refusal}");
    work.git("stash pop");
    work.act("undo Coder --yes").unwrap();
    assert_eq!(work.git("status --porcelain"), "");
}

#[test]
fn hard_links_the_owner_and_extended_attributes_are_kept() {
    let work = Checkout::with(&[("linked.txt", "old\n"), ("marked.txt", "old\n")]);
    fs::hard_link(work.path("linked.txt"), work.path("../second-name")).unwrap();
    xattr::set(work.path("marked.txt"), "user.mark", b"kept").unwrap();
    // Only root can give a file away. For anybody else the owner is checked as it is.
    let _ = chown(work.path("marked.txt"), Some(1234), Some(1234));
    let owner = || work.path("marked.txt").metadata().map(|file| (file.uid(), file.gid())).unwrap();
    let before = owner();
    for name in ["linked.txt", "marked.txt"] {
        work.edit("Coder", name, "old", "much newer");
    }
    work.undo("Coder");
    assert_eq!([work.read("../second-name"), work.read("marked.txt")], ["old\n", "old\n"]);
    assert_eq!(xattr::get(work.path("marked.txt"), "user.mark").unwrap().unwrap(), b"kept");
    assert_eq!(owner(), before);
}

#[test]
fn a_staged_rename_is_said_with_how_to_unstage_it() {
    let work = Checkout::with(&[("a.txt", &numbers(9))]);
    work.shell("Mover", "git mv a.txt b.txt");
    let (_, said) = work.printed_and_said("undo Mover --dry-run");
    assert!(
        said.contains("`git restore --staged -- a.txt b.txt`") && !said.contains("committed"),
        "{said}"
    );
    work.undo("Mover");
    work.git("restore --staged -- a.txt b.txt");
    assert_eq!(work.git("status --porcelain"), "");
}

#[test]
fn committed_work_and_an_incomplete_record_are_said_before_undo_asks() {
    let work = Checkout::with(&[("a.txt", &numbers(9)), ("b.txt", "b\n")]);
    work.start(&["Coder"]);
    work.edit("Coder", "a.txt", "3", "three");
    assert_eq!(work.printed_and_said("undo Coder --dry-run").1, "");
    work.git("commit -qam work");
    work.edit("Coder", "b.txt", "b", "B");
    work.during("Coder", "./generate", || work.put("c.txt", "c\n"));
    work.end("Coder");

    let key = testkit::bridge::key(work.rig.sandbox.command(crate::rig::BINARY), "edit");
    let said = testkit::bridge::with_key(&mut work.rig.command("undo Coder"), &key).unwrap_err();
    for words in
        ["work in a.txt is committed already", "changed in c.txt during", "nobody can be asked"]
    {
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn one_child_comes_back_after_its_whole_family_was_undone() {
    let work = Checkout::with(&[("a.txt", &numbers(9))]);
    work.edit("One", "a.txt", "3", "three");
    work.edit("Two", "a.txt", "4", "four");
    work.write("Two", "b.txt", "b\n");
    for child in ["One", "Two"] {
        work.end(child);
    }
    work.main_hook("Stop", serde_json::json!({}));
    work.act("undo main --tree --yes").unwrap();
    work.act("redo One --yes").unwrap();
    assert_eq!(work.read("a.txt"), numbers(9).replace('3', "three"));
    assert!(!work.path("b.txt").exists());
    work.act("redo main --yes").unwrap();
    assert_eq!(work.diff("Two"), ["-4", "+four", "+b"]);
    assert_eq!(work.lines_of("Two", "a.txt"), ["four"]);
}

#[test]
fn a_line_that_an_agent_changed_and_changed_back_stays() {
    let work = Checkout::with(&[("a.txt", "old\n")]);
    work.put("a.txt", "mine\n");
    work.edit("Coder", "a.txt", "mine", "broken");
    work.edit("Coder", "a.txt", "broken", "mine");
    work.end("Coder");
    let refusal = work.act("undo Coder --yes").unwrap_err();
    assert!(refusal.contains("took its own edits back"), "{refusal}");
    assert_eq!(work.read("a.txt"), "mine\n");
}
