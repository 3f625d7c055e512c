//! Work that git or a deletion threw away: the warning, and `restore`.

use testkit::process;
use zellij_subagents::changes::discarded;
use zellij_subagents::store::HistoryStore;
use zellij_subagents::system::{Paths, System};

use super::checkout::{Checkout, kinds_and_paths, numbers};

/// What the child's warnings say before their advice.
fn warnings(work: &Checkout, child: &str) -> Vec<String> {
    work.rig.run("history");
    let agents = work.rig.agents("ps --all");
    let agent = agents.iter().find(|agent| agent["name"] == child).unwrap();
    let all = agent["warnings"].as_array().unwrap().iter();
    let texts =
        all.filter(|one| one["kind"] == "discarded").map(|one| one["text"].as_str().unwrap());
    texts.map(|text| text.split(". ").next().unwrap().to_owned()).collect()
}

/// Coder has changed one line and removed another, and has ended.
fn with_work() -> Checkout {
    let work = Checkout::with(&[("a.txt", &numbers(9)), ("b.txt", "b\n")]);
    work.git("branch other");
    work.start(&["Coder", "Other"]);
    work.write("Coder", "a.txt", &coded());
    work.end("Coder");
    work
}

fn coded() -> String {
    numbers(9).replace('3', "three").replace("7\n", "")
}

#[test]
fn each_way_to_discard_warns_and_is_restored_around_later_edits() {
    for line in [
        "git checkout .",
        "git checkout HEAD -- a.txt",
        "git restore a.txt",
        "git switch -f other",
        "git add -A && git reset --hard",
        "rm a.txt && git checkout a.txt",
    ] {
        let work = with_work();
        for part in line.split(" && ") {
            work.shell("Other", part);
        }
        assert_eq!(warnings(&work, "Coder"), ["Discarded by Other: a.txt"], "{line}");
        work.edit("Other", "a.txt", "4", "four");
        assert!(work.rig.run("ps --all").contains("! Discarded by Other: a.txt. `restore "));
        assert!(work.act("undo Coder --yes").unwrap_err().contains("`restore` brings them back"));

        work.act("restore Coder --yes").unwrap();
        assert_eq!(work.read("a.txt"), coded().replace('4', "four"), "{line}");
        assert_eq!(warnings(&work, "Coder"), [""; 0], "{line}");
        assert_eq!(work.lines_of("Coder", "a.txt"), ["three"], "{line}");
        assert_eq!(work.diff("Coder"), ["-3", "+three", "-7"], "{line}");
        assert!(work.listing()[0]["by"].as_array().unwrap().contains(&work.id("Coder")));
        assert!(work.act("restore Coder --yes").unwrap_err().contains("found no work"));
        work.act("undo Coder --yes").unwrap();
        assert_eq!(work.read("a.txt"), numbers(9).replace('4', "four"), "{line}");
    }
}

#[test]
fn a_deleted_file_comes_back_whole_with_its_mode() {
    for line in ["git clean -fdq", "rm -r new"] {
        let work = with_work();
        work.shell("Maker", "mkdir new && echo made > new/run.sh");
        work.shell("Maker", "chmod +x new/run.sh");
        work.end("Maker");
        work.shell("Other", line);
        assert_eq!(warnings(&work, "Maker"), ["Discarded by Other: new/run.sh"], "{line}");
        assert_eq!(warnings(&work, "Coder"), [""; 0]);

        work.act("restore Maker --yes").unwrap();
        work.sh("test -x new/run.sh");
        assert_eq!(warnings(&work, "Maker"), [""; 0]);
        assert_eq!(work.lines_of("Maker", "new/run.sh"), ["made"]);
        assert_eq!(kinds_and_paths(&work.changes("Maker")["files"]), ["created new/run.sh"]);
        work.act("undo Maker --yes").unwrap();
        assert!(!work.path("new/run.sh").exists(), "{line}");
    }

    let work = with_work();
    work.shell("Other", "rm a.txt");
    work.act("restore Coder --yes").unwrap();
    assert_eq!(work.read("a.txt"), coded());
    work.act("undo Coder --yes").unwrap();
    assert_eq!(work.read("a.txt"), numbers(9));
}

#[test]
fn a_discarded_deletion_is_made_again() {
    let work = with_work();
    work.shell("Cleaner", "rm b.txt");
    work.end("Cleaner");
    work.shell("Other", "git checkout b.txt");
    assert_eq!(warnings(&work, "Cleaner"), ["Discarded by Other: b.txt"]);
    work.act("restore Cleaner --yes").unwrap();
    assert!(!work.path("b.txt").exists());
    assert_eq!(warnings(&work, "Cleaner"), [""; 0]);
}

#[test]
fn work_that_git_still_has_is_not_lost() {
    for line in [
        "git stash && git reset --hard",
        "git stash -u && git checkout .",
        "git commit -qam work && git switch -f other",
        "git commit -qam work && rm a.txt",
        "git switch other",
        "mv a.txt c.txt",
    ] {
        let work = with_work();
        work.shell("Other", line);
        assert_eq!(warnings(&work, "Coder"), [""; 0], "{line}");
        assert!(work.act("restore Coder --yes").unwrap_err().contains("found no work"), "{line}");
    }
}

