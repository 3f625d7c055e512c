//! Claude Code's transcripts, in the shapes that its releases have written.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use testkit::output::listed;

use super::{
    agent, apply_diff, changes, dated, import, outline, prompt, timeless, total, with, work,
};
use crate::cost::reply;
use crate::rig::{BINARY, Rig};

pub fn said(id: &str, output: u64) -> Value {
    reply(id, "claude-haiku-4-5", json!({"output_tokens": output}))
}

/// A reply of one token that makes a call with the reply's id.
pub fn call(id: &str, tool: &str, input: Value) -> Value {
    let mut line = said(id, 1);
    line["message"]["content"] =
        json!([{"type": "tool_use", "id": id, "name": tool, "input": input}]);
    line["message"]["stop_reason"] = "tool_use".into();
    line
}

pub fn result(id: &str, text: &str) -> Value {
    let block = json!({"type": "tool_result", "tool_use_id": id, "content": text});
    json!({"type": "user", "message": {"content": [block]}})
}

/// Writes a transcript below `projects/p`. A line keeps any session and folder that it names.
pub fn file(rig: &Rig, name: &str, first_second: i64, lines: &[Value]) -> PathBuf {
    let usual = json!({"sessionId": name.split(['/', '.']).next(), "cwd": rig.sandbox.project()});
    let lines: Vec<_> = lines.iter().map(|line| with(usual.clone(), line.clone())).collect();
    rig.sandbox.write(format!("home/.claude/projects/p/{name}"), dated(first_second, &lines))
}

#[test]
fn children_count_without_their_main_transcript_and_the_total_says_what_it_lacks() {
    let rig = timeless();
    file(&rig, "s/subagents/agent-a.jsonl", 0, &[said("1", 1)]);
    file(&rig, "s/subagents/workflows/wf_1/agent-b.jsonl", 1, &[said("2", 2)]);
    file(&rig, "s/subagents/workflows/wf_1/journal.jsonl", 1, &[json!({"type": "started"})]);
    file(&rig, "agent-c.jsonl", 2, &[with(said("3", 4), json!({"sessionId": "s"}))]);

    let named = import(&rig);
    assert!(named.contains("session s: the main agent's transcript is gone"), "{named}");
    assert_eq!(named.lines().count(), 1, "{named}");
    let expected =
        ["Subagent 1 done 1", "Subagent 2 done 2", "Subagent 3 done 4", "claude lost null"];
    assert_eq!(outline(&rig), expected);
    let total = total(&rig);
    assert_eq!([&total["tokens"]["output"], &total["cost"]["partial"]], [&json!(7), &json!(true)]);
}

#[test]
fn a_child_in_its_parents_progress_lines_counts_once_with_or_without_its_own_file() {
    let childs = [call("read", "Read", json!({"file_path": "x"})), result("read", "text")];
    let spawn = call("spawn", "Task", json!({"subagent_type": "Explore", "description": "Look"}));
    let mut main = vec![spawn];
    for line in &childs {
        let data = json!({"type": "agent_progress", "agentId": "a", "message": line});
        main.push(json!({"type": "progress", "parentToolUseID": "spawn", "data": data}));
    }
    let ended = json!({"toolUseResult": {"status": "completed", "agentId": "a"}});
    main.push(with(result("spawn", "Found."), ended));

    for has_file in [true, false] {
        let rig = timeless();
        file(&rig, "s.jsonl", 0, &main);
        if has_file {
            file(&rig, "s/subagents/agent-a.jsonl", 1, &childs);
        }
        assert_eq!(import(&rig).contains("a child's transcript is gone"), !has_file);
        assert_eq!(outline(&rig), ["Explore done 1", "claude done 1"]);
        assert_eq!(work(&rig, "a"), json!([1, 1]));
        assert_eq!(agent(&rig, "a")["cost"]["partial"], !has_file);
    }
}

#[test]
fn a_message_that_a_child_repeats_is_its_parents() {
    let rig = timeless();
    let shared = call("1", "Bash", json!({"command": "ls"}));
    file(&rig, "s.jsonl", 0, &[shared.clone(), result("1", "")]);
    let repeated = with(shared, json!({"requestId": "another"}));
    file(&rig, "s/subagents/agent-a.jsonl", 5, &[repeated, result("1", ""), said("2", 10)]);
    import(&rig);
    assert_eq!([work(&rig, "s"), work(&rig, "a")], [json!([1, 1]), json!([0, 10])]);
    assert_eq!(total(&rig)["tokens"]["output"], 11);
}

