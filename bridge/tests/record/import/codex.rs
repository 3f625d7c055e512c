//! Codex's rollouts, in the shapes that its releases have written.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use testkit::output::listed;

use super::{LONG_AGO, agent, apply_diff, changes, dated, import, timeless, total, with, work};
use crate::rig::Rig;

/// An id that is younger than those with a lower number.
fn id(number: u8) -> String {
    format!("019b0000-00{number:02}-7000-8000-000000000000")
}

fn line(kind: &str, payload: Value) -> Value {
    json!({"type": kind, "payload": payload})
}

fn meta(rig: &Rig, thread: &str, more: Value) -> Value {
    line("session_meta", with(json!({"id": thread, "cwd": rig.sandbox.project()}), more))
}

/// A turn with a prompt and one request. `total` is the thread's output so far.
fn turn(number: u8, prompt: &str, output: u64, total: u64) -> Vec<Value> {
    vec![
        line("event_msg", json!({"type": "task_started", "turn_id": id(number)})),
        line("turn_context", json!({"turn_id": id(number), "model": "gpt-5.5"})),
        line("event_msg", json!({"type": "user_message", "message": prompt})),
        line("response_item", json!({"type": "message", "role": "assistant"})),
        count(output, total),
    ]
}

fn count(output: u64, total: u64) -> Value {
    let used = |output| json!({"input_tokens": 0, "output_tokens": output});
    let info = json!({"total_token_usage": used(total), "last_token_usage": used(output)});
    line("event_msg", json!({"type": "token_count", "info": info}))
}

fn custom_call(id: &str, tool: &str, input: &str, output: &str) -> [Value; 2] {
    let call = json!({"type": "custom_tool_call", "call_id": id, "name": tool, "input": input});
    let output = json!({"type": "custom_tool_call_output", "call_id": id, "output": output});
    [call, output].map(|item| line("response_item", item))
}

/// A patch as releases from 0.130 on record it.
fn patch(id: &str, changes: Value) -> Vec<Value> {
    let [call, output] = custom_call(id, "apply_patch", "*** Begin Patch", "Success.");
    let end =
        json!({"type": "patch_apply_end", "call_id": id, "success": true, "changes": changes});
    vec![call, line("event_msg", end), output]
}

fn rollout(rig: &Rig, name: &str, first_second: i64, parts: &[Vec<Value>]) -> PathBuf {
    let path = format!("home/.codex/sessions/2026/01/05/rollout-2026-01-05T10-00-00-{name}.jsonl");
    rig.sandbox.write(path, dated(first_second, &parts.concat()))
}

fn rewound(rig: &Rig) -> [PathBuf; 2] {
    let start = vec![meta(rig, "t", json!({}))];
    let first = rollout(rig, "t", 0, &[start, turn(1, "One", 1, 1), turn(2, "Two", 10, 11)]);
    // A count may come before the first request, and then repeats the one that was rewound to.
    let start = vec![meta(rig, "t", json!({"history_base": {"thread_id": "t"}})), count(1, 1)];
    [first, rollout(rig, &format!("t_{}", id(3)), 20, &[start, turn(4, "Three", 100, 101)])]
}

#[test]
fn a_rewound_thread_has_the_requests_of_all_its_rollouts() {
    let rig = timeless();
    rewound(&rig);
    assert_eq!(import(&rig), "");
    assert_eq!(work(&rig, "t"), json!([0, 111]));
    assert_eq!(total(&rig)["tokens"]["output"], 111);
}

#[test]
fn a_rewound_thread_that_is_followed_live_has_them_too() {
    for reads_in_between in [true, false] {
        let rig = timeless();
        let [first, second] = rewound(&rig);
        let prompt_in = |rollout| {
            let hook = json!({
                "hook_event_name": "UserPromptSubmit", "session_id": "t", "transcript_path": rollout,
            });
            let payload = rig.sandbox.write("hook.json", hook.to_string());
            let mut hook = rig.command("hook codex");
            assert!(hook.stdin(fs::File::open(payload).unwrap()).status().unwrap().success());
        };
        prompt_in(&first);
        if reads_in_between {
            assert_eq!(agent(&rig, "t")["tokens"]["output"], 11);
        }
        prompt_in(&second);
        assert_eq!(rig.agents("ps")[0]["tokens"]["output"], 111);
        import(&rig);
        assert_eq!(total(&rig)["tokens"]["output"], 111);
        assert_eq!(rig.agents("ps")[0]["tokens"]["output"], 111);
    }
}

