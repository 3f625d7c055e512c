//! Claude Code's hooks and records, written by hand for what no capture holds.

use serde_json::{Value, json};
use testkit::{bridge, process};

use crate::kit::{User, succeeded};

/// Fires a hook that names the main transcript, and expects no reply.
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
    for child in ["Broken", "Silent"] {
        start(&user, child);
    }
    let message = |id, output| {
        let usage = json!({"input_tokens": 10, "output_tokens": output});
        json!({"type": "assistant", "message": {"id": id, "usage": usage}})
    };
    let error = json!({
        "type": "assistant", "isApiErrorMessage": true, "message": {"content": "API Error: 529"},
    });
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
    assert_eq!(user.agent("Broken")["tokens"]["output"], 9);
    assert_eq!(user.agent("Silent")["tokens"], Value::Null);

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
    assert_eq!(user.agent("claude")["status"], "idle");
    assert_eq!(user.agent("Stopped")["status"], "cancelled");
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

#[test]
fn with_no_files_a_workflows_agent_runs_under_it_until_it_ends() {
    let user = User::new();
    user.hook("SubagentStart", json!({"agent_id": "a", "agent_type": "workflow-subagent"}));
    let tasks = json!([{"id": "w1", "type": "workflow", "status": "running"}]);
    for _ in 0..2 {
        user.hook("Stop", json!({"background_tasks": tasks}));
        assert_eq!(
            user.tree(),
            ["claude: running", "  Workflow: running", "    Subagent 1: running"]
        );
    }
    let notice = "<task-notification><task-id>w1</task-id><status>killed</status>";
    user.hook("UserPromptSubmit", json!({"prompt": notice}));
    assert_eq!(user.tree()[1..], ["  Workflow: cancelled", "    Subagent 1: cancelled"]);
}

#[test]
fn a_workflow_whose_launch_was_missed_is_named_at_the_turns_end() {
    let user = User::new();
    let meta = json!({"description": "Read it", "workflowPhase": "Review"}).to_string();
    user.sandbox.write("home/.claude/projects/p/s/subagents/workflows/run/agent-a.meta.json", meta);
    hook(&user, "SubagentStart", json!({"agent_id": "a", "agent_type": "workflow-subagent"}));
    hook(
        &user,
        "Stop",
        json!({"background_tasks": [{"id": "w1", "type": "workflow", "name": "audit"}]}),
    );
    assert_eq!(
        user.tree()[1..],
        ["  audit: running", "    Review: running", "      Read it: running"]
    );
}

#[test]
fn a_listed_teammate_keeps_no_ordinary_child_alive() {
    let user = User::new();
    start(&user, "tess");
    let launched = json!({"agentId": "Gone", "status": "async_launched"});
    let input = json!({"description": "Gone"});
    let call = json!({
        "tool_name": "Agent", "tool_use_id": "t", "tool_input": input, "tool_response": launched,
    });
    user.hook("PostToolUse", call);
    user.hook("Stop", json!({"background_tasks": [{"id": "t1", "type": "teammate"}]}));
    assert_eq!(user.tree(), ["claude: running", "  tess: running", "  Gone: lost"]);
    user.hook("SubagentStop", json!({"agent_id": "tess"}));
    user.hook("TeammateIdle", json!({"agent_id": "tess"}));
    assert_eq!(user.agent("tess")["status"], "idle");
    user.hook("Stop", json!({"background_tasks": []}));
    assert_eq!(user.agent("tess")["status"], "done");
}

