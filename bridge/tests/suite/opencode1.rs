//! OpenCode 1.

use testkit::harness::opencode::OpenCode;

suite! {
    OpenCode::V1;
    runs: parallel follow_up failure failed_turn question interrupt clear resume;
    cannot nested: "its `subagent_depth` is 1";
    cannot background: "background children are an experiment that is off";
}
