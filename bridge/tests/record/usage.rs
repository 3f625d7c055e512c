//! `usage`.

use serde_json::{Value, json};
use testkit::Pty;
use testkit::output::succeeded;

use crate::rig::Rig;

/// A main agent that spends on both sides of midnight in Kathmandu, and a child.
fn rig() -> Rig {
    let mut rig = Rig::starting(0);
    rig.start = subagents_harness::parse_rfc3339("2026-01-04T18:14:00Z").unwrap();
    let request = |id, model, usd: Option<f64>| {
        let tokens = json!({"input": 1_000_000, "output": 0});
        json!({"request": {"id": id, "model": model, "tokens": tokens, "cost_usd": usd}})
    };
    rig.log([
        (0.0, "", json!({"start": {}})),
        (0.0, "", json!({"checkout": {"folder": "/src/api", "branch": "main"}})),
        (1.0, "", request("1", "claude-opus-4-8", None)),
        (61.0, "", request("2", "anthropic/claude-opus-4.8", Some(4.0))),
        (62.0, "child", json!({"start": {"name": "=1+1, \"x\""}})),
        (63.0, "child", request("3", "claude-haiku-4-5", None)),
        (64.0, "child", request("2", "claude-opus-4-8", Some(4.0))),
        (65.0, "child", json!({"end": {"status": "done"}})),
        (66.0, "", json!({"end": {"status": "done"}})),
    ]);
    rig.sandbox.set("TZ", "<+0545>-5:45");
    rig
}

fn rows(rig: &Rig, options: &str) -> Vec<Value> {
    let usage: Value = serde_json::from_str(&rig.run(&format!("usage --json {options}"))).unwrap();
    let rows = usage["rows"].as_array().unwrap().iter();
    rows.map(|row| {
        json!([row["key"], row["agents"], row["cost"]["usd"], row["children"]["cost"]["usd"]])
    })
    .collect()
}

#[test]
fn each_request_counts_once_on_its_own_local_day() {
    let rig = rig();
    let by = |keys: &str| rows(&rig, &format!("--since 2026-01-01 --by {keys}"));
    assert_eq!(
        by("day"),
        [json!([{"day": "2026-01-04"}, 1, 5.0, null]), json!([{"day": "2026-01-05"}, 2, 5.0, 1.0])]
    );
    assert_eq!(
        by("week").iter().map(|row| &row[0]["week"]).collect::<Vec<_>>(),
        ["2026-W01", "2026-W02"]
    );
    assert_eq!(by("repo,branch"), [json!([{"repo": "api", "branch": "main"}, 2, 10.0, 1.0])]);
    assert_eq!(
        by("harness,session"),
        [json!([{"harness": "pi", "session": "main"}, 2, 10.0, 1.0])]
    );
    assert_eq!(
        by("month,model"),
        [
            json!([{"month": "2026-01", "model": "claude-opus-4-8"}, 1, 9.0, null]),
            json!([{"month": "2026-01", "model": "claude-haiku-4-5"}, 1, 1.0, 1.0])
        ]
    );
    assert_eq!(rows(&rig, "--since 2026-01-04 --until 2026-01-05").len(), 1);
    assert!(rig.run("usage").starts_with("Nothing on record matches in the last 30 days"));
    assert!(rig.refusal("usage --by day,model,repo").contains("one key or two"));
}

#[test]
fn the_table_has_a_total_the_childrens_share_and_bars() {
    let rig = rig();
    let table = rig.run("usage --since 2026-01-01 --by model");
    let expected = "\
MODEL             AGENTS  TOKENS     COST  CHILDREN
claude-opus-4-8        1    2.0M   ~$9.00        0%  ████████████████████████
claude-haiku-4-5       1    1.0M   ~$1.00      100%  ██▊
Total                  2    3.0M  ~$10.00       10%
";
    assert!(table.starts_with(expected), "{table}");
}

#[test]
fn in_a_narrow_terminal_the_keys_give_way_to_the_bars() {
    let rig = rig();
    let terminal = Pty::spawn(&rig.command("usage --since 2026-01-01 --by model"), 55, 24);
    terminal.wait_for("Total");
    let expected = "\
MODEL         AGENTS  TOKENS     COST  CHILDREN
claude-op...       1    2.0M   ~$9.00        0%  ██████
claude-ha...       1    1.0M   ~$1.00      100%  ▊
";
    assert!(terminal.text().starts_with(expected), "{}", terminal.text());
}

#[test]
fn rows_go_dearest_first_but_dates_in_their_order() {
    let rows = rows(&rig(), "--since 2026-01-01 --by model,day");
    let keys = rows.iter().map(|row| json!([row[0]["model"], row[0]["day"]]));
    assert_eq!(
        Value::from_iter(keys),
        json!([
            ["claude-opus-4-8", "2026-01-04"],
            ["claude-opus-4-8", "2026-01-05"],
            ["claude-haiku-4-5", "2026-01-05"]
        ])
    );
}

#[test]
fn an_agents_name_is_no_formula_in_csv() {
    let csv =
        succeeded(&rig().command("usage --since 2026-01-01 --by name --csv").output().unwrap());
    assert_eq!(
        csv.lines().nth(2),
        Some(r#""'=1+1, ""x""",1,1000000,0,,,1.000000,true,false,1,1000000,1.000000"#)
    );
}
