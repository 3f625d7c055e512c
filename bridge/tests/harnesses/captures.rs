//! Plays a capture of a real program to the bridge. What an adapter can do by itself is tested in
//! process, in `harness/tests/captures`.

use std::collections::BTreeMap;
use std::fs;

use testkit::capture::Capture;
use testkit::sandbox::files_below;

use crate::kit::{User, succeeded, text};

pub struct Replay {
    pub user: User,
    pub capture: Capture,
}

impl Replay {
    pub fn of(harness: &str, scenario: &str) -> Self {
        Self { user: User::new(), capture: Capture::of(harness, scenario) }
    }

    /// Plays up to and with the first payload that contains `last`, or all of them.
    pub fn play(self, last: Option<&str>) -> Self {
        let Self { user, capture } = &self;
        let steps = capture.steps(&user.sandbox, last);
        if subagents_harness::find(&capture.harness).unwrap().listener.is_some() {
            let lines: Vec<_> = steps.iter().map(|step| step.payload.to_string()).collect();
            succeeded(&user.feed(&["listen", &capture.harness], &lines.join("\n")));
            return self;
        }

        let mut written = BTreeMap::new();
        for step in steps {
            for (file, lines) in step.lines {
                if written.insert(file.clone(), lines) != Some(lines) {
                    user.sandbox.write(&file, capture.first_lines(&user.sandbox, &file, lines));
                }
            }
            // A relay would have read the files as they grew.
            user.ok(&["compact"]);
            let reply = user.feed(&["hook", &capture.harness], &step.payload.to_string());
            assert_eq!(succeeded(&reply), "");
        }
        self
    }

    pub fn whole(self) -> Self {
        self.play(None).with_final_files().assert_all_was_understood()
    }

    /// Adds the small files that a harness writes just after each child starts.
    pub fn with_meta_files(self) -> Self {
        self.capture.copy_meta_files(&self.user.sandbox);
        self
    }

    /// Adds the harness's own files, as they were at the end.
    pub fn with_final_files(self) -> Self {
        let sandbox = &self.user.sandbox;
        for file in self.capture.home_files() {
            sandbox.write(&file, self.capture.read(sandbox, &file));
        }
        self
    }

    /// Plays the harness's headless output through `run`.
    pub fn stream(self) -> Self {
        let stream = self.capture.read(&self.user.sandbox, "stdout.jsonl");
        let run = ["run", "--harness", &self.capture.harness, "--", "cat"];
        assert_eq!(succeeded(&self.user.feed(&run, &stream)), stream);
        self.assert_all_was_understood()
    }

    fn assert_all_was_understood(self) -> Self {
        let files = files_below(&self.user.sandbox.path("state/journal/problems"));
        let problems: Vec<_> = files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
        assert_eq!(problems, [""; 0]);
        self
    }

    /// Siblings that start together come in either order.
    #[track_caller]
    pub fn assert_rows(&self, expected: &[&str]) {
        let mut rows = self.user.tree();
        let mut expected = expected.to_vec();
        rows.sort();
        expected.sort_unstable();
        assert_eq!(rows, expected);
    }

    /// An agent's tokens are what the mock model billed for its conversation.
    #[track_caller]
    pub fn assert_billed(&self, name: &str, conversation: &str) {
        let billed = self.capture.billed(conversation);
        let tokens = &self.user.agent(name)["tokens"];
        for kind in ["input", "output", "cache_read"] {
            assert_eq!(tokens[kind], billed[kind], "{name}'s {kind}");
        }
    }

    #[track_caller]
    pub fn assert_failed(&self, name: &str) {
        let agent = self.user.agent(name);
        assert_eq!(agent["status"], "failed");
        assert!(text(&agent["reason"]).contains("The mock model refuses"), "{agent}");
    }
}
