//! A child's changes in the sidebar and in its view.

use serde_json::json;
use testkit::wait;
use testkit::zellij::Session;

use crate::rig::{self, Reports};

fn write(session: &Session, pane: u32, child: &str, name: &str, text: &str) {
    let call = json!({"agent_id": child, "agent_type": child, "cwd": session.sandbox.project(), "tool_name": "Write",
        "tool_use_id": format!("{child}-{name}"), "tool_input": {"file_path": name, "content": text}});
    session.hook(pane, "PreToolUse", call.clone());
    session.sandbox.write(format!("project/{name}"), text);
    session.hook(pane, "PostToolUse", call);
}

#[test]
#[ignore = "needs Zellij"]
fn a_collision_across_panes_is_shown_and_one_file_is_undone_from_the_view() {
    let session = rig::session();
    let client = &session.client;
    session.action("new-pane --direction down");
    let text = |first: &str, last: &str| format!("{first}\n\n\n\n{last}\n");
    session.sandbox.write("project/a.rs", text("fn one() {}", "fn two() {}"));
    session.viewable(0, "Lint");
    session.viewable(1, "Explore");
    write(&session, 0, "Lint", "a.rs", &text("fn uno() {}", "fn two() {}"));
    write(&session, 0, "Lint", "b.md", "# Made\n");
    write(&session, 1, "Explore", "a.rs", &text("fn uno() {}", "fn dos() {}"));
    client.wait_rows(&["+2 −1", "Explore also edits a.rs"]);
    client.wait_rows(&["+1 −1", "Lint also edits a.rs"]);

    client.click("● Lint");
    client.wait_pane("also edits");
    client.click_in_panes("c review");
    client.wait_pane("+ fn uno() {}");
    session.hook(0, "SubagentStop", json!({"agent_id": "Lint"}));
    client.wait_no_row("also in");
    client.wait_pane("✓ Lint");
    client.click_in_panes("M a.rs");
    // The viewer takes input that follows other input at once for a slip.
    std::thread::sleep(std::time::Duration::from_secs(1));
    client.click_in_panes("u undo");
    client.wait_pane("change a.rs");
    client.answer("Enter Yes", "\r");
    wait::that("the undo", || {
        session.sandbox.read("project/a.rs") == text("fn one() {}", "fn dos() {}")
    });
    client.wait_pane("r redo");
    assert!(session.sandbox.path("project/b.md").exists());
}
