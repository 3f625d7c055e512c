//! Whose a change is: an agent's, maybe an agent's, git's, or someone else's.

use serde_json::{Value, json};
use testkit::{process, wait};

use super::checkout::{Checkout, kinds_and_paths, numbers};

const NOTHING: [&str; 0] = [];

#[test]
fn a_codex_child_is_credited_with_sed_mv_and_a_python_heredoc() {
    let work = Checkout::with(&[("a.py", "old = 1\n"), ("b.py", "b\n"), ("c.py", "c = 1\n")]);
    let hook = |event: &str, line: &str| {
        let payload = json!({"hook_event_name": event, "session_id": "root", "agent_id": "coder",
            "cwd": work.path(""), "tool_name": "Bash", "tool_use_id": line.len().to_string(),
            "tool_input": {"command": line}, "tool_response": ""});
        process::feed(&mut work.rig.command("hook codex"), payload.to_string());
    };
    hook("SubagentStart", "");
    let python = "python3 - <<'EOF'\nfrom pathlib import Path\np = Path('c.py')\n\
        p.write_text(p.read_text().replace('1', '2'))\nEOF";
    for line in ["sed -i.bak s/old/new/ a.py && rm a.py.bak", "mv b.py d.py", python] {
        hook("PreToolUse", line);
        work.sh(line);
        hook("PostToolUse", line);
    }
    let changes = work.changes("coder");
    let files = kinds_and_paths(&changes["files"]);
    assert_eq!(files, ["modified a.py", "modified c.py", "renamed d.py"]);
    assert_eq!(json!([changes["maybe"], changes["complete"]]), json!([[], true]));

    hook("SubagentStop", "");
    work.act("undo coder --yes").unwrap();
    assert_eq!(work.git("status --porcelain"), "");
}

#[test]
fn each_command_that_writes_a_path_it_names_is_credited_and_undone() {
    let lines = [
        "echo added >> a.txt",
        "printf 'one\\ntwo\\n' > new.txt",
        "cat > a.txt <<'EOF'\nall new\nEOF",
        "sort -r a.txt | tee sorted.txt",
        "cd src && perl -pi -e 's/b/B/' b.txt",
        "mkdir lib && cp a.txt lib/copy.txt",
        "rm a.txt src/b.txt",
        "rm -r src",
        "mv src lib",
        "mv a.txt src/b.txt",
        "mv a.txt t && mv src/b.txt a.txt && mv t src/b.txt",
        "chmod +x a.txt",
        "python3 -c \"open('a.txt', 'a').write('more\\n')\"",
        "head -c 3000 /dev/urandom > logo.bin",
    ];
    for line in lines {
        let work =
            Checkout::with(&[("a.txt", &numbers(5)), ("src/b.txt", "b\n"), ("logo.bin", "\0old")]);
        work.start(&["Shell"]);
        work.shell("Shell", line);
        let changes = work.changes("Shell");
        assert_eq!(changes["complete"], true, "{line}: {changes}");
        let status = work.git("status --porcelain -uall");
        assert_ne!(status, "");
        for file in work.listing() {
            let told = json!([file["by"], file["maybe_by"], file["by_someone_else"]]);
            assert_eq!(told, json!([[work.id("Shell")], [], false]), "{line}: {file}");
        }
        work.undo("Shell");
        assert_eq!(work.git("status --porcelain"), "", "{line}");
        work.act("redo Shell --yes").unwrap();
        assert_eq!(work.git("status --porcelain -uall"), status, "{line}");
    }
}

#[test]
fn what_only_changed_during_a_call_is_maybe_until_it_is_asked_for() {
    let work =
        Checkout::with(&[("notes.txt", "first\n"), ("lib.rs", "old\n"), ("test_a.py", "a\n")]);
    work.start(&["Tester", "Sibling"]);
    work.during("Tester", "pytest test_a.py", || {
        work.put("test_a.py", "a\nmine\n");
        work.edit("Sibling", "lib.rs", "old", "new");
    });
    work.put("notes.txt", "first\nlater\n");
    work.end("Tester");

    let changes = work.changes("Tester");
    let file = &changes["maybe"][0];
    let told = json!([changes["files"], changes["complete"], file["added"], file["during"]]);
    assert_eq!(told, json!([[], false, 1, "pytest test_a.py"]));
    assert_eq!(kinds_and_paths(&changes["maybe"]), ["modified test_a.py"]);
    assert!(work.rig.run("changes Tester").contains("maybe, during pytest test_a.py"));
    assert_eq!(work.rig.agents("trace Tester")[0]["lines"], Value::Null);
    assert_eq!(work.changes("Sibling")["complete"], true);

    let line = &work.blame("test_a.py")[1];
    assert_eq!(json!([line["agent"], line["maybe_by"]]), json!([null, [work.id("Tester")]]));
    let (patch, said) = work.printed_and_said("diff Tester");
    assert!(patch.is_empty() && said.contains("changed in test_a.py during its calls"), "{said}");
    assert!(work.act("undo Tester --yes").unwrap_err().contains("--maybe"));

    assert_eq!(work.diff("Tester --maybe"), ["+mine"]);
    work.act("undo Tester --maybe --yes").unwrap();
    assert_eq!(work.git("status --porcelain"), " M lib.rs\n M notes.txt\n");
    work.act("redo Tester --yes").unwrap();
    assert_eq!(work.read("test_a.py"), "a\nmine\n");
}

