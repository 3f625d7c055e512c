//! `import`, on captures of the real harnesses and on their older formats.

mod again;
mod claude;
mod codex;
mod copilot;
mod folders;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use testkit::harness::recorded;
use testkit::output::listed;
use testkit::sandbox::files_below;

use crate::cost::{reply, write};
use crate::rig::Rig;

const KEEP_ALL: &str = "[history]\nmax_age_days = 100000\n";

fn with_home(capture: &Path) -> Rig {
    let rig = Rig::starting(0);
    for file in files_below(&capture.join("home")) {
        rig.sandbox.write(file.strip_prefix(capture).unwrap(), fs::read(&file).unwrap());
    }
    rig.sandbox.configure("config.toml", KEEP_ALL);
    rig
}

fn home(rig: &Rig) -> Vec<(PathBuf, Vec<u8>)> {
    files_below(&rig.sandbox.home())
        .into_iter()
        .map(|path| (path.clone(), fs::read(path).unwrap()))
        .collect()
}

/// `name status output-tokens` of each agent.
fn outline(rig: &Rig) -> Vec<String> {
    let line = |agent: &Value| {
        format!("{} {} {}", agent["name"], agent["status"], agent["tokens"]["output"])
            .replace('"', "")
    };
    let mut lines: Vec<_> = rig.agents("history").iter().map(line).collect();
    lines.sort();
    lines
}

/// A rig that keeps sessions of any age.
fn timeless() -> Rig {
    let rig = Rig::starting(60);
    rig.sandbox.configure("config.toml", KEEP_ALL);
    rig
}

