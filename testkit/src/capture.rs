//! What `scripts/record` captured of a real harness: its payloads, and its own files.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use crate::Sandbox;
use crate::harness::recorded;
use crate::sandbox::files_below;

pub struct Capture {
    /// The adapter's name.
    pub harness: String,
    pub folder: PathBuf,
}

/// One payload, as its hook or its extension sent it.
#[derive(Deserialize)]
pub struct Step {
    pub payload: Value,
    /// How many lines each of the harness's files had by then.
    #[serde(default)]
    pub lines: BTreeMap<String, usize>,
}

impl Capture {
    /// `harness` may end in a major version, as `opencode2` does.
    pub fn of(harness: &str, scenario: &str) -> Self {
        Self {
            harness: harness.trim_end_matches(char::is_numeric).to_owned(),
            folder: recorded(harness, "captures").join(scenario),
        }
    }

    /// The names of a harness's captured scenarios, sorted.
    pub fn scenarios(harness: &str) -> Vec<String> {
        let Ok(folders) = fs::read_dir(recorded(harness, "captures")) else { return Vec::new() };
        let mut names: Vec<_> =
            folders.flatten().map(|folder| folder.file_name().display().to_string()).collect();
        names.sort();
        names
    }

    pub fn has(&self, file: &str) -> bool {
        self.folder.join(file).exists()
    }

    /// A file's text, with its paths moved into the sandbox. The harness's own files lose their
    /// dates, which would lie before the replay's start.
    pub fn read(&self, sandbox: &Sandbox, file: &str) -> String {
        let captured = fs::read_to_string(self.folder.join(file)).expect("a captured file");
        let moved = captured.replace("\"/sandbox/", &format!("\"{}/", sandbox.root().display()));
        if !file.starts_with("home") {
            return moved;
        }
        moved
            .replace("\"timestamp\":", "\"recorded\":")
            .replace("\"lastUpdatedAt\":", "\"recorded\":")
    }

    pub fn first_lines(&self, sandbox: &Sandbox, file: &str, count: usize) -> String {
        self.read(sandbox, file).split_inclusive('\n').take(count).collect()
    }

    /// The steps up to and with the first payload that contains `last`, or all of them.
    #[track_caller]
    pub fn steps(&self, sandbox: &Sandbox, last: Option<&str>) -> Vec<Step> {
        let mut steps = Vec::new();
        for line in self.read(sandbox, "hooks.jsonl").lines() {
            let mut step: Step = serde_json::from_str(line).expect("a captured step");
            step.lines.retain(|file, _| self.has(file));
            let is_last = last.is_some_and(|text| step.payload.to_string().contains(text));
            steps.push(step);
            if is_last {
                return steps;
            }
        }
        assert!(last.is_none(), "no payload has {last:?}");
        steps
    }

    /// The harness's own files, as paths below the capture or a sandbox.
    pub fn home_files(&self) -> Vec<String> {
        let mut files = Vec::new();
        for file in files_below(&self.folder.join("home")) {
            let relative = file.strip_prefix(&self.folder).expect("a file of the capture");
            files.push(relative.display().to_string());
        }
        files
    }

    /// Copies the small files that a harness writes just after each child starts.
    pub fn copy_meta_files(&self, sandbox: &Sandbox) {
        for file in self.home_files() {
            if file.ends_with("meta.json") || file.ends_with("summary.json") {
                sandbox.write(&file, fs::read(self.folder.join(&file)).expect("a captured file"));
            }
        }
    }

    /// The tokens, by kind, that the mock model billed for one conversation.
    pub fn billed(&self, conversation: &str) -> Value {
        let json = fs::read(self.folder.join("billed.json")).expect("the captured bills");
        serde_json::from_slice::<Value>(&json).expect("JSON")[conversation].take()
    }
}
