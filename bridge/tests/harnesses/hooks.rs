//! Claude Code's hooks and records, written by hand for what no capture holds.

use serde_json::{Value, json};
use testkit::process;

use crate::kit::{User, succeeded};

fn hook(user: &User, event: &str, mut fields: Value) {
    let transcript = user.sandbox.path("home/.claude/projects/p/s.jsonl");
    fields["transcript_path"] = json!(transcript);
    assert_eq!(user.hook(event, fields), "");
}

fn start(user: &User, child: &str) {
    hook(user, "SubagentStart", json!({"agent_id": child, "agent_type": child}));
}

fn write_transcript(user: &User, file: &str, lines: &[Value]) {
    let lines: String = lines.iter().map(|line| format!("{line}\n")).collect();
    user.sandbox.write(format!("home/.claude/projects/p/{file}.jsonl"), lines);
}

#[test]
fn records_stand_in_for_hooks_that_never_fire() {
    let user = User::new();
    hook(&user, "UserPromptSubmit", json!({"prompt": "go"}));
    ["Broken", "Silent"].iter().for_each(|child| start(&user, child));
    let message = |id, output| json!({"type": "assistant", "message": {"id": id, "usage": {"input_tokens": 10, "output_tokens": output}}});
    let error = json!({"type": "assistant", "isApiErrorMessage": true, "message": {"content": "API Error: 529"}});
    write_transcript(&user, "s/subagents/agent-Broken", &[message("m1", 1), message("m1", 5)]);
    assert_eq!(
        user.agent("Broken")["tokens"],
        json!({"input": 10, "output": 5, "cache_read": null, "cache_write": null})
    );
    write_transcript(
        &user,
        "s/subagents/agent-Broken",
        &[message("m1", 1), message("m1", 5), message("m1", 7), message("m2", 2), error],
    );
    assert_eq!(
        (&user.agent("Broken")["tokens"]["output"], &user.agent("Silent")["tokens"]),
        (&json!(9), &Value::Null)
    );

    hook(&user, "Stop", json!({"background_tasks": []}));
    assert_eq!(user.tree(), ["claude: idle", "  Broken: failed", "  Silent: lost"]);
    assert_eq!(user.agent("Broken")["reason"], "API Error: 529");

    hook(&user, "UserPromptSubmit", json!({"prompt": "again"}));
    start(&user, "Stopped");
    std::thread::sleep(std::time::Duration::from_millis(20));
    write_transcript(
        &user,
        "s",
        &[json!({"type": "user", "message": {"content": "[Request interrupted by user]"}})],
    );
    assert_eq!(
        (&user.agent("claude")["status"], &user.agent("Stopped")["status"]),
        (&json!("idle"), &json!("cancelled"))
    );
}

#[test]
fn idle_at_the_prompt_is_not_a_question_and_descriptions_show_only_if_asked_for() {
    let user = User::new();
    hook(
        &user,
        "Notification",
        json!({"notification_type": "idle_prompt", "message": "Claude is waiting for your input"}),
    );
    assert_eq!(user.tree(), ["claude: idle"]);
    user.sandbox.write(
        "home/.claude/projects/p/s/subagents/agent-Explore.meta.json",
        r#"{"description": "Map it", "toolUseId": "t"}"#,
    );
    start(&user, "Explore");
    assert_eq!(user.agent("Explore")["activity"], Value::Null);
    user.sandbox.configure("config.toml", "[claude]\nshow_descriptions = true");
    assert_eq!(user.agent("Explore")["activity"], "Map it");
}

/// Runs hooks from a process that is called `claude`, and that lives until its stdin closes.
fn harness(user: &mut User, argument: &str) -> std::process::Child {
    let payload = json!({"hook_event_name": "SubagentStart", "session_id": argument, "agent_id": "a", "agent_type": argument});
    let script =
        user.script("claude", &format!("echo '{payload}' | zellij-subagents hook claude; cat"));
    let mut command = user.sandbox.command("sh");
    let child =
        command.arg(script).arg(argument).stdin(std::process::Stdio::piped()).spawn().unwrap();
    user.wait_for(argument, "running");
    child
}

