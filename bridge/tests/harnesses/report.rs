//! Snapshots, however they are written, and the limits.

use serde_json::{Value, json};
use testkit::bridge::{running, snapshot};

use crate::kit::{User, succeeded};

fn refusal(user: &User, input: &str) -> String {
    let output = user.feed(&["report"], input);
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_snapshot_is_its_own_sources_whole_set() {
    let user = User::new();
    succeeded(&user.feed(&["report", "--harness", "pi"], &snapshot([running("a"), running("b")])));
    succeeded(&user.feed(&["report"], &snapshot([running("c")])));
    let renamed =
        json!({"id": "b", "name": "Bee", "status": "waiting", "activity": "Asking", "extra": 1});
    succeeded(&user.feed(&["report", "--harness", "pi"], &snapshot([renamed])));
    assert_eq!(user.tree(), ["pi: running", "  Bee: waiting", "  a: done", "  c: running"]);
    let bee = user.agent("Bee");
    let fields = [
        "source_id",
        "depth",
        "harness",
        "session",
        "pane",
        "node",
        "activity",
        "tool",
        "tokens",
        "cost_usd",
        "view",
    ];
    assert_eq!(
        Value::from_iter(fields.map(|field| bee.get(field).expect(field).clone())),
        json!(["b", 1, "pi", "work", 3, null, "Asking", null, null, null, "none"])
    );
    succeeded(&user.feed(&["report", "--harness", "pi"], &snapshot([])));
    assert_eq!(user.tree(), ["pi: running", "  a: done", "  Bee: done", "  c: running"]);
}

#[test]
fn an_ordinary_file_reads_like_a_clean_one() {
    let document = json!({"agents": [
        {"id": 7, "status": "Running"},
        {"id": "x", "status": "IDLE", "parent": 7, "name": "\u{1b}[2Jx\u{202e}"},
    ]});
    let pretty = serde_json::to_string_pretty(&document).unwrap();
    let flush_left = pretty.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    for input in [format!("\u{feff}{}\r\n\r\n", pretty.replace('\n', "\r\n")), flush_left] {
        let user = User::new();
        succeeded(&testkit::process::feed(&mut user.command(&["report"]), input));
        assert_eq!(user.tree(), ["script: running", "  Subagent 1: running", "    x: idle"]);
    }
}

#[test]
fn a_bad_line_is_named_keeps_the_set_and_the_stream_goes_on() {
    let user = User::new();
    let bad_status = snapshot([running("a"), json!({"id": "b", "status": "busy"})]);
    let lines = [
        &snapshot([running("a")]),
        r#"{"agents": [{"id": "torn", "#,
        &bad_status,
        "oops",
        r#"{"agents": [{}]}"#,
    ];
    let said = refusal(&user, &lines.join("\n"));
    let expected = [
        "line 2: not valid JSON",
        "line 3: agents[1].status: `busy`",
        "line 4: not valid JSON",
        "line 5: agents[0].id is missing",
    ];
    assert!(
        said.lines().count() == 4
            && said.lines().zip(expected).all(|(line, cause)| line.contains(cause)),
        "{said}"
    );
    assert_eq!(user.tree(), ["script: running", "  a: running"]);
    refusal(&user, &format!("{{\"agents\": [\n{}", snapshot([running("b")])));
    assert_eq!(user.tree(), ["script: running", "  a: done", "  b: running"]);
}

#[test]
#[ignore = "slow"]
fn past_a_limit_it_refuses_and_existing_rows_stay() {
    let user = User::new();
    let chain = |depth: usize| {
        snapshot((1..=depth).map(|n| json!({"id": n, "status": "idle", "parent": n - 1})))
    };
    let nested = |depth: usize| {
        format!(
            r#"{{"x": {}{}, "agents": [{}]}}"#,
            "[".repeat(depth - 1),
            "]".repeat(depth - 1),
            running("kept")
        )
    };
    for at_the_limit in [
        snapshot((0..1024).map(running)),
        chain(32),
        snapshot([running("é".repeat(256))]),
        nested(127),
    ] {
        succeeded(&user.feed(&["report"], &at_the_limit));
    }
    let cycle = snapshot([
        json!({"id": 1, "parent": 2, "status": "idle"}),
        json!({"id": 2, "parent": 1, "status": "idle"}),
    ]);
    for (input, cause) in [
        (snapshot((0..1025).map(running)), "the limit is 1024"),
        (chain(33), "depth limit of 32"),
        (cycle, "cycle"),
        (snapshot([running("x".repeat(257))]), "longer than 256"),
        (snapshot([running("a"), running("a")]), "listed twice"),
        (nested(128), "recursion limit exceeded"),
        (format!("{{\"x\": \"{}\"}}", "x".repeat(64 << 20)), "larger than 64 MiB"),
    ] {
        assert!(refusal(&user, &input).contains(cause), "{cause}");
    }
    let live: Vec<_> = user.tree().into_iter().filter(|row| !row.ends_with("done")).collect();
    assert_eq!(live, ["script: running", "  kept: running"]);
}
