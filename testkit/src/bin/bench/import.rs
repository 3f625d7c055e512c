//! `import` of copies of a real Claude Code run, and `usage` over a million requests.

use std::fmt::Write;
use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use regex_lite::Regex;
use serde_json::json;
use testkit::harness::claude::{self, child};
use testkit::output::succeeded;
use testkit::sandbox::files_below;
use testkit::{Model, Sandbox, Script, Step};

use crate::rig::{built, compare, percentile, state};

const PROJECTS: &str = "home/.claude/projects";
const PARSE: &str = "import glob, json, os
for file in glob.glob(os.path.expanduser('~/.claude/projects/**/*.jsonl'), recursive=True):
    for line in open(file, 'rb'): json.loads(line)";
/// Prints the seconds of CPU, the MiB and the seconds that a command took.
const MEASURE: &str = "import resource, subprocess, sys, time
began = time.monotonic()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, time.monotonic() - began)";

/// The files of a main agent and five children, by their paths below the projects' folder.
fn real_run() -> Vec<(String, String)> {
    let names = ["a", "b", "c", "d", "e"];
    let spawn = names
        .iter()
        .fold(Step::default(), |step, it| step.and_call("Agent", child("Look", it, false)));
    let work = || [Step::call("Bash", json!({"command": "echo hello"})), Step::text("Found it.")];
    let script = names
        .iter()
        .fold(Script::default().with("main", [spawn]), |script, it| script.with(it, work()));
    let (mut sandbox, model) = (Sandbox::new(), Model::start(script));
    claude::prepare(&mut sandbox, &model);
    let mut claude = sandbox.command("claude");
    claude.args(["-p", "[[main]] Go", "--permission-mode", "acceptEdits"]).stdin(Stdio::null());
    succeeded(&claude.output().expect("Claude Code"));
    let root = sandbox.path(PROJECTS);
    let read = |file: &std::path::PathBuf| {
        Some((file.strip_prefix(&root).ok()?.display().to_string(), fs::read_to_string(file).ok()?))
    };
    files_below(&root).iter().filter_map(read).collect()
}

/// Each copy has ids of its own. Also gives their megabytes.
fn copies(run: &[(String, String)], count: usize) -> (Sandbox, usize) {
    let (sandbox, mut bytes) = (Sandbox::new(), 0);
    let ids = Regex::new(r"\b[0-9a-f]{8}(-[0-9a-f]{4}-)|\ba[0-9a-f]{8}([0-9a-f]{8})\b")
        .expect("a pattern");
    for (path, text) in run {
        let [path, text] = [path, text].map(|it| ids.replace_all(it, "a\0$1$2").into_owned());
        for copy in 0..count {
            let own = |text: &str| text.replace('\0', &format!("{copy:07x}"));
            bytes += own(&text).len();
            sandbox.write(format!("{PROJECTS}/{}", own(&path)), own(&text));
        }
    }
    (sandbox, bytes / 1_000_000)
}

fn measure(sandbox: &Sandbox, command: &[&str]) -> Vec<f64> {
    let mut python = sandbox.command("python3");
    python.args(["-c", MEASURE]).args(command).env("AGENTSVIEW_NO_DAEMON", "1");
    python.env("AGENTSVIEW_TELEMETRY_ENABLED", "0").env("AGENTSVIEW_DISABLE_UPDATE_CHECK", "1");
    succeeded(&python.output().expect("python3")).split_whitespace().flat_map(str::parse).collect()
}

pub fn cost() {
    let (run, bridge) = (real_run(), built("zellij-subagents").display().to_string());
    let (few, megabytes) = copies(&run, 200);
    let ours = measure(&few, &[&bridge, "import"]);
    let (peer, python) =
        (measure(&few, &["agentsview", "sync"]), measure(&few, &["python3", "-c", PARSE]));
    state(
        "Imported",
        succeeded(
            &few.command(&bridge).args(["usage", "--by", "harness"]).output().expect("the bridge"),
        )
        .lines()
        .nth(1)
        .unwrap_or_default(),
    );
    compare(
        &format!("`import` of 200 sessions ({megabytes} MB), CPU, against agentsview"),
        ours[0],
        peer[0],
        "s",
    );
    compare("The same, memory", ours[1], peer[1], "MiB");
    compare("The same, CPU against `json.loads`", ours[0], python[0], "s");
    compare("The same, CPU against its own wall time", ours[0], ours[2], "s");
    drop(few);
    let many = measure(&copies(&run, 2000).0, &[&bridge, "import"]);
    compare("`import` of 2,000 sessions, CPU, against 200", many[0], ours[0], "s");
    compare("The same, memory", many[1], ours[1], "MiB");
}

/// 20,000 agents over four weeks, each with 50 requests ten seconds apart.
pub fn usage() {
    let (full, empty) = (Sandbox::new(), Sandbox::new());
    let now = std::time::UNIX_EPOCH.elapsed().expect("a clock").as_secs();
    for session in 0..20_000 {
        let mut lines = String::new();
        for request in 0..50 {
            let at = jiff::Timestamp::from_second(
                (now - 1000 - session * 120 + request * 10).cast_signed(),
            )
            .expect("a time");
            let model = ["claude-opus-4-8", "claude-haiku-4-5"][session as usize % 2];
            let usage = r#"{"input_tokens":9,"output_tokens":200,"cache_read_input_tokens":50000}"#;
            let message =
                format!(r#"{{"id":"{session}-{request}","model":"{model}","usage":{usage}}}"#);
            let _ =
                writeln!(lines, r#"{{"type":"assistant","timestamp":"{at}","message":{message}}}"#);
        }
        full.write(format!("{PROJECTS}/p/{session}.jsonl"), lines);
    }
    let time = |sandbox: &Sandbox, words: &[&str]| -> Duration {
        let began = Instant::now();
        succeeded(
            &sandbox.command(built("zellij-subagents")).args(words).output().expect("the bridge"),
        );
        began.elapsed()
    };
    time(&full, &["import"]);
    for by in ["day", "day,model", "session"] {
        let [full, empty] = [&full, &empty]
            .map(|it| percentile(&[(); 9].map(|()| time(it, &["usage", "--by", by])), 50));
        compare(&format!("`usage --by {by}`, a million requests, against none"), full, empty, "ms");
    }
}