#[test]
fn an_older_child_or_fork_has_only_its_own_work() {
    let spawn = json!({"source": {"subagent": {"thread_spawn": {"parent_thread_id": id(1)}}}});
    for origin in [spawn, json!({"forked_from_id": id(1)})] {
        let rig = timeless();
        let parents = [
            vec![meta(&rig, &id(1), json!({}))],
            turn(2, "A walrus", 1, 1),
            patch("p", json!({"a": {"type": "add", "content": "a\n"}})),
        ];
        rollout(&rig, &id(1), 0, &parents);
        // Some releases repeat a thread's own first line.
        let own = vec![meta(&rig, &id(3), origin)];
        let [third, fourth] = [turn(4, "Go", 10, 11), turn(5, "More", 100, 111)];
        rollout(&rig, &id(3), 20, &[own.clone(), parents.concat(), third, own, fourth]);

        assert_eq!(import(&rig), "");
        assert_eq!([work(&rig, &id(1)), work(&rig, &id(3))], [json!([1, 1]), json!([0, 110])]);
        assert_eq!(changes(&rig, &id(3)), [""; 0]);
        assert_eq!(rig.agents("history walrus").len(), 1);
    }
}

#[test]
fn every_call_counts_though_several_begin_in_one_millisecond() {
    let rig = timeless();
    let mut lines = vec![meta(&rig, "t", json!({}))];
    for kind in ["function_call", "function_call_output"] {
        for id in ["a", "b", "c"] {
            let item = json!({"type": kind, "call_id": id, "name": "shell"});
            lines.push(with(line("response_item", item), json!({"timestamp": LONG_AGO})));
        }
    }
    lines.push(line("response_item", json!({"type": "web_search_call", "action": {"query": "q"}})));
    lines.extend(custom_call("d", "exec", "await tools.exec_command({})", "Script completed"));
    rollout(&rig, "t", 0, &[lines]);
    import(&rig);
    assert_eq!(agent(&rig, "t")["tools"], 5);
}

#[test]
fn an_added_file_has_its_diff_and_is_undone_only_if_it_was_known_to_be_absent() {
    let rig = timeless();
    let add = json!({"type": "add", "content": "one\ntwo\n"});
    let update = json!({"type": "update", "unified_diff": "@@ -1,2 +1,2 @@\n one\n-two\n+2\n"});
    let parts = [
        vec![meta(&rig, "t", json!({}))],
        patch("1", json!({"new": add, "again": {"type": "delete", "content": "old\n"}})),
        patch("2", json!({"new": update, "again": add})),
    ];
    rollout(&rig, "t", 0, &parts);
    import(&rig);
    assert_eq!(changes(&rig, "t"), ["again modified 2 1 true", "new created 3 1 false"]);

    rig.sandbox.write("project/again", "old\n");
    apply_diff(&rig, "t");
    assert_eq!(rig.sandbox.read("project/new"), "one\n2\n");
    let refusal = rig.refusal("undo t new --dry-run");
    assert!(refusal.contains("not seen"), "{refusal}");
    assert!(rig.run("undo t again --dry-run").contains("again"));
}

