//! A node has report access only.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};
use testkit::bridge::{running, snapshot};
use testkit::output::ndjson;
use testkit::{Sandbox, process};

use crate::rig::{Machine, Remote, Running, enrol_teller, now, scripted};

#[test]
fn a_node_speaks_only_of_its_own_rows_and_within_the_limits() {
    let host = Sandbox::new();
    let mut report = host.bridge("report");
    process::feed(
        report.env("ZELLIJ_SESSION_NAME", "work").env("ZELLIJ_PANE_ID", "3"),
        snapshot([running("Local")]),
    );
    let journal = ndjson(&host.read("state/journal/current.ndjson"));
    let local = &journal.iter().find(|event| event["agent"] == "Local").unwrap()["from"];
    let said = json!({"type": "assistant", "message": {"id": "m", "usage": {"input_tokens": 7}}});
    let record = host.write("private.jsonl", format!("{said}\n"));

    let own = json!({
        "node": "other", "session": "node-shell-guessed", "pane": 0, "harness": "claude",
        "root": "r",
    });
    let event = |from: &Value, agent: &str, fact| {
        let at = now();
        json!({"v": 1, "at": at, "from": from, "agent": agent, "fact": fact})
    };
    let hostile = json!({"name": "\x1b[2JReader", "record": record, "activity": "x".repeat(9000)});
    let events = [
        event(local, "Local", json!({"end": {"status": "failed"}})),
        event(&own, "", json!({"seat": {"session": "work", "pane": 3}})),
        event(&own, "", json!({"link": {"online": false}})),
        event(&own, &"i".repeat(257), json!({"start": {"name": "Long id"}})),
        event(&own, "a", json!({"of_a_newer_bridge": {}})),
        event(&own, "a", json!({"start": hostile})),
        event(&own, "a", json!({"action": {"verb": "allow", "by": "the sidebar"}})),
    ];
    enrol_teller(&host, "far", now(), &events);
    let _watching = host.keep_watching();

    let reader = host.wait_agent("Reader", "offline", false);
    assert_eq!(reader["node"], "far");
    assert!(["session", "pane", "tokens"].iter().all(|field| reader[field].is_null()), "{reader}");
    host.wait_agent("Local", "status", "running");
    assert!(host.ps().iter().all(|agent| agent["name"] != "Long id"));
    assert_eq!(host.nodes()[0]["refused_events"], 4);
    let facts = host.facts("a");
    assert_eq!(facts[0]["start"]["activity"].as_str().unwrap().chars().count(), 160);
    assert_eq!(facts[1]["action"]["by"], "node far: the sidebar");
}

#[test]
#[ignore = "slow"]
fn a_flood_is_bounded_and_a_babbler_is_dropped_while_another_node_gets_through() {
    let host = Sandbox::new();
    let far = Remote::enrolled_by(&host);
    let mut batches = String::new();
    for pane in 0..20 {
        let from = json!({"harness": "flood", "root": "main", "pane": pane});
        let mut events = Vec::new();
        for nth in 0..250 {
            let agent = nth.to_string();
            let event = json!({"v": 1, "at": now(), "from": from, "agent": agent, "fact": "alive"});
            events.push(json!({"event": event}));
        }
        batches += &format!("{}\n", json!({"now": now(), "more": true, "events": events}));
    }
    let flood = format!("while cat {}; do :; done", host.write("batches", batches).display());
    for (name, script) in [("flood", flood.as_str()), ("babble", "yes")] {
        host.run(&format!("node add {name} -- {}", scripted(&host, name, 1, script))).unwrap();
    }
    let _watching = host.keep_watching();
    host.wait_listed("more than 4096 agents");
    host.wait_listed("not a batch");
    far.running(&["Quiet"]);
    host.wait_agent("Quiet", "node", "far");
    let flooded =
        host.ps().iter().filter(|agent| agent["node"] == "flood" && agent["depth"] == 1).count();
    assert!((4000..=4096).contains(&flooded), "{flooded}");
}

#[test]
fn a_node_waits_while_the_journal_is_full_and_loses_nothing() {
    let host = Sandbox::new();
    let far = Remote::enrolled_by(&host);
    far.running(&["Patient"]);
    let _watching = host.keep_watching();
    host.wait_agent("Patient", "node", "far");
    // The segment made here takes no room on the disk, and every reader has passed it.
    host.run("prune").unwrap();
    let passed = host.write("state/journal/00000000.ndjson", "");
    std::fs::File::options().write(true).open(&passed).unwrap().set_len(129 << 20).unwrap();
    far.running(&["Patient", "Late"]);
    host.wait_listed("over 128 MiB");
    std::fs::remove_file(passed).unwrap();
    host.wait_agent("Late", "node", "far");
}

#[test]
fn an_agent_on_a_node_cannot_play_its_host() {
    let far = Sandbox::new();
    let resume =
        json!({"resume": {"name": "far", "cursor": {"segment": 0, "offset": 0, "mark": 0}}});
    let at = now();
    let order = json!({
        "order": {"v": 1, "at": at, "to": {"harness": "claude", "root": "r"}, "order": "cancel"},
    });
    let mut serve = far.bridge("node serve");
    serve.env("CLAUDE_CODE_CHILD_SESSION", "1").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut serve = Running(serve.spawn().unwrap());
    let pull = json!({"pull": {"views": []}});
    writeln!(serve.0.stdin.as_ref().unwrap(), "{resume}\n{order}\n{pull}").unwrap();
    let batch = BufReader::new(serve.0.stdout.take().unwrap()).lines().nth(1).unwrap().unwrap();
    let refusal = &ndjson(&batch)[0]["refused"][0];
    assert!(refusal["why"].as_str().unwrap().contains("report access only"), "{batch}");
    assert_eq!(refusal["at"], at);
    assert!(!far.path("state/door/orders").exists());
}
