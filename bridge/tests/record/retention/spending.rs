//! Spending outlives the agents that made it, and is never counted twice.

use std::time::Duration;

use serde_json::{Value, json};
use subagents_core::Time;
use testkit::bridge;

use super::DAY;
use crate::cost::{MILLION, input, total, write};
use crate::rig::Rig;

const OPUS: &str = "claude-opus-4-8";
const KEYS: [&str; 11] = [
    "day",
    "week",
    "month",
    "repo",
    "branch",
    "model",
    "harness",
    "name",
    "session",
    "day,model",
    "repo,name",
];
const FILTERS: [&str; 8] = [
    "--project api",
    "--project /src/api",
    "--file src/login.rs",
    "--harness pi",
    "--status failed",
    "--until 100d",
    "--until 1d --status done",
    "--project elsewhere",
];

fn usage(rig: &Rig, options: &str) -> Value {
    serde_json::from_str(&rig.run(&format!("usage --json --since 400d {options}"))).unwrap()
}

fn dollars(rig: &Rig) -> f64 {
    let usd = usage(rig, "--by harness")["total"]["cost"]["usd"].as_f64().unwrap();
    (usd * 1e6).round() / 1e6
}

fn by_every_key(rig: &Rig) -> Vec<Value> {
    KEYS.iter().map(|key| usage(rig, &format!("--by {key}"))).collect()
}

fn every_answer(rig: &Rig) -> Vec<Value> {
    let mut answers = by_every_key(rig);
    answers.extend(FILTERS.iter().map(|filter| usage(rig, filter)));
    answers
}

/// $5 at the list price.
fn request(id: &str) -> Value {
    json!({"request": {"id": id, "model": OPUS, "tokens": {"input": MILLION, "output": 0}}})
}

/// $15 spent 150 days ago, by a child with a name, one named after its task and one with only
/// totals. Another $15 spent yesterday, by their main agent.
fn thirty_dollars() -> Rig {
    let rig = Rig::starting(150 * DAY);
    let file = json!({"path": "/src/api/src/login.rs", "kind": "modified"});
    let task = "Feed the walrus";
    let yesterday = (149 * DAY) as f64;
    rig.log([
        (0.0, "", json!({"start": {"cwd": "/src/api"}})),
        (0.0, "", json!({"checkout": {"folder": "/src/api", "branch": "main"}})),
        (1.0, "named", json!({"start": {"name": "Explore", "task": "Find the walrus"}})),
        (2.0, "named", json!({"prompt": {"text": "Where is the walrus? ".repeat(50)}})),
        (3.0, "named", request("1")),
        (4.0, "named", json!({"edited": {"id": "e", "root": "/src/api", "files": [file]}})),
        (5.0, "named", json!({"end": {"status": "failed", "reason": "the walrus bit"}})),
        (6.0, "tasked", json!({"start": {"name": task, "task": task}})),
        (7.0, "tasked", request("2")),
        (8.0, "tasked", request("1")),
        (9.0, "tasked", json!({"end": {"status": "done"}})),
        (10.0, "totals", json!({"start": {"name": "Plan"}})),
        (11.0, "totals", json!({"usage": {"cost_usd": 5.0}})),
        (12.0, "totals", json!({"end": {"status": "done"}})),
        (13.0, "free", json!({"start": {"name": "Narwhal"}})),
        (14.0, "free", json!({"end": {"status": "done"}})),
        (15.0, "", json!("seen")),
        (yesterday, "", json!({"describe": {"title": "The zebra"}})),
        (yesterday + 1.0, "", request("3")),
        (yesterday + 2.0, "", request("4")),
        (yesterday + 3.0, "", request("5")),
        (yesterday + 4.0, "", json!({"end": {"status": "done"}})),
    ]);
    rig
}

#[test]
#[ignore = "slow"]
fn usage_gives_the_same_answers_after_a_prune_by_age_and_by_size() {
    let rig = thirty_dollars();
    let before = every_answer(&rig);
    assert_eq!(dollars(&rig), 30.0);
    assert_eq!(usage(&rig, "--file src/login.rs")["total"]["cost"]["usd"], 5.0);

    assert!(rig.run("prune").starts_with("Removed 4 agents older than 90 days"));
    assert!(rig.run("usage --since 180d").contains("~$30.00"));
    assert_eq!(every_answer(&rig), before);
    assert_eq!(rig.names("history"), ["pi"]);
    assert!(rig.refusal("trace named").contains("no agent has the id"));
    assert!(!rig.holds("walrus") && !rig.holds("Narwhal"));

    assert!(rig.run("prune --max-size-mb 0").contains("and 1 to stay within 0 MB"));
    assert_eq!(every_answer(&rig), before);
    assert!(rig.names("history").is_empty() && !rig.holds("zebra"));
}

#[test]
fn a_new_price_applies_to_pruned_requests() {
    let rig = thirty_dollars();
    rig.run("prune --max-age-days 0");
    rig.sandbox.configure("prices.toml", "models.claude-opus-4-8 = { input = 1, output = 1 }");
    assert_eq!(dollars(&rig), 10.0);
}

