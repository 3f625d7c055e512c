//! Captures of the real programs, replayed. `scripts/record` makes them again.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use subagents_core::transcript::Body;
use testkit::sandbox::files_below;
use zellij_subagents::adapters;

use crate::kit::{User, repository, succeeded, text};

struct Replay {
    user: User,
    harness: &'static str,
    folder: PathBuf,
}

impl Replay {
    fn of(harness: &'static str, scenario: &str) -> Self {
        let folder = repository(&format!("bridge/tests/captures/{harness}/{scenario}"));
        Self { user: User::new(), harness, folder }
    }

    /// Its paths are moved into the sandbox, and its records lose their dates, which are past.
    fn read(&self, file: &str) -> String {
        let captured = fs::read_to_string(self.folder.join(file)).unwrap();
        let root = format!("\"{}/", self.user.sandbox.root().display());
        let moved = captured.replace("\"/sandbox/", &root);
        if file.starts_with("home") {
            moved.replace("\"timestamp\":", "\"recorded\":")
        } else {
            moved
        }
    }

    fn steps(&self) -> Vec<Value> {
        self.read("hooks.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Up to and with the first payload that contains `last`, or all of them.
    fn until(self, last: Option<&str>) -> Self {
        let mut steps = self.steps();
        if let Some(last) = last {
            steps.truncate(
                1 + steps
                    .iter()
                    .position(|step| step["payload"].to_string().contains(last))
                    .unwrap(),
            );
        }
        if adapters::find(self.harness).unwrap().listener.is_some() {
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
            self.user.agents();
            assert_eq!(
                succeeded(&self.user.feed(&["hook", self.harness], &step["payload"].to_string())),
                ""
            );
        }
        self
    }

    fn whole(self) -> Self {
        let replay = self.until(None);
        for file in files_below(&replay.folder.join("home")) {
            let file = file.strip_prefix(&replay.folder).unwrap().to_str().unwrap();
            replay.user.sandbox.write(file, replay.read(file));
        }
        replay.understood_everything()
    }

    fn stream(self) -> Self {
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
    fn assert_rows(&self, expected: &[&str]) {
        let (mut rows, mut expected) = (self.user.tree(), expected.to_vec());
        rows.sort();
        expected.sort_unstable();
        assert_eq!(rows, expected);
    }

    /// An agent's tokens are what the mock model billed for its conversation.
    #[track_caller]
    fn assert_billed(&self, name: &str, conversation: &str) {
        let billed: Value = serde_json::from_str(&self.read("billed.json")).unwrap();
        let tokens = &self.user.agent(name)["tokens"];
        for kind in ["input", "output", "cache_read"] {
            assert_eq!(tokens[kind], billed[conversation][kind], "{name}'s {kind}");
        }
    }

    #[track_caller]
    fn assert_failed(&self, name: &str) {
        let agent = self.user.agent(name);
        assert!(
            agent["status"] == "failed"
                && text(&agent["reason"]).contains("The mock model refuses"),
            "{agent}"
        );
    }

    /// Only the child waits, and on this.
    #[track_caller]
    fn assert_asks(&self, question: &str) {
        let waiting: Vec<_> =
            self.user.agents().into_iter().filter(|agent| agent["status"] == "waiting").collect();
        assert!(
            waiting.len() == 1 && waiting[0]["depth"] == 1 && waiting[0]["question"] == question,
            "{waiting:#?}"
        );
    }

    /// The viewer's entries for the record that begins with this prompt, a line each.
    fn transcript(&self, prompt: &str) -> Vec<String> {
        let parse = adapters::find(self.harness).unwrap().transcript.unwrap();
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
            .find(|lines| lines[0].ends_with(prompt))
            .unwrap()
    }
}

#[test]
fn codex_children_nest_and_are_billed_apart() {
    let replay = Replay::of("codex", "nested").whole();
    let [outer, inner] = ["Plan the work", "Check the tests"].map(|task| replay.user.agent(task));
    assert_eq!(
        (&inner["parent"], &inner["status"], &inner["view"]),
        (&outer["id"], &json!("done"), &json!("viewer"))
    );
    assert!(
        replay.read("hooks.jsonl").contains(&format!("nickname\\\":\\\"{}", text(&inner["name"])))
    );
    replay.assert_billed("Plan the work", "outer");
    replay.assert_billed("Check the tests", "inner");
    let shown = [
        "> [[inner]] Check the tests",
        "Looking.",
        "exec_command(ls missing)",
        "failed",
        "exec_command(echo fine)",
        "ok",
        "Checked.",
    ];
    assert_eq!(replay.transcript("Check the tests"), shown);
}

#[test]
fn codex_questions_and_the_endings_that_fire_no_hook() {
    Replay::of("codex", "allowed")
        .until(Some("PermissionRequest"))
        .assert_asks("Allow Bash: touch made.txt");
    assert_eq!(Replay::of("codex", "allowed").whole().user.agent("Make a file")["status"], "done");
    assert_eq!(
        Replay::of("codex", "denied").whole().user.agent("Make a file")["status"],
        "cancelled"
    );
    Replay::of("codex", "api-error").whole().assert_failed("Make a file");
}

#[test]
fn gemini_calls_go_to_the_child_that_made_them() {
    let running = Replay::of("gemini", "stream").until(Some("echo one"));
    assert_eq!(running.user.agent("Review the API")["tool"]["summary"], "echo one");
    assert_eq!(running.user.agent("gemini")["tool"]["name"], "invoke_agent");
    let replay = Replay::of("gemini", "stream").whole();
    replay.assert_rows(&["gemini: done", "  generalist: done", "  generalist: failed"]);
    replay.assert_failed("Review the docs");
    replay.assert_billed("Review the API", "one");
    let shown =
        ["> [[one]] Review the API", "run_shell_command(echo one)", "ok", "complete_task()"];
    assert_eq!(replay.transcript("Review the API"), shown);
    Replay::of("gemini", "allowed")
        .until(Some("ToolPermission"))
        .assert_asks("Allow run_shell_command: touch made.txt");
}

#[test]
fn copilot_children_are_named_and_ended_by_its_log() {
    let replay = Replay::of("copilot", "stream").whole();
    replay.assert_rows(&[
        "copilot: done",
        "  Plan the work: done",
        "    Check the tests: done",
        "  Review the docs: failed",
    ]);
    replay.assert_failed("Review the docs");
    replay.assert_billed("Check the tests", "inner");
    Replay::of("copilot", "allowed")
        .until(Some("permission_prompt"))
        .assert_asks("Run command: touch made.txt");
}

#[test]
fn hermes_children_show_their_goals() {
    let replay = Replay::of("hermes", "nested").whole();
    replay.assert_rows(&[
        "hermes: done",
        "  Subagent 1: done",
        "    Subagent 1: done",
        "  Subagent 2: failed",
    ]);
    assert_eq!(
        replay.user.agent("Check the tests")["parent"],
        replay.user.agent("Plan the work")["id"]
    );
    replay.assert_failed("Review the docs");
    replay.assert_billed("Check the tests", "inner");
    let running = Replay::of("hermes", "nested").until(Some("echo inner"));
    assert_eq!(running.user.agent("Check the tests")["tool"]["summary"], "echo inner");
    let asking = Replay::of("hermes", "allowed").until(Some("pre_approval_request"));
    assert_eq!(asking.user.agent("hermes")["question"], "Allow: rm -r missing");
    assert_eq!(
        Replay::of("hermes", "allowed").until(Some("post_approval")).user.tree(),
        ["hermes: running"]
    );
}

#[test]
fn opencode_children_nest_and_ask() {
    let replay = Replay::of("opencode", "nested").whole();
    replay.assert_rows(&[
        "opencode: done",
        "  Plan the work: done",
        "    Check the tests: done",
        "  Review the docs: failed",
    ]);
    replay.assert_failed("Review the docs");
    replay.assert_billed("Check the tests", "inner");
    assert_eq!(replay.user.agent("Check the tests")["view"], "native");
    Replay::of("opencode", "allowed")
        .until(Some("Allow bash"))
        .assert_asks("Allow bash: touch made.txt");
}

#[test]
fn pi_single_parallel_and_chain() {
    let single = Replay::of("pi", "single").whole();
    single.assert_rows(&["pi: done", "  worker: done"]);
    single.assert_billed("Review the API", "one");
    let shown = [
        "> Task: [[one]] Review the API",
        "Looking.",
        "bash(echo hello)",
        "ok",
        "write(notes.md)+",
        "ok",
        "API **reviewed**.",
    ];
    assert_eq!(single.transcript("Review the API"), shown);
    assert!(
        !single.read("hooks.jsonl").contains("reviewed")
            && !single.read("hooks.jsonl").contains("# Notes")
    );
    let parallel = Replay::of("pi", "parallel").whole();
    parallel.assert_rows(&["pi: done", "  worker: done", "  worker: done", "  worker: failed"]);
    parallel.assert_failed("Find the tests");
    let chain = Replay::of("pi", "chain").until(Some("Review the docs"));
    assert_eq!(chain.user.tree(), ["pi: running", "  worker: done", "  worker: running"]);
}

#[test]
fn a_published_child_outlasts_the_tool_that_launched_it() {
    assert_eq!(
        Replay::of("pi", "published").until(Some(r#""status":"idle","tokens""#)).user.tree(),
        ["pi: running", "  Countdown: running"]
    );
    Replay::of("pi", "published").whole().assert_rows(&["pi: done", "  Countdown: done"]);
}

#[test]
fn a_listener_that_starts_again_revives_nobody_and_ends_who_has_gone() {
    let user = User::new();
    let send = |agents: Value| {
        let snapshot = json!({"root": "r", "main": {"status": "running"}, "agents": agents});
        succeeded(&user.feed(&["listen", "pi"], &snapshot.to_string()));
    };
    let row = |id: &str, status: &str| json!({"id": id, "name": id, "status": status});
    send(json!([
        row("over", "failed"),
        row("goes", "running"),
        row("stays", "running"),
        row("odd", "dancing")
    ]));
    let ended = user.agent("over")["ended_at"].clone();
    send(json!([row("over", "failed"), row("stays", "running")]));
    assert_eq!(user.tree(), ["pi: running", "  over: failed", "  goes: lost", "  stays: running"]);
    assert_eq!(user.agent("over")["ended_at"], ended);
}

#[test]
fn run_translates_each_harnesss_stream() {
    let claude = Replay::of("claude", "stream").stream();
    claude.assert_rows(&["claude: done", "  Plan the work: done", "    Check the tests: done"]);
    claude.assert_billed("claude", "main");
    let codex = Replay::of("codex", "stream").stream();
    codex.assert_rows(&["codex: done", "  Subagent 1: done"]);
    codex.assert_billed("codex", "main");
    let opencode = Replay::of("opencode", "stream").stream();
    opencode.assert_rows(&["opencode: done", "  Plan the work: done", "  Review the docs: failed"]);
    opencode.assert_billed("opencode", "main");
    Replay::of("gemini", "stream").stream().assert_rows(&[
        "gemini: done",
        "  generalist: done",
        "  generalist: done",
    ]);
    let copilot = Replay::of("copilot", "stream").stream();
    copilot.assert_rows(&[
        "copilot: done",
        "  Plan the work: done",
        "    Check the tests: done",
        "  Review the docs: failed",
    ]);
}

/// Not a capture: this is written from the description of Antigravity's stream.
#[test]
fn run_translates_antigravitys_described_stream() {
    let (user, step) = (
        User::new(),
        json!({"event": "step_update", "step_index": 1, "state": "DONE", "step_type": "tool"}),
    );
    let result = json!({"event": "result", "result": {"status": "ERROR", "error": "no quota"}});
    succeeded(
        &user.feed(
            &["run", "--harness", "antigravity", "cat"],
            &format!("not JSON\n{step}\n{result}"),
        ),
    );
    assert_eq!(user.wait_for("antigravity", "failed")["reason"], "no quota");
    assert!(user.journal().contains("tool_end"));
}
