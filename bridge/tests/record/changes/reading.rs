//! `changes`, `diff`, `blame`, collisions, and what leaves the machine.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use testkit::output::listed;
use testkit::{Pty, wait};

use super::checkout::{Checkout, numbers};

/// Lint's two edits have one of Explore's between them.
fn shared_file() -> Checkout {
    let work = Checkout::new();
    work.put("src/a.rs", numbers(30));
    work.commit();
    work.edit("Lint", "src/a.rs", "\n3\n", "\nthree\n");
    work.edit("Explore", "src/a.rs", "\n5\n", "\nfive\nand a half\n");
    work.edit("Lint", "src/a.rs", "\n25\n", "\n");
    work
}

#[test]
fn a_diff_has_one_agents_edits_alone_and_git_applies_it() {
    let work = shared_file();
    let changes = work.changes("Lint");
    let file = &changes["files"][0];
    let told = json!([
        file["path"],
        file["kind"],
        file["added"],
        file["removed"],
        file["also_changed_by"]
    ]);
    assert_eq!(told, json!(["src/a.rs", "modified", 1, 2, [work.id("Explore")]]));
    assert_eq!(changes["complete"], true);
    assert!(work.rig.run("changes main").contains("add --tree"));
    assert_eq!(work.changes("main --tree")["files"][0]["added"], 3);
    work.apply_alone("Lint");
    assert_eq!(
        work.read("src/a.rs"),
        numbers(30).replace("\n3\n", "\nthree\n").replace("\n25\n", "\n")
    );
}

