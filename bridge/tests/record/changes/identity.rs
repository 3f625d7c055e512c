//! A line keeps its author among like blocks, through a formatter, and through whatever git does.

use std::fs;

use serde_json::json;
use testkit::output::succeeded;
use testkit::process;
use testkit::sandbox::require;

use super::checkout::{Checkout, numbers};

fn function(name: &str) -> String {
    format!("def {name}():\n    check()\n    return page()\n\n")
}

#[test]
fn a_removed_guard_comes_back_on_its_own_function() {
    let guarded = format!("@route\n@login_required\n{}", function("admin"));
    let work = Checkout::with(&[("app.py", &guarded)]);
    work.edit("Lint", "app.py", "@login_required\n", "");
    let about = format!("@route\n{}", function("about"));
    work.put("app.py", about.clone() + &work.read("app.py"));
    work.undo("Lint");
    assert_eq!(work.read("app.py"), about + &guarded);
}

#[test]
fn the_function_between_a_deleted_one_and_a_like_new_one_is_not_blamed() {
    let [first, between, last] = ["first", "between", "last"].map(function);
    let work = Checkout::with(&[("app.py", &[&*first, &between].concat())]);
    work.edit("Mover", "app.py", &first, "");
    work.shell("Mover", &format!("cat >> app.py <<'EOF'\n{last}EOF"));
    let credited = work.blame("app.py").into_iter().map(|line| line["name"] == "Mover");
    assert_eq!(Vec::from_iter(credited), [[false; 4], [true; 4]].concat());
    work.undo("Mover");
    assert_eq!(work.git("status --porcelain"), "");
}

#[test]
fn lines_that_a_hook_formats_after_each_edit_stay_the_childs() {
    let code = "import os\n\n\ndef main():\n    pass\n";
    let work = Checkout::with(&[("app.py", code)]);
    let format = || {
        let wrapped = "send(\n        \"name\",\n        \"address\",\n    )";
        work.put(
            "app.py",
            work.read("app.py").replace("send('name','address')", wrapped).replace('\'', "\""),
        );
    };
    // The hook runs beside ours, so it may write before our hook or after it.
    let input = json!({"file_path": "app.py", "old_string": "pass", "new_string": "send('name','address')"});
    work.call("Coder", json!({"tool_name": "Edit", "tool_input": input}), || {
        work.put("app.py", code.replace("pass", "send('name','address')"));
        format();
    });
    work.edit("Coder", "app.py", "import os\n", "import os\nNAME = 'app'\n");
    format();

    let own = ["NAME = \"app\"", "    send(", "        \"name\",", "        \"address\",", "    )"];
    assert_eq!(work.lines_of("Coder", "app.py"), own);
    let added = work.diff("Coder").into_iter().filter(|line| line.starts_with('+'));
    assert_eq!(Vec::from_iter(added), own.map(|line| format!("+{line}")));
    assert_eq!(work.changes("Coder")["complete"], true);
    let formatted = work.read("app.py");
    work.undo("Coder");
    assert_eq!(work.read("app.py"), code);
    work.act("redo Coder --yes").unwrap();
    assert_eq!(work.read("app.py"), formatted);
}

#[test]
fn children_that_changed_neighbouring_lines_can_each_be_undone() {
    for (undone, left) in [("One", "4\nfive\n"), ("Two", "four\n5\n")] {
        let work = Checkout::with(&[("a.txt", &numbers(9))]);
        work.edit("One", "a.txt", "4", "four");
        work.edit("Two", "a.txt", "5", "five");
        work.undo(undone);
        assert_eq!(work.read("a.txt"), numbers(9).replace("4\n5\n", left));
    }
}

#[test]
fn lines_keep_their_author_through_git() {
    let moves = [
        "git commit -qam work && git checkout -q other && sleep 0.1 && git checkout -q -",
        "git commit -qam work && git rebase -q other",
        "git commit -qam work && git merge -q --no-edit other",
        "git stash -q && git checkout -q other && sleep 0.1 && git stash pop -q",
        "git commit -qam work && git reset -q --hard other && sleep 0.1 && git cherry-pick HEAD@{1}",
    ];
    for line in moves {
        for is_agents_call in [true, false] {
            let work = Checkout::with(&[("a.txt", &numbers(20))]);
            work.sh("git checkout -qb other && echo upstream >> a.txt && git commit -qam other && git checkout -q -");
            work.start(&["Coder", "Mover"]);
            work.edit("Coder", "a.txt", "\n3\n", "\nthree\n");
            if is_agents_call {
                work.shell("Mover", line);
            } else {
                work.sh(line);
            }
            assert_eq!(work.lines_of("Coder", "a.txt"), ["three"], "{line}");
            let changes = work.changes("Mover");
            assert_eq!(json!([changes["files"], changes["complete"]]), json!([[], true]), "{line}");
            work.undo("Coder");
            assert!(work.read("a.txt").starts_with(&numbers(20)), "{line}");
        }
    }
}

