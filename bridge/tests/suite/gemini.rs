//! Gemini CLI.

use testkit::harness::gemini::Gemini;

suite! {
    Gemini;
    runs: parallel failure failed_turn question interrupt clear resume;
    cannot nested: "a subagent is not given the tool that starts one";
    cannot background: "`invoke_agent` always waits for its child";
    cannot follow_up: "a subagent cannot be resumed";
}