#[test]
fn bytes_modes_and_odd_names_survive() {
    let work = Checkout::new();
    let odd = "a \"b\"\tü.txt";
    let latin = b"caf\xe9\r\nold\r\nend";
    work.put("latin one.sh", latin);
    fs::set_permissions(work.path("latin one.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    work.commit();
    work.edit("Lint", "latin one.sh", "old", "PASSWORD=hunter2");
    work.write("Lint", odd, "no end");
    work.write("Lint", "empty", "");
    work.apply_alone("Lint");
    assert_eq!(fs::read(work.path("latin one.sh")).unwrap(), b"caf\xe9\r\nPASSWORD=hunter2\r\nend");
    assert_eq!([work.read(odd), work.read("empty")], ["no end", ""]);

    work.end("Lint");
    work.act("undo Lint --yes").unwrap();
    assert_eq!(work.git("status --porcelain"), "");
    assert_eq!(work.path("latin one.sh").metadata().unwrap().permissions().mode() & 0o777, 0o755);
}

#[test]
fn blame_and_history_name_who_wrote() {
    let work = shared_file();
    work.put("src/a.rs", format!("mine\n{}", work.read("src/a.rs")));
    let lines = listed(&work.rig.command("blame src/a.rs --json").output().unwrap(), "lines");
    let credited = lines.iter().filter(|line| !line["agent"].is_null());
    let credited =
        Value::from_iter(credited.map(|line| json!([line["line"], line["name"], line["text"]])));
    assert_eq!(
        credited,
        json!([[4, "Lint", "three"], [6, "Explore", "five"], [7, "Explore", "and a half"]])
    );
    work.write("Docs", "b.md", "text\n");
    for path in ["src/a.rs", "./src", "a.rs"] {
        assert_eq!(work.rig.names(&format!("history --file {path}")), ["Explore", "Lint"]);
    }
}

#[test]
fn live_siblings_collide_but_not_across_worktrees() {
    let work = shared_file();
    work.git("worktree add -q ../other");
    let other = work.rig.sandbox.path("other");
    let input = json!({"file_path": "src/a.rs", "content": "apart\n"});
    let call = json!({"tool_name": "Write", "tool_input": input, "cwd": other});
    work.call("Apart", call, || fs::write(other.join("src/a.rs"), "apart\n").unwrap());
    assert_eq!(work.changes("Apart")["files"][0]["path"], "src/a.rs");
    let warnings =
        || Value::from_iter(work.rig.agents("ps").iter().map(|agent| agent["warnings"].clone()));
    let also = |name| json!([{"kind": "same_file", "text": format!("{name} also edits src/a.rs")}]);
    assert_eq!(warnings(), json!([[], also("Explore"), also("Lint"), []]));
    assert_eq!(work.rig.agents("trace Lint")[0]["warnings"], also("Explore"));
    work.end("Lint");
    assert_eq!(warnings(), json!([[], [], [], []]));
}

#[test]
fn an_edit_reaches_the_tree_with_nobody_reading_the_history() {
    let work = Checkout::new();
    work.write("Docs", "b.md", "one\ntwo\n");
    wait::that("its lines", || {
        work.rig.agents("ps")[1]["lines"] == json!({"added": 2, "removed": 0})
    });
}

#[test]
fn what_was_not_seen_is_said_and_never_counted_as_zero() {
    let work = Checkout::new();
    let call = json!({"tool_name": "Bash", "tool_use_id": "1", "tool_input": {"command": "make"}});
    work.hook("Lint", "PreToolUse", call);
    work.put("logo.png", b"\x89PNG\0old");
    work.write("Lint", "logo.png", "text");
    work.put("huge.txt", format!("first\n{}", "line\n".repeat(1 << 20)));
    work.edit("Lint", "huge.txt", "first", "second");
    let changes = work.changes("Lint");
    assert_eq!(changes["complete"], false);
    let files = changes["files"].as_array().unwrap().iter();
    let told = files.map(|file| json!([file["added"], file["removed"], file["undoable"]]));
    assert_eq!(Value::from_iter(told), json!([[null, null, false], [null, null, true]]));
    let table = work.rig.run("changes Lint");
    for text in ["no diff: it is binary", "larger than 4 MiB", "+? −?", "Bash is still running"] {
        assert!(table.contains(text), "{table}");
    }
}

#[test]
fn without_content_only_paths_and_counts_are_kept() {
    let work = Checkout::new();
    work.rig.sandbox.configure("config.toml", "[history]\ncontent = false\n");
    work.put("a.txt", "old-marker\nrest-marker\n");
    let input =
        json!({"file_path": "a.txt", "old_string": "old-marker", "new_string": "new-marker"});
    work.call("Lint", json!({"tool_name": "Edit", "tool_input": input}), || {
        assert!(!work.rig.holds("-marker"));
        work.put("a.txt", "new-marker\nrest-marker\n");
    });
    work.write("Lint", "b.txt", "new-marker\n");
    let files = work.changes("Lint")["files"].clone();
    let told =
        [0, 1].map(|nth| json!([files[nth]["kind"], files[nth]["added"], files[nth]["missing"]]));
    assert_eq!(told, [json!(["modified", 1, "not_kept"]), json!(["created", 1, "not_kept"])]);
    assert!(!work.rig.holds("-marker"));
}

#[test]
fn texts_go_with_their_agent_and_are_masked_on_their_way_out() {
    let work = Checkout::new();
    work.put("run.sh", "sk-ant-api03-NotARealKey0000\nKEPT=kept-marker\n");
    work.write("Lint", "run.sh", "PASSWORD=hunter2\n");
    work.end("Lint");
    assert!(work.rig.run("diff Lint").contains("+PASSWORD=hunter2"));
    for command in ["export", "replay main -o -"] {
        let shared = work.rig.run(command);
        assert!(
            shared.contains("+PASSWORD=***") && shared.contains("-KEPT=kept-marker"),
            "{command}"
        );
        assert!(!shared.contains("hunter2") && !shared.contains("NotARealKey"), "{command}");
        assert!(!work.rig.run(&format!("{command} --no-content")).contains("kept-marker"));
    }
    work.rig.sandbox.configure("config.toml", "[history]\ncontent = false\n");
    work.rig.run("prune");
    assert!(!work.rig.holds("kept-marker"));
}

#[test]
fn at_a_terminal_a_diff_is_coloured_paged_and_harmless() {
    let work = Checkout::new();
    work.write("Lint", "a.txt", "plain\x1b[2Jtext\n");
    let mut diff = work.rig.command("diff Lint");
    Pty::spawn(diff.env("GIT_PAGER", "cat >../paged"), 80, 24).wait_exit();
    assert!(work.rig.sandbox.read("paged").contains("\x1b[32m+plaintext\x1b[m\n"));
}
