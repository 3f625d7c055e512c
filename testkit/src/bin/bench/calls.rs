//! What the hooks add to each tool call of real Claude Code.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use testkit::harness::claude;
use testkit::output::{listed, succeeded};
use testkit::{Model, Sandbox, Script, Step};

use crate::rig::{built, compare, percentile};

const CALLS: usize = 80;
const RUNS: usize = 7;
/// The hook events that a tool call fires. `setup` installs hooks for the first two.
const EVENTS: [&str; 3] = ["PreToolUse", "PostToolUse", "PostToolBatch"];

/// A call on a file that holds `text`.
struct Call {
    step: fn(&Path) -> Step,
    text_afterwards: &'static str,
}

const READ: Call =
    Call { step: |file| Step::call("Read", json!({"file_path": file})), text_afterwards: "text\n" };
const SED: Call = Call {
    step: |file| {
        Step::call("Bash", json!({"command": format!("sed -i s/text/new/ {}", file.display())}))
    },
    text_afterwards: "new\n",
};

pub fn read_cost() {
    let mut no_hooks = Vec::new();
    let mut true_on_three = Vec::new();
    let mut true_on_two = Vec::new();
    let mut ours = Vec::new();
    let mut without_mod = Vec::new();
    // In turns, so that a slow moment of the machine falls on all.
    for _ in 0..RUNS {
        no_hooks.extend(per_call(&READ, |_| {}, 0));
        true_on_three.extend(per_call(&READ, |sandbox| install_true(sandbox, &EVENTS), 0));
        true_on_two.extend(per_call(&READ, |sandbox| install_true(sandbox, &EVENTS[..2]), 0));
        ours.extend(per_call(&READ, install_ours, CALLS));
        without_mod.extend(per_call(&READ, install_ours_without_mod, CALLS));
    }

    let bare = percentile(&no_hooks, 50);
    let added = |calls: &[Duration]| percentile(calls, 50) - bare;
    let what = "Added to each `Read` of Claude Code, against `true` on its three events";
    compare(what, added(&ours), added(&true_on_three), "ms");
    let what = "The same, against `true` on the two that we take";
    compare(what, added(&ours), added(&true_on_two), "ms");
    let what = "The same without the mod, against `true` on three";
    compare(what, added(&without_mod), added(&true_on_three), "ms");
    compare("The whole of that call, against no hooks", percentile(&ours, 50), bare, "ms");
}

/// The recorder is told of these calls, and of no `Read`.
pub fn shell_cost() {
    let mut no_hooks = Vec::new();
    let mut true_on_three = Vec::new();
    let mut ours = Vec::new();
    for _ in 0..RUNS {
        no_hooks.extend(per_call(&SED, |_| {}, 0));
        true_on_three.extend(per_call(&SED, |sandbox| install_true(sandbox, &EVENTS), 0));
        ours.extend(per_call(&SED, install_ours, CALLS));
    }

    let bare = percentile(&no_hooks, 50);
    let added = |calls: &[Duration]| percentile(calls, 50) - bare;
    let what = "Added to each `sed -i` of Claude Code, against `true` on its three events";
    compare(what, added(&ours), added(&true_on_three), "ms");
    compare("The whole of that call, against no hooks", percentile(&ours, 50), bare, "ms");
}

/// Makes `true`, the cheapest command, the hook of each event.
fn install_true(sandbox: &Sandbox, events: &[&str]) {
    let hook = json!([{"hooks": [{"type": "command", "command": "true"}]}]);
    let hooks: Value = events.iter().map(|event| (*event, hook.clone())).collect();
    sandbox.write("home/.claude/settings.json", json!({"hooks": hooks}).to_string());
}

fn install_ours(sandbox: &Sandbox) {
    let mut setup = sandbox.command(built("zellij-subagents"));
    succeeded(&setup.args(["setup", "claude", "--yes"]).output().expect("the bridge"));
}

fn install_ours_without_mod(sandbox: &Sandbox) {
    install_ours(sandbox);
    std::fs::remove_dir_all(sandbox.path("home/.claude/skills")).expect("the mod");
}

/// The time from each of the model's requests to the next. The history must end up with
/// `on_record` tool calls.
fn per_call(call: &Call, install: impl Fn(&Sandbox), on_record: usize) -> Vec<Duration> {
    let mut sandbox = Sandbox::new();
    let files: Vec<_> =
        (0..CALLS).map(|number| sandbox.write(format!("project/{number}.txt"), "text\n")).collect();
    let calls = files.iter().map(|file| (call.step)(file));
    let model = Model::start_without_delay(Script::default().with("main", calls));
    claude::prepare(&mut sandbox, &model);
    install(&sandbox);

    let mut claude = sandbox.command("claude");
    claude.args(["--print", "[[main]] Go", "--allowedTools", "Bash(sed:*)"]);
    claude.stdin(Stdio::null()).stdout(Stdio::null());
    assert!(claude.status().expect("claude").success());
    assert!(files.iter().all(|file| sandbox.read(file) == call.text_afterwards));

    let history = sandbox.command(built("zellij-subagents")).args(["history", "--json"]).output();
    let agents = listed(&history.expect("the bridge"), "agents");
    assert_eq!(agents.first().map_or(&json!(0), |main| &main["tools"]), on_record);
    let requests = model.requests("main");
    assert_eq!(requests.len(), CALLS + 1);
    requests.windows(2).map(|pair| pair[1].at - pair[0].at).collect()
}
