//! A person approves a long call in the harness's own dialog. Its row stops asking while it runs.

use std::fs;
use std::time::Duration;

use serde_json::json;
use testkit::harness::Harness;
use testkit::harness::claude::Claude;
use testkit::harness::codex::{self, Codex};
use testkit::harness::copilot::Copilot;
use testkit::harness::gemini::Gemini;
use testkit::harness::grok::Grok;
use testkit::harness::qwen::Qwen;
use testkit::{Script, Step, sandbox, wait};

use crate::run::{Child, Run};
use crate::scenarios::{FINISHED, ONE, TWO};

/// Notes that it began, and runs until the test lets it end.
const SLOW: &str = "echo began >> ../began.txt; until [ -e ../over ]; do sleep 0.2; done";
const MCP_SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/mcp-server.mjs");

struct Subject {
    harness: &'static dyn Harness,
    program: &'static str,
    /// A step that runs a command, and needs a person's approval for it.
    asking: fn(&str) -> Step,
    keys: &'static str,
}

const CLAUDE: Subject = Subject {
    harness: &Claude,
    program: "claude",
    asking: |line| Step::call("Bash", json!({"command": line})),
    keys: "\r",
};
const CODEX: Subject = Subject {
    harness: &Codex,
    program: "codex",
    asking: |line| {
        codex::command(&json!({
            "cmd": line, "yield_time_ms": 30_000,
            "sandbox_permissions": "require_escalated", "justification": "May I?",
        }))
    },
    keys: "y",
};
const COPILOT: Subject = Subject {
    harness: &Copilot,
    program: "copilot",
    asking: |line| Step::call("bash", json!({"command": line, "description": "Run it"})),
    keys: "1",
};
const GEMINI: Subject = Subject {
    harness: &Gemini,
    program: "gemini",
    asking: |line| Step::call("run_shell_command", json!({"command": line})),
    keys: "\r",
};
const GROK: Subject = Subject {
    harness: &Grok,
    program: "grok",
    asking: |line| {
        Step::call("run_terminal_command", json!({"command": line, "description": "Run it"}))
    },
    keys: "2",
};
const QWEN: Subject = Subject { harness: &Qwen::Foreground, program: "qwen", ..GEMINI };

impl Subject {
    fn start(&self, script: Script, children: Vec<Child>) -> Run<'static> {
        Run::start_with(self.harness, script, children, self.program, |sandbox| {
            sandbox.script("project/slow.sh", SLOW);
            if self.harness.name() == "claude" {
                let rules = json!({"permissions": {"ask": ["Bash(./slow.sh:*)"]}});
                sandbox.write("project/.claude/settings.json", rules.to_string());
            }
        })
    }

    /// Returns once both children ask. The first one's dialog is on the screen.
    fn with_two_requests(&self, lines: [&str; 2]) -> Run<'static> {
        // One wait at most: two ends may come as one, and a wait for each would never be over.
        let main = self.harness.delegate(&[ONE, TWO]).into_iter().take(2);
        let mut script = Script::default().with("main", main);
        for (task, line) in [ONE, TWO].into_iter().zip(lines) {
            let asking = (self.asking)(line).after(task.conversation);
            script = script.with(task.conversation, [asking, self.harness.finish("Report.")]);
        }
        let children = vec![ONE.into(), TWO.into()];
        let run = self.start(script, children);
        for gate in ["one", "two"] {
            run.model.reach(gate);
        }
        run.check();

        run.model.release("one");
        run.session.client.wait_pane(self.harness.dialog().shown);
        run.session.client.wait_rows(&["1 waiting"]);
        run.model.release("two");
        wait::that("the second call", || {
            let child = run.child(TWO);
            child["status"] == "waiting" || !child["tool"].is_null()
        });
        run
    }

    /// Approves the dialog on the screen, and waits until `count` commands have begun in all.
    fn approve(&self, run: &Run, count: usize) {
        let began = || {
            let notes = fs::read_to_string(run.session.sandbox.path("began.txt"));
            notes.unwrap_or_default().lines().count()
        };
        run.session.client.wait_pane(self.harness.dialog().shown);
        // A dialog that has just opened ignores keys.
        std::thread::sleep(Duration::from_secs(2));
        run.session.client.send(self.keys);
        run.session.client.wait_until("the command to begin", || began() == count);
    }

    fn each_row_follows_its_own_approval(&self) {
        let mut run = self.with_two_requests(["./slow.sh 'one'", "./slow.sh two"]);
        expect(&mut run, ["waiting", "waiting"]);
        self.approve(&run, 1);
        expect(&mut run, ["running", "waiting"]);
        assert!(run.child(ONE)["tool"].to_string().contains("./slow.sh 'one'"));
        self.approve(&run, 2);
        expect(&mut run, ["running", "running"]);
        finish(run);
    }

    /// Which of the two was approved first need not be known.
    fn one_command_is_asked_about_until_its_last_approval(&self) {
        let mut run = self.with_two_requests(["./slow.sh"; 2]);
        self.approve(&run, 1);
        std::thread::sleep(Duration::from_secs(2));
        assert!(run.ps().iter().any(|agent| agent["status"] == "waiting"), "{:#?}", run.ps());
        self.approve(&run, 2);
        run.session.client.wait_no_row("waiting");
        expect(&mut run, ["running", "running"]);
        finish(run);
    }

    fn a_main_agent_runs_once_approved(&self) {
        let script =
            Script::default().with("main", [(self.asking)("./slow.sh"), Step::text(FINISHED)]);
        let run = self.start(script, Vec::new());
        run.session.client.wait_rows(&["1 waiting"]);
        self.approve(&run, 1);
        run.session.client.wait_no_row("waiting");
        run.main(|main| main["status"] == "running" && !main["tool"].is_null());
        finish(run);
    }
}

