//! What one hook costs its agent, by hyperfine.

use serde_json::Value;
use testkit::Sandbox;
use testkit::zellij::NAME;

use crate::rig::{self, built, compare};

/// Each command's median wall time and mean CPU time, its children's included, in milliseconds.
pub fn hyperfine(
    sandbox: &Sandbox,
    input: &str,
    runs: usize,
    commands: &[String],
) -> Vec<(f64, f64)> {
    let (input, results) = (sandbox.write("input", input), sandbox.path("results"));
    let mut hyperfine = sandbox.command("hyperfine");
    hyperfine.envs([("ZELLIJ", "0"), ("ZELLIJ_SESSION_NAME", NAME), ("ZELLIJ_PANE_ID", "0")]);
    hyperfine
        .args(["--shell=none", "--warmup=10", &format!("--runs={runs}"), "--input"])
        .arg(input);
    let output =
        hyperfine.arg("--export-json").arg(&results).args(commands).output().expect("hyperfine");
    assert!(output.status.success(), "{output:?}");
    let results: Value = serde_json::from_str(&sandbox.read(results)).expect("its results");
    let ms = |result: &Value, name| result[name].as_f64().expect("a time") * 1000.0;
    let results = results["results"].as_array().expect("its results").iter();
    results
        .map(|result| (ms(result, "median"), ms(result, "user") + ms(result, "system")))
        .collect()
}

pub fn cost() {
    let session = rig::ours();
    let ours = format!("{} hook claude", built("zellij-subagents").display());
    let empty = built("empty").display().to_string();
    let payload = |bytes: usize| {
        let text = "let answer = compute(\"input\"); // a line of code\n".repeat(bytes / 50);
        rig::tool_call("PreToolUse", "Explore", "toolu_1", &text).to_string()
    };
    // In turns, so that a slow moment of the machine falls on both.
    let in_turns = |input: &str, runs| {
        let mut turns: Vec<_> = (0..7)
            .map(|_| hyperfine(&session.sandbox, input, runs, &[ours.clone(), empty.clone()]))
            .collect();
        turns.sort_by(|a, b| (a[0].0 / a[1].0).total_cmp(&(b[0].0 / b[1].0)));
        turns.swap_remove(3)
    };
    let small = in_turns(&payload(750), 200);
    compare("Hook, 1 KB, wall time, against an empty program", small[0].0, small[1].0, "ms");
    compare("Hook, 1 KB, CPU, against an empty program", small[0].1, small[1].1, "ms");
    // The peer skips a report that is the same as its last, unless its note of that is gone.
    let peer = "zj-radar notify claude --status running".to_owned();
    let forget =
        "--prepare=sh -c 'rm -rf \"$TMPDIR\"/zj-radar* \"$XDG_RUNTIME_DIR\"/zj-radar*'".to_owned();
    let sending = hyperfine(&session.sandbox, &payload(750), 40, &[forget, peer.clone()]);
    compare("Hook, 1 KB, wall time, against zj-radar's", small[0].0, sending[0].0, "ms");
    compare("Hook, 1 KB, CPU, against zj-radar's", small[0].1, sending[0].1, "ms");
    let skipping = hyperfine(&session.sandbox, &payload(750), 200, &[peer]);
    compare(
        "Hook, 1 KB, wall time, against zj-radar's when it skips a repeat",
        small[0].0,
        skipping[0].0,
        "ms",
    );
    let large = in_turns(&payload(10 << 20), 10);
    compare("Hook, 10 MB, wall time, against an empty program", large[0].0, large[1].0, "ms");
}
