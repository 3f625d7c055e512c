//! A Codex thread that is rewound goes on in a second rollout.

use testkit::harness::Harness;
use testkit::harness::codex::Codex;
use testkit::{Script, Step};

use crate::run::Run;

#[test]
#[ignore = "needs Codex and Zellij"]
fn a_rewound_thread_keeps_what_it_spent() {
    let script = Script::default()
        .with("main", [Codex.work(), Step::text("First answer.")])
        .with("second", [Codex.work(), Step::text("Second answer.")])
        .with("third", [Codex.work(), Step::text("Third answer.")]);
    let run = Run::start(&Codex, script, Vec::new());
    let client = &run.session.client;
    let main = || run.main(|main| main["status"] == "idle");
    client.wait_pane("First answer.");
    main();
    run.prompt("second");
    client.wait_pane("Second answer.");
    run.check_tokens(main, &["main", "second"]);

    // The first Esc arms the second, which goes back to the last prompt.
    client.send("\x1b");
    client.wait_pane("esc again");
    client.send("\x1b");
    client.answer("Browsing transcript", "\r");
    client.wait_pane("Conversation reverted");
    // Ctrl+U clears that prompt, which Codex has put back for editing.
    client.send("\x15");
    client.wait_pane("Ask Codex");
    run.check_tokens(|| run.ps().remove(0), &["main", "second"]);

    run.prompt("third");
    client.wait_pane("Third answer.");
    run.check_tokens(main, &["main", "second", "third"]);
    run.check_import(true);
}
