//! Dropped links, compactions, wrong clocks and prompts.

use std::time::Duration;

use serde_json::json;
use testkit::{Pty, Sandbox, process, wait};
use zellij_subagents::control::mailbox::{self, Envelope, Receipt};
use zellij_subagents::store::journal::{Cursor, Journal};
use zellij_subagents::system::{Paths, System};

use crate::rig::{Machine, Remote, enrol_teller, now, scripted};

fn call(far: &Remote, id: &str) {
    let call = json!({
        "agent_id": "scout", "tool_name": "Read", "tool_use_id": id,
        "tool_input": {"file_path": id},
    });
    far.hook("PreToolUse", call.clone());
    far.hook("PostToolUse", call);
}

/// Cuts the link, lets the node work on, and has `meanwhile` happen to its journal.
fn outage(meanwhile: impl Fn(&Remote, &Journal)) -> (Sandbox, Remote) {
    let host = Sandbox::new();
    let far = Remote::enrolled_by(&host);
    let _watching = host.keep_watching();
    far.hook("SubagentStart", json!({"agent_id": "scout", "agent_type": "Scout"}));
    call(&far, "before");
    far.running(&["Stays", "Ends"]);
    host.wait_agent("Ends", "offline", false);

    far.cut();
    assert_eq!(host.wait_agent("Ends", "offline", true)["status"], "running");
    host.wait_listed("no route to far");
    call(&far, "during");
    far.running(&["Stays", "Begins"]);
    meanwhile(&far, &Journal::in_state(far.state()));
    call(&far, "after");
    far.mend();

    host.wait_agent("Begins", "offline", false);
    wait::until(|| {
        let outline = host.outline();
        if outline == far.outline() { Ok(()) } else { Err(format!("{outline:#?}")) }
    });
    assert_eq!(host.facts("scout"), far.facts("scout"));
    (host, far)
}

#[test]
fn a_cut_link_resumes_across_a_rotation_with_each_event_once() {
    let (host, _far) = outage(|_, journal| journal.seal().unwrap());
    let journal = host.read("state/journal/current.ndjson");
    assert_eq!(journal.matches(r#""tool_start""#).count(), 3);
}

#[test]
#[ignore = "slow"]
fn what_the_node_has_trimmed_comes_from_its_history() {
    outage(|far, journal| {
        journal.seal().unwrap();
        far.run("compact").unwrap();
        journal.trim_sparing(Cursor { segment: 1, ..Cursor::default() }, 0).unwrap();
        assert!(!far.path("state/journal/00000000.ndjson").exists());
    });
}

#[test]
fn a_killed_holder_is_replaced() {
    let host = Sandbox::new();
    let far = Remote::enrolled_by(&host);
    let _watching = host.keep_watching();
    host.wait_listed("online");
    let standing: serde_json::Value =
        serde_json::from_str(&host.read("state/door/links/far.json")).unwrap();
    process::signal(standing["holder"]["pid"].as_u64().unwrap() as u32, "KILL");
    far.running(&["Later"]);
    // No command is run here, since that would start a holder too.
    wait::that("the event", || host.read("state/journal/current.ndjson").contains("Later"));
}

#[test]
fn a_wrong_clock_does_not_distort_ages() {
    const MINUTE: i64 = 60_000_000;
    for error in [-600 * MINUTE, 600 * MINUTE] {
        let host = Sandbox::new();
        let before = now();
        let from = json!({"harness": "tool", "root": "main"});
        let start = json!({
            "v": 1, "at": before + error - MINUTE, "from": from, "agent": "a",
            "fact": {"start": {"name": "Old"}},
        });
        enrol_teller(&host, "far", before + error, &[start]);
        let agent = host.wait_agent("Old", "status", "running");
        // The node said, at some moment since `before`, that the child was a minute old.
        for field in ["started_at", "updated_at"] {
            let at = subagents_harness::parse_rfc3339(agent[field].as_str().unwrap()).unwrap().0
                + MINUTE;
            assert!((before - 1000..=now()).contains(&at), "{agent}");
        }
    }
}

#[test]
fn a_prefix_has_no_terminal_to_ask_for_a_password_on() {
    let host = Sandbox::new();
    let asks = host
        .write("asks", "read password </dev/tty || { echo 'a password is required' >&2; exit 1; }");
    let nodes = json!({"v": 1, "nodes": [{"name": "far", "command": ["sh", asks]}]});
    host.write("state/door/nodes.json", nodes.to_string());
    let terminal = Pty::spawn(&host.bridge("node shell far"), 200, 10);
    terminal.wait_for("a password is required");
    host.wait_listed("a password is required");
}

#[test]
fn a_refused_order_does_not_end_another() {
    let host = Sandbox::new();
    let at = now();
    let to = json!({"node": "far", "harness": "claude", "root": "r"});
    let refusal = json!({"now": at, "refused": [{"at": at, "why": "the disk is full"}]});
    let refusal = host.write("refusal", format!("{refusal}\n"));
    let script = format!(
        "read pull && read order && read order && cat {} && cat >/dev/null",
        refusal.display()
    );
    host.run(&format!("node add far -- {}", scripted(&host, "far", 1, &script))).unwrap();

    let system = System::at(Paths { state: host.state(), ..Paths::default() });
    let steer = |at: i64| -> Envelope {
        let order = json!({"v": 1, "at": at, "to": to, "order": "steer", "text": "Go on"});
        serde_json::from_value(order).unwrap()
    };
    let refused = mailbox::post(system, &steer(at)).unwrap();
    mailbox::post(system, &steer(at + 1)).unwrap();
    let _watching = host.keep_watching();

    let receipt = mailbox::await_receipt(&refused, Duration::from_secs(120));
    assert_eq!(receipt, Receipt::Refused("the disk is full".to_owned()));
    assert_eq!(mailbox::waiting(system), [steer(at + 1)]);
}