#[test]
fn what_a_session_copied_from_another_is_the_others_however_it_is_marked() {
    let first = [prompt("A walrus"), call("1", "Bash", json!({"command": "ls"})), result("1", "")];
    for (mark, is_on_each_line) in [
        (json!({"sessionId": "old"}), true),
        (json!({"forkedFrom": {"sessionId": "old"}}), true),
        (json!({"requestSessionId": "old"}), false),
    ] {
        let rig = timeless();
        let old = file(&rig, "old.jsonl", 0, &first);
        let mut lines = first.to_vec();
        for line in lines.iter_mut().filter(|line| is_on_each_line || line["type"] == "assistant") {
            *line = with(line.clone(), mark.clone());
        }
        lines.extend([prompt("Go on"), said("2", 10)]);
        file(&rig, "new.jsonl", 0, &lines);

        assert_eq!(import(&rig), "");
        assert_eq!([work(&rig, "old"), work(&rig, "new")], [json!([1, 1]), json!([0, 10])]);
        assert_eq!(rig.agents("history walrus").len(), 1, "{mark}");

        fs::remove_file(old).unwrap();
        file(&rig, "new.jsonl", 0, &lines);
        assert!(import(&rig).contains("session new: it goes on from a transcript that is gone"));
        assert_eq!(total(&rig)["tokens"]["output"], 11, "{mark}");
    }
}

