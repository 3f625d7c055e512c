//! What one hook costs its agent, by hyperfine.

use serde_json::Value;
use testkit::Sandbox;
use testkit::zellij::NAME;

use crate::rig::{self, built, compare};

/// The environment of a timed command.
pub const IN_PANE: [(&str, &str); 3] =
    [("ZELLIJ", "0"), ("ZELLIJ_SESSION_NAME", NAME), ("ZELLIJ_PANE_ID", "0")];

#[derive(Clone, Copy)]
pub struct Timing {
    /// The median.
    pub wall_ms: f64,
    /// The mean, with that of the command's child processes.
    pub cpu_ms: f64,
}

/// Times each command, with `input` on its stdin. `commands` may begin with hyperfine's options.
pub fn hyperfine(sandbox: &Sandbox, input: &str, runs: usize, commands: &[String]) -> Vec<Timing> {
    let input = sandbox.write("input", input);
    let results = sandbox.path("results");
    let mut hyperfine = sandbox.command("hyperfine");
    hyperfine.envs(IN_PANE);
    hyperfine
        .args(["--shell=none", "--warmup=10", &format!("--runs={runs}"), "--input"])
        .arg(input);
    let output =
        hyperfine.arg("--export-json").arg(&results).args(commands).output().expect("hyperfine");
    assert!(output.status.success(), "{output:?}");

    let results: Value = serde_json::from_str(&sandbox.read(results)).expect("its results");
    let mut timings = Vec::new();
    for result in results["results"].as_array().expect("its results") {
        let ms = |name: &str| result[name].as_f64().expect("a time") * 1000.0;
        timings.push(Timing { wall_ms: ms("median"), cpu_ms: ms("user") + ms("system") });
    }
    timings
}

/// A tool call whose command is about this long.
fn payload(bytes: usize) -> String {
    let text = "let answer = compute(\"input\"); // a line of code\n".repeat(bytes / 50);
    rig::tool_call("PreToolUse", "Explore", "toolu_1", &text).to_string()
}

/// Times our hook and the empty program in seven turns, so that a slow moment of the machine falls
/// on both. Gives the turn with the median ratio.
fn hook_and_empty(sandbox: &Sandbox, input: &str, runs: usize) -> (Timing, Timing) {
    let commands = [
        format!("{} hook claude", built("zellij-subagents").display()),
        built("empty").display().to_string(),
    ];
    let mut turns = Vec::new();
    for _ in 0..7 {
        let timings = hyperfine(sandbox, input, runs, &commands);
        turns.push((timings[0], timings[1]));
    }
    let ratio = |(hook, empty): &(Timing, Timing)| hook.wall_ms / empty.wall_ms;
    turns.sort_by(|a, b| ratio(a).total_cmp(&ratio(b)));
    turns[3]
}

pub fn cost() {
    let session = rig::ours();
    let (hook, empty) = hook_and_empty(&session.sandbox, &payload(750), 200);
    compare("Hook, 1 KB, wall time, against an empty program", hook.wall_ms, empty.wall_ms, "ms");
    compare("Hook, 1 KB, CPU, against an empty program", hook.cpu_ms, empty.cpu_ms, "ms");

    // The peer skips a report that is the same as its last, unless its note of that is gone.
    let peer = "zj-radar notify claude --status running".to_owned();
    let forget =
        "--prepare=sh -c 'rm -rf \"$TMPDIR\"/zj-radar* \"$XDG_RUNTIME_DIR\"/zj-radar*'".to_owned();
    let sending = hyperfine(&session.sandbox, &payload(750), 40, &[forget, peer.clone()]);
    compare("Hook, 1 KB, wall time, against zj-radar's", hook.wall_ms, sending[0].wall_ms, "ms");
    compare("Hook, 1 KB, CPU, against zj-radar's", hook.cpu_ms, sending[0].cpu_ms, "ms");
    let skipping = hyperfine(&session.sandbox, &payload(750), 200, &[peer]);
    compare(
        "Hook, 1 KB, wall time, against zj-radar's when it skips a repeat",
        hook.wall_ms,
        skipping[0].wall_ms,
        "ms",
    );

    let (hook, empty) = hook_and_empty(&session.sandbox, &payload(10 << 20), 10);
    compare("Hook, 10 MB, wall time, against an empty program", hook.wall_ms, empty.wall_ms, "ms");
}
