//! `setup` gives a harness only what its installed version knows.

use std::fs;

use subagents_harness::settings::json;

use crate::kit::{User, text};

const MOD: &str = "home/.claude/skills/zellij-subagents/hooks/register.ts";

fn with_claude(version: &str) -> User {
    let mut user = User::new();
    user.script("zellij", "echo zellij 0.45.1");
    install_claude(&mut user, version);
    user.ok(&["setup", "--yes", "claude"]);
    user
}

fn install_claude(user: &mut User, version: &str) {
    user.script("claude", &format!("echo '{version} (Claude Code)'"));
}

/// Which of the parts that depend on the version are installed.
fn installed(user: &User) -> Vec<&'static str> {
    let settings = json::value(&user.sandbox.read("home/.claude/settings.json")).unwrap();
    let mut found = vec!["SessionStart", "SubagentStart", "StopFailure", "Interrupt"];
    found.retain(|event| settings["hooks"][event].is_array());
    if user.sandbox.path(MOD).exists() {
        found.push("mod");
    }
    found
}

fn verdict(user: &User) -> String {
    let check = user.doctor().into_iter().find(|check| check["name"] == "Claude Code").unwrap();
    format!("{}: {}", text(&check["status"]), text(&check["detail"]))
}

#[test]
fn each_version_gets_what_it_knows_and_an_unknown_one_is_taken_for_old() {
    let all = ["SessionStart", "SubagentStart", "StopFailure", "Interrupt", "mod"];
    for (version, expected) in [
        ("2.0.1", &all[..1]),
        ("2.1.77", &all[..2]),
        ("2.1.325", &all[..3]),
        ("2.1.334", &["SessionStart", "SubagentStart", "StopFailure", "mod"]),
        ("2.1.341", &all),
        ("2.10.0", &all),
        ("unknown", &all[..3]),
    ] {
        assert_eq!(installed(&with_claude(version)), expected, "{version}");
    }
}

#[test]
fn doctor_notices_a_change_of_version_and_setup_follows_it() {
    let mut user = with_claude("2.1.358");
    let mut before = "2.1.358";
    for (version, parts) in [("2.1.325", 3), ("2.1.334", 4), ("2.1.358", 5)] {
        install_claude(&mut user, version);
        let fault = format!("fault: it was set up for version {before}, and is now {version}");
        assert!(verdict(&user).starts_with(&fault), "{}", verdict(&user));
        user.ok(&["setup", "--yes"]);
        assert_eq!(installed(&user).len(), parts);
        user.ok(&["doctor"]);
        before = version;
    }
}

#[test]
fn a_harness_that_is_off_the_path_keeps_what_it_has_until_uninstall() {
    let user = with_claude("2.1.358");
    fs::remove_file(user.sandbox.path("bin/claude")).unwrap();
    assert!(verdict(&user).starts_with("note: set up"), "{}", verdict(&user));
    assert!(user.ok(&["setup", "--yes"]).contains("nothing to change"));
    user.ok(&["uninstall", "--yes"]);
    assert!(!user.sandbox.path("home/.claude").exists());
}
