//! Claude Code.

use testkit::harness::claude::Claude;

suite! {
    Claude;
    runs: parallel nested background follow_up failure failed_turn question interrupt clear resume;
}
