//! A dialog's keys go to the dialog, however it was opened.

use testkit::wait;

use crate::rig::{self, Reports, focused};

#[test]
#[ignore = "needs Zellij"]
fn no_key_of_a_dialog_opened_by_mouse_reaches_the_agents_pane() {
    let session = rig::session();
    let client = &session.client;
    client.submit("stty raw -echo; echo listening $?; cat > typed");
    client.wait_pane("listening 0");
    session.viewable(0, "Asker");
    session.asks(0, Some("Asker"), "touch made.txt");
    for (opener, typed) in [("Allow Bash", "1"), ("? help", "12")] {
        client.click(opener);
        client.wait_rows(&["[Esc Close]"]);
        client.send("y");
        client.send("\x1b");
        client.wait_rows(&["? Asker"]);
        wait::that("the keyboard to be back", || focused(&session) == [0]);
        client.send(&typed[typed.len() - 1..]);
        wait::that("the pane to get a key", || {
            session.sandbox.read("project/typed").len() >= typed.len()
        });
        assert_eq!(session.sandbox.read("project/typed"), typed);
    }
}