#[track_caller]
fn expect(run: &mut Run, statuses: [&'static str; 2]) {
    for (child, status) in run.children.iter_mut().zip(statuses) {
        child.forced = Some(status);
    }
    run.check();
}

#[track_caller]
fn finish(mut run: Run) {
    run.session.sandbox.write("over", "");
    for child in &mut run.children {
        child.forced = None;
    }
    run.finish_live();
}

macro_rules! for_subjects {
    ($($name:ident: $subject:expr;)*) => {$(
        mod $name {
            use super::*;

            #[test]
            #[ignore = "needs the harness and Zellij"]
            fn each_row_follows_its_own_approval() {
                $subject.each_row_follows_its_own_approval();
            }

            #[test]
            #[ignore = "needs the harness and Zellij"]
            fn one_command_is_asked_about_until_its_last_approval() {
                $subject.one_command_is_asked_about_until_its_last_approval();
            }

            #[test]
            #[ignore = "needs the harness and Zellij"]
            fn a_main_agent_runs_once_approved() {
                $subject.a_main_agent_runs_once_approved();
            }
        }
    )*};
}

for_subjects! {
    in_claude: CLAUDE;
    in_codex: CODEX;
    in_codex_without_its_server: Subject { program: "codex --no-daemon", ..CODEX };
    in_copilot: COPILOT;
    in_gemini: GEMINI;
    in_qwen: QWEN;
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn in_codex_the_server_tells_that_an_mcp_tool_was_approved() {
    let call = Step::call("exec", "text(await tools.mcp__slow__wait({}))".into());
    let script = Script::default().with("main", [call, Step::text(FINISHED)]);
    let run = Run::start_with(&Codex, script, Vec::new(), "codex", |sandbox| {
        let slow = sandbox.script("project/slow.sh", SLOW);
        let server = format!(
            "\n[mcp_servers.slow]\ncommand = {:?}\nargs = [{MCP_SERVER:?}, {slow:?}]\ncwd = {:?}\n",
            sandbox::require("node"),
            sandbox.project(),
        );
        let file = "home/.codex/config.toml";
        sandbox.write(file, sandbox.read(file) + &server);
    });
    let client = &run.session.client;
    client.wait_rows(&["1 waiting"]);
    // Long enough for the relay to see that the dialog is open.
    std::thread::sleep(Duration::from_secs(2));
    client.answer("Allow the slow MCP server", "\r");
    client.wait_no_row("waiting");
    run.main(|main| main["status"] == "running" && !main["tool"].is_null());
    finish(run);
}

/// Grok tells of a queued request only once its dialog opens.
#[test]
#[ignore = "needs Grok CLI and Zellij"]
fn in_grok_a_main_agent_runs_once_approved() {
    GROK.a_main_agent_runs_once_approved();
}
