//! `setup` harms no version of a harness.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::Value;
use testkit::harness::Harness;
use testkit::harness::claude::Claude;
use testkit::harness::codex::Codex;
use testkit::harness::copilot::Copilot;
use testkit::harness::grok::Grok;
use testkit::harness::qwen::Qwen;
use testkit::output::succeeded;
use testkit::sandbox::require;
use testkit::{Script, Step};

use crate::run::{BINARY, Run};
use crate::scenarios::{FINISHED, ONE, delegating, held};

/// 2.1.334 lacks one of our hook events, and would open a dialog about that event at every start.
#[test]
#[ignore = "needs the older Claude Code and Zellij"]
fn an_older_claude_code_starts_at_its_prompt_and_reports_its_children() {
    let script = held(Script::default().with("main", delegating(&Claude, &[ONE])), &Claude, ONE);
    let run = Run::start_with(&Claude, script, vec![ONE.into()], "claude", |sandbox| {
        let older = sandbox.path("older/claude");
        fs::create_dir(sandbox.path("older")).unwrap();
        symlink(require("claude-older"), &older).unwrap();
        sandbox.prefer(older);

        let doctor = sandbox.command(BINARY).arg("doctor").output().unwrap();
        assert!(String::from_utf8_lossy(&doctor.stdout).contains("and is now 2.1.334"));
        succeeded(&sandbox.command(BINARY).args(["setup", "--yes", "claude"]).output().unwrap());
    });
    run.model.reach("one");
    run.check();
    run.model.release("one");
    run.finish();
}

/// This is why `setup` need not ask such a harness for its version.
fn passes_over_an_unknown_event(harness: &dyn Harness, hooks_file: &str) {
    let script = Script::default().with("main", [Step::text(FINISHED)]);
    let run = Run::start_with(harness, script, Vec::new(), harness.name(), |sandbox| {
        let mut settings: Value = serde_json::from_str(&sandbox.read(hooks_file)).unwrap();
        let ours = settings["hooks"].as_object().unwrap().values().next().unwrap().clone();
        settings["hooks"]["Daydream"] = ours;
        sandbox.write(hooks_file, settings.to_string());
    });
    run.session.client.wait_pane(FINISHED);
    run.main(|main| main["status"] == "idle");
    assert!(!run.session.client.text().contains("Daydream"), "{}", run.session.client.text());
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn codex_passes_over_an_unknown_event() {
    passes_over_an_unknown_event(&Codex, "home/.codex/hooks.json");
}

#[test]
#[ignore = "needs Copilot CLI and Zellij"]
fn copilot_passes_over_an_unknown_event() {
    passes_over_an_unknown_event(&Copilot, "home/.copilot/hooks/zellij-subagents.json");
}

#[test]
#[ignore = "needs Grok CLI and Zellij"]
fn grok_passes_over_an_unknown_event() {
    passes_over_an_unknown_event(&Grok, "home/.grok/hooks/zellij-subagents.json");
}

#[test]
#[ignore = "needs Qwen Code and Zellij"]
fn qwen_passes_over_an_unknown_event() {
    passes_over_an_unknown_event(&Qwen::Background, "home/.qwen/settings.json");
}