#[test]
fn what_no_other_agent_discarded_raises_no_warning_and_can_be_restored() {
    let ways: [fn(&Checkout); 7] = [
        |work| work.sh("git checkout ."),
        |work| work.sh("rm a.txt"),
        |work| work.during("Other", "git checkout b.txt && make", || work.sh("git checkout a.txt")),
        |work| {
            work.shell("Coder", "git checkout .");
            work.end("Coder");
        },
        |work| work.shell("Other", "git commit -qam work && git reset --hard HEAD~1"),
        |work| work.sh("git stash && git stash drop"),
        |work| {
            work.stop_recorder();
            work.sh("git checkout .");
        },
    ];
    for (number, discard) in ways.iter().enumerate() {
        let work = with_work();
        work.rig.run("history");
        discard(&work);
        assert_eq!(warnings(&work, "Coder"), [""; 0], "{number}");
        work.act("restore Coder --yes").unwrap();
        assert_eq!(work.read("a.txt"), coded(), "{number}");
    }
}

#[test]
fn nobody_is_named_if_two_may_have_done_it() {
    let work = with_work();
    work.during("Third", "git reset --hard", || work.shell("Other", "git checkout ."));
    assert_eq!(warnings(&work, "Coder"), ["Discarded: a.txt"]);
}

#[test]
fn nobody_is_named_for_a_removal_by_a_command_that_failed() {
    let work = with_work();
    let input = serde_json::json!({"command": "rm a.txt && make"});
    let call = serde_json::json!({"tool_name": "Bash", "tool_input": input, "tool_use_id": "rm"});
    work.hook("Other", "PreToolUse", call.clone());
    work.sh("rm a.txt");
    work.hook("Other", "PostToolUseFailure", call);
    assert_eq!(warnings(&work, "Coder"), ["Discarded: a.txt"]);
}

#[test]
fn new_binary_and_crlf_files_are_lost_only_if_git_has_no_copy() {
    let work = Checkout::with(&[(".gitattributes", "*.bat eol=crlf\n"), ("a.bat", "a\r\nb\r\n")]);
    work.git("branch other");
    work.start(&["Coder", "Other"]);
    work.edit("Coder", "a.bat", "b", "B");
    work.write("Coder", "new.bin", "\0new");
    work.end("Coder");
    for line in ["git stash -u && git reset --hard", "git stash pop"] {
        work.shell("Other", line);
        assert_eq!(warnings(&work, "Coder"), [""; 0], "{line}");
    }
    work.shell("Other", "git reset --hard && git clean -f");
    assert_eq!(warnings(&work, "Coder"), ["Discarded by Other: a.bat and 1 more"]);
    work.act("restore Coder --yes").unwrap();
    assert_eq!([work.read("a.bat"), work.read("new.bin")], ["a\r\nB\r\n", "\0new"]);
    work.shell("Other", "git add -A && git commit -qm work && git switch -f other");
    assert_eq!(warnings(&work, "Coder"), [""; 0]);
}

#[test]
fn only_the_uncommitted_part_is_lost_with_a_forced_switch() {
    let work = with_work();
    work.git("commit -qam work");
    work.edit("Late", "a.txt", "9", "nine");
    work.end("Late");
    work.shell("Other", "git switch -f other");
    assert_eq!(warnings(&work, "Coder"), [""; 0]);
    assert_eq!(warnings(&work, "Late"), ["Discarded by Other: a.txt"]);
    work.act("restore Late --yes").unwrap();
    assert_eq!(work.read("a.txt"), numbers(9).replace('9', "nine"));
}

#[test]
fn a_conflict_names_the_line_and_who_and_nothing_is_written() {
    let work = with_work();
    work.edit("Coder", "b.txt", "b", "B");
    work.end("Coder");
    work.shell("Other", "git checkout .");
    work.edit("Other", "a.txt", "3", "drei");
    let refusal = work.act("restore Coder --yes").unwrap_err();
    assert!(refusal.contains("a.txt: line 3 changed since, by Other"), "{refusal}");
    assert!(work.rig.run("restore Coder b.txt --dry-run").contains("change"));
    work.rig.refusal("restore Coder b.txt --yes");
    assert_eq!(work.read("b.txt"), "b\n");

    work.act("restore Coder b.txt --yes").unwrap();
    assert_eq!(work.read("b.txt"), "B\n");
    assert_eq!(warnings(&work, "Coder"), ["Discarded by Other: a.txt"]);
}

#[test]
fn another_file_in_a_deleted_files_place_is_left_alone() {
    let work = with_work();
    work.shell("Other", "rm a.txt");
    work.write("Third", "a.txt", "new\n");
    let refusal = work.act("restore Coder --yes").unwrap_err();
    assert!(refusal.contains("created again since, by Third"), "{refusal}");
}

