//! Jumping to, answering, steering and cancelling one subagent.

use std::fs;

use serde_json::{Value, json};
use testkit::harness::claude::Mode;
use testkit::output::ndjson;
use testkit::zellij::Client;
use testkit::{Step, wait};

use crate::claude::{self, bash, spawning};
use crate::rig::{self, Reports};

/// A dialog ignores an answer that comes too soon to have been read, so the click is repeated.
fn press(client: &Client, button: &str) {
    let at = client.find(button);
    client.wait_until("the dialog to close", || {
        std::thread::sleep(std::time::Duration::from_millis(400));
        let is_open = client.sidebar().concat().contains(button);
        if is_open {
            client.click_at(at);
        }
        !is_open
    });
}

#[test]
#[ignore = "needs Zellij and Claude Code"]
fn one_child_is_cancelled_and_one_steered_while_the_third_is_left_alone() {
    let names = ["Doomed", "Steered", "Spared"];
    let mut script = spawning(&names, Mode::Foreground);
    for name in names {
        let work = bash(&format!("echo {name}-ran")).after("go");
        script = script.with(name, [work, Step::text("Finished.")]);
    }
    let (session, model) = claude::start(script, "");
    let client = &session.client;
    for name in names {
        client.wait_rows(&[&format!("● {name}")]);
    }

    client.hover("● Doomed");
    client.wait_rows(&["Doomed · running"]);
    client.click_at((32, client.find("● Doomed").1));
    client.click("[x Cancel]");
    press(client, "[y Yes]");
    session.wait_status("Doomed", "cancelled");
    client.hover("● Steered");
    client.wait_rows(&["Steered · running"]);
    client.click_at((32, client.find("● Steered").1));
    client.click("[s Steer]");
    client.wait_rows(&["Steer Steered"]);
    client.submit("mind the walrus, морж 海象");
    client.wait_rows(&["steer pending"]);

    model.release("go");
    for name in ["Steered", "Spared"] {
        session.wait_status(name, "done");
    }
    session.wait_status("claude", "idle");
    assert!(model.heard("Steered", "mind the walrus, морж 海象"));
    assert!(!model.heard("Spared", "walrus") && !model.heard("main", "walrus"));
    assert_eq!(model.requests("Doomed").len(), 1, "it made no further request");
    let id = session.wait_status("Steered", "done")["id"].as_str().unwrap().to_owned();
    let logs = session.with_key("", &["logs", &id]).unwrap();
    assert!(logs.contains("the sidebar") && logs.contains("mind the walrus"), "{logs}");
}

#[test]
#[ignore = "needs Zellij and Claude Code"]
fn requests_are_allowed_denied_or_left_to_claudes_own_dialog() {
    let steps = ["allowed", "denied", "viewed", "in-dialog", "last"]
        .map(|name| bash(&format!("touch {name}.txt")));
    let (session, model) =
        claude::start(spawning(&["Asker"], Mode::Foreground).with("Asker", steps), "");
    let client = &session.client;
    let key = session.key("edit");
    let asked = |name: &str| -> Value {
        client.wait_rows(&["? Asker", &format!("touch {name:.6}")]);
        session.wait_status("Asker", "waiting")
    };

    let id = asked("allowed")["id"].as_str().unwrap().to_owned();
    client.wait_pane("Do you want to proceed?");
    client.click("Allow Bash");
    client.wait_rows(&["command: touch allowed.txt", "description: A hidden"]);
    press(client, "[y Allow]");

    asked("denied");
    session.with_key(&key, &["answer", &id, "no", "not that file"]).unwrap();

    asked("viewed");
    client.click("? Asker");
    client.wait_pane("command: touch viewed.txt");
    client.wait_until("the answer to be taken", || {
        std::thread::sleep(std::time::Duration::from_millis(600));
        let shown = client.panes();
        let is_open = shown.contains("command: touch viewed.txt");
        if is_open {
            client.click_in_panes(if shown.contains("[y Allow]") {
                "[y Allow]"
            } else {
                "a Answer"
            });
        }
        !is_open
    });

    let settled = asked("in-dialog")["request"].as_str().unwrap().to_owned();
    client.click_in_panes(rig::BACK);
    client.answer("Allow Bash: touch in-dia", "\r");
    asked("last");
    let late = session.with_key(&key, &["answer", &id, "yes", "--request", &settled]);
    assert!(late.unwrap_err().contains("has been settled"));
    asked("last");

    let made = |name: &str| session.sandbox.project().join(format!("{name}.txt")).exists();
    assert_eq!(
        ["allowed", "denied", "viewed", "in-dialog", "last"].map(made),
        [true, false, true, true, false]
    );
    assert!(model.heard("Asker", "not that file"));
}

