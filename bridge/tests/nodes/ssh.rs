//! Real Claude Code behind a real ssh server, in the sidebar of a real Zellij.

use serde_json::json;
use testkit::harness::claude::{self, Mode, child};
use testkit::zellij::Session;
use testkit::{Model, Sandbox, Script, Step, sandbox, wait};

use crate::rig::{BINARY, Machine};
use crate::sshd::Sshd;

fn script() -> Script {
    let bash = |command: &str| Step::call("Bash", json!({"command": command}));
    let spawn = Step::call("Agent", child("Scout", "scout", Mode::Foreground))
        .and_call("Agent", child("Writer", "writer", Mode::Foreground));
    let scout = [
        Step::text("A **look** around.").and_call("Bash", json!({"command": "echo found-it"})),
        Step::call("Agent", child("Nested", "nested", Mode::Foreground)).after("outage"),
    ];
    Script::default()
        .with("main", [spawn.and_call("Agent", child("Looper", "looper", Mode::Foreground))])
        .with("scout", scout)
        .with("nested", [bash("echo nested")])
        .with("writer", [bash("touch made.txt").after("ask")])
        .with("looper", [bash("echo one").after("steer"), bash("echo two").after("cancel")])
}

#[test]
#[ignore = "needs sshd, Zellij and Claude Code"]
fn remote_subagents_are_placed_viewed_and_acted_on_across_a_cut_link() {
    let mut far = Sandbox::new();
    let model = Model::start(script());
    claude::prepare_with_foreground_children(&mut far, &model);
    // The bridge is not on this `PATH`, so `node add` has to install it.
    far.set("PATH", "/usr/bin:/bin").prefer(sandbox::require("claude"));
    far.write("home/.claude/settings.json", "{}");
    let sshd = Sshd::start(&far);
    let session = Session::start(Sandbox::new(), BINARY);
    let host = &session.sandbox;
    let client = &session.client;
    host.run(&format!("node add far --yes -- {}", sshd.prefix())).unwrap();

    client.submit("zellij-subagents node shell far -- claude --permission-mode default");
    client.wait_for(claude::READY);
    client.wait_rows(&["○ claude"]);
    client.submit("[[main]] Go");
    client.wait_rows(&["▌● claude", "▾ 3 subagents"]);
    model.reach("outage");
    client.click("● Scout");
    for text in ["claude › Scout", "A look around.", "found-it"] {
        client.wait_pane(text);
    }
    client.click_in_panes("Back to main agent");
    client.wait_pane("[[main]] Go");

    sshd.cut();
    client.wait_rows(&["offline"]);
    host.wait_listed("Permission denied");
    model.release("outage");
    far.wait_agent("Scout", "status", "done");
    assert_eq!(host.wait_agent("Scout", "offline", true)["status"], "running");
    sshd.mend();
    host.wait_agent("Nested", "status", "done");
    client.wait_no_row("offline");

    model.release("ask");
    client.wait_rows(&["? Writer", "Allow Bash: touch made.txt"]);
    let id = |name: &str| host.wait_agent(name, "node", "far")["id"].to_string();
    host.with_edit_key(&format!("answer {} yes", id("Writer"))).unwrap();
    host.wait_agent("Writer", "status", "done");
    assert!(far.path("project/made.txt").exists());

    for (order, gate, field, outcome) in [
        ("steer ID Hurry", "steer", "steering", "delivered"),
        ("cancel ID", "cancel", "status", "cancelled"),
    ] {
        model.reach(gate);
        host.with_edit_key(&order.replace("ID", &id("Looper"))).unwrap();
        wait::that("the order to be there", || {
            !sandbox::files_below(&far.path("state/door/orders")).is_empty()
        });
        model.release(gate);
        host.wait_agent("Looper", field, outcome);
    }

    host.wait_agent("claude", "status", "idle");
    wait::until(|| {
        let here = host.outline();
        let there = far.outline();
        if here == there && here.len() == 5 {
            Ok(())
        } else {
            Err(format!("{here:#?}\n{there:#?}"))
        }
    });
    let scout = host.wait_agent("Scout", "pane", 0);
    assert_eq!(scout["tokens"]["output"], model.billed("scout").output);
    let kinds = |machine: &Sandbox| {
        let facts = machine.facts(&scout["source_id"].to_string());
        facts
            .iter()
            .map(|fact| fact.as_object().and_then(|fact| fact.keys().next().cloned()))
            .collect::<Vec<_>>()
    };
    assert_eq!(kinds(host), kinds(&far));
}
