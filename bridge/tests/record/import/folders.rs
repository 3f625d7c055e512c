//! Every file in a harness's folders is counted or named, wherever its settings put them.

use std::fs;

use serde_json::{Value, json};

use super::{apply_diff, dated, import, outline, timeless, work};

/// A request, as both a main agent's and a child's transcript have it.
fn qwen_session(output: u64) -> String {
    let logged = json!({"event.name": "qwen-code.api_response", "output_token_count": output});
    let line = json!({
        "uuid": output.to_string(), "systemPayload": {"uiEvent": logged},
        "usageMetadata": {"candidatesTokenCount": output},
    });
    dated(0, &[line])
}

fn pi_message(message: Value) -> Value {
    json!({"type": "message", "message": message})
}

#[test]
fn qwens_archive_and_its_runtime_folder_are_read() {
    let rig = timeless();
    let settings = r#"{"advanced": {"runtimeOutputDir": "~/elsewhere"}} // moved"#;
    rig.sandbox.write("home/.qwen/settings.json", settings);
    rig.sandbox.write("home/.qwen/projects/p/chats/archive/a.jsonl", qwen_session(1));
    rig.sandbox.write("home/.qwen/projects/p/subagents/a/agent-k.jsonl", qwen_session(2));
    rig.sandbox.write("home/elsewhere/projects/p/chats/b.jsonl", qwen_session(4));
    assert_eq!(import(&rig), "");
    assert_eq!(outline(&rig), ["Subagent 1 lost 2", "qwen done 1", "qwen done 4"]);
}

#[test]
fn pis_session_folder_is_read_from_the_users_and_the_projects_settings() {
    let rig = timeless();
    rig.sandbox.write("home/.pi/agent/settings.json", r#"{"sessionDir": "~/talks"}"#);
    rig.sandbox.write("project/.pi/settings.json", r#"{"sessionDir": ".pi/talks"}"#);
    for (folder, id) in [("home/talks", "a"), ("project/.pi/talks", "b")] {
        let reply = pi_message(json!({"role": "assistant", "usage": {"output": 3}}));
        let lines = [json!({"type": "session", "id": id}), reply];
        rig.sandbox.write(format!("{folder}/{id}.jsonl"), dated(0, &lines));
    }
    assert_eq!(import(&rig), "");
    assert_eq!([work(&rig, "a"), work(&rig, "b")], [json!([0, 3]), json!([0, 3])]);
}

#[test]
fn settings_that_cannot_be_read_are_named() {
    for file in [".qwen/settings.json", ".pi/agent/settings.json"] {
        let rig = timeless();
        rig.sandbox.write(format!("home/{file}"), "{\"sessionDir\": ");
        let output = rig.command("import").output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains(file), "{output:?}");
    }
}

#[test]
fn an_older_pi_edit_has_the_diff_that_pi_showed() {
    let rig = timeless();
    let input = json!({"path": "f", "oldText": "b", "newText": "B\nB"});
    let call = json!({"type": "toolCall", "id": "1", "name": "edit", "arguments": input});
    let shown = json!({"diff": "    ...\n  2 a\n- 3 b\n+ 3 B\n+ 4 B\n  4 c\n    ..."});
    let lines = [
        json!({"type": "session", "id": "s", "cwd": rig.sandbox.project()}),
        pi_message(json!({"role": "assistant", "content": [call]})),
        pi_message(json!({"role": "toolResult", "toolCallId": "1", "details": shown})),
    ];
    rig.sandbox.write("home/.pi/agent/sessions/p/s.jsonl", dated(0, &lines));
    import(&rig);
    rig.sandbox.write("project/f", "0\na\nb\nc\nd\n");
    apply_diff(&rig, "s");
    assert_eq!(rig.sandbox.read("project/f"), "0\na\nB\nB\nc\nd\n");
}

#[test]
fn the_database_that_opencodes_variable_names_is_read_with_its_orphans() {
    let rig = timeless();
    let path = rig.sandbox.path("elsewhere.sqlite");
    let database = rusqlite::Connection::open(&path).unwrap();
    let tables = "PRAGMA journal_mode = WAL;
        CREATE TABLE session (id, parent_id, time_created, time_updated, tokens_output);
        CREATE TABLE message (id, session_id, time_created, data);
        CREATE TABLE part (id, message_id, session_id, time_created, data);
        INSERT INTO session VALUES ('o', NULL, 1767607200000, 1767607200000, 7),
            ('k', 'gone', 1767607200000, 1767607200000, 8)";
    database.execute_batch(tables).unwrap();

    let output = rig.command("import").env("OPENCODE_DB", path).output().unwrap();
    let named = String::from_utf8(output.stderr).unwrap();
    assert!(named.contains("session k: it is a child whose parent's"), "{named}");
    assert_eq!(outline(&rig), ["opencode done 7", "opencode done 8"]);
}

#[test]
fn what_is_not_counted_is_named() {
    let rig = timeless();
    let strays = [
        ".claude/projects/p/s/unknown/log.jsonl",
        ".codex/sessions/notes.jsonl",
        ".copilot/history-session-state/first.json",
        ".gemini/tmp/p/chats/gone/child.jsonl",
        ".pi/agent/sessions/p/gone/run/session.jsonl",
        ".qwen/projects/p/subagents/gone/agent-a.jsonl",
    ];
    for stray in strays {
        rig.sandbox.write(format!("home/{stray}"), "{}\n");
    }
    rig.sandbox.write("home/.claude/projects/p/empty.jsonl", "");
    let fork = json!({"type": "session", "id": "fork", "parentSession": "/gone.jsonl"});
    rig.sandbox.write("home/.pi/agent/sessions/p/fork.jsonl", dated(0, &[fork]));

    let named = import(&rig);
    for stray in strays {
        assert!(named.contains(&format!("{stray}: it belongs to no session")), "{named}");
    }
    assert!(named.contains("pi session fork: it goes on from a transcript that is gone"));
    let said = rig.run("import");
    for part in ["2 sessions in which nothing", "lack a part of 1 session", "Did not read 6 files"]
    {
        assert!(said.contains(part), "{said}");
    }

    fs::write(rig.sandbox.home().join(".codex/sessions/rollout-t.jsonl.zst"), "torn").unwrap();
    assert_eq!(rig.refusal("import").matches("rollout-t.jsonl.zst").count(), 1);
}