#[test]
fn the_warning_goes_when_the_work_is_written_again_and_it_never_comes_back_twice() {
    let work = with_work();
    let listed = || {
        work.rig.run("history");
        let system = System::at(Paths { state: work.rig.sandbox.state(), ..Paths::default() });
        let history = HistoryStore::open(system).unwrap().history;
        let losses = discarded::in_checkout(&history, &work.rig.sandbox.project()).unwrap();
        Vec::from_iter(
            losses.iter().map(|loss| serde_json::json!([loss.agent, loss.by, loss.paths])),
        )
    };
    work.shell("Other", "git checkout .");
    let loss = serde_json::json!([work.id("Coder"), work.id("Other"), [work.path("a.txt")]]);
    assert_eq!(listed(), [loss]);

    work.edit("Coder", "a.txt", "3", "three");
    work.edit("Coder", "a.txt", "7\n", "");
    work.end("Coder");
    assert_eq!(warnings(&work, "Coder"), [""; 0]);
    assert!(listed().is_empty());
    work.shell("Other", "git checkout .");
    work.act("restore Coder --yes").unwrap();
    assert_eq!(work.read("a.txt"), coded());
}

#[test]
fn a_try_that_the_agent_gave_up_stays_out() {
    let work = with_work();
    work.shell("Coder", "git checkout .");
    work.edit("Coder", "a.txt", "1", "one");
    work.end("Coder");
    work.shell("Other", "git checkout .");
    work.act("restore Coder --yes").unwrap();
    assert_eq!(work.read("a.txt"), numbers(9).replace('1', "one"));
}

#[test]
fn agents_that_built_on_each_other_are_restored_in_any_order() {
    for order in [["Coder", "Late"], ["Late", "Coder"]] {
        let work = with_work();
        work.edit("Late", "a.txt", "three", "drei");
        work.end("Late");
        work.shell("Other", "git checkout .");
        let (_, said) = work.printed_and_said("restore Late --dry-run");
        assert!(said.contains("built on lines of Coder"), "{said}");
        for child in order {
            work.act(&format!("restore {child} --yes")).unwrap();
        }
        assert_eq!(work.read("a.txt"), coded().replace("three", "drei"));
        for child in order {
            assert_eq!(warnings(&work, child), [""; 0]);
        }
        work.act("undo Late --yes").unwrap();
        assert_eq!(work.read("a.txt"), coded());
    }
}

#[test]
fn a_command_that_discards_and_then_writes_the_file_warns_too() {
    let work = with_work();
    let line = "git checkout . && echo ten >> a.txt";
    work.during("Other", line, || {
        // So the recorder reads both writes as one.
        work.rig.run("history");
        let recorder = work.recorder().unwrap();
        process::signal(recorder, "STOP");
        work.sh(line);
        process::signal(recorder, "CONT");
    });
    assert_eq!(warnings(&work, "Coder"), ["Discarded by Other: a.txt"]);
    work.act("restore Coder --yes").unwrap();
    assert_eq!(work.read("a.txt"), coded() + "ten\n");
    assert_eq!(warnings(&work, "Coder"), [""; 0]);
}

#[test]
fn restoring_everybody_in_any_order_gives_the_file_that_was_discarded() {
    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut children = ["One", "Two", "Three"];
        let work = Checkout::with(&[("a.txt", &numbers(12))]);
        work.start(&children);
        for edit in 0..8 {
            let mut lines =
                Vec::from_iter(work.read("a.txt").lines().map(|line| format!("{line}\n")));
            let start = random.usize(..lines.len() - 1);
            let end = start + random.usize(..3);
            let count = random.usize(usize::from(start == end)..3);
            lines.splice(start..end, (0..count).map(|nth| format!("edit{edit}line{nth}\n")));
            work.write(children[random.usize(..3)], "a.txt", &lines.concat());
        }
        let text = work.read("a.txt");
        let owners = |child| work.lines_of(child, "a.txt");
        let owned = ["One", "Two", "Three"].map(owners);
        work.shell("Other", if random.bool() { "git checkout ." } else { "rm a.txt" });

        random.shuffle(&mut children);
        for child in children {
            work.end(child);
            if let Err(refusal) = work.act(&format!("restore {child} --yes")) {
                assert!(refusal.contains("found no work"), "{seed}: {refusal}");
            }
        }
        assert_eq!(work.read("a.txt"), text, "{seed}");
        assert_eq!(["One", "Two", "Three"].map(owners), owned, "{seed}");
        assert!(!work.rig.run("ps --all").contains("Discarded"), "{seed}");
    }
}

#[test]
fn a_warning_goes_when_anothers_restore_brings_the_work_back() {
    let work = Checkout::with(&[("a.txt", "end")]);
    work.start(&["One", "Two", "Tidy"]);
    work.shell("One", "printf one >> a.txt");
    work.shell("Two", "printf two >> a.txt");
    work.shell("Tidy", "git reset --hard");
    work.end("Two");
    work.act("restore Two --yes").unwrap();
    assert_eq!(work.read("a.txt"), "endonetwo");
    assert!(!work.rig.run("ps --json").contains("discarded"));
}
