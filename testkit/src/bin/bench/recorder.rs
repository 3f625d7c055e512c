//! What recording a shell command's changes costs, in a small tree and in a huge one.

use serde_json::{Value, json};
use testkit::output::succeeded;
use testkit::sandbox::files_below;
use testkit::{Sandbox, wait};

use crate::hook::{IN_PANE, Timing, hyperfine};
use crate::rig::{self, built, compare, state, time_bridge};
use crate::usage;

const FILES_PER_FOLDER: usize = 20;
const COMMANDS: usize = 50;
const FLOODED_FILES: usize = 50_000;

/// A repository in which a child is at work.
struct Tree {
    sandbox: Sandbox,
}

pub fn cost() {
    let small = Tree::of(100);
    let huge = Tree::of(100_000);
    let recorder = huge.recorder();
    let first_look = usage::cpu_with_children_ms(recorder);

    for (event, when) in [("PreToolUse", "before"), ("PostToolUse", "after")] {
        let (hook, empty) = huge.time_hook(event);
        let what = format!("Hook {when} a `sed -i`, 100,000 files");
        compare(&format!("{what}, against an empty program"), hook.wall_ms, empty.wall_ms, "ms");
        let (in_small, _) = small.time_hook(event);
        compare(&format!("{what}, against 100 files"), hook.wall_ms, in_small.wall_ms, "ms");
    }

    let status = huge.git_status_ms();
    compare(
        "The recorder's CPU to begin watching them, against `git status`",
        first_look,
        status,
        "ms",
    );
    for (tree, size) in [(&huge, "100,000"), (&small, "100")] {
        let what =
            format!("Its CPU for a command that changes one of {size}, against `git status`");
        compare(&what, tree.cpu_per_command_ms(), tree.git_status_ms(), "ms");
    }

    let wake_ups = usage::wake_ups(recorder);
    rig::pause(20_000);
    state("Its wake-ups in 20 idle seconds", usage::wake_ups(recorder) - wake_ups);
    state("Its peak memory, 100,000 files", format!("{:.1} MiB", usage::peak_mib(recorder)));
    huge.flood();
}

fn file(number: usize) -> String {
    let folder = number / FILES_PER_FOLDER;
    format!("src/{}/{folder}/file_{number}.rs", folder / 100)
}

impl Tree {
    fn of(files: usize) -> Self {
        let tree = Self { sandbox: Sandbox::new() };
        for number in 0..files {
            let text = format!("fn old_{number}() {{}}\n").repeat(20);
            tree.sandbox.write(format!("project/{}", file(number)), text);
        }
        tree.sh("git init -q && git add .");
        tree.sh("git -c gc.auto=0 -c user.name=T -c user.email=t@example.com commit -qm first");
        // Git reads a file again while it is as young as the index.
        rig::pause(1100);
        tree.sh("git status");
        tree.hook(rig::about("SubagentStart", "Coder"));
        tree.settle();
        tree
    }

    fn sh(&self, line: &str) {
        succeeded(&self.sandbox.command("sh").args(["-c", line]).output().expect("a shell"));
    }

    fn here(&self, mut payload: Value) -> Value {
        payload["cwd"] = json!(self.sandbox.project());
        payload
    }

    fn hook(&self, payload: Value) {
        let mut bridge = self.sandbox.command(built("zellij-subagents"));
        bridge.envs(IN_PANE);
        rig::hook(bridge, &self.here(payload));
    }

    fn call(&self, id: &str, line: &str) {
        self.hook(rig::tool_call("PreToolUse", "Coder", id, line));
        self.sh(line);
        self.hook(rig::tool_call("PostToolUse", "Coder", id, line));
    }

    /// Waits until all so far is on record.
    fn settle(&self) {
        time_bridge(&self.sandbox, &["history"]);
    }

    fn recorder(&self) -> u32 {
        let lock = self.sandbox.state().join("journal/edits/recorder.lock");
        wait::until(|| self.sandbox.read(&lock).parse().map_err(|_| "no recorder".to_owned()))
    }

    /// Each run follows the other hook of the same call. Gives our hook's time and the empty program's.
    fn time_hook(&self, event: &str) -> (Timing, Timing) {
        let line = format!("sed -i s/old/new/ {}", file(7));
        let payload = |event| self.here(rig::tool_call(event, "Coder", "timed", &line)).to_string();
        let other = if event == "PreToolUse" { "PostToolUse" } else { "PreToolUse" };
        let other = self.sandbox.write("other", payload(other));
        let hook = format!("{} hook claude", built("zellij-subagents").display());
        let prepare = format!("--prepare=sh -c '{hook} <{}; sleep 0.01'", other.display());
        let commands = [prepare, hook, built("empty").display().to_string()];
        let timings = hyperfine(&self.sandbox, &payload(event), 200, &commands);
        // The runs of the empty program leave calls open, which end with their child.
        self.hook(rig::about("SubagentStop", "Coder"));
        self.hook(rig::about("SubagentStart", "Coder"));
        (timings[0], timings[1])
    }

    fn git_status_ms(&self) -> f64 {
        hyperfine(&self.sandbox, "", 10, &["git status --porcelain".to_owned()])[0].cpu_ms
    }

    /// With the CPU of the git processes that the recorder runs.
    fn cpu_per_command_ms(&self) -> f64 {
        self.settle();
        let before = usage::cpu_with_children_ms(self.recorder());
        for number in 0..COMMANDS {
            self.call(&format!("call-{number}"), &format!("sed -i s/old/new/ {}", file(number)));
            rig::pause(100);
        }
        self.settle();
        (usage::cpu_with_children_ms(self.recorder()) - before) / COMMANDS as f64
    }

    fn flood(&self) {
        let stored = || -> u64 {
            let files = files_below(&self.sandbox.state());
            files.iter().filter_map(|file| Some(file.metadata().ok()?.len())).sum()
        };
        let recorder = self.recorder();
        let cpu = usage::cpu_with_children_ms(recorder);
        let bytes = stored();
        let names = format!("git ls-files | head -n {FLOODED_FILES}");
        self.call("flood", &format!("{names} | xargs sed -i s/fn/func/"));
        self.call("next", "true");
        self.settle();

        let cpu = usage::cpu_with_children_ms(recorder) - cpu;
        let what = "Its CPU for a command that rewrites 50,000 files, against `git status`";
        compare(what, cpu, self.git_status_ms(), "ms");
        state("Its peak memory then", format!("{:.1} MiB", usage::peak_mib(recorder)));
        let grown = stored().saturating_sub(bytes) as f64 / 1e6;
        state("What that adds on disk", format!("{grown:.1} MB"));
    }
}
