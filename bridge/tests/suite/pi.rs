//! pi.

use testkit::harness::pi::Pi;

suite! {
    Pi;
    runs: parallel nested failure failed_turn question interrupt clear resume;
    cannot background: "the example's tool waits for its children";
    cannot follow_up: "the example's children keep no session";
}
