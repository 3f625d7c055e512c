//! What recording edits to a file of 1 MB costs, and how `blame`, `diff` and `undo` grow with them.

use serde_json::{Value, json};
use testkit::Sandbox;
use testkit::sandbox::files_below;

use crate::hook::hyperfine;
use crate::rig::{self, built, compare, state, time_bridge};

const LINES: usize = 20_000;

fn line(number: usize, word: &str) -> String {
    format!("let {word}_{number:06} = compute(\"input\"); // a line of code\n")
}

fn text() -> String {
    (0..LINES).map(|number| line(number, "old")).collect()
}

fn call(sandbox: &Sandbox, event: &str, child: &str, number: usize) -> Value {
    let mut call = rig::about(event, child);
    call["cwd"] = json!(sandbox.project());
    call["tool_name"] = "Edit".into();
    call["tool_use_id"] = format!("toolu_{number}").into();
    call["tool_input"] = json!({
        "file_path": "big.rs", "old_string": line(number, "old"), "new_string": line(number, "new"),
    });
    call
}

pub fn cost() {
    hooks();
    let few = after_edits(100);
    let many = after_edits(1000);
    state("On disk after 1,000 edits to a 1 MB file", format!("{:.1} MB", many.megabytes));
    let what = "1,000 edits between a sibling's, against 100";
    compare(&format!("`blame`, {what}"), many.blame_ms, few.blame_ms, "ms");
    compare(&format!("`diff`, {what}"), many.diff_ms, few.diff_ms, "ms");
    compare(&format!("`undo`, {what}"), many.undo_ms, few.undo_ms, "ms");
}

fn hooks() {
    let sandbox = Sandbox::new();
    sandbox.write("project/big.rs", text());
    let bridge = built("zellij-subagents").display().to_string();
    // What a hook leaves for later is finished between runs, as it is between an agent's calls.
    let settle = format!("--prepare={bridge} history");
    let commands = [settle, format!("{bridge} hook claude"), built("empty").display().to_string()];
    let before = call(&sandbox, "PreToolUse", "Lint", 7);
    let mut after = call(&sandbox, "PostToolUse", "Lint", 7);
    after["tool_response"] = json!({"originalFile": text()});

    let before = hyperfine(&sandbox, &before.to_string(), 40, &commands);
    let after = hyperfine(&sandbox, &after.to_string(), 40, &commands);
    compare(
        "Hook before an edit to a 1 MB file, against an empty program",
        before[0].wall_ms,
        before[1].wall_ms,
        "ms",
    );
    compare(
        "Hook after it, which is sent the whole file",
        after[0].wall_ms,
        after[1].wall_ms,
        "ms",
    );
}

struct Costs {
    /// The size of the state folder.
    megabytes: f64,
    blame_ms: f64,
    diff_ms: f64,
    /// How long a dry run of `undo` takes.
    undo_ms: f64,
}

/// Has two children edit the file in turns, and measures the first child's edits.
fn after_edits(count: usize) -> Costs {
    let sandbox = Sandbox::new();
    let mut text = text();
    let bridge = || sandbox.command(built("zellij-subagents"));
    sandbox.write("project/big.rs", &text);
    for nth in 0..count {
        let child = ["Lint", "Explore"][nth % 2];
        let number = nth * 7919 % (LINES / 4) * 4;
        rig::hook(bridge(), &call(&sandbox, "PreToolUse", child, number));
        text = text.replacen(&line(number, "old"), &line(number, "new"), 1);
        sandbox.write("project/big.rs", &text);
        rig::hook(bridge(), &call(&sandbox, "PostToolUse", child, number));
        // No agent edits this fast, so the recorder is given time to catch up.
        if nth % 50 == 49 {
            time_bridge(&sandbox, &["history"]);
        }
    }
    rig::hook(bridge(), &rig::about("SubagentStop", "Lint"));
    time_bridge(&sandbox, &["history"]);

    let files = files_below(&sandbox.state());
    let bytes: u64 =
        files.iter().filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum();
    let blame = time_bridge(&sandbox, &["blame", "big.rs"]);
    let diff = time_bridge(&sandbox, &["diff", "Lint"]);
    let undo = time_bridge(&sandbox, &["undo", "Lint", "--dry-run"]);
    Costs {
        megabytes: bytes as f64 / 1e6,
        blame_ms: blame.as_secs_f64() * 1000.0,
        diff_ms: diff.as_secs_f64() * 1000.0,
        undo_ms: undo.as_secs_f64() * 1000.0,
    }
}