#[test]
fn a_child_that_moved_to_the_background_stays_with_the_session_that_started_it() {
    let rig = timeless();
    let spawn = call("spawn", "Agent", json!({"description": "Look"}));
    let launched = json!({"toolUseResult": {"status": "async_launched", "agentId": "a"}});
    let launched = with(result("spawn", ""), launched);
    let moved = json!({"type": "continued-in", "continuedInSessionId": "new"});
    file(&rig, "old.jsonl", 0, &[spawn.clone(), launched.clone(), moved]);
    let copy = with(spawn, json!({"requestSessionId": "old"}));
    file(&rig, "new.jsonl", 0, &[copy, launched, said("2", 10)]);
    let child = file(&rig, "old/subagents/agent-a.jsonl", 1, &[said("3", 100)]);
    let link = rig.sandbox.home().join(".claude/projects/p/new/subagents/agent-a.jsonl");
    fs::create_dir_all(link.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(child, link).unwrap();

    assert_eq!(import(&rig), "");
    assert_eq!(outline(&rig), ["Look done 100", "claude done 1", "claude done 10"]);
    assert_eq!(agent(&rig, "a")["parent"], agent(&rig, "old")["id"]);
    assert_eq!(work(&rig, "new"), json!([0, 10]));
}

#[test]
fn two_records_on_one_line_are_both_read() {
    let rig = timeless();
    let path = file(&rig, "s.jsonl", 0, &[said("1", 1), said("2", 2)]);
    fs::write(&path, fs::read_to_string(&path).unwrap().replacen('\n', "", 1)).unwrap();
    assert_eq!(import(&rig), "");
    assert_eq!(outline(&rig), ["claude done 3"]);
}

/// An edit whose result has hunks, in which Claude Code shows a tab as two spaces.
pub fn edit_of_large_file(id: &str, old: &str, new: &str, hunk: [&str; 4]) -> [Value; 2] {
    let input = json!({"file_path": "big.go", "old_string": old, "new_string": new});
    let hunks =
        json!([{"oldStart": 2, "oldLines": 3, "newStart": 2, "newLines": 3, "lines": hunk}]);
    let response = json!({"toolUseResult": {"originalFile": null, "structuredPatch": hunks}});
    [call(id, "Edit", input), with(result(id, ""), response)]
}

#[test]
fn edits_to_a_large_file_have_their_hunks_and_cannot_be_undone() {
    let rig = timeless();
    let first = edit_of_large_file("1", "\tb", "\tB", [" {", "-  b", "+  B", "   c"]);
    let second = edit_of_large_file("2", "\tB", "\tbee", [" {", "-  B", "+  bee", "   c"]);
    file(&rig, "s.jsonl", 0, &[first, second].concat());
    import(&rig);
    assert_eq!(changes(&rig, "s"), ["big.go modified 2 2 false"]);

    rig.sandbox.write("project/big.go", "a\n{\n\tb\n\tc\n}\n");
    apply_diff(&rig, "s");
    assert_eq!(rig.sandbox.read("project/big.go"), "a\n{\n\tbee\n\tc\n}\n");

    rig.sandbox.configure("config.toml", "[history]\nmax_age_days = 100000\ncontent = false\n");
    rig.run("prune");
    assert!(!rig.holds("\tbee"));
}

#[test]
fn an_edit_has_what_an_older_or_a_missing_result_allows() {
    let rig = timeless();
    let edits = json!([{"old_string": "a", "new_string": "A"}]);
    let older = json!({"toolUseResult": {"originalFileContents": "a\nb\n"}});
    let lines = [
        call("1", "MultiEdit", json!({"file_path": "multi", "edits": edits})),
        with(result("1", ""), older),
        call("2", "Write", json!({"file_path": "new", "content": "x\ny\n"})),
        result("2", "File created successfully at: new"),
        call("3", "Edit", json!({"file_path": "plain", "old_string": "a", "new_string": "b"})),
        result("3", "The file has been updated."),
    ];
    file(&rig, "s.jsonl", 0, &lines);
    import(&rig);
    let expected = ["multi modified 1 1 true", "new created 2 0 true", "plain modified 1 1 false"];
    assert_eq!(changes(&rig, "s"), expected);
}

#[test]
fn a_child_whose_last_call_was_denied_by_a_cancel_is_cancelled() {
    let rig = timeless();
    let denied = [call("1", "Bash", json!({})), result("1", "The user cancelled this subagent.")];
    file(&rig, "s.jsonl", 0, &[prompt("Go")]);
    file(&rig, "s/subagents/agent-a.jsonl", 1, &[&denied[..], &[said("2", 1)]].concat());
    let resumed = [prompt("Try again"), said("3", 1)];
    file(&rig, "s/subagents/agent-b.jsonl", 2, &[denied, resumed].concat());
    import(&rig);
    assert_eq!([&agent(&rig, "a")["status"], &agent(&rig, "b")["status"]], ["cancelled", "done"]);
}

#[test]
fn each_request_counts_under_the_repository_and_branch_of_its_time() {
    let rig = timeless();
    let request = |output: u64, cwd: &str, branch: &str| {
        with(said(&output.to_string(), output), json!({"cwd": cwd, "gitBranch": branch}))
    };
    let lines = [
        request(1, "/gone/api", "feature"),
        request(2, "/gone/api/src", "feature"),
        request(10, "/gone/api/src", "main"),
        request(100, "/gone/web", "main"),
    ];
    file(&rig, "s.jsonl", 0, &lines);
    file(&rig, "s/subagents/agent-a.jsonl", 3, &[request(4, "/gone/api", "feature")]);
    import(&rig);

    let usage = rig.command("usage --since 2020-01-01 --by repo,branch --json").output();
    let row = |row: &Value| {
        let key = &row["key"];
        format!("{} {} {}", key["repo"], key["branch"], row["tokens"]["output"]).replace('"', "")
    };
    let mut rows: Vec<_> = listed(&usage.unwrap(), "rows").iter().map(row).collect();
    rows.sort();
    assert_eq!(rows, ["api feature 7", "api main 10", "web main 100"]);
}

#[test]
fn a_removed_worktree_counts_for_its_repository() {
    let rig = timeless();
    rig.sandbox.repository("api", "main");
    let kept = rig.sandbox.path("api/.claude/worktrees/fix/src");
    for (session, cwd) in [("kept", kept), ("gone", "/gone/api/.claude/worktrees/fix".into())] {
        let line = with(prompt("Go"), json!({"cwd": cwd, "gitBranch": "worktree-fix"}));
        file(&rig, &format!("{session}.jsonl"), 0, &[line]);
        import(&rig);
        let main = agent(&rig, session);
        assert_eq!(
            [&main["repo"], &main["branch"], &main["worktree"]],
            ["api", "worktree-fix", "fix"]
        );
    }
}

/// A child's replies, whose output tokens are these powers of two.
fn replies(session: &str, powers: std::ops::Range<u32>) -> Vec<Value> {
    let reply = |power: u32| {
        let mut line = said(&power.to_string(), 1 << power);
        line["message"]["content"] = json!([{"type": "text", "text": format!("Reply {power}.")}]);
        let at = format!("2026-01-05T10:01:{power:02}Z");
        with(line, json!({"uuid": power.to_string(), "sessionId": session, "timestamp": at}))
    };
    powers.map(reply).collect()
}

#[test]
fn a_childs_file_that_a_branch_copied_counts_once_for_the_session_where_it_worked_last() {
    let rig = timeless();
    for session in ["old", "branch"] {
        file(&rig, &format!("{session}.jsonl"), 0, &[prompt("Go")]);
        file(&rig, &format!("{session}/subagents/agent-ended.jsonl"), 0, &replies("old", 10..11));
    }
    let in_branch = [replies("old", 0..5), replies("branch", 5..7)].concat();
    file(&rig, "branch/subagents/agent-went-on.jsonl", 0, &in_branch);
    file(&rig, "old/subagents/agent-went-on.jsonl", 0, &replies("old", 0..5));
    let in_branch = [replies("old", 11..12), replies("branch", 12..13)].concat();
    file(&rig, "branch/subagents/agent-returned.jsonl", 0, &in_branch);
    let resumed = [replies("old", 11..12), replies("old", 13..14)].concat();
    file(&rig, "old/subagents/agent-returned.jsonl", 0, &resumed);

    assert_eq!(import(&rig), "");
    for (child, session, output) in
        [("ended", "old", 1 << 10), ("went-on", "branch", 127), ("returned", "old", 7 << 11)]
    {
        assert_eq!(agent(&rig, child)["parent"], agent(&rig, session)["id"], "{child}");
        assert_eq!(work(&rig, child), json!([0, output]), "{child}");
    }
    assert_eq!(rig.run("logs went-on").matches("Reply 3.").count(), 1);
}

#[test]
fn a_child_that_is_followed_live_through_a_branch_and_back_counts_and_shows_each_reply_once() {
    let rig = timeless();
    let hook = |session: &str, event: &str, fields: Value| {
        let transcript = rig.sandbox.path(format!("home/.claude/projects/p/{session}.jsonl"));
        let fields = with(fields, json!({"transcript_path": transcript}));
        testkit::bridge::hook(rig.sandbox.command(BINARY), session, event, fields);
    };
    let output = || agent(&rig, "a")["tokens"]["output"].clone();
    hook("old", "SessionStart", json!({}));
    let launched = json!({"isAsync": true, "status": "async_launched", "agentId": "a"});
    let spawn = json!({"tool_name": "Agent", "tool_use_id": "call", "tool_response": launched});
    hook("old", "PostToolUse", spawn);
    hook("old", "SubagentStart", json!({"agent_id": "a"}));
    file(&rig, "old/subagents/agent-a.jsonl", 0, &replies("old", 0..5));
    assert_eq!(output(), 31);

    let in_branch = [replies("old", 0..5), replies("branch", 5..7)].concat();
    file(&rig, "branch/subagents/agent-a.jsonl", 0, &in_branch);
    hook("old", "SessionEnd", json!({"reason": "resume"}));
    hook("branch", "SessionStart", json!({"source": "fork"}));
    assert_eq!(output(), 127);

    hook("branch", "SessionEnd", json!({"reason": "resume"}));
    hook("old", "SessionStart", json!({"source": "resume"}));
    let resumed = [replies("old", 0..5), replies("old", 7..8)].concat();
    file(&rig, "old/subagents/agent-a.jsonl", 0, &resumed);
    assert_eq!(output(), 255);

    hook("old", "SubagentStop", json!({"agent_id": "a"}));
    let shown = rig.run("replay a -o -");
    for power in 0..8 {
        assert_eq!(shown.matches(&format!("Reply {power}.")).count(), 1, "{power}");
    }
}

#[test]
fn a_child_whose_file_is_empty_is_named() {
    let rig = timeless();
    let launched = json!({"toolUseResult": {"status": "async_launched", "agentId": "a"}});
    let spawn = call("spawn", "Agent", json!({"description": "Look"}));
    file(&rig, "s.jsonl", 0, &[spawn, with(result("spawn", ""), launched)]);
    rig.sandbox.write("home/.claude/projects/p/s/subagents/agent-a.jsonl", "");
    assert!(import(&rig).contains("a child's transcript is gone"));
    assert_eq!(outline(&rig), ["Look lost null", "claude done 1"]);
    assert_eq!(total(&rig)["cost"]["partial"], true);
}
