//! What is kept with content off, and what leaves in an export.

use std::fs;

use serde_json::{Value, json};
use testkit::harness::recorded;
use testkit::sandbox::files_below;

use crate::kit::{User, text};

const MARKER: &str = "walrus";
/// The fields that say what happened, where, and to whom. Every other text is marked.
const NOT_CONTENT: &[&str] = &[
    "hook_event_name",
    "hook",
    "hookName",
    "type",
    "subtype",
    "kind",
    "role",
    "source",
    "status",
    "state",
    "mode",
    "finish",
    "notification_type",
    "resultType",
    "stopReason",
    "child_status",
    "outcome",
    "timestamp",
    "cwd",
    "record",
    "root",
    "key",
    "parent",
    "agent",
    "viewing",
    "name",
    "tool",
    "tool_name",
    "toolName",
    "agent_type",
    "agentName",
    "agentType",
    "subagent_type",
    "agent_name",
    "agent_path",
    "agent_nickname",
    "child_name",
    "task_name",
    "nickname",
    "workflowName",
    "workflowPhase",
    "model",
    "requestShape",
    "gitBranch",
    "branch",
    "service_tier",
    "subagentType",
    "notificationType",
    "sessionUpdate",
    "session_kind",
    "stop_reason",
    "head_branch",
];
/// The branch is kept with content off, and must not be shared without content.
const BRANCH: &str = "narwhal";
const HARNESSES: [&str; 10] = [
    "claude",
    "codex",
    "copilot",
    "gemini",
    "hermes",
    "opencode",
    "opencode2",
    "pi",
    "qwen",
    "grok",
];

fn mark(value: &mut Value, field: &str) {
    let lower = field.to_lowercase();
    let is_kept = NOT_CONTENT.contains(&field)
        || ["id", "ids", "ref", "path", "model"].iter().any(|ending| lower.ends_with(ending));
    match value {
        Value::Object(fields) => {
            // Grok CLI gives a tool's name as the title of the call's first update.
            let is_first_update =
                fields.get("sessionUpdate").is_some_and(|kind| kind == "tool_call");
            for (name, value) in fields {
                mark(value, if is_first_update && name == "title" { "name" } else { name });
            }
        }
        Value::Array(items) => {
            for item in items {
                mark(item, field);
            }
        }
        Value::String(text) if lower.ends_with("branch") => *text = BRANCH.to_owned(),
        Value::String(text) if !is_kept => {
            match serde_json::from_str::<Value>(text).ok().filter(Value::is_object) {
                Some(mut inner) => {
                    mark(&mut inner, "");
                    *text = inner.to_string();
                }
                None => *text = format!("{MARKER} {text}"),
            }
        }
        _ => {}
    }
}

fn marked(user: &User, file: &std::path::Path) -> Vec<Value> {
    let root = format!("\"{}/", user.sandbox.root().display());
    let captured = fs::read_to_string(file).unwrap().replace("\"/sandbox/", &root);
    let mut lines: Vec<Value> =
        captured.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    for line in &mut lines {
        mark(line, "");
    }
    lines
}

fn joined<'a>(lines: impl IntoIterator<Item = &'a Value>) -> String {
    lines.into_iter().map(|line| format!("{line}\n")).collect()
}

/// Where the marker is: in the state folder, or in what a command prints.
fn traces(user: &User) -> Vec<String> {
    let mut commands = vec![
        vec!["ps", "--all", "--json"],
        vec!["history", "--json"],
        vec!["export", "--content"],
        vec!["doctor"],
    ];
    let listed: Value = serde_json::from_str(&user.ok(&["history", "--json"])).unwrap();
    let ids = listed["agents"].as_array().unwrap().iter().map(|agent| text(&agent["id"]));
    commands.extend(ids.take(2).flat_map(|id| [vec!["logs", id], vec!["trace", id, "--json"]]));
    let printed = commands
        .iter()
        .map(|words| (words.join(" "), user.output(words).stdout))
        .collect::<Vec<_>>();
    let stored = files_below(&user.sandbox.state())
        .into_iter()
        .map(|file| (file.display().to_string(), fs::read(file).unwrap_or_default()));
    let found = |(place, bytes): (String, Vec<u8>)| {
        let text = String::from_utf8_lossy(&bytes).into_owned();
        text.find(MARKER).map(|at| {
            format!("{place}: {}", &text[text.floor_char_boundary(at.saturating_sub(60))..at])
        })
    };
    printed.into_iter().chain(stored).filter_map(found).collect()
}