#[test]
#[ignore = "needs Zellij and Claude Code"]
fn a_background_childs_request_is_held_only_for_the_configured_time() {
    let script = spawning(&["Asker"], Mode::Background)
        .with("Asker", [bash("touch first.txt"), bash("touch second.txt")]);
    let (session, _model) = claude::start(script, "[claude]\nhold_seconds = 15\n");
    let key = session.key("edit");
    let id = session.wait_status("Asker", "waiting")["id"].as_str().unwrap().to_owned();
    session.with_key(&key, &["answer", &id, "yes"]).unwrap();
    session.client.wait_rows(&["Allow Bash: touch second"]);
    session.client.wait_pane("Do you want to proceed?");
    assert!(
        session
            .with_key(&key, &["answer", &id, "yes"])
            .unwrap_err()
            .contains("Claude Code's own dialog")
    );
    let made = |name: &str| session.sandbox.project().join(name).exists();
    assert!(made("first.txt"));
    assert!(!made("second.txt"));
}

#[test]
#[ignore = "needs Zellij"]
fn the_keybind_visits_whoever_has_waited_longest_in_any_tab() {
    let session = rig::session();
    let client = &session.client;
    for (pane, name) in [(1, "second"), (2, "third")] {
        session.action(&format!("new-tab --name {name}"));
        client.wait_rows(&[name, "▌·"]);
        session.viewable(pane, name);
    }
    session.asks(1, Some("second"), "first to ask");
    session.asks(0, None, "next to ask");
    client.wait_rows(&["2 waiting"]);
    for expected in [["second", "▌● claude"], ["Tab #1", "▌? claude"], ["second", "▌● claude"]]
    {
        client.keybind('w');
        client.wait_rows(&expected);
    }
}

#[test]
#[ignore = "needs Zellij"]
fn a_notifier_hears_of_each_thing_once_and_not_of_the_pane_in_sight() {
    let session =
        rig::configured("[notify]\nbell = true\ncommand = ['sh', '-c', 'cat >> \"$HOME/told\"']\n");
    session.action("new-pane");
    session.client.wait_rows(&[" ·", "▌·"]);
    let hostile = "$(touch $HOME/pwned)";
    let told =
        || ndjson(&fs::read_to_string(session.sandbox.path("home/told")).unwrap_or_default());
    let children = ["a", "b", "c", "d", "e"];
    session.hook(0, "UserPromptSubmit", json!({}));
    for child in children {
        session.viewable(0, child);
    }
    session.asks(1, None, "in sight");
    session.asks(0, Some("a"), hostile);
    wait::that("the question", || told().len() == 1);
    session.hook(0, "StopFailure", json!({"agent_id": "b", "error": "overloaded"}));
    for child in children {
        session.hook(0, "SubagentStop", json!({"agent_id": child}));
    }
    session.hook(0, "Stop", json!({"background_tasks": []}));
    wait::that("the turn's end", || told().last().is_some_and(|alert| alert["event"] == "done"));

    let told: Vec<_> = told()
        .iter()
        .map(|alert| {
            format!("{} {} {}", alert["event"], alert["name"], alert["text"]).replace('"', "")
        })
        .collect();
    assert_eq!(
        told,
        [
            &format!("question a Allow Bash: {hostile}"),
            "failure b overloaded",
            "done claude has finished its turn"
        ]
    );
    assert!(!session.sandbox.path("home/pwned").exists());
    wait::that("the bell", || session.client.bells() > 0);
}
