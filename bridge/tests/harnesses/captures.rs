//! Plays a capture of a real program to the bridge.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use subagents_core::transcript::Body;
use testkit::output::ndjson;
use testkit::sandbox::files_below;

use crate::kit::{User, succeeded, text};

pub struct Replay {
    pub user: User,
    harness: &'static str,
    folder: PathBuf,
}

impl Replay {
    pub fn of(harness: &'static str, scenario: &str) -> Self {
        let folder = testkit::harness::recorded(harness, "captures").join(scenario);
        Self { user: User::new(), harness: harness.trim_end_matches(char::is_numeric), folder }
    }

    /// Its paths are moved into the sandbox, and its records lose their dates, which are past.
    pub fn read(&self, file: &str) -> String {
        let captured = fs::read_to_string(self.folder.join(file)).unwrap();
        let root = format!("\"{}/", self.user.sandbox.root().display());
        let moved = captured.replace("\"/sandbox/", &root);
        if file.starts_with("home") {
            moved
                .replace("\"timestamp\":", "\"recorded\":")
                .replace("\"lastUpdatedAt\":", "\"recorded\":")
        } else {
            moved
        }
    }

    /// Up to and with the first payload that contains `last`, or all of them.
    pub fn until(self, last: Option<&str>) -> Self {
        let mut steps = ndjson(&self.read("hooks.jsonl"));
        if let Some(last) = last {
            steps.truncate(
                1 + steps
                    .iter()
                    .position(|step| step["payload"].to_string().contains(last))
                    .unwrap(),
            );
        }
        if subagents_harness::find(self.harness).unwrap().listener.is_some() {
            let lines: String = steps.iter().map(|step| format!("{}\n", step["payload"])).collect();
            succeeded(&self.user.feed(&["listen", self.harness], &lines));
            return self;
        }
        let mut grown = BTreeMap::new();
        for step in &steps {
            for (file, lines) in step["lines"].as_object().into_iter().flatten() {
                if self.folder.join(file).exists() && grown.insert(file, lines) != Some(lines) {
                    let so_far: String = self
                        .read(file)
                        .split_inclusive('\n')
                        .take(lines.as_u64().unwrap() as usize)
                        .collect();
                    self.user.sandbox.write(file, so_far);
                }
            }
            // A relay would have read the records as they grew.
            self.user.ok(&["compact"]);
            assert_eq!(
                succeeded(&self.user.feed(&["hook", self.harness], &step["payload"].to_string())),
                ""
            );
        }
        self
    }

    /// The small files that a harness writes just after each child starts.
    pub fn with_meta_files(self) -> Self {
        for file in files_below(&self.folder).iter().filter(|file| {
            ["meta.json", "summary.json"].iter().any(|it| file.to_string_lossy().ends_with(it))
        }) {
            self.user
                .sandbox
                .write(file.strip_prefix(&self.folder).unwrap(), fs::read(file).unwrap());
        }
        self
    }

    pub fn whole(self) -> Self {
        self.until(None).with_records().understood_everything()
    }

    /// The harness's own files, as they were at the end.
    pub fn with_records(self) -> Self {
        for file in files_below(&self.folder.join("home")) {
            let file = file.strip_prefix(&self.folder).unwrap().to_str().unwrap();
            self.user.sandbox.write(file, self.read(file));
        }
        self
    }

    pub fn stream(self) -> Self {
        let stream = self.read("stdout.jsonl");
        let passed_on =
            succeeded(&self.user.feed(&["run", "--harness", self.harness, "--", "cat"], &stream));
        assert_eq!(passed_on, stream);
        self.understood_everything()
    }

    fn understood_everything(self) -> Self {
        let problems = files_below(&self.user.sandbox.path("state/journal/problems"));
        assert_eq!(
            problems.iter().map(|file| fs::read_to_string(file).unwrap()).collect::<Vec<_>>(),
            [""; 0]
        );
        self
    }

    /// Siblings that start together come in either order.
    #[track_caller]
    pub fn assert_rows(&self, expected: &[&str]) {
        let (mut rows, mut expected) = (self.user.tree(), expected.to_vec());
        rows.sort();
        expected.sort_unstable();
        assert_eq!(rows, expected);
    }

    /// An agent's tokens are what the mock model billed for its conversation.
    #[track_caller]
    pub fn assert_billed(&self, name: &str, conversation: &str) {
        let billed: Value = serde_json::from_str(&self.read("billed.json")).unwrap();
        let tokens = &self.user.agent(name)["tokens"];
        for kind in ["input", "output", "cache_read"] {
            assert_eq!(tokens[kind], billed[conversation][kind], "{name}'s {kind}");
        }
    }

    #[track_caller]
    pub fn assert_failed(&self, name: &str) {
        let agent = self.user.agent(name);
        assert!(
            agent["status"] == "failed"
                && text(&agent["reason"]).contains("The mock model refuses"),
            "{agent}"
        );
    }

    /// Only the child waits, and on this.
    #[track_caller]
    pub fn assert_asks(&self, question: &str) {
        let waiting: Vec<_> =
            self.user.agents().into_iter().filter(|agent| agent["status"] == "waiting").collect();
        assert!(
            waiting.len() == 1 && waiting[0]["depth"] == 1 && waiting[0]["question"] == question,
            "{waiting:#?}"
        );
    }

    /// The viewer's entries for the record that begins with this prompt, a line each.
    pub fn transcript(&self, prompt: &str) -> Vec<String> {
        let parse = subagents_harness::find(self.harness).unwrap().transcript.unwrap();
        let line = |body| match body {
            Body::Prompt { text } => format!("> {text}"),
            Body::ToolCall { name, summary, edits, .. } => {
                format!("{name}({summary}){}", "+".repeat(edits.len()))
            }
            Body::ToolResult { failed, .. } => if failed { "failed" } else { "ok" }.to_owned(),
            Body::Reply { text } | Body::Thinking { text } | Body::Notice { text } => text,
        };
        let read = |file| -> Vec<_> {
            let record = fs::read(file).unwrap();
            record
                .split(|byte| *byte == b'\n')
                .flat_map(parse)
                .map(|entry| line(entry.body))
                .collect()
        };
        files_below(&self.folder.join("home"))
            .into_iter()
            .map(read)
            .find(|lines| lines.first().is_some_and(|first| first.ends_with(prompt)))
            .unwrap()
    }
}
