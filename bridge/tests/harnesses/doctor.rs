//! `doctor` names each fault and its fix.

use std::fs;

use serde_json::Value;

use crate::kit::{BRIDGE, User, text};

fn healthy() -> User {
    let mut user = User::new();
    user.script("zellij", "echo zellij 0.45.1");
    user.ok(&["setup", "--yes", "claude", "pi"]);
    user
}

/// The name, detail and fix of the one fault that `doctor` must find.
#[track_caller]
fn only_fault(user: &User) -> String {
    assert_eq!(user.output(&["doctor"]).status.code(), Some(1));
    let faults: Vec<Value> =
        user.doctor().into_iter().filter(|check| check["status"] == "fault").collect();
    assert_eq!(faults.len(), 1, "{faults:#?}");
    ["name", "detail", "fix"].map(|field| text(&faults[0][field])).join(" | ")
}

#[test]
fn a_test_event_passes_through_each_harness_and_leaves_no_row() {
    let user = healthy();
    let report = user.ok(&["doctor"]);
    assert_eq!(report.matches("it has never reported").count(), 2, "{report}");
    assert_eq!(user.tree(), [""; 0]);
    let pruned = user.ok(&["prune", "--dry-run"]);
    assert!(pruned.contains("Kept 0."), "{pruned}");
}

#[test]
fn a_harness_is_ok_only_in_a_tested_version_and_its_last_report_is_named() {
    let mut user = healthy();
    let tested = subagents_harness::find("claude").unwrap().tested[0];
    let verdict = |user: &User| {
        let check = user.doctor().into_iter().find(|check| check["name"] == "Claude Code").unwrap();
        format!("{}: {}", text(&check["status"]), text(&check["detail"]))
    };
    assert!(verdict(&user).starts_with("note: set up; its version could not be read"));
    for (version, expected) in [
        ("2.0.1", "note: set up; version 2.0.1 is untested"),
        ("9.0.0", "note: set up; 9.0.0 is an untested major version"),
        (tested, &format!("ok: set up; version {tested} is tested; it has never reported")),
    ] {
        user.script("claude", &format!("echo '{version} (Claude Code)'"));
        user.ok(&["setup", "--yes", "claude"]);
        assert!(verdict(&user).starts_with(expected), "{}", verdict(&user));
    }
    user.ok(&["run", "claude"]);
    assert!(verdict(&user).ends_with("it has never reported"));
    user.hook("SessionStart", serde_json::json!({}));
    assert!(verdict(&user).contains("it last reported"));
}

#[test]
fn unverified_abilities_are_noted_only_for_a_harness_that_is_there() {
    let mut user = healthy();
    assert!(!user.ok(&["doctor", "--all"]).contains("Antigravity"));
    user.script("agy", "true");
    assert!(user.ok(&["doctor", "--all"]).contains("Antigravity: unverified"));
    assert!(!user.ok(&["doctor"]).contains("Antigravity"));
}

#[test]
fn zellij_is_started_without_a_terminal_only_in_the_background() {
    let user = healthy();
    for command in ["start", "demo"] {
        assert!(user.fails(&[command]).contains("needs a terminal"), "{command}");
    }
    user.ok(&["start", "--", "attach", "--create-background", "work"]);
}

#[test]
fn without_zellij_nothing_is_at_fault_and_watch_is_named() {
    let user = User::new();
    assert!(user.ok(&["setup", "--yes", "claude"]).contains("run `zellij-subagents watch`"));
    let report = user.ok(&["doctor"]);
    assert!(report.contains("Zellij: not installed; `zellij-subagents watch`"), "{report}");
    assert!(!report.contains("Zellij pane"), "{report}");
}

#[test]
fn an_old_zellij() {
    let mut user = healthy();
    user.script("zellij", "echo zellij 0.43.1");
    assert!(["start", "demo"].iter().all(|command| user.fails(&[command]).contains("too old")));
    let fault = only_fault(&user);
    assert!(
        fault.contains("0.43.1 is too old") && fault.ends_with("Install Zellij 0.45 or newer."),
        "{fault}"
    );
}

#[test]
fn a_missing_grant() {
    let user = healthy();
    let grant = testkit::sandbox::files_below(&user.sandbox.home())
        .into_iter()
        .find(|file| file.ends_with("permissions.kdl"));
    fs::write(grant.unwrap(), "").unwrap();
    assert!(only_fault(&user).contains("grant is missing"));
    user.ok(&["setup", "--yes"]);
    user.ok(&["doctor"]);
}