#[test]
fn the_oldest_patches_have_their_counts() {
    let rig = timeless();
    let patch = "*** Begin Patch\n*** Add File: a\n+one\n*** Update File: b\n@@\n x\n-y\n+z\n+z\n*** End Patch";
    let call = custom_call("1", "apply_patch", patch, r#"{"output":"Success."}"#);
    rollout(&rig, "t", 0, &[vec![meta(&rig, "t", json!({}))], call.into()]);
    import(&rig);
    assert_eq!(changes(&rig, "t"), ["a created 1 0 false", "b modified 2 1 false"]);
}

/// A Zstandard frame with one block that is stored as it is.
fn zstandard_frame(bytes: &[u8]) -> Vec<u8> {
    let header = [0x28, 0xb5, 0x2f, 0xfd, 0, 0x38];
    let last_block = (u32::try_from(bytes.len()).unwrap() << 3 | 1).to_le_bytes();
    [&header, &last_block[..3], bytes].concat()
}

#[test]
fn a_compressed_rollout_counts_once_with_or_without_the_plain_one() {
    let rig = timeless();
    let [first, second] = rewound(&rig);
    for plain in [&first, &second] {
        let frame = zstandard_frame(&fs::read(plain).unwrap());
        fs::write(plain.with_extension("jsonl.zst"), frame).unwrap();
    }
    fs::remove_file(first).unwrap();
    import(&rig);
    assert_eq!(work(&rig, "t"), json!([0, 111]));
}

#[test]
fn a_child_whose_parent_is_gone_is_counted_and_named() {
    let rig = timeless();
    let start = vec![meta(&rig, "t", json!({"parent_thread_id": "gone"}))];
    rollout(&rig, "t", 0, &[start, turn(1, "Go", 5, 5)]);
    assert!(import(&rig).contains("session t: it is a child whose parent's transcript is gone"));
    assert_eq!(work(&rig, "t"), json!([0, 5]));
}

#[test]
fn a_child_is_done_though_its_command_ended_after_its_last_reply() {
    let rig = timeless();
    rollout(&rig, &id(1), 0, &[vec![meta(&rig, &id(1), json!({}))], turn(2, "Go", 1, 1)]);
    let spawn = json!({"source": {"subagent": {"thread_spawn": {"parent_thread_id": id(1)}}}});
    let began = LONG_AGO.parse::<jiff::Timestamp>().unwrap().as_millisecond() + 13_500;
    let command = json!({
        "type": "CommandExecution", "id": "exec-1", "command": ["sleep", "45"], "status": "completed",
    });
    let late = vec![
        line("event_msg", json!({"type": "task_complete", "turn_id": id(4)})),
        line(
            "event_msg",
            json!({"type": "item_completed", "item": command, "started_at_ms": began}),
        ),
    ];
    rollout(&rig, &id(3), 10, &[vec![meta(&rig, &id(3), spawn)], turn(4, "Wait", 10, 10), late]);
    import(&rig);
    assert_eq!(agent(&rig, &id(3))["status"], "done");
    assert_eq!(work(&rig, &id(3)), json!([1, 10]));
}

#[test]
fn a_switch_of_branch_is_taken_from_gits_log_if_that_goes_on_from_the_noted_branch() {
    let followed = json!([["main", 1], ["fix", 10], [null, 100]]);
    for (noted, expected) in [("main", followed), ("elsewhere", json!([["elsewhere", 111]]))] {
        let mut rig = timeless();
        rig.sandbox.repository("project", "main");
        rig.sandbox.git("project", "tag v1");
        let start = LONG_AGO.parse::<jiff::Timestamp>().unwrap().as_second();
        for (second, words) in [(7, "checkout -b fix"), (12, "checkout v1"), (60, "checkout main")]
        {
            rig.sandbox.set("GIT_COMMITTER_DATE", format!("{} +0000", start + second));
            rig.sandbox.git("project", words);
        }
        let begun = vec![meta(&rig, "t", json!({"git": {"branch": noted}}))];
        let turns = [turn(1, "One", 1, 1), turn(2, "Two", 10, 11), turn(3, "Three", 100, 111)];
        rollout(&rig, "t", 0, &[begun, turns.concat()]);
        import(&rig);

        let usage = rig.command("usage --since 2020-01-01 --by branch --json").output().unwrap();
        let mut rows = listed(&usage, "rows");
        rows.sort_by_key(|row| row["tokens"]["output"].as_u64());
        let rows = rows.iter().map(|row| json!([row["key"]["branch"], row["tokens"]["output"]]));
        assert_eq!(Value::from_iter(rows), expected);
    }
}
