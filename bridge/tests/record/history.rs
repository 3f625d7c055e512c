use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::json;
use testkit::output::ndjson;
use testkit::{bridge, wait};

use crate::rig::{BINARY, Rig};

const DAY: u64 = 86_400;

#[test]
fn history_filters_searches_and_sorts() {
    let rig = Rig::with_run();
    for (arguments, names) in [
        ("history", &["Review", "Subagent 1", "Explore", "pi"][..]),
        ("history --status failed,lost --harness pi", &["Review", "Subagent 1"]),
        ("history middleware refresh_token --project api --since 1h", &["Explore"]),
        ("history --until 1h", &[]),
        ("history --sort cost -n 2", &["Subagent 1", "Explore"]),
        ("history --sort duration -n 2", &["pi", "Explore"]),
    ] {
        assert_eq!(rig.names(arguments), names, "{arguments}");
    }
    assert!(rig.run("history overloaded").contains("Subagent 1 (API error: overloaded)"));
    assert!(rig.refusal("history --since 01/02/2026").contains("write a time as"));
}

#[test]
fn a_project_is_found_through_a_link_and_is_piped_whole() {
    let rig = Rig::starting(60);
    let name = "a-project-with-a-name-of-many-columns";
    let real = rig.sandbox.write(format!("{name}/file"), "").parent().unwrap().to_owned();
    let link = rig.sandbox.path("link");
    std::os::unix::fs::symlink(&real, &link).unwrap();
    rig.log([
        (0.0, "Real", json!({"start": {"name": "Real", "cwd": real.canonicalize().unwrap()}})),
        (1.0, "Linked", json!({"start": {"name": "Linked", "cwd": link}})),
    ]);

    assert_eq!(rig.names(&format!("history --project {}", link.display())), ["Linked", "Real"]);
    assert!(rig.run("history").contains(name));
}

#[test]
fn trace_is_a_waterfall_with_time_and_cost() {
    let trace = Rig::with_run().run("trace main");
    assert_eq!(
        trace.lines().take(5).map(|line| &line[8..]).collect::<Vec<_>>(),
        [
            "AGENT                                             STATUS  TIME  TOOLS  TOKENS    COST  SUBTREE  0        20s",
            "pi                                                done     20s      1       -       -  ~$0.33+  ████████████",
            "├ Explore: Find refresh_token, with PASSWORD=***  done     10s      1     53k  ~$0.08   ~$0.33  ·██████·····",
            "│ └ Subagent 1                                    failed  3.0s      1       -   $0.25    $0.25  ···██·······",
            "└ Review                                          lost    9.0s      0       -       -        -  ······█████·",
        ]
    );
    assert!(
        trace.contains("failed: API error: overloaded")
            && trace.contains("~ estimated from prices of 20")
    );
}