#[test]
fn with_no_files_children_keep_their_rows_and_timers_through_two_clears() {
    let user = User::new();
    for child in ["One", "Two"] {
        start(&user, child);
    }
    let tasks = ["One", "Two"].map(|id| json!({"id": id, "type": "subagent", "status": "running"}));
    user.hook("Stop", json!({"background_tasks": tasks}));
    let rows = || {
        let row = |agent: Value| {
            json!([agent["id"], agent["started_at"], agent["status"], agent["depth"]])
        };
        ["One", "Two"].map(|name| row(user.agent(name)))
    };
    let before = rows();
    let hook = |session, event, fields| bridge::hook(user.command(&[]), session, event, fields);
    for (old, new) in [("s", "second"), ("second", "third")] {
        hook(old, "SessionEnd", json!({"reason": "clear"}));
        hook(new, "SessionStart", json!({"source": "clear"}));
        hook(new, "PreToolUse", json!({"agent_id": "One", "tool_name": "Read"}));
        assert_eq!(rows(), before);
    }
    hook("third", "SubagentStop", json!({"agent_id": "One"}));
    assert_eq!(user.agent("One")["status"], "done");
    assert_eq!(user.ok(&["history"]).matches("One").count(), 1);
}

#[test]
fn a_rate_limit_fails_the_turn_until_the_next_prompt() {
    let user = User::new();
    user.hook("StopFailure", json!({"error": "rate_limit"}));
    let main = user.agent("claude");
    assert_eq!(main["turn_failed"], true);
    assert_eq!(main["reason"], "rate_limit");
    user.hook("UserPromptSubmit", json!({"prompt": "again"}));
    assert_eq!(user.agent("claude")["reason"], Value::Null);
}

#[test]
fn a_dialog_that_fits_no_one_child_stands_on_the_main_agent() {
    let notice = |kind| json!({"notification_type": kind, "message": "Choose one"});
    let question = json!({"questions": [{"question": "Choose one"}]});
    for (event, fields) in [
        ("Notification", notice("agent_needs_input")),
        ("Notification", notice("permission_prompt")),
        ("Notification", notice("elicitation_dialog")),
        ("Elicitation", json!({"mcp_server_name": "m", "message": "Choose one"})),
        ("PreToolUse", json!({"tool_name": "AskUserQuestion", "tool_input": question})),
    ] {
        let user = User::new();
        for child in ["One", "Two"] {
            let call = json!({"agent_id": child, "agent_type": child, "tool_name": "mcp__m__pick"});
            user.hook("PreToolUse", call);
        }
        user.hook(event, fields);
        assert_eq!(user.tree(), ["claude: waiting", "  One: running", "  Two: running"], "{event}");
        assert_eq!(user.agent("claude")["question"], "Choose one");
        user.hook("Stop", json!({}));
        assert_eq!(user.agent("claude")["status"], "running");
    }
}

#[test]
fn a_child_whose_stop_is_refused_works_on() {
    let user = User::new();
    start(&user, "Nudged");
    hook(&user, "SubagentStop", json!({"agent_id": "Nudged"}));
    std::thread::sleep(std::time::Duration::from_millis(20));
    let refusal = json!({
        "type": "user", "isMeta": true, "message": {"content": "[handback-send-enforce] Report."},
    });
    write_transcript(&user, "s/subagents/agent-Nudged", &[refusal]);
    assert_eq!(user.agent("Nudged")["status"], "running");
    hook(&user, "SubagentStop", json!({"agent_id": "Nudged"}));
    assert_eq!(user.agent("Nudged")["status"], "done");
}

#[test]
fn grok_and_cursor_are_not_taken_for_claude_code_and_get_no_reply() {
    let user = User::new();
    start(&user, "Own");
    user.act(&["steer", &user.id("Own", "running"), "Mind the walrus"]);
    let journal = user.journal();
    let call = || json!({"agent_id": "Own", "tool_name": "Read"});
    for (variable, field) in
        [("GROK_HOOK_EVENT", "hookEventName"), ("CURSOR_VERSION", "cursor_version")]
    {
        let mut command = user.command(&[]);
        let mut fields = call();
        command.env(variable, "1");
        fields[field] = "1".into();
        assert_eq!(bridge::hook(command, "s", "PostToolUse", call()), "");
        assert_eq!(user.hook("PostToolUse", fields), "");
    }
    assert_eq!(user.journal(), journal);
    assert!(user.hook("PostToolUse", call()).contains("walrus"));
}

