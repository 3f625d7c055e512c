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

/// $1 at the list price.
fn dollar(id: &str) -> Value {
    let tokens = json!({"input": 1_000_000, "output": 0});
    json!({"request": {"id": id, "model": "claude-haiku-4-5", "tokens": tokens}})
}

fn checkout(folder: &str, branch: &str) -> Value {
    json!({"checkout": {"folder": folder, "branch": branch}})
}

/// Each row as `api main 2`: its repository, its branch and its dollars.
fn by_checkout(rig: &Rig, options: &str) -> Vec<String> {
    let rows = rows(rig, format!("--since 2026-01-01 --by repo,branch {options}").trim_end());
    let name = |value: &Value| value.as_str().unwrap_or("-").to_owned();
    let mut lines = Vec::new();
    for row in rows {
        let usd = row[2].as_f64().unwrap();
        lines.push(format!("{} {} {usd}", name(&row[0]["repo"]), name(&row[0]["branch"])));
    }
    lines.sort();
    lines
}

/// All within one quarter of an hour.
fn rig_of_long_ago() -> Rig {
    let mut rig = Rig::starting(0);
    rig.start = subagents_harness::parse_rfc3339("2026-01-04T10:00:00Z").unwrap();
    rig
}

#[test]
fn each_request_counts_under_the_checkout_of_its_time_also_after_a_prune() {
    let rig = rig_of_long_ago();
    let done = json!({"end": {"status": "done"}});
    rig.log([
        (0.0, "", json!({"start": {"cwd": "/src/api"}})),
        (1.0, "", dollar("before the checkout is noticed")),
        (2.0, "", checkout("/src/api", "feature")),
        (3.0, "", dollar("on feature")),
        (4.0, "beside", json!({"start": {}})),
        (5.0, "beside", dollar("beside it on feature")),
        (6.0, "apart", json!({"start": {"cwd": "/src/linked"}})),
        (7.0, "apart", dollar("in a worktree")),
        (8.0, "apart", checkout("/src/api", "fix")),
        (9.0, "apart", done.clone()),
        (10.0, "leaving", json!({"start": {}})),
        (11.0, "leaving", dollar("before it leaves")),
        (12.0, "leaving", json!({"describe": {"cwd": "/src/docs"}})),
        (13.0, "leaving", dollar("after it has left")),
        (14.0, "leaving", checkout("/src/docs", "draft")),
        (15.0, "leaving", done.clone()),
        (21.0, "", dollar("on main")),
        (22.0, "beside", dollar("beside it on main")),
        (23.0, "beside", done.clone()),
        (30.0, "", json!({"describe": {"cwd": "/src/web"}})),
        (30.0, "", checkout("/src/web", "next")),
        (31.0, "", dollar("in another repository")),
        (40.0, "", json!({"describe": {"cwd": "/tmp"}})),
        (40.0, "", json!({"checkout": null})),
        (41.0, "", dollar("outside git")),
        (42.0, "", done),
        (43.0, "", json!("seen")),
    ]);
    assert!(by_checkout(&rig, "").contains(&"api feature 6".to_owned()));
    // This move reaches the history after the requests that followed it.
    rig.log([(20.0, "", checkout("/src/api", "main"))]);

    let all = ["- - 1", "api feature 4", "api fix 1", "api main 2", "docs draft 1", "web next 1"];
    let assert_counted = || {
        assert_eq!(by_checkout(&rig, ""), all);
        assert_eq!(by_checkout(&rig, "--project /src/api"), all[1..4]);
        assert_eq!(by_checkout(&rig, "--project web"), ["web next 1"]);
    };
    assert_counted();
    assert_eq!(rig.names("history --project web"), ["pi"]);
    rig.run("prune --max-age-days 0");
    assert!(rig.names("history").is_empty());
    assert_counted();

    // A resume sums the pruned requests up again.
    let next_day = 86_400.0;
    rig.log([
        (next_day, "", json!({"start": {"cwd": "/src/api"}})),
        (next_day, "", checkout("/src/api", "later")),
        (next_day + 1.0, "", dollar("after a resume")),
    ]);
    let mut resumed = all.to_vec();
    resumed.insert(3, "api later 1");
    assert_eq!(by_checkout(&rig, ""), resumed);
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

#[test]
fn a_child_that_outlives_its_conversation_follows_the_branch_itself() {
    let rig = Rig::starting(60);
    rig.sandbox.repository("project", "main");
    rig.log([
        (0.0, "", json!({"start": {"cwd": rig.sandbox.project()}})),
        (1.0, "child", json!({"start": {"background": true}})),
        (2.0, "child", dollar("on main")),
    ]);
    rig.run("history");
    rig.log([(3.0, "", json!("cleared"))]);
    rig.sandbox.git("project", "checkout -b fix");
    rig.run("history");
    rig.log([(120.0, "child", dollar("on fix")), (121.0, "child", dollar("still on fix"))]);
    assert_eq!(by_checkout(&rig, "--until 2100-01-01"), ["project fix 2", "project main 1"]);
}
