//! What the hooks add to each tool call of real Claude Code.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use testkit::harness::claude;
use testkit::output::{listed, succeeded};
use testkit::{Model, Sandbox, Script, Step};

use crate::rig::{built, compare, percentile};

const CALLS: usize = 80;
const RUNS: usize = 7;
/// What a call fires. We take the first two.
const EVENTS: [&str; 3] = ["PreToolUse", "PostToolUse", "PostToolBatch"];

pub fn cost() {
    let none = |_: &Sandbox| {};
    let running_true = |events: &'static [&str]| {
        move |sandbox: &Sandbox| {
            let hook = json!([{"hooks": [{"type": "command", "command": "true"}]}]);
            let hooks: Value = events.iter().map(|event| (*event, hook.clone())).collect();
            sandbox.write("home/.claude/settings.json", json!({"hooks": hooks}).to_string());
        }
    };
    let (all, two) = (running_true(&EVENTS), running_true(&EVENTS[..2]));
    let ours = |sandbox: &Sandbox| {
        let mut setup = sandbox.command(built("zellij-subagents"));
        succeeded(&setup.args(["setup", "claude", "--yes"]).output().expect("the bridge"));
    };
    let without_mod = |sandbox: &Sandbox| {
        ours(sandbox);
        std::fs::remove_dir_all(sandbox.path("home/.claude/skills")).expect("the mod");
    };
    // In turns, so that a slow moment of the machine falls on all.
    let run = |_| {
        let others = [per_call(none, 0), per_call(all, 0), per_call(two, 0)];
        [others.as_slice(), &[per_call(ours, CALLS), per_call(without_mod, CALLS)]].concat()
    };
    let runs: Vec<_> = (0..RUNS).map(run).collect();
    let calls = |kind: usize| Vec::from_iter(runs.iter().flat_map(|run| run[kind].clone()));
    let [bare, all, two, ours, hooks] = [0, 1, 2, 3, 4].map(|kind| percentile(&calls(kind), 50));
    let what = "Added to each tool call of Claude Code, against `true` on its three events";
    compare(what, ours - bare, all - bare, "ms");
    compare("The same, against `true` on the two that we take", ours - bare, two - bare, "ms");
    compare("The same without the mod, against `true` on three", hooks - bare, all - bare, "ms");
    compare("A whole tool call of Claude Code, against no hooks", ours, bare, "ms");
}

/// The time from each of the model's requests to the next.
fn per_call(install: impl Fn(&Sandbox), on_record: usize) -> Vec<Duration> {
    let mut sandbox = Sandbox::new();
    let read = |number| {
        let file = sandbox.write(sandbox.project().join(format!("{number}.txt")), "text\n");
        Step::call("Read", json!({"file_path": file}))
    };
    let model = Model::start_without_delay(Script::default().with("main", (0..CALLS).map(read)));
    claude::prepare(&mut sandbox, &model);
    install(&sandbox);
    let mut claude = sandbox.command("claude");
    claude.args(["--print", "[[main]] Go"]).stdin(Stdio::null()).stdout(Stdio::null());
    assert!(claude.status().expect("claude").success());
    let history = sandbox.command(built("zellij-subagents")).args(["history", "--json"]).output();
    let agents = listed(&history.expect("the bridge"), "agents");
    assert_eq!(agents.first().map_or(&json!(0), |main| &main["tools"]), on_record);
    let requests = model.requests("main");
    assert_eq!(requests.len(), CALLS + 1);
    requests.windows(2).map(|pair| pair[1].at - pair[0].at).collect()
}