#[test]
fn lines_keep_their_author_when_a_person_renames_the_file() {
    for is_recorder_stopped in [false, true] {
        let work = Checkout::with(&[("a.txt", &numbers(9))]);
        work.start(&["Coder"]);
        work.edit("Coder", "a.txt", "3", "three");
        if is_recorder_stopped {
            work.stop_recorder();
        }
        work.sh("mkdir src && mv a.txt src/b.txt");
        assert_eq!(work.lines_of("Coder", "src/b.txt"), ["three"], "{is_recorder_stopped}");
        work.undo("Coder");
        assert_eq!(work.read("src/b.txt"), numbers(9));
        assert!(!work.path("a.txt").exists());
    }
}

#[test]
fn nothing_is_undone_or_staged_while_the_recorder_is_behind() {
    let work = Checkout::with(&[("a.txt", &numbers(9))]);
    work.edit("Coder", "a.txt", "3", "three");
    work.rig.run("history");
    let recorder = work.recorder().unwrap();
    process::signal(recorder, "STOP");
    work.edit("Coder", "a.txt", "7", "seven");
    work.end("Coder");
    let written = work.read("a.txt");

    let outcomes = std::thread::scope(|scope| {
        let acts = ["undo Coder --yes", "stage Coder"].map(|act| scope.spawn(|| work.act(act)));
        acts.map(|act| act.join().unwrap())
    });
    process::signal(recorder, "CONT");
    for outcome in outcomes {
        assert!(outcome.unwrap_err().contains("still being recorded"));
    }
    assert_eq!(work.read("a.txt"), written);

    work.act("undo Coder --yes").unwrap();
    assert_eq!(work.read("a.txt"), numbers(9));
}

#[test]
fn what_changed_while_nothing_was_recorded_is_kept() {
    let work = Checkout::with(&[("a.txt", &numbers(9))]);
    work.edit("Coder", "a.txt", "3", "three");
    work.stop_recorder();
    work.put("a.txt", format!("mine\n{}", work.read("a.txt")));
    work.shell("Coder", "echo ten >> a.txt");
    assert_eq!(work.lines_of("Coder", "a.txt"), ["three", "ten"]);
    work.undo("Coder");
    assert_eq!(work.read("a.txt"), format!("mine\n{}", numbers(9)));
}

#[test]
#[ignore = "needs Linux, with faketime"]
fn the_order_of_edits_does_not_rest_on_the_clock() {
    let mut work = Checkout::with(&[("a.txt", &numbers(9))]);
    let mut faketime = work.rig.sandbox.command(require("faketime"));
    let library =
        succeeded(&faketime.args(["-m", "-f", "+0", "printenv", "LD_PRELOAD"]).output().unwrap());
    let offset = work.rig.sandbox.write("offset", "+0");
    let sandbox = work.rig.sandbox.set("LD_PRELOAD", library.trim());
    sandbox.set("FAKETIME_TIMESTAMP_FILE", &offset).set("FAKETIME_NO_CACHE", "1");
    sandbox.set("FAKETIME_DONT_FAKE_MONOTONIC", "1").set("NO_FAKE_STAT", "1");

    work.edit("Coder", "a.txt", "3", "first");
    work.rig.run("history");
    fs::write(&offset, "-1h").unwrap();
    work.edit("Coder", "a.txt", "first", "second");
    let written_at =
        work.blame("a.txt")[2]["at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    assert!(written_at.duration_until(jiff::Timestamp::now()).as_mins() > 50, "{written_at}");

    assert_eq!(work.diff("Coder"), ["-3", "+second"]);
    fs::write(&offset, "+0").unwrap();
    work.undo("Coder");
    assert_eq!(work.read("a.txt"), numbers(9));
}