#[test]
fn an_mcp_tool_and_a_background_process_are_maybe() {
    let work = Checkout::with(&[("a.txt", "a\n")]);
    work.start(&["Tool", "Server"]);
    work.call("Tool", json!({"tool_name": "mcp__files__save", "tool_input": {}}), || {
        work.put("saved.txt", "saved\n");
    });
    work.during("Server", "./generate --watch &", || {});
    work.rig.run("history");
    work.put("generated.txt", "generated\n");
    work.end("Server");
    work.put("mine.txt", "mine\n");
    assert_eq!(kinds_and_paths(&work.changes("Tool")["maybe"]), ["created saved.txt"]);
    assert_eq!(kinds_and_paths(&work.changes("Server")["maybe"]), ["created generated.txt"]);
}

#[test]
fn a_person_who_saves_the_named_file_during_a_command_is_not_the_agent() {
    let work = Checkout::with(&[("a.txt", &numbers(9))]);
    work.start(&["Slow"]);
    let edit = "perl -pi -e 's/^2$/two/' a.txt";
    work.during("Slow", &format!("{edit} && cargo test"), || {
        work.sh(edit);
        work.put("a.txt", work.read("a.txt") + "mine\n");
    });
    assert!(!work.diff("Slow").contains(&"+mine".to_owned()));
    assert!(work.diff("Slow --maybe").contains(&"+two".to_owned()));
}

#[test]
fn a_formatter_is_credited_only_with_formatting_at_its_own_moment() {
    let code = "if a < b:\n    start()\nlog('x')\n";
    let work = Checkout::with(&[("a.py", code), ("b.py", code), ("c.py", code)]);
    work.start(&["Tidy"]);
    let test_a_while = || std::thread::sleep(std::time::Duration::from_millis(2100));
    work.during("Tidy", "black a.py b.py c.py && pytest", || {
        work.put("a.py", code.replace('\'', "\""));
        work.put("b.py", code.replace('<', ">"));
        test_a_while();
        work.put("c.py", code.replace("log", "    log"));
        test_a_while();
    });
    let changes = work.changes("Tidy");
    assert_eq!(kinds_and_paths(&changes["files"]), ["modified a.py"]);
    assert_eq!(kinds_and_paths(&changes["maybe"]), ["modified b.py", "modified c.py"]);
}

#[test]
fn a_line_that_a_person_indents_while_an_edit_waits_stays_the_persons() {
    let code = "if ready:\n    start()\nlog()\nname = 'old'\n";
    let work = Checkout::with(&[("a.py", code)]);
    let input = json!({"file_path": "a.py", "old_string": "'old'", "new_string": "'new'"});
    let indented = code.replace("log", "    log");
    work.call("Waiter", json!({"tool_name": "Edit", "tool_input": input}), || {
        work.put("a.py", &indented);
        work.put("a.py", indented.replace("old", "new"));
    });
    assert_eq!(work.lines_of("Waiter", "a.py"), ["name = 'new'"]);
    assert_eq!(work.changes("Waiter")["complete"], true);
    work.undo("Waiter");
    assert_eq!(work.read("a.py"), indented);
}

