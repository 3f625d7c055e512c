//! Copilot CLI.

use testkit::harness::copilot::Copilot;

suite! {
    Copilot;
    runs: parallel nested background follow_up failure failed_turn question interrupt clear resume;
}