#[test]
fn a_stale_path() {
    let user = healthy();
    let file = "home/.claude/settings.json";
    user.sandbox.write(file, user.sandbox.read(file).replace(BRIDGE, "/gone/zellij-subagents"));
    let fault = only_fault(&user);
    assert!(
        fault.contains("/gone/zellij-subagents does not exist") && fault.contains("setup claude"),
        "{fault}"
    );
}

#[test]
fn hooks_that_are_untrusted_or_turned_off() {
    let user = healthy();
    assert!(user.ok(&["setup", "--yes", "codex"]).contains("/hooks"));
    assert!(only_fault(&user).contains("not trusted"));
    assert!(!user.sandbox.path("home/.codex/config.toml").exists());
    user.sandbox
        .write("home/.codex/config.toml", "\u{feff}[features]\r\nhooks = false # for now\r\n");
    assert!(only_fault(&user).contains("Remove `features.hooks`"));
    user.sandbox.write("home/.codex/config.toml", "model = 'x'\n[features\n");
    let fault = only_fault(&user);
    assert!(fault.contains("config.toml") && fault.contains("line 2"), "{fault}");
}

#[test]
fn an_organisations_setting_that_keeps_our_hooks_from_running() {
    let user = healthy();
    let managed = "home/.claude/remote-settings.json";
    for setting in ["allowManagedHooksOnly", "disableAllHooks"] {
        user.sandbox.write(managed, format!(r#"{{"{setting}": true}}"#));
        let fault = only_fault(&user);
        assert!(fault.contains(setting) && fault.contains("remote-settings.json"), "{fault}");
    }
    user.sandbox.write(managed, r#"{"allowManagedHooksOnly": false}"#);
    user.ok(&["doctor"]);
}

#[test]
fn a_state_folder_that_cannot_be_written() {
    let mut user = healthy();
    let blocked = user.sandbox.write("a-file", "");
    user.sandbox.set("ZELLIJ_SUBAGENTS_STATE_DIR", blocked);
    let report = String::from_utf8(user.output(&["doctor"]).stdout).unwrap();
    assert!(
        report.contains("fault  Journal: cannot write in") && report.contains("Not a directory"),
        "{report}"
    );
}

#[test]
fn unknown_events_and_fields_are_ignored_and_counted() {
    let user = healthy();
    for _ in 0..2 {
        user.feed(&["hook", "codex"], r#"{"hook_event_name": "Dream", "session_id": "s"}"#);
    }
    user.feed(
        &["hook", "codex"],
        r#"{"hook_event_name": "SessionStart", "session_id": "s", "mood": [1]}"#,
    );
    user.feed(&["listen", "hermes"], "{\"root\": \"r\", \"hook\": \"nap\"}\nnot JSON\n");
    assert!(!user.ok(&["doctor"]).contains("unknown"));
    let report = user.ok(&["doctor", "--all"]);
    for counted in [
        "unknown event Dream (2 times",
        "unknown field mood (1 time",
        "unknown event nap",
        "hermes: refused a payload",
    ] {
        assert!(report.contains(counted), "{report}");
    }
    assert_eq!(user.tree(), ["codex: idle"]);
}

#[test]
fn the_report_leads_with_each_fix_once_and_with_faults_before_notes() {
    let user = healthy();
    let report = user.ok(&["doctor"]);
    assert!(report.starts_with("Nothing to do.\n") && report.lines().count() < 10, "{report}");

    user.ok(&["setup", "--yes", "codex"]);
    for harness in ["qwen", "grok"] {
        fs::create_dir(user.sandbox.path(format!("home/.{harness}"))).unwrap();
    }
    let report = String::from_utf8(user.output(&["doctor"]).stdout).unwrap();
    assert!(report.starts_with("To do:\n1. Start Codex, open /hooks"), "{report}");
    assert!(report.contains("\n2. Run `zellij-subagents setup`.\n"), "{report}");
    assert!(report.matches("not set up").count() == 2 && !report.contains("\n3. "), "{report}");
}

#[test]
fn start_without_setup_is_no_fault() {
    let mut user = User::new();
    user.script("zellij", "echo zellij 0.45.1");
    let report = String::from_utf8(user.output(&["doctor"]).stdout).unwrap();
    assert!(report.starts_with("To do:\n1. Run `zellij-subagents setup`."), "{report}");
    user.ok(&["start", "--yes", "--", "--version"]);
    assert!(user.ok(&["doctor"]).starts_with("Nothing to do."));
}
