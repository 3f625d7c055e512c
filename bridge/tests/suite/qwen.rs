//! Qwen Code.

use serde_json::json;
use testkit::harness::Harness;
use testkit::harness::qwen::{self, Qwen};
use testkit::{Script, Step};

use crate::control::{self, working};
use crate::hook_control::{self, NEW_LINE, PROBE};
use crate::run::Run;
use crate::scenarios::{self, TWO};

suite! {
    Qwen::Background;
    runs: parallel nested background follow_up failure failed_turn question interrupt clear resume;
}

fn probe() -> Step {
    Step::call("run_shell_command", json!({"command": PROBE}))
}

#[test]
#[ignore = "needs Qwen Code and Zellij"]
fn a_foreground_child_fails() {
    scenarios::failure(&Qwen::Foreground);
}

#[test]
#[ignore = "needs Qwen Code and Zellij"]
fn a_foreground_child_is_interrupted() {
    scenarios::interrupt(&Qwen::Foreground);
}

#[test]
#[ignore = "needs Qwen Code and Zellij"]
fn steer() {
    hook_control::steer(&Qwen::Background);
}

#[test]
#[ignore = "needs Qwen Code and Zellij"]
fn a_cancel_denies_the_calls_and_tells_the_parent() {
    hook_control::deny_calls(&control::three(&Qwen::Background, working(&Qwen::Background, TWO)));
}

#[test]
#[ignore = "needs Qwen Code and Zellij"]
fn requests_are_answered_until_their_pane_has_the_focus() {
    // Qwen Code asks only for a file outside the project.
    let input = json!({"file_path": qwen::path("../new.txt"), "content": format!("{NEW_LINE}\n")});
    hook_control::answer(&Qwen::Foreground, Step::call("write_file", input), "new.txt", probe());
}

#[test]
#[ignore = "needs Qwen Code and Zellij"]
fn hold_seconds_lets_a_person_allow_the_call_of_a_background_child() {
    let harness = Qwen::Background;
    let script = Script::default()
        .with("main", scenarios::delegating(&harness, &[TWO]))
        .with("two", [harness.dialog().step.after("two"), Step::text("Report two.")]);
    let run = Run::start_with(&harness, script, vec![TWO.into()], "qwen", |sandbox| {
        sandbox.configure("config.toml", "[qwen]\nhold_seconds = 600");
    });
    run.model.reach("two");
    run.check();
    run.wait_held("two");
    run.order("answer", TWO, &["yes"]);
    run.finish();
    assert!(run.session.sandbox.path("made.txt").exists());
}
