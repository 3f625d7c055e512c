//! A sandbox whose journal the test writes itself.

use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use subagents_core::event::{Event, Origin};
use subagents_core::time::Time;
use testkit::Sandbox;
use testkit::output::{failed, listed, succeeded};
use zellij_subagents::store::journal::Journal;
use zellij_subagents::system::clock;

pub const BINARY: &str = env!("CARGO_BIN_EXE_zellij-subagents");
pub const HOSTILE: &str =
    "</script><img src=x onerror=\"document.title='pwned'\">\x1b[2J<!-- data -->";

pub struct Rig {
    pub sandbox: Sandbox,
    /// The moment that `log` counts from.
    pub start: Time,
}

impl Rig {
    pub fn starting(seconds_ago: u64) -> Self {
        Self { sandbox: Sandbox::new(), start: clock::now() - Duration::from_secs(seconds_ago) }
    }

    /// A rig with a main agent of one minute ago, whose three descendants have ended in three ways.
    pub fn with_run() -> Self {
        let rig = Self::starting(60);
        rig.log_run();
        rig
    }

    pub fn log_run(&self) {
        let call = |id, name, summary| {
            let start = json!({"id": id, "name": name, "summary": summary, "input": summary});
            json!({"tool_start": start})
        };
        let tokens = json!({"input": 1000, "output": 2000, "cache_read": 50_000, "cache_write": 0});
        self.log([
            (0.0, "", json!({"start": {"cwd": "/src/api"}})),
            (0.1, "", json!({"prompt": {"text": "Why does login fail?"}})),
            (1.0, "", call("spawn", "Agent", "Explore auth")),
            (2.0, "explore", json!({"start": {"name": "Explore", "spawned_by": "spawn", "model": "claude-opus-4-5"}})),
            (2.1, "explore", json!({"prompt": {"text": "Find refresh_token, with PASSWORD=hunter2"}})),
            (3.0, "explore", call("grep", "Grep", "refresh_token")),
            (5.0, "explore", json!({"tool_end": {"id": "grep", "result": HOSTILE}})),
            (6.0, "nested", json!({"start": {"parent": {"child": "explore"}}})),
            (6.5, "nested", call("test", "Bash", "cargo test")),
            (8.0, "nested", json!({"tool_end": {"id": "test", "failed": true, "result": "1 test failed"}})),
            (8.5, "nested", json!({"usage": {"cost_usd": 0.25}})),
            (9.0, "nested", json!({"end": {"status": "failed", "reason": "API error: overloaded"}})),
            (10.0, "review", json!({"start": {"name": "Review"}})),
            (11.0, "explore", json!({"reply": {"text": "It expires in the middleware."}})),
            (11.5, "explore", json!({"usage": {"tokens": tokens, "context": 48_000}})),
            (12.0, "explore", json!({"end": {"status": "done"}})),
            (13.0, "", json!({"tool_end": {"id": "spawn"}})),
            (19.0, "", json!({"roster": {"alive": []}})),
            (20.0, "", json!({"end": {"status": "done"}})),
        ]);
    }

    /// Appends facts, each with its second and its child, or `""` for the main agent.
    pub fn log<Name: AsRef<str>>(&self, facts: impl IntoIterator<Item = (f64, Name, Value)>) {
        let from = Origin {
            session: Some("work".into()),
            pane: Some(3),
            harness: "pi".into(),
            root: "main".into(),
            ..Origin::default()
        };
        let mut events = Vec::new();
        for (second, name, fact) in facts {
            let child = match name.as_ref() {
                "" => None,
                name => Some(name.to_owned()),
            };
            let at = self.start + Duration::from_secs_f64(second);
            events.push(Event::new(at, from.clone(), child, serde_json::from_value(fact).unwrap()));
        }
        Journal::in_state(self.sandbox.state()).append(&events).unwrap();
    }

    /// Logs children of the main agent that each make `calls` calls. Eight are at work at a time.
    pub fn log_crowd(&self, children: u32, calls: u32) {
        let mut facts = Vec::new();
        for child in 0..children {
            let name = format!("child-{child}");
            let start = f64::from(child * calls) / 8.0;
            facts.push((start, name.clone(), json!({"start": {"name": name}})));
            for call in 0..calls {
                let id = call.to_string();
                let at = start + 0.1 + f64::from(call);
                let summary = format!("src/file_{child}_{call}.rs");
                let began = json!({"tool_start": {"id": id, "name": "Read", "summary": summary}});
                let failed = (child + call).is_multiple_of(41);
                let ended = json!({"tool_end": {"id": id, "failed": failed}});
                facts.push((at, name.clone(), began));
                facts.push((at + 0.6, name.clone(), ended));
            }
            facts.push((start + f64::from(calls), name, json!({"end": {"status": "done"}})));
        }
        self.log(facts);
    }

    /// The bridge's command. The arguments are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.sandbox.command(BINARY);
        command.args(arguments.split(' '));
        command
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        succeeded(&self.command(arguments).output().unwrap())
    }

    /// Runs a command that must fail, and gives its stderr.
    #[track_caller]
    pub fn refusal(&self, arguments: &str) -> String {
        failed(&self.command(arguments).output().unwrap())
    }

    #[track_caller]
    pub fn agents(&self, arguments: &str) -> Vec<Value> {
        listed(&self.command(arguments).arg("--json").output().unwrap(), "agents")
    }

    #[track_caller]
    pub fn names(&self, arguments: &str) -> Vec<String> {
        self.agents(arguments).iter().map(|agent| agent["name"].as_str().unwrap().into()).collect()
    }

    /// Every file of the state folder, with its bytes. The recorder may take a note meanwhile.
    pub fn state(&self) -> Vec<(std::path::PathBuf, Vec<u8>)> {
        let files = testkit::sandbox::files_below(&self.sandbox.state());
        let read = |path: std::path::PathBuf| match std::fs::read(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => None,
            bytes => Some((path, bytes.unwrap())),
        };
        files.into_iter().filter_map(read).collect()
    }

    /// Whether any file of the state folder contains this text.
    pub fn holds(&self, text: &str) -> bool {
        self.state().iter().any(|(_, bytes)| String::from_utf8_lossy(bytes).contains(text))
    }
}