#[test]
fn a_child_that_stashes_and_pops_has_only_its_own_edit() {
    let work = Checkout::with(&[("a.txt", &numbers(20))]);
    work.start(&["Other", "Stasher"]);
    work.edit("Other", "a.txt", "\n3\n", "\nthree\n");
    work.write("Other", "new.txt", "new\n");
    work.edit("Stasher", "a.txt", "\n15\n", "\nfifteen\n");
    for line in
        ["git stash -u", "true", "git stash pop", "git stash -u && sleep 0.2 && git stash pop"]
    {
        work.shell("Stasher", line);
    }
    assert_eq!(work.diff("Stasher"), ["-15", "+fifteen"]);
    assert_eq!(work.changes("Stasher")["complete"], true);
    assert_eq!(work.lines_of("Other", "a.txt"), ["three"]);
    assert_eq!(work.lines_of("Other", "new.txt"), ["new"]);
    work.undo("Other");
    assert_eq!(work.git("status --porcelain"), " M a.txt\n");
    assert_eq!(work.read("a.txt"), numbers(20).replace("15", "fifteen"));
}

#[test]
fn shell_edits_count_in_the_row_and_collide() {
    let work = Checkout::with(&[("a.txt", &numbers(9))]);
    work.shell("One", "echo ten >> a.txt");
    work.shell("Two", "perl -pi -e 's/^2$/two/' a.txt");
    let rows = || {
        let agents = work.rig.agents("ps").into_iter().skip(1);
        Value::from_iter(agents.map(|agent| json!([agent["lines"], agent["warnings"][0]["text"]])))
    };
    let expected = json!([
        [{"added": 1, "removed": 0}, "Two also edits a.txt"],
        [{"added": 1, "removed": 1}, "One also edits a.txt"],
    ]);
    wait::until(|| if rows() == expected { Ok(()) } else { Err(rows().to_string()) });
}

#[test]
fn an_ignored_file_is_recorded_only_when_a_call_names_it() {
    let work = Checkout::with(&[(".gitignore", "*.log\nbuild/\n")]);
    work.start(&["Builder"]);
    work.during("Builder", "make", || work.sh("mkdir build; date > build/out; date > make.log"));
    let changes = work.changes("Builder");
    assert_eq!(json!([changes["files"], changes["complete"]]), json!([[], true]));
    work.shell("Builder", "echo note > notes.log");
    assert_eq!(kinds_and_paths(&work.changes("Builder")["files"]), ["created notes.log"]);
    assert!(work.listing().is_empty());
}

#[test]
fn each_file_is_listed_under_its_own_repository() {
    let work = Checkout::with(&[("a.txt", "a\n"), (".gitignore", "vendor\n")]);
    for folder in ["project/vendor/nested", "second"] {
        work.rig.sandbox.write(format!("{folder}/b.txt"), "b\n");
        work.sh(&format!("cd ../{folder} && git init -q && git add -A && git commit -qm first"));
    }
    work.edit("Roamer", "a.txt", "a", "A");
    work.shell("Roamer", "cd vendor/nested && echo nested >> b.txt");
    work.shell("Roamer", "cd ../second && echo second >> b.txt");

    let changes = work.changes("Roamer");
    let files = changes["files"].as_array().unwrap().iter();
    let places = Value::from_iter(files.map(|file| json!([file["root"], file["path"]])));
    let root = |folder| work.rig.sandbox.path(folder);
    let expected = json!([
        [root("project"), "a.txt"],
        [root("project/vendor/nested"), "b.txt"],
        [root("second"), "b.txt"]
    ]);
    assert_eq!(places, expected);
    assert_eq!(work.diff("Roamer"), ["-a", "+A"]);
    assert!(work.printed_and_said("diff Roamer").1.contains("Run `diff` there"));
    let there = work.rig.command("diff Roamer").current_dir(root("second")).output().unwrap();
    assert!(String::from_utf8(there.stdout).unwrap().ends_with(" b\n+second\n"));

    work.undo("Roamer");
    let texts = ["a.txt", "vendor/nested/b.txt", "../second/b.txt"].map(|name| work.read(name));
    assert_eq!(texts, ["a\n", "b\n", "b\n"]);
}

#[test]
fn outside_git_commands_are_credited_too() {
    let work = Checkout::new();
    work.put("a.txt", "a\n");
    work.put("docs/b.txt", "b\n");
    work.start(&["Shell"]);
    work.shell("Shell", "echo more >> a.txt");
    work.during("Shell", "./generate", || work.put("docs/b.txt", "b\ngenerated\n"));
    assert_eq!(work.diff("Shell"), ["+more"]);
    assert_eq!(work.diff("Shell docs"), NOTHING);
    assert_eq!(work.diff("Shell docs --maybe"), ["+generated"]);
    assert_eq!(kinds_and_paths(&work.listing().into()), ["modified a.txt", "modified docs/b.txt"]);
}