fn play(harness: &str, capture: &std::path::Path, config: &str) -> User {
    let user = User::new();
    let name = harness.trim_end_matches(char::is_numeric);
    user.sandbox.configure("config.toml", config);
    user.sandbox.write("project/.git/HEAD", format!("ref: refs/heads/{BRANCH}\n"));
    for folder in ["objects", "refs"] {
        fs::create_dir(user.sandbox.project().join(".git").join(folder)).unwrap();
    }
    for file in files_below(&capture.join("home"))
        .into_iter()
        .filter(|file| file.to_string_lossy().contains(".json"))
    {
        user.sandbox.write(file.strip_prefix(capture).unwrap(), joined(&marked(&user, &file)));
    }
    let lines = |file: &str| {
        Some(capture.join(file)).filter(|path| path.exists()).map(|path| marked(&user, &path))
    };
    let hooks = lines("hooks.jsonl").unwrap_or_default();
    let payloads = hooks.iter().map(|step| &step["payload"]);
    match subagents_harness::find(name).unwrap().listener {
        Some(_) => drop(user.feed(&["listen", name], &joined(payloads))),
        None => {
            for payload in payloads {
                user.feed(&["hook", name], &payload.to_string());
            }
        }
    }
    if let Some(stream) = lines("stdout.jsonl") {
        user.feed(&["run", "--harness", name, "--", "cat"], &joined(&stream));
    }
    user.output(&["import"]);
    user
}

#[test]
#[ignore = "slow"]
fn with_content_off_no_text_of_any_harness_is_stored_or_shown() {
    let mut leaks = Vec::new();
    for harness in HARNESSES {
        let captures =
            fs::read_dir(recorded(harness, "captures")).unwrap().map(|entry| entry.unwrap().path());
        for (nth, capture) in captures.enumerate() {
            assert!(
                nth > 0 || !traces(&play(harness, &capture, "")).is_empty(),
                "{capture:?} has no marker"
            );
            let user =
                play(harness, &capture, "[history]\ncontent = false\nmax_age_days = 100000\n");
            // A request that is open is kept whole, and one that has just closed for a moment more.
            let found = traces(&user).into_iter().filter(|place| !place.contains("door/requests"));
            leaks.extend(
                found.map(|place| format!("{harness} {:?} {place}", capture.file_name().unwrap())),
            );
        }
    }
    assert!(leaks.is_empty(), "{leaks:#?}");
}

/// Every page and export of the user's record, as one text.
fn all_shared(user: &User, content: &[&str]) -> String {
    let listed: Value = serde_json::from_str(&user.ok(&["history", "--json"])).unwrap();
    let mut shared = user.ok(&[&["export"], content].concat());
    shared += &user.ok(&[&["export", "--format", "otlp"], content].concat());
    for agent in listed["agents"].as_array().unwrap().iter().filter(|agent| agent["depth"] == 0) {
        shared += &user.ok(&[&["replay", text(&agent["id"]), "-o", "-"], content].concat());
    }
    shared
}

