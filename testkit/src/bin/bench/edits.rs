//! What recording edits to a file of 1 MB costs, and how `diff` and `undo` grow with them.

use std::time::Instant;

use serde_json::{Value, json};
use testkit::Sandbox;
use testkit::output::succeeded;
use testkit::sandbox::files_below;

use crate::hook::hyperfine;
use crate::rig::{self, built, compare, state};

const LINES: usize = 20_000;

fn line(number: usize, word: &str) -> String {
    format!("let {word}_{number:06} = compute(\"input\"); // a line of code\n")
}

fn text() -> String {
    (0..LINES).map(|number| line(number, "old")).collect()
}

fn call(sandbox: &Sandbox, event: &str, child: &str, number: usize) -> Value {
    let mut call = rig::about(event, child);
    (call["cwd"], call["tool_name"]) = (json!(sandbox.project()), "Edit".into());
    call["tool_use_id"] = format!("toolu_{number}").into();
    call["tool_input"] = json!({"file_path": "big.rs", "old_string": line(number, "old"), "new_string": line(number, "new")});
    call
}

pub fn cost() {
    hooks();
    let [few, many] = [100, 1000].map(after_edits);
    state("On disk after 1,000 edits to a 1 MB file", format!("{:.1} MB", many[0]));
    compare("`diff`, 1,000 edits between a sibling's, against 100", many[1], few[1], "ms");
    compare("`undo`, the same", many[2], few[2], "ms");
}

fn hooks() {
    let sandbox = Sandbox::new();
    sandbox.write("project/big.rs", text());
    let bridge = built("zellij-subagents").display().to_string();
    // What a hook leaves for later is finished between runs, as it is between an agent's calls.
    // Each call has an id of its own, so none replaces the copy that another made.
    let copies = sandbox.path("state/journal/edits/before");
    let settle = format!("--prepare=sh -c '{bridge} history; rm -f {}/*'", copies.display());
    let commands = [settle, format!("{bridge} hook claude"), built("empty").display().to_string()];
    let before = call(&sandbox, "PreToolUse", "Lint", 7);
    let mut after = call(&sandbox, "PostToolUse", "Lint", 7);
    after["tool_response"] = json!({"originalFile": text()});
    let [before, after] =
        [before, after].map(|it| hyperfine(&sandbox, &it.to_string(), 40, &commands));
    compare(
        "Hook before an edit to a 1 MB file, against an empty program",
        before[0].0,
        before[1].0,
        "ms",
    );
    compare("Hook after it, which is sent the whole file", after[0].0, after[1].0, "ms");
}

/// The megabytes on disk, and the milliseconds of `diff` and of an undo's dry run.
fn after_edits(count: usize) -> [f64; 3] {
    let (sandbox, mut text) = (Sandbox::new(), text());
    let bridge = || sandbox.command(built("zellij-subagents"));
    sandbox.write("project/big.rs", &text);
    for nth in 0..count {
        let (child, number) = (["Lint", "Explore"][nth % 2], nth * 7919 % (LINES / 4) * 4);
        rig::hook(bridge(), &call(&sandbox, "PreToolUse", child, number));
        text = text.replacen(&line(number, "old"), &line(number, "new"), 1);
        sandbox.write("project/big.rs", &text);
        rig::hook(bridge(), &call(&sandbox, "PostToolUse", child, number));
    }
    rig::hook(bridge(), &rig::about("SubagentStop", "Lint"));
    let time = |words: &[&str]| {
        let started = Instant::now();
        succeeded(&bridge().args(words).output().expect("the bridge"));
        started.elapsed().as_secs_f64() * 1000.0
    };
    time(&["history"]);
    let sizes = files_below(&sandbox.state()).into_iter().filter_map(|it| it.metadata().ok());
    let megabytes = sizes.map(|it| it.len()).sum::<u64>() as f64 / 1e6;
    [megabytes, time(&["diff", "Lint"]), time(&["undo", "Lint", "--dry-run"])]
}
