//! Bad input and full stores: each costs no more than it must, and says why.

use std::fs;
use std::process::Output;

use serde_json::json;
use testkit::sandbox::files_below;
use testkit::{process, wait};

use crate::kit::{User, succeeded, text};

fn shell(user: &User, script: &str, input: &str) -> Output {
    process::offer(user.sandbox.command("sh").args(["-c", script]), input)
}

fn doctor_says(user: &User, words: &str) -> bool {
    user.doctor().iter().any(|check| text(&check["detail"]).contains(words))
}

#[test]
fn half_a_character_costs_one_character() {
    let user = User::new();
    let half = r"a\ud83db";
    let shown = "a\u{fffd}b";
    let with_half = |json: serde_json::Value| format!("{json}\n").replace("HALF", half);
    succeeded(&user.feed(
        &["report"],
        &with_half(json!({"agents": [{"id": "1", "status": "running", "name": "report HALF"}]})),
    ));
    let row = json!({
        "root": "r", "main": {"status": "running"},
        "agents": [{"id": "1", "status": "running", "name": "listen HALF"}],
    });
    succeeded(&user.feed(&["listen", "pi"], &with_half(row)));
    let line =
        json!({"type": "user", "message": {"content": [{"type": "text", "text": "said HALF"}]}});
    let record = user.sandbox.write("home/s.jsonl", with_half(line));
    let hook = json!({
        "hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "hook HALF",
        "transcript_path": record,
    });
    succeeded(&user.feed(&["hook", "claude"], &with_half(hook)));
    user.hook("SessionEnd", json!({}));
    let all = user.ok(&["export"]);
    for source in ["report", "listen", "said", "hook"] {
        assert!(all.contains(&format!("{source} {shown}")), "{source}: {all}");
    }
}

#[test]
#[ignore = "needs user namespaces"]
fn it_works_with_no_home_and_an_unknown_user() {
    let user = User::new();
    let as_nobody =
        r#"unshare --user --map-user=54321 env -i TMPDIR="$PWD" "$(command -v zellij-subagents)""#;
    let said = shell(&user, &format!("{as_nobody} task Lint done && {as_nobody} history"), "");
    assert!(succeeded(&said).contains("Lint"));
}

#[test]
#[ignore = "needs user namespaces"]
fn a_full_disk_is_named() {
    let user = User::new();
    let script = r#"mkdir small && unshare --map-root-user --mount sh -c '
        mount -t tmpfs -o size=2m none small && export ZELLIJ_SUBAGENTS_STATE_DIR=$PWD/small &&
        zellij-subagents task Lint done && zellij-subagents history >/dev/null
        cat /dev/zero >small/filler 2>/dev/null; zellij-subagents prune'"#;
    let said = String::from_utf8(shell(&user, script, "").stderr).unwrap();
    assert!(said.contains("its disk is full"), "{said}");
}

/// macOS refuses a limit this far below the address space that every process starts with.
#[test]
#[ignore = "slow"]
#[cfg(target_os = "linux")]
fn too_many_values_are_refused_in_little_memory() {
    let user = User::new();
    let capped = "ulimit -v 1000000; zellij-subagents";
    let children = r#"{"id":"0123456789","status":"running"},"#.repeat(1_500_000);
    let refusal =
        shell(&user, &format!("{capped} report"), &format!(r#"{{"agents":[{children}{{}}]}}"#));
    assert!(
        String::from_utf8_lossy(&refusal.stderr).contains("more than 250000 values"),
        "{refusal:?}"
    );
    let payload = format!(
        r#"{{"hook_event_name":"PreToolUse","session_id":"s","tool_input":[{}1]}}"#,
        r#"{"a":1},"#.repeat(5_000_000)
    );
    succeeded(&shell(&user, &format!("{capped} hook codex"), &payload));
    assert!(doctor_says(&user, "more than 250000 values"));
}

#[test]
#[ignore = "slow"]
fn a_chatty_agent_loses_its_own_oldest_output_and_nobody_elses() {
    let user = User::new();
    user.sandbox.configure("config.toml", "[history]\nmax_size_mb = 2\n");
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_micros();
    let event = |ago: u128, root, fact| {
        format!(
            "{}\n",
            json!({"v": 1, "at": now - ago, "from": {"harness": "run", "root": root}, "fact": fact})
        )
    };
    let mut journal = event(90_000_000_000, "quiet", json!({"start": {"name": "Quiet"}}));
    journal += &event(89_000_000_000, "quiet", json!({"end": {"status": "done"}}));
    journal += &event(1000, "chatty", json!({"start": {"name": "Chatty"}}));
    for n in 0..400 {
        let text = format!("line{n}x ").repeat(800);
        journal += &event(999 - n, "chatty", json!({"reply": {"text": text}}));
    }
    user.sandbox.write("state/journal/current.ndjson", journal);
    user.ok(&["compact"]);
    assert!(user.ok(&["history"]).contains("Quiet"));
    assert!(
        user.ok(&["history", "line399x"]).contains("Chatty")
            && !user.ok(&["export"]).contains("line0x")
    );
    assert!(user.sandbox.path("state/history.db").metadata().unwrap().len() < 2_000_000);
    assert!(doctor_says(&user, "dropped the oldest output"));
}

fn journal_mib(user: &User) -> u64 {
    let files = files_below(&user.sandbox.path("state/journal"));
    files.iter().filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum::<u64>() >> 20
}

/// Writes sealed segments of 4 MiB each, made of blank lines.
fn fill_journal(user: &User, segments: usize) {
    let segment = format!("{}\n", " ".repeat(65_535)).repeat(64);
    for nth in 0..segments {
        user.sandbox.write(format!("state/journal/{nth:08}.ndjson"), &segment);
    }
}

#[test]
#[ignore = "slow"]
fn the_journal_keeps_its_bound_while_the_history_is_damaged() {
    let user = User::new();
    user.sandbox.write("state/history.db", "not a database, but long enough to have a header");
    fill_journal(&user, 33);
    let snapshot = r#"{"agents": [{"id": "1", "status": "running"}]}"#;
    assert!(
        String::from_utf8_lossy(&user.feed(&["report"], snapshot).stderr).contains("over 128 MiB")
    );
    assert!(user.fails(&["compact"]).contains("damaged"));
    assert!(journal_mib(&user) <= 64);
    succeeded(&user.feed(&["report"], snapshot));
    assert!(doctor_says(&user, "it is damaged") && doctor_says(&user, "dropped its oldest events"));
}

#[test]
#[ignore = "slow"]
fn snapshots_alone_get_the_journal_compacted() {
    let user = User::new();
    fill_journal(&user, 8);
    let current = user.sandbox.path("state/journal/current.ndjson");
    fs::rename(user.sandbox.path("state/journal/00000007.ndjson"), &current).unwrap();
    fs::File::options().write(true).open(current).unwrap().set_len((4 << 20) - 9).unwrap();
    succeeded(&user.feed(&["report"], r#"{"agents": [{"id": "1", "status": "running"}]}"#));
    wait::that("the old segments to go", || journal_mib(&user) <= 20);
}

#[test]
#[ignore = "slow"]
fn one_agent_has_only_so_many_requests() {
    let user = User::new();
    let ask = |agent: &str, nth: usize| {
        let call = json!({
            "agent_id": agent, "tool_name": "Bash", "tool_input": {"command": nth.to_string()},
        });
        user.hook("PermissionRequest", call);
    };
    ask("calm", 0);
    for nth in 0..70 {
        ask("pushy", nth);
    }
    assert_eq!(files_below(&user.sandbox.path("state/door/requests")).len(), 65);
}