/// Runs hooks from a process that is called `claude`, and that lives until its stdin closes.
fn harness(user: &mut User, argument: &str) -> std::process::Child {
    let payload = json!({
        "hook_event_name": "SubagentStart", "session_id": argument, "agent_id": "a",
        "agent_type": argument,
    });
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
    assert_eq!(user.agent("daemon")["session"], "work");
    assert_eq!(user.agent("daemon")["pane"], Value::Null);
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
    let refused = [
        String::new(),
        "{".into(),
        "[]".into(),
        "\u{0}".into(),
        long_id.to_string(),
        " ".repeat(65 << 20),
    ];
    for input in refused {
        let output = process::feed(&mut user.command(&["hook", "claude"]), input);
        assert_eq!(succeeded(&output).len(), 0);
        assert_eq!(output.stderr.len(), 0);
    }
    let deep = payload(&format!("{}{}", "[".repeat(200), "]".repeat(200)));
    assert_eq!(succeeded(&process::feed(&mut user.command(&["hook", "codex"]), deep)), "");
    for arguments in [&["hook"][..], &["hook", "nobody", "--flag"]] {
        assert_eq!(succeeded(&process::feed(&mut user.command(arguments), "{}")), "");
    }
    assert_eq!(user.tree(), [""; 0]);
    let checks = json!(user.doctor()).to_string();
    assert!(
        ["larger than 64 MiB", "recursion limit exceeded", "longer than 256"]
            .iter()
            .all(|cause| checks.contains(cause)),
        "{checks}"
    );

    let large = json!({
        "file_path": "big.txt", "content": format!("API_KEY=hunter2 {}", "x".repeat(8 << 20)),
    });
    succeeded(&process::feed(&mut user.command(&["hook", "claude"]), payload(&large.to_string())));
    assert_eq!(user.agent("claude")["tool"]["summary"], "big.txt");
    assert!(user.journal().len() < 8 << 10 && !user.journal().contains("hunter2"));
}

/// Whether five calls in a row, with these commands, are taken for repeats of one call.
fn is_warned(harness: &str, config: &str, command: &dyn Fn(usize) -> String) -> bool {
    let user = User::new();
    user.sandbox.configure("config.toml", config);
    for nth in 0..5 {
        let call = json!({
            "hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Bash",
            "tool_use_id": nth.to_string(), "tool_input": {"command": command(nth)},
        });
        user.feed(&["hook", harness], &call.to_string());
    }
    user.agent(harness)["warnings"].to_string().contains("same call")
}

#[test]
fn calls_are_the_same_only_if_their_whole_unmasked_arguments_are() {
    for harness in ["claude", "codex"] {
        for config in ["", "[history]\ncontent = false\n"] {
            assert!(is_warned(harness, config, &|_| "x".repeat(5000) + " TOKEN=a"));
            assert!(!is_warned(harness, config, &|nth| format!("{} {nth}", "x".repeat(5000))));
            assert!(!is_warned(harness, config, &|nth| format!("{} {nth}", "x".repeat(200_000))));
            assert!(!is_warned(harness, config, &|nth| format!("TOKEN=abc{nth} deploy")));
        }
    }
}

#[test]
fn an_extension_that_sends_part_of_the_arguments_tells_calls_apart_by_their_digest() {
    for (digests, is_repeat) in [(["a"; 5], true), (["a", "b", "c", "d", "e"], false)] {
        let user = User::new();
        let tool = |(nth, digest): (usize, &&str)| {
            json!({"id": nth.to_string(), "name": "edit", "input": {"path": "a.rs"},
                "digest": digest, "state": "done"})
        };
        let tools = Vec::from_iter(digests.iter().enumerate().map(tool));
        let snapshot =
            json!({"root": "s", "agents": [], "main": {"status": "running", "tools": tools}});
        user.feed(&["listen", "pi"], &format!("{snapshot}\n"));
        assert_eq!(user.agent("pi")["warnings"].to_string().contains("same call"), is_repeat);
    }
}
