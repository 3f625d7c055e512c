//! `import` of copies of a real Claude Code run, and `usage` over a million requests.

use std::fmt::Write;
use std::fs;
use std::process::Stdio;

use regex_lite::Regex;
use serde_json::json;
use testkit::harness::claude::{self, Mode, child};
use testkit::output::succeeded;
use testkit::sandbox::files_below;
use testkit::{Model, Sandbox, Script, Step};

use crate::rig::{built, compare, percentile, state, time_bridge};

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

struct File {
    /// Below the projects' folder.
    path: String,
    text: String,
}

/// The files of a main agent and five children.
fn real_run() -> Vec<File> {
    let names = ["a", "b", "c", "d", "e"];
    let spawn = Step::calls("Agent", names.map(|name| child("Look", name, Mode::Foreground)));
    let mut script = Script::default().with("main", [spawn]);
    for name in names {
        let work = Step::call("Bash", json!({"command": "echo hello"}));
        script = script.with(name, [work, Step::text("Found it.")]);
    }

    let mut sandbox = Sandbox::new();
    let model = Model::start(script);
    claude::prepare(&mut sandbox, &model);
    let mut claude = sandbox.command("claude");
    claude.args(["-p", "[[main]] Go", "--permission-mode", "acceptEdits"]).stdin(Stdio::null());
    succeeded(&claude.output().expect("Claude Code"));

    let root = sandbox.path(PROJECTS);
    let mut files = Vec::new();
    for path in files_below(&root) {
        if let Ok(relative) = path.strip_prefix(&root)
            && let Ok(text) = fs::read_to_string(&path)
        {
            files.push(File { path: relative.display().to_string(), text });
        }
    }
    files
}

/// A sandbox with copies of a run, each with ids of its own, and their size in megabytes.
fn copies(run: &[File], count: usize) -> (Sandbox, usize) {
    let sandbox = Sandbox::new();
    let mut bytes = 0;
    let ids = Regex::new(r"\b[0-9a-f]{8}(-[0-9a-f]{4}-)|\ba[0-9a-f]{8}([0-9a-f]{8})\b")
        .expect("a pattern");
    for file in run {
        // A NUL marks the part of each id that becomes the copy's number.
        let path = ids.replace_all(&file.path, "a\0$1$2");
        let text = ids.replace_all(&file.text, "a\0$1$2");
        for copy in 0..count {
            let number = format!("{copy:07x}");
            let text = text.replace('\0', &number);
            bytes += text.len();
            sandbox.write(format!("{PROJECTS}/{}", path.replace('\0', &number)), text);
        }
    }
    (sandbox, bytes / 1_000_000)
}

struct Used {
    cpu_seconds: f64,
    mebibytes: f64,
    wall_seconds: f64,
}

fn measure(sandbox: &Sandbox, command: &[&str]) -> Used {
    let mut python = sandbox.command("python3");
    python.args(["-c", MEASURE]).args(command).env("AGENTSVIEW_NO_DAEMON", "1");
    python.env("AGENTSVIEW_TELEMETRY_ENABLED", "0").env("AGENTSVIEW_DISABLE_UPDATE_CHECK", "1");
    let printed = succeeded(&python.output().expect("python3"));
    let numbers: Vec<f64> = printed.split_whitespace().flat_map(str::parse).collect();
    Used { cpu_seconds: numbers[0], mebibytes: numbers[1], wall_seconds: numbers[2] }
}

pub fn cost() {
    let run = real_run();
    let bridge = built("zellij-subagents").display().to_string();
    let (few, megabytes) = copies(&run, 200);
    let ours = measure(&few, &[&bridge, "import"]);
    let peer = measure(&few, &["agentsview", "sync"]);
    let python = measure(&few, &["python3", "-c", PARSE]);
    let usage = few.command(&bridge).args(["usage", "--by", "harness"]).output();
    let table = succeeded(&usage.expect("the bridge"));
    state("Imported", table.lines().nth(1).unwrap_or_default());
    compare(
        &format!("`import` of 200 sessions ({megabytes} MB), CPU, against agentsview"),
        ours.cpu_seconds,
        peer.cpu_seconds,
        "s",
    );
    compare("The same, memory", ours.mebibytes, peer.mebibytes, "MiB");
    compare("The same, CPU against `json.loads`", ours.cpu_seconds, python.cpu_seconds, "s");
    compare("The same, CPU against its own wall time", ours.cpu_seconds, ours.wall_seconds, "s");
    drop(few);

    let many = measure(&copies(&run, 2000).0, &[&bridge, "import"]);
    compare(
        "`import` of 2,000 sessions, CPU, against 200",
        many.cpu_seconds,
        ours.cpu_seconds,
        "s",
    );
    compare("The same, memory", many.mebibytes, ours.mebibytes, "MiB");
}

/// 20,000 agents over four weeks, each with 50 requests ten seconds apart.
pub fn usage() {
    let full = Sandbox::new();
    let empty = Sandbox::new();
    let now = std::time::UNIX_EPOCH.elapsed().expect("a clock").as_secs();
    for session in 0..20_000 {
        full.write(format!("{PROJECTS}/p/{session}.jsonl"), transcript(session, now));
    }
    time_bridge(&full, &["import"]);

    for by in ["day", "day,model", "session"] {
        let what = format!("`usage --by {by}`, a million requests, against none");
        compare(&what, median_usage_ms(&full, by), median_usage_ms(&empty, by), "ms");
    }
}

fn transcript(session: u64, now: u64) -> String {
    let model = ["claude-opus-4-8", "claude-haiku-4-5"][session as usize % 2];
    let usage = r#"{"input_tokens":9,"output_tokens":200,"cache_read_input_tokens":50000}"#;
    let mut lines = String::new();
    for request in 0..50 {
        let second = now - 1000 - session * 120 + request * 10;
        let at = jiff::Timestamp::from_second(second.cast_signed()).expect("a time");
        let message =
            format!(r#"{{"id":"{session}-{request}","model":"{model}","usage":{usage}}}"#);
        let _ = writeln!(lines, r#"{{"type":"assistant","timestamp":"{at}","message":{message}}}"#);
    }
    lines
}

fn median_usage_ms(sandbox: &Sandbox, by: &str) -> f64 {
    let samples: Vec<_> = (0..9).map(|_| time_bridge(sandbox, &["usage", "--by", by])).collect();
    percentile(&samples, 50)
}
