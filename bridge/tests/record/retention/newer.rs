//! An older program leaves the facts that it cannot read for a newer one.

use std::fs;
use std::io::Write;

use serde_json::{Value, json};
use subagents_history::History;
use zellij_subagents::store::journal::parse_line;

use crate::rig::Rig;

/// Appends a fact that this program does not know. A newer one reads `musing` as `reply`.
fn log_musing(rig: &Rig, agent: &str, second: i64) {
    let from = json!({"session": "work", "pane": 3, "harness": "pi", "root": "main"});
    let at = rig.start.0 + second * 1_000_000;
    let fact = json!({"musing": {"text": "A walrus"}});
    let line = json!({"v": 1, "at": at, "from": from, "agent": agent, "fact": fact});
    let journal = rig.sandbox.state().join("journal/current.ndjson");
    let mut journal = fs::OpenOptions::new().append(true).open(journal).unwrap();
    writeln!(journal, "junk\n{line}").unwrap();
}

fn update_as_a_newer_program(rig: &Rig) {
    let mut history = History::open(&rig.sandbox.state().join("history.db"), true).unwrap();
    let parse = |line: &str| parse_line(line.replace("musing", "reply").as_bytes()).0;
    history.ingest_kept_lines("newer", parse).unwrap();
}

#[test]
fn a_newer_fact_waits_for_a_newer_program_and_holds_nothing_up() {
    let rig = Rig::starting(3600);
    rig.log_run();
    log_musing(&rig, "explore", 10);
    rig.log([(3599.0, "later", json!({"start": {"name": "Later"}}))]);
    rig.run("prune");
    assert_eq!(rig.names("history -n 1"), ["Later"]);
    assert!(rig.names("history walrus").is_empty());
    let journal =
        rig.state().into_iter().filter(|(path, _)| path.extension() == Some("ndjson".as_ref()));
    assert!(journal.flat_map(|(_, bytes)| bytes).all(|byte| byte == b'\n'));

    update_as_a_newer_program(&rig);
    let found: Vec<Value> = rig.agents("history walrus");
    assert_eq!(found.len(), 1);
    assert!(found[0]["name"] == "Explore" && found[0]["status"] == "done", "{found:?}");
}

#[test]
fn such_a_fact_is_content_to_retention() {
    for (settings, prune) in [("", "prune --max-age-days 0"), ("content = false", "prune")] {
        let rig = Rig::with_run();
        log_musing(&rig, "explore", 10);
        rig.sandbox.configure("config.toml", &format!("[history]\n{settings}"));
        rig.run(prune);
        assert!(!rig.holds("walrus"), "{prune}");
    }
}
