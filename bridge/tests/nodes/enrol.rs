//! `node add`, `node list` and `node remove`.

use serde_json::json;
use testkit::{Sandbox, process, wait};

use crate::rig::{Machine, Remote, scripted};

#[test]
fn a_node_is_listed_followed_and_removed() {
    let host = Sandbox::new();
    let far = Remote::enrolled_by(&host);
    far.running(&["Lint"]);
    host.wait_agent("Lint", "node", "far");
    host.wait_listed("far  online");
    assert!(host.run("ps").unwrap().starts_with("node far\n"));
    assert!(host.run("node add FAR -- true").unwrap_err().contains("already"));

    host.run("node remove far").unwrap();
    assert_eq!(host.wait_agent("Lint", "status", "lost")["reason"], "its node was removed");
    assert!(host.nodes().is_empty());
    assert!(host.run("node shell far").unwrap_err().contains("no node is called"));
    far.wait_agent("Lint", "status", "running");
}

#[test]
fn one_link_serves_every_reader_and_ends_with_the_last() {
    let host = Sandbox::new();
    let far = Remote::enrolled_by(&host);
    let readers = [host.keep_watching(), host.keep_watching()];
    host.wait_listed("online");
    let link = far.link_pid();
    far.running(&["Lint"]);
    host.wait_agent("Lint", "offline", false);
    assert_eq!(far.link_pid(), link);
    drop(readers);
    wait::that("the link to end", || !process::is_alive(link));
    wait::that("the holder to end", || {
        std::fs::File::open(host.path("state/run/links.lock")).unwrap().try_lock().is_ok()
    });
}

#[test]
fn a_node_that_cannot_be_used_is_refused_with_the_cause() {
    let host = Sandbox::new();
    let newer = format!("node add new --yes -- {}", scripted(&host, "newer", 2, "true"));
    for (words, cause) in [
        ("node add ../up -- env", "cannot name a node"),
        ("node add gone -- no-such-program", "cannot run `no-such-program`"),
        ("node add mute -- true", "must run a command there"),
        ("node add shut -- sh -c 'echo Permission denied >&2'", "Permission denied"),
        (
            &newer,
            "speaks link protocol 2, and this one speaks 1. This binary is not built for Plan9 mips",
        ),
    ] {
        let refusal = host.run(words).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert!(host.nodes().is_empty());
}

#[test]
fn an_agent_cannot_enrol_or_remove_a_node() {
    let host = Sandbox::new();
    for words in ["node add far -- touch ran", "node remove far"] {
        let refusal = process::as_person(
            host.bridge(words).env("CLAUDE_CODE_CHILD_SESSION", "1"),
            "/dev/null",
        );
        assert!(refusal.unwrap_err().contains("report access only"));
    }
    assert!(!host.path("project/ran").exists());
}

#[test]
fn a_missing_bridge_is_installed_and_set_up_only_with_consent() {
    let host = Sandbox::new();
    let mut bare = Sandbox::new();
    bare.set("PATH", "/usr/bin:/bin").write("home/.claude/settings.json", "{}");
    let far = Remote(bare);
    assert!(
        host.run(&format!("node add far -- {}", far.prefix())).unwrap_err().contains("With --yes")
    );
    assert!(!far.path("home/.local/bin").exists());

    host.run(&format!("node add far --yes -- {}", far.prefix())).unwrap();
    assert!(far.read("home/.claude/settings.json").contains(".local/bin/zellij-subagents"));
    host.wait_listed("online");
}

#[test]
fn version_1_of_the_list_of_nodes_opens() {
    let host = Sandbox::new();
    host.write("state/door/nodes.json", include_str!("../samples/nodes-v1.json"));
    let node = &host.nodes()[0];
    assert_eq!(node["name"], "far");
    assert_eq!(node["command"], json!(["env", "false"]));
}

#[test]
fn a_newer_list_of_nodes_is_refused_and_kept() {
    let host = Sandbox::new();
    host.write("state/door/nodes.json", r#"{"v": 2}"#);
    assert!(host.run("node add far -- env").unwrap_err().contains("newer"));
    assert_eq!(host.read("state/door/nodes.json"), r#"{"v": 2}"#);
}