#[test]
fn an_agents_facts_are_all_there_and_unknown_ones_are_null() {
    let rig = Rig::with_run();
    rig.sandbox.configure(
        "prices.toml",
        "models.claude-opus-4-5 = { input = 0, output = 500, cache_read = 0 }",
    );
    let [explore, nested] = &rig.agents("trace explore")[..] else { panic!("not two agents") };
    let expected = json!({
        "spawned_by": "spawn", "depth": 1, "model": "claude-opus-4-5", "first_output_ms": 1000,
        "prompt": "Find refresh_token, with PASSWORD=***", "reply": "It expires in the middleware.",
        "duration_ms": 10_000, "context_tokens": 48_000, "cost_usd": null,
        "cost": {"usd": 1.0, "estimated": true, "partial": false},
        "subtree_cost": {"usd": 1.25, "estimated": true, "partial": false},
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(explore.get(field), Some(value), "{field}");
    }
    assert_eq!(nested["calls"][0]["result"], "1 test failed");
    for field in ["tokens", "model", "prompt", "context_tokens"] {
        assert_eq!(nested.get(field), Some(&json!(null)), "{field}");
    }

    rig.sandbox.configure("prices.toml", "models.x = { input = \"$3\", output = 1 }");
    let refusal = rig.refusal("trace explore");
    assert!(refusal.contains("prices.toml") && refusal.contains("line 1"), "{refusal}");
}

#[test]
fn an_id_is_found_by_its_prefix_in_any_letter_case() {
    let rig = Rig::with_run();
    for agent in rig.agents("history") {
        let prefix = agent["id"].as_str().unwrap()[..8].to_uppercase();
        assert_eq!(rig.agents(&format!("trace {prefix}"))[0]["id"], agent["id"]);
    }
}

#[test]
fn ps_all_keeps_the_old_endings_of_a_session_in_use() {
    let rig = Rig::starting(DAY);
    rig.log([
        (0.0, "", json!({"start": {}})),
        (1.0, "old", json!({"start": {"name": "Old"}})),
        (2.0, "old", json!({"end": {"status": "done"}})),
        (DAY as f64, "new", json!({"start": {"name": "New"}})),
    ]);
    assert_eq!(rig.names("ps"), ["pi", "New"]);
    assert_eq!(rig.names("ps --all"), ["pi", "Old", "New"]);
}

#[test]
fn torn_and_foreign_lines_are_skipped_and_counted_once() {
    let rig = Rig::with_run();
    let journal = rig.sandbox.state().join("journal/current.ndjson");
    let mut journal = fs::OpenOptions::new().append(true).open(journal).unwrap();
    journal.write_all(b"\xff\xfe foreign\n{\"v\":9}\n{\"v\":1,\"at\":17").unwrap();
    rig.log([(30.0, "later", json!({"start": {"name": "Later"}}))]);
    assert_eq!(rig.names("history -n 1"), ["Later"]);
    let said = rig.command("history").output().unwrap().stderr;
    assert_eq!(
        String::from_utf8_lossy(&said),
        "zellij-subagents: skipped 3 unreadable journal lines\n"
    );
}

#[test]
fn a_damaged_history_is_left_alone_and_the_journal_is_kept_for_the_next() {
    let rig = Rig::with_run();
    let damaged = rig.sandbox.write("state/history.db", "not a database ".repeat(99));
    for command in ["history", "compact", "prune", "trace main", "ps --all"] {
        let refusal = rig.refusal(command);
        assert!(refusal.contains("history.db: it is damaged"), "{command}: {refusal}");
    }
    assert_eq!(rig.sandbox.read("state/history.db"), "not a database ".repeat(99));
    assert!(rig.run("logs explore").contains("Grep refresh_token"));
    fs::remove_file(damaged).unwrap();
    assert_eq!(rig.names("history").len(), 4);
}

#[test]
#[ignore = "slow"]
fn killing_a_flush_loses_and_doubles_nothing() {
    let rig = Rig::starting(DAY);
    rig.log_crowd(120, 50);
    let log = rig.sandbox.state().join("history.db-wal");
    // First while the tables are being made, then with a batch written and the next under way.
    let mut kills = 0;
    for written in [1, 200_000] {
        let mut flush = rig.command("compact").stderr(Stdio::null()).spawn().unwrap();
        wait::that("the flush is under way", || {
            log.metadata().is_ok_and(|log| log.len() >= written)
                || flush.try_wait().unwrap().is_some()
        });
        flush.kill().unwrap();
        kills += usize::from(!flush.wait().unwrap().success());
    }
    assert!(kills > 0, "both flushes ended before they were killed");
    let racing: Vec<_> =
        (0..2).map(|_| rig.command("compact").stderr(Stdio::null()).spawn().unwrap()).collect();
    assert!(racing.into_iter().all(|mut flush| flush.wait().unwrap().success()));
    let children = rig.agents("history --status done --limit 0");
    assert_eq!(children.len(), 120);
    assert!(children.iter().all(|child| child["tools"] == 50));
    assert_eq!(ndjson(&rig.run("export")).len(), 121 + 120 * 102);
}

#[test]
fn prune_keeps_to_the_configured_age_and_leaves_no_trace() {
    let rig = Rig::starting(10 * DAY);
    rig.log_run();
    assert!(rig.run("prune --dry-run").starts_with("Would remove 0 agents older than 90 days"));
    rig.sandbox.configure("config.toml", "[history]\nmax_age_days = 7");
    assert!(rig.run("prune --dry-run").starts_with("Would remove 4 agents older than 7 days"));
    assert_eq!(rig.names("history").len(), 4);
    assert!(rig.run("prune").starts_with("Removed 4 agents"));
    assert!(rig.names("history").is_empty() && !rig.holds("middleware"));
}

#[test]
fn with_content_off_no_file_holds_a_prompt_or_an_argument() {
    let rig = Rig::with_run();
    rig.run("history");
    rig.sandbox.configure("config.toml", "[history]\ncontent = false");
    rig.run("prune");
    let input = json!({"command": "cat middleware.rs"});
    let call = json!({"tool_name": "Bash", "tool_use_id": "t", "tool_input": input});
    bridge::hook(rig.sandbox.command(BINARY), "s", "PreToolUse", call);
    assert_eq!(rig.agents("history --harness claude")[0]["tool"]["name"], "Bash");
    assert!(!rig.holds("middleware") && !rig.holds("refresh_token"));
    for (path, _) in rig.state() {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
    }
}