#[test]
#[ignore = "slow"]
fn without_content_no_byte_that_is_shared_has_a_text_a_path_a_branch_or_a_pid() {
    let mut leaks = Vec::new();
    let mut planted = std::collections::BTreeSet::new();
    for harness in HARNESSES {
        for (nth, capture) in fs::read_dir(recorded(harness, "captures")).unwrap().enumerate() {
            let capture = capture.unwrap().path();
            let user = play(harness, &capture, "[history]\nmax_age_days = 100000\n");
            let folder = user.sandbox.root().display().to_string();
            let unwanted =
                [("text", MARKER), ("path", &folder), ("branch", BRANCH), ("pid", "\"pid\"")];
            let bare = all_shared(&user, &["--no-content"]);
            let whole = if nth == 0 { all_shared(&user, &[]) } else { String::new() };
            for (kind, word) in unwanted {
                if let Some(at) = bare.find(word) {
                    let before = &bare[bare.floor_char_boundary(at.saturating_sub(80))..at];
                    leaks.push(format!(
                        "{harness} {:?}: {kind} after {before}",
                        capture.file_name()
                    ));
                }
                if whole.contains(word) {
                    planted.insert(kind);
                }
            }
        }
    }
    assert!(leaks.is_empty(), "{leaks:#?}");
    assert_eq!(Vec::from_iter(planted), ["branch", "path", "pid", "text"]);
}

#[test]
#[ignore = "slow"]
fn a_request_is_gone_once_it_is_settled() {
    let call = json!({"tool_name": "Write", "tool_use_id": "1", "tool_input": {"file_path": "a", "content": MARKER}});
    for (last, wait) in [("SessionEnd", 0), ("PostToolUse", 2100)] {
        let user = User::new();
        user.sandbox.configure("config.toml", "[history]\ncontent = false\n");
        user.hook("PreToolUse", call.clone());
        user.hook("PermissionRequest", call.clone());
        assert_eq!(user.agent("claude")["question"], "Allow Write");
        assert_eq!(traces(&user).len(), 1);
        user.hook(last, call.clone());
        std::thread::sleep(std::time::Duration::from_millis(wait));
        assert_eq!(traces(&user), [""; 0]);
    }
}

#[test]
fn a_refused_payload_is_not_quoted() {
    let user = User::new();
    user.feed(&["hook", "claude"], &json!(MARKER).to_string());
    assert!(json!(user.doctor()).to_string().contains("refused a payload"));
    assert_eq!(traces(&user), [""; 0]);
}

#[test]
fn a_mistake_in_the_setting_keeps_nothing() {
    for config in [
        "[history]\nContent = false",
        "[history]\ncontnet = false",
        "[History]\nCONTENT = no",
        "content = false",
    ] {
        let user = User::new();
        user.sandbox.configure("config.toml", config);
        user.hook("UserPromptSubmit", json!({"prompt": MARKER}));
        assert!(user.journal().contains("prompt") && !user.journal().contains(MARKER), "{config}");
    }
}

#[test]
fn secrets_in_their_common_forms_are_not_exported_or_shared() {
    let forms = [
        "aws_secret_access_key = wJalr/S3CRET+EXAMPLEKEY",
        "password = \"S3CRET\"",
        "db:\n  password: S3CRET",
        "-----BEGIN RSA PRIVATE KEY-----\nMIIES3CRET\nS3CRET==\n-----END RSA PRIVATE KEY-----",
        "\x1b[1;32mghp_S3CRET0000000000000000\x1b[0m",
        "curl -H 'Authorization: token 0000S3CRET'",
        "curl -u admin:S3CRET https://example.com",
        "postgres://me:S3CRET@db/app",
        "export OPENAI_API_KEY=S3CRET",
    ];
    let user = User::new();
    let plain = "hf_hub_download_v2.py";
    for (nth, form) in forms.into_iter().chain([plain]).enumerate() {
        let path = user.sandbox.project().join(nth.to_string());
        let call = json!({"tool_name": "Write", "tool_use_id": nth.to_string(), "tool_input": {"file_path": path, "content": form}, "tool_response": form});
        user.hook("UserPromptSubmit", json!({"prompt": form}));
        user.hook("PreToolUse", call.clone());
        fs::write(path, form).unwrap();
        user.hook("PostToolUse", call);
    }
    for words in
        [&["export"][..], &["export", "--format", "otlp", "--content"], &["replay", "s", "-o", "-"]]
    {
        let shared = user.ok(words);
        let leak = shared.find("S3CRET").map(|at| &shared[at - 60..at]);
        assert!(leak.is_none() && shared.contains(plain), "{words:?}: {leak:?}");
    }
}