#[test]
fn a_dead_harness_loses_its_children_and_a_daemons_are_unplaced() {
    let mut user = User::new();
    let mut own = harness(&mut user, "own");
    assert_eq!(user.agent("own")["pane"], 3);
    drop(own.stdin.take());
    own.wait().unwrap();
    assert_eq!(user.tree(), ["claude: lost", "  own: lost"]);
    let mut daemon = harness(&mut user, "daemon");
    assert_eq!(
        (&user.agent("daemon")["session"], &user.agent("daemon")["pane"]),
        (&json!("work"), &Value::Null)
    );
    drop(daemon.stdin.take());
    daemon.wait().unwrap();
}

#[test]
fn a_harness_whose_pid_cannot_be_seen_is_not_taken_for_dead() {
    let user = User::new();
    let from = json!({"harness": "claude", "root": "s"});
    let start = json!({"start": {"process": {"pid": 4_000_000, "born": 1, "realm": 1}}});
    user.sandbox.write(
        "state/journal/current.ndjson",
        format!("{}\n", json!({"v": 1, "at": 1, "from": from, "fact": start})),
    );
    assert_eq!(user.tree(), ["claude: running"]);
}

#[test]
fn with_no_zellij_variables_the_agent_is_outside_zellij() {
    let user = User::new();
    let mut command = user.command(&["hook", "claude"]);
    command.env_remove("ZELLIJ_SESSION_NAME").env_remove("ZELLIJ_PANE_ID");
    let output = process::feed(
        &mut command,
        "\u{feff}{\r\n\"hook_event_name\": \"SessionStart\",\r\n\"session_id\": \"s\"}\r\n",
    );
    assert_eq!(succeeded(&output), "");
    assert!(user.ok(&["ps"]).starts_with("outside Zellij\n"));
}

#[test]
fn a_hook_reads_anything_to_its_end_says_nothing_and_exits_0() {
    let user = User::new();
    let payload = |input: &str| {
        format!(
            r#"{{"hook_event_name":"PreToolUse","session_id":"s","tool_name":"Write","tool_input":{input}}}"#
        )
    };
    let long_id =
        json!({"hook_event_name": "SubagentStart", "session_id": "s", "agent_id": "x".repeat(257)});
    let deep = payload(&format!("{}{}", "[".repeat(200), "]".repeat(200)));
    let refused = [
        String::new(),
        "{".into(),
        "[]".into(),
        "\u{0}".into(),
        long_id.to_string(),
        deep,
        " ".repeat(65 << 20),
    ];
    for input in refused {
        let output = process::feed(&mut user.command(&["hook", "claude"]), input);
        assert_eq!((succeeded(&output).len(), output.stderr.len()), (0, 0));
    }
    for arguments in [&["hook"][..], &["hook", "nobody", "--flag"]] {
        assert_eq!(succeeded(&process::feed(&mut user.command(arguments), "{}")), "");
    }
    assert_eq!(user.tree(), [""; 0]);
    let checks = json!(user.doctor()).to_string();
    assert!(
        ["larger than 64 MiB", "more than 128 deep", "longer than 256"]
            .iter()
            .all(|cause| checks.contains(cause)),
        "{checks}"
    );

    let large = json!({"file_path": "big.txt", "content": format!("API_KEY=hunter2 {}", "x".repeat(8 << 20))});
    succeeded(&process::feed(&mut user.command(&["hook", "claude"]), payload(&large.to_string())));
    assert_eq!(user.agent("claude")["tool"]["summary"], "big.txt");
    assert!(user.journal().len() < 8 << 10 && !user.journal().contains("hunter2"));
}