#[test]
fn a_first_call_that_starts_the_recorder_is_credited() {
    let work = Checkout::with(&[("a.txt", "a\n"), ("b.txt", "b\n")]);
    work.put("b.txt", "b\nmine\n");
    work.shell("Quick", "echo one >> a.txt; echo two >> b.txt");
    assert_eq!(work.diff("Quick"), ["+one", "+two"]);
    assert_eq!(work.changes("Quick")["complete"], true);
}

#[test]
fn what_changes_while_a_command_is_under_run_may_be_its_own() {
    let work = Checkout::with(&[("a.txt", "a\n")]);
    work.rig.sandbox.script("generate", "echo more >> a.txt");
    work.rig.run("run --name Generator -- ../generate");
    let id = work.rig.agents("history")[0]["id"].clone();
    let file = &work.listing()[0];
    let authors = json!([file["by"], file["maybe_by"], file["by_someone_else"]]);
    assert_eq!(authors, json!([[], [id], false]));
    assert_eq!(work.diff(&format!("{} --maybe", id.as_str().unwrap())), ["+more"]);
}

#[test]
fn a_file_that_a_script_makes_and_its_command_removes_is_no_change() {
    let work = Checkout::with(&[("a.txt", "a\n")]);
    work.start(&["Coder"]);
    work.during("Coder", "./report; rm report.txt", || {
        work.put("report.txt", "text\n");
        work.rig.run("history");
        work.sh("rm report.txt");
    });
    assert_eq!(work.changes("Coder"), json!({"files": [], "maybe": [], "complete": true}));
}

#[test]
fn a_copy_of_a_folder_is_credited_only_with_that_folders_files() {
    let work = Checkout::with(&[("web/a.txt", "a\n")]);
    work.start(&["Coder"]);
    work.during("Coder", "cp -r web site && make", || {
        work.sh("cp -r web site");
        work.put("site/mine.txt", "mine\n");
    });
    let changes = work.changes("Coder");
    assert_eq!(kinds_and_paths(&changes["files"]), ["created site/a.txt"]);
    assert_eq!(kinds_and_paths(&changes["maybe"]), ["created site/mine.txt"]);
}

#[test]
fn a_file_that_is_replaced_through_a_temporary_file_is_credited() {
    let work = Checkout::with(&[("a.txt", "old\n")]);
    work.start(&["Coder"]);
    work.shell("Coder", "sed s/old/new/ a.txt > ../tmp.$$ && mv ../tmp.$$ a.txt");
    assert_eq!(work.diff("Coder"), ["-old", "+new"]);
}

#[test]
fn a_change_in_a_worktree_that_the_same_command_made_is_listed() {
    let work = Checkout::with(&[("a.txt", "a\n")]);
    work.start(&["Coder"]);
    work.shell("Coder", "git worktree add -q ../other -b other && cd ../other && echo b >> a.txt");
    assert_eq!(work.changes("Coder")["complete"], false);
    assert_eq!(work.diff("Coder --maybe"), ["+b"]);
}

#[test]
fn a_file_that_an_agent_moved_away_and_back_is_left_alone() {
    let work = Checkout::with(&[("a.txt", "a\n"), ("old/b.txt", "b\n")]);
    work.put("mine.txt", "mine\n");
    work.start(&["Coder"]);
    for line in ["mv a.txt mine.txt ..", "mv ../a.txt ../mine.txt .", "rm -r old"] {
        work.shell("Coder", line);
    }
    assert_eq!(work.rig.names("history --file old"), ["Coder"]);
    let authors = work.listing().into_iter().map(|file| json!([file["path"], file["by"]]));
    let expected = [json!(["mine.txt", []]), json!(["old/b.txt", [work.id("Coder")]])];
    assert_eq!(Vec::from_iter(authors), expected);

    work.undo("Coder");
    assert_eq!(
        ["a.txt", "mine.txt", "old/b.txt"].map(|name| work.read(name)),
        ["a\n", "mine\n", "b\n"]
    );
}

#[test]
fn an_edit_that_is_reported_twice_counts_once() {
    let work = Checkout::with(&[("a.txt", "old\n")]);
    work.start(&["Coder"]);
    let input = json!({"file_path": "a.txt", "old_string": "old", "new_string": "new"});
    let call = json!({"tool_name": "Edit", "tool_use_id": "twice", "tool_input": input});
    for event in ["PreToolUse", "PostToolUse"] {
        work.hook("Coder", event, call.clone());
        work.hook("Coder", event, call.clone());
        if event == "PreToolUse" {
            work.put("a.txt", "new\n");
        }
    }
    assert_eq!(work.rig.agents("trace Coder")[0]["lines"], json!({"added": 1, "removed": 1}));
}
