//! How soon the review shows 1,000 changed files. Samples of ours and of the baseline alternate.

use std::fs;
use std::process::Command;
use std::time::Instant;

use serde_json::json;
use testkit::{Pty, Sandbox};

use crate::rig::{self, built, compare_samples, time_bridge};

const FILES: usize = 1000;
const LINES: usize = 200;
const SAMPLES: usize = 15;

fn text(word: &str) -> String {
    let line =
        |number| format!("let {}_{number} = 1;\n", if number % 50 == 0 { word } else { "old" });
    (0..LINES).map(line).collect()
}

/// Four children have each rewritten a quarter of the files.
fn checkout() -> Sandbox {
    let sandbox = Sandbox::new();
    let path = |number| sandbox.project().join(format!("src/file_{number:04}.rs"));
    for number in 0..FILES {
        sandbox.write(path(number), text("old"));
    }
    for words in ["init", "add .", "commit -m first"] {
        sandbox.git("project", words);
    }
    for number in 0..FILES {
        for event in ["PreToolUse", "PostToolUse"] {
            let mut call = rig::about(event, ["Lint", "Explore", "Docs", "Tests"][number % 4]);
            call["cwd"] = json!(sandbox.project());
            call["tool_name"] = "Write".into();
            call["tool_use_id"] = format!("toolu_{number}").into();
            call["tool_input"] = json!({"file_path": path(number), "content": text("new")});
            rig::hook(sandbox.command(built("zellij-subagents")), &call);
            if event == "PreToolUse" {
                fs::write(path(number), text("new")).expect("a file of ours");
            }
        }
        // No agent edits this fast, so the recorder is given time to catch up.
        if number % 50 == 49 {
            time_bridge(&sandbox, &["history"]);
        }
    }
    sandbox
}

pub fn first_frame() {
    let sandbox = checkout();
    let start = |command: &Command| (Instant::now(), Pty::spawn(command, 120, 40));
    let mut listed = Vec::new();
    let mut complete = Vec::new();
    let mut baseline = Vec::new();
    for _ in 0..SAMPLES {
        let (began, mut review) = start(sandbox.command(built("zellij-subagents")).arg("review"));
        listed.push(review.when("1000 files") - began);
        complete.push(review.when("Lint") - began);
        review.send("q");
        review.wait_exit();

        let (began, git) = start(sandbox.command("git").args(["--no-pager", "diff", "--stat"]));
        baseline.push(git.when("1000 files changed") - began);
    }
    let against = "against `git diff --stat`";
    compare_samples(
        &format!("`review` lists 1,000 changed files, {against}"),
        &listed,
        &baseline,
        &[50],
    );
    compare_samples(
        &format!("`review` has their authors and diffs, {against}"),
        &complete,
        &baseline,
        &[50],
    );
}