#[test]
fn a_search_says_how_many_agents_it_could_not_look_in() {
    let rig = thirty_dollars();
    rig.run("prune");
    let output = rig.command("usage zebra --since 180d").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("~$15.00"));
    assert!(String::from_utf8_lossy(&output.stderr).contains("leaves out 3 pruned agents"));
    assert!(rig.command("usage zebra").output().unwrap().stderr.is_empty());
}

fn dated(mut line: Value, at: Time) -> Value {
    line["timestamp"] = jiff::Timestamp::from_microsecond(at.0).unwrap().to_string().into();
    line
}

/// A session of 200 days ago with a child. Its requests explain $20 of the harness's total of $25.
/// Gives the main transcript's lines.
fn write_old_session(rig: &Rig) -> Vec<Value> {
    let prompt = json!({"type": "user", "message": {"content": "Feed the walrus"}});
    let child = [prompt.clone(), input("c1", OPUS, MILLION), input("c2", OPUS, MILLION)];
    write(rig, "s/subagents/agent-a.jsonl", &child);
    let main = vec![
        prompt,
        input("1", OPUS, MILLION),
        input("2", OPUS, MILLION),
        total(OPUS, 5 * MILLION, 25.0),
    ];
    write(rig, "s.jsonl", &main);
    main
}

#[test]
#[ignore = "slow"]
fn import_takes_the_spending_of_an_old_session_and_none_of_its_content() {
    let whole = Rig::starting(200 * DAY);
    write_old_session(&whole);
    whole.sandbox.configure("config.toml", "[history]\nmax_age_days = 365");
    whole.run("import");
    let mut rig = Rig::starting(0);
    rig.start = whole.start;
    write_old_session(&rig);

    let said = rig.run("import");
    assert!(said.contains("Took only the spending of 1 session older than 90 days"), "{said}");
    assert_eq!(dollars(&rig), 25.0);
    assert_eq!(by_every_key(&rig), by_every_key(&whole));
    assert!(rig.names("history").is_empty() && !rig.holds("walrus"));
    assert!(rig.run("import").starts_with("There is nothing new"));

    rig.sandbox.configure("config.toml", "[history]\nmax_age_days = 365");
    rig.run("import");
    assert_eq!(rig.names("history walrus").len(), 2);
    assert_eq!(by_every_key(&rig), by_every_key(&whole));
}

#[test]
#[ignore = "slow"]
fn a_pruned_session_that_grew_or_was_forked_adds_only_its_new_requests() {
    let rig = Rig::starting(200 * DAY);
    let mut lines = write_old_session(&rig);
    rig.sandbox.configure("config.toml", "[history]\nmax_age_days = 365");
    rig.run("import");
    rig.sandbox.configure("config.toml", "");
    assert!(rig.run("prune").starts_with("Removed 2 agents"));
    assert!(rig.run("import").starts_with("There is nothing new"));
    assert_eq!(dollars(&rig), 25.0);

    let today = rig.start + Duration::from_secs(200 * DAY - 3600);
    let fork = [&lines[..3], &[dated(input("f", OPUS, MILLION), today)]].concat();
    write(&rig, "fork.jsonl", &fork);
    rig.run("import");
    assert_eq!(dollars(&rig), 30.0);

    lines.push(dated(input("3", OPUS, 2 * MILLION), today));
    write(&rig, "s.jsonl", &lines);
    rig.run("import");
    assert_eq!(dollars(&rig), 40.0);

    let before = by_every_key(&rig);
    rig.run("prune --max-age-days 0");
    assert_eq!(by_every_key(&rig), before);
}

#[test]
fn a_pruned_session_that_is_resumed_in_a_pane_is_the_same_agent() {
    let mut rig = Rig::starting(200 * DAY);
    let mut lines = write_old_session(&rig);
    rig.run("import");

    let today = rig.start + Duration::from_secs(200 * DAY - 1);
    lines.push(dated(input("3", OPUS, 2 * MILLION), today));
    let transcript = write(&rig, "s.jsonl", &lines);
    rig.sandbox.set("ZELLIJ_SESSION_NAME", "later").set("ZELLIJ_PANE_ID", "7");
    let fields = json!({"transcript_path": transcript, "source": "resume"});
    bridge::hook(rig.sandbox.command(crate::rig::BINARY), "s", "SessionStart", fields);

    assert_eq!(dollars(&rig), 35.0);
    assert_eq!(usage(&rig, "--by session")["total"]["agents"], 2);
    assert_eq!(rig.agents("history")[0]["tokens"]["input"], 5 * MILLION);
}

#[test]
fn the_totals_of_a_pruned_agent_stand_when_it_is_given_more_work() {
    let rig = thirty_dollars();
    rig.run("prune");
    let now = (150 * DAY) as f64;
    rig.log([(now, "totals", json!({"start": {}}))]);
    assert_eq!(dollars(&rig), 30.0);
    rig.log([(now + 1.0, "totals", json!({"usage": {"cost_usd": 7.0}}))]);
    assert_eq!(dollars(&rig), 32.0);
    assert!(rig.names("history").contains(&"Plan".to_owned()));
}
