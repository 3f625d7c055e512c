//! Real Claude Code in a pane, against the mock model.

use serde_json::{Value, json};
use testkit::harness::claude::{self, Mode, child};
use testkit::output::succeeded;
use testkit::zellij::Session;
use testkit::{Model, Sandbox, Script, Step, process};

use crate::rig::{BACK, BINARY, Reports, focused};

/// Starts Claude Code in pane 0, connected by `setup`, and gives it the prompt `[[main]]`.
pub fn start(script: Script, config: &str) -> (Session, Model) {
    let mut sandbox = Sandbox::new();
    let model = Model::start(script);
    claude::prepare_with_foreground_children(&mut sandbox, &model);
    sandbox.configure("config.toml", config);
    succeeded(&sandbox.command(BINARY).args(["setup", "claude", "--yes"]).output().unwrap());
    let session = Session::start(sandbox, BINARY);
    session.client.submit("claude --permission-mode default");
    session.client.wait_for(claude::READY);
    session.client.wait_rows(&["○ claude"]);
    session.client.submit("[[main]] Go");
    (session, model)
}

/// A first step that starts a child for each name, each following its own conversation.
pub fn spawning(names: &[&str], mode: Mode) -> Script {
    let spawn = Step::calls("Agent", names.iter().map(|name| child(name, name, mode)));
    Script::default().with("main", [spawn])
}

pub fn bash(command: &str) -> Step {
    Step::call("Bash", bash_input(command))
}

fn bash_input(command: &str) -> Value {
    json!({"command": command, "description": "A hidden description"})
}

#[test]
#[ignore = "needs Zellij and Claude Code"]
fn three_subagents_appear_collapse_ask_and_leave() {
    let script = spawning(&["One", "Two", "Three"], Mode::Foreground)
        .with("One", [bash("sleep 600")])
        .with("Two", [Step::call("Agent", child("Nested", "Nested", Mode::Foreground))])
        .with("Nested", [Step::text("Nested is done.").after("nested")])
        .with("Three", [bash("touch made.txt; sleep 600").after("ask")]);
    let (session, model) = start(script, "");
    let client = &session.client;
    client.wait_rows(&["▌● claude", "▾ 4 subagents"]);
    client.wait_rows(&["● One", "› Bash sleep 600"]);
    client.wait_rows(&["● Two", "› Agent", "└ ● Nested"]);
    assert!(!client.sidebar().concat().contains("hidden description"));

    client.click("▾ 4");
    client.wait_rows(&["▸ 4 subagents"]);
    client.wait_no_row("One");
    assert_eq!(focused(&session), [0]);
    model.release("ask");
    client.wait_rows(&["▸ 4 subagents       ? 1 waiting"]);
    client.click("▸ 4");
    client.wait_rows(&["▾ 4 subagents", "├ ? Three", "Allow Bash: touch made.txt"]);

    // No hook fires for an answer in Claude's own dialog until the tool has ended.
    client.answer("Do you want to proceed?", "\r");
    client.wait_rows(&["● Three", "› Bash touch made.txt"]);
    model.release("nested");
    client.wait_rows(&["▾ 2 subagents"]);
    client.wait_no_row("Two");
    session.wait_status("Nested", "done");

    client.send("\x1b");
    client.wait_rows(&["○ claude"]);
    client.wait_no_row("subagent");
    session.wait_status("One", "cancelled");
}

#[test]
#[ignore = "needs Zellij and Claude Code"]
fn a_background_child_is_viewed_live_and_lost_with_its_harness() {
    let steps = [
        Step::text("First, a **look** around.").and_call("Bash", bash_input("echo found-it")),
        Step::text("Now the second part.")
            .and_call("Bash", bash_input("sleep 600"))
            .after("second"),
    ];
    let (session, model) = start(spawning(&["Scout"], Mode::Background).with("Scout", steps), "");
    let client = &session.client;
    model.reach("second");
    client.wait_pane("Done.");
    client.wait_rows(&["● claude", "▾ 1 subagent", "└ ● Scout"]);
    client.send("half typed");
    client.wait_pane("half typed");

    client.hover("● Scout");
    client.wait_rows(&["Scout · running", "claude-opus", "tokens", "context", "opens its view"]);
    client.click("● Scout");
    for text in ["claude › Scout", "[[Scout]] Scout", "First, a look around.", "Bash echo found-it"]
    {
        client.wait_pane(text);
    }
    model.release("second");
    client.wait_pane("Now the second part.");
    client.click_in_panes(BACK);
    client.wait_pane("half typed");

    let shell = session.processes("/bin/bash")[0];
    let left_behind = process::descendants(shell);
    process::signal(process::children(shell)[0].0, "KILL");
    client.wait_no_row("Scout");
    session.wait_status("Scout", "lost");
    for pid in left_behind {
        process::signal(pid, "KILL");
    }
    client.click(" Ended");
    client.click("✗ Scout");
    client.wait_pane("Now the second part.");
}