/// Imports, and returns what was named on stderr.
#[track_caller]
fn import(rig: &Rig) -> String {
    let output = rig.command("import").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[track_caller]
fn agent(rig: &Rig, source_id: &str) -> Value {
    let agents = rig.agents("history");
    let found: Vec<_> = agents.iter().filter(|agent| agent["source_id"] == source_id).collect();
    assert_eq!(found.len(), 1, "{source_id} in {agents:#?}");
    found[0].clone()
}

/// An agent's calls and output tokens.
#[track_caller]
fn work(rig: &Rig, source_id: &str) -> Value {
    let agent = agent(rig, source_id);
    json!([agent["tools"], agent["tokens"]["output"]])
}

fn total(rig: &Rig) -> Value {
    let usage: Value = serde_json::from_str(&rig.run("usage --since 2020-01-01 --json")).unwrap();
    usage["total"].clone()
}

/// `path kind added removed undoable` of each file that an agent changed.
fn changes(rig: &Rig, source_id: &str) -> Vec<String> {
    let output = rig.command(&format!("changes {source_id} --json")).output().unwrap();
    let line = |file: &Value| {
        let fields =
            ["path", "kind", "added", "removed", "undoable"].map(|name| file[name].to_string());
        fields.join(" ").replace('"', "")
    };
    listed(&output, "files").iter().map(line).collect()
}

/// Applies an agent's diff to the project with git.
#[track_caller]
fn apply_diff(rig: &Rig, source_id: &str) {
    let patch = rig.sandbox.write("edits.patch", rig.run(&format!("diff {source_id}")));
    rig.sandbox.git("project", &format!("apply {}", patch.display()));
}

/// Gives each line without a time a second of its own, from `first_second` after `LONG_AGO`.
fn dated(first_second: i64, lines: &[Value]) -> String {
    let start: jiff::Timestamp = LONG_AGO.parse().unwrap();
    let mut lines = lines.to_vec();
    for (line, second) in lines.iter_mut().zip(first_second..) {
        let at = start + jiff::SignedDuration::from_secs(second);
        line.as_object_mut().unwrap().entry("timestamp").or_insert(at.to_string().into());
    }
    jsonl(&lines)
}

/// A line with more fields.
fn with(mut line: Value, fields: Value) -> Value {
    for (name, value) in fields.as_object().unwrap() {
        line[name] = value.clone();
    }
    line
}

/// The output tokens that each conversation of a capture was billed.
fn billed_outputs(capture: &Path) -> Vec<u64> {
    let billed: Value =
        serde_json::from_slice(&fs::read(capture.join("billed.json")).unwrap()).unwrap();
    billed.as_object().unwrap().values().map(|bill| bill["output"].as_u64().unwrap()).collect()
}

#[test]
#[ignore = "slow"]
fn every_capture_gives_each_child_its_bill_once_and_stays_as_it_was() {
    for harness in ["claude", "codex", "copilot", "gemini", "pi", "qwen", "grok"] {
        let captures =
            fs::read_dir(recorded(harness, "captures")).unwrap().map(|entry| entry.unwrap().path());
        for capture in captures.filter(|capture| capture.join("home").exists()) {
            let rig = with_home(&capture);
            let before = home(&rig);
            let said = rig.run("import");
            assert!(
                said.contains(": imported")
                    && !said.contains("Could not")
                    && !said.contains("named above"),
                "{capture:?}: {said}"
            );
            let agents = rig.agents("history");
            let bills = billed_outputs(&capture);
            // A child that was given more work has two conversations.
            let is_billed = |output| {
                bills.iter().any(|a| *a == output || bills.iter().any(|b| a + b == output))
            };
            for child in
                agents.iter().filter(|agent| agent["depth"] != 0 && agent["group"] == false)
            {
                match child["tokens"]["output"].as_u64() {
                    Some(output) => assert!(is_billed(output), "{capture:?}: {child}"),
                    // Only a child whose first request failed or was cut short has no tokens.
                    None => assert_ne!(child["status"], "done", "{capture:?}: {child}"),
                }
                assert_ne!(child["status"], "lost", "{capture:?}: {child}");
            }
            assert!(rig.run("import").starts_with("There is nothing new"), "{capture:?}");
            assert_eq!(rig.agents("history"), agents);
            assert!(home(&rig) == before);
        }
    }
}

#[test]
fn a_gemini_child_whose_transcript_is_gone_or_empty_is_named() {
    let damages: [fn(&Path); 2] =
        [|file| fs::remove_file(file).unwrap(), |file| fs::write(file, "").unwrap()];
    for damage in damages {
        let rig = with_home(&recorded("gemini", "captures").join("dialogs"));
        let chats = rig.sandbox.path("home/.gemini/tmp/project/chats");
        for file in files_below(&chats).iter().filter(|file| file.parent() != Some(&chats)) {
            damage(file);
        }
        assert!(import(&rig).contains("a child's transcript is gone"));
        assert_eq!(total(&rig)["cost"]["partial"], true);
    }
}

#[test]
fn a_childs_transcript_and_edit_outlive_the_harnesss_files() {
    let rig = with_home(&recorded("claude", "captures").join("edit"));
    assert!(rig.run("import --dry-run").contains("would import 1 session, with 2 agents"));
    assert_eq!(rig.agents("history").len(), 0);
    rig.run("import CLAUDE");
    fs::remove_dir_all(rig.sandbox.home().join(".claude")).unwrap();
    let child = rig.agents("history").remove(0);
    let id = child["id"].as_str().unwrap();
    assert!(rig.run(&format!("diff {id}")).contains("\n@@ "));
    assert!(rig.run(&format!("logs {id}")).contains("Edit"));
}

fn prompt(text: &str) -> Value {
    json!({"type": "user", "message": {"content": text}})
}

#[test]
fn a_session_that_grew_is_brought_up_to_date() {
    let rig = Rig::starting(60);
    let lines = [
        prompt("Go"),
        reply("1", "m", json!({"output_tokens": 1})),
        reply("2", "m", json!({"output_tokens": 2})),
    ];
    for (length, tokens) in [(2, 1), (3, 3)] {
        write(&rig, "s.jsonl", &lines[..length]);
        rig.run("import");
        assert_eq!(outline(&rig), [format!("claude done {tokens}")]);
    }
}

#[test]
fn it_says_whose_content_it_left_out_and_names_what_it_could_not_read() {
    let rig = Rig::starting(60);
    write(
        &rig,
        "old.jsonl",
        &[
            json!({"type": "user", "message": {"content": "Go"}, "timestamp": "2020-01-01T00:00:00Z"}),
        ],
    );
    let torn = write(&rig, "torn.jsonl", &[prompt("A walrus")]);
    fs::write(&torn, fs::read_to_string(&torn).unwrap() + "{\"type\": ").unwrap();
    rig.sandbox.write("home/.hermes/state.db", "not a database, but long enough to have a header");
    rig.sandbox.configure("config.toml", "[history]\ncontent = false\n");
    let output = rig.command("import").output().unwrap();
    let said = String::from_utf8(output.stdout).unwrap();
    let named = String::from_utf8(output.stderr).unwrap();
    for part in ["imported 2 sessions", "1 session older than 90 days", "Could not read 2 files"] {
        assert!(said.contains(part), "{said}");
    }
    assert!(
        named.contains("torn.jsonl: skipped 1 damaged line") && named.contains("state.db"),
        "{named}"
    );
    assert!(!rig.holds("walrus"));
}

#[test]
#[ignore = "slow"]
fn a_full_history_keeps_the_newest_sessions_and_the_spending_of_all() {
    let rig = Rig::starting(600);
    rig.sandbox.configure("config.toml", "[history]\nmax_size_mb = 1\n");
    // The newest takes the longest to read.
    for (name, length, age) in [("old", 40, 300), ("middle", 1, 200), ("new", 80, 100)] {
        let prompts = (0..length).map(|n| prompt(&format!("{name}{n} ").repeat(4000)));
        let lines = Vec::from_iter(prompts.chain([reply(name, "m", json!({"output_tokens": 1}))]));
        let path = write(&rig, &format!("{name}.jsonl"), &lines);
        let written_at = SystemTime::now() - Duration::from_secs(age);
        fs::File::open(path).unwrap().set_modified(written_at).unwrap();
    }
    assert!(rig.run("import").contains("2 sessions to stay within 1 MB"));
    assert_eq!(rig.agents("history")[0]["source_id"], "new");
    let usage: Value = serde_json::from_str(&rig.run("usage --json")).unwrap();
    assert_eq!(usage["total"]["tokens"]["output"], 3);
}

#[test]
fn setup_offers_it() {
    let rig = Rig::starting(60);
    write(&rig, "s.jsonl", &[prompt("Go")]);
    assert!(
        rig.run("setup --yes claude")
            .contains("`zellij-subagents import` puts your 1 past session on record")
    );
    let terminal = testkit::Pty::spawn(&rig.command("setup claude"), 100, 30);
    terminal.wait_for("Put your 1 past session on record now?");
    terminal.send("y\r");
    terminal.wait_for("imported 1 session");
}

const LONG_AGO: &str = "2026-01-05T10:00:00Z";

fn jsonl(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// One child is inline in its parent's transcript, and one is in a file beside it.
fn write_older_claude(rig: &Rig) {
    let used = |id, output| reply(id, "m", json!({"output_tokens": output}));
    let mut inline = used("2", 2);
    inline["isSidechain"] = true.into();
    inline["uuid"] = "u".into();
    write(rig, "s.jsonl", &[used("1", 1), inline]);
    let beside = write(rig, "s.beside", &[used("3", 3)]);
    fs::rename(beside, rig.sandbox.home().join(".claude/projects/p/agent-b.jsonl")).unwrap();
}

fn write_older_codex(rig: &Rig) {
    let count = |total, last| {
        let info = json!({
            "total_token_usage": {"output_tokens": total},
            "last_token_usage": {"output_tokens": last},
        });
        let payload = json!({"type": "token_count", "info": info});
        json!({"timestamp": LONG_AGO, "type": "event_msg", "payload": payload})
    };
    let meta = json!({"timestamp": LONG_AGO, "type": "session_meta", "payload": {"id": "t"}});
    // A total that repeats, and then one that restarts.
    rig.sandbox.write(
        "home/.codex/archived_sessions/rollout-t.jsonl",
        jsonl(&[meta, count(7, 7), count(7, 7), count(3, 3)]),
    );
}

fn write_older_gemini(rig: &Rig) {
    let message = json!({
        "id": "g", "timestamp": LONG_AGO, "type": "gemini", "content": "Hi",
        "model": "gemini-3.8-flash", "tokens": {"input": 9, "output": 4, "thoughts": 1},
    });
    rig.sandbox.write(
        "home/.gemini/tmp/p/chats/session-g.json",
        format!("{:#}", json!({"sessionId": "g", "messages": [message]})),
    );
}

fn write_older_copilot(rig: &Rig) {
    let totals = json!({"modelMetrics": {"m": {"usage": {"inputTokens": 1, "outputTokens": 6}}}});
    rig.sandbox.write(
        "home/.copilot/session-state/c.jsonl",
        jsonl(&[
            json!({"type": "session.shutdown", "id": "e", "timestamp": LONG_AGO, "data": totals}),
        ]),
    );
}

fn write_older_opencode(rig: &Rig) {
    let storage = "home/.local/share/opencode/storage";
    let time = json!({"created": 1_767_607_200_000_i64, "updated": 1_767_607_200_000_i64});
    for (id, parent, output) in [("o", None, 7), ("k", Some("o"), 8)] {
        let session = json!({
            "id": id, "parentID": parent, "title": "Look (@general subagent)", "time": time,
        });
        let message = json!({
            "id": id, "role": "assistant", "time": time, "finish": "stop",
            "tokens": {"input": 1, "output": output},
        });
        rig.sandbox.write(format!("{storage}/session/p/{id}.json"), session.to_string());
        rig.sandbox.write(format!("{storage}/message/{id}/m.json"), message.to_string());
    }
}

#[test]
fn older_formats_are_read() {
    let rig = Rig::starting(60);
    rig.sandbox.configure("config.toml", KEEP_ALL);
    write_older_claude(&rig);
    write_older_codex(&rig);
    write_older_gemini(&rig);
    write_older_copilot(&rig);
    write_older_opencode(&rig);

    rig.run("import");
    let expected = [
        "Look done 8",
        "Subagent 1 done 3",
        "Subagent 2 done 2",
        "claude done 1",
        "codex done 10",
        "copilot done 6",
        "gemini done 5",
        "opencode done 7",
    ];
    assert_eq!(outline(&rig), expected);
    let gemini = rig.agents("history --harness gemini").remove(0);
    assert!(gemini["model"] == "gemini-3.8-flash" && gemini["cost"]["usd"].is_f64(), "{gemini}");
}
