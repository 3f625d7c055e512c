//! Sessions with and without the sidebar, and the table's lines.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testkit::output::succeeded;
use testkit::zellij::{Client, NAME, PROMPT, Session};
use testkit::{Sandbox, process};

/// A program that was built beside this one.
pub fn built(name: &str) -> PathBuf {
    std::env::current_exe().expect("our own path").with_file_name(name)
}

pub fn ours() -> Session {
    Session::start(Sandbox::new(), built("zellij-subagents"))
}

/// A session on Zellij's default layout, or with another plugin in the sidebar's place.
pub fn without_sidebar(plugin: Option<&str>, config: &str) -> Session {
    let mut sandbox = Sandbox::new();
    let bridge = built("zellij-subagents");
    Session::prepare(&mut sandbox, &bridge);
    let config_file = "home/.config/zellij/config.kdl";
    sandbox.write(config_file, sandbox.read(config_file) + config);
    let mut zellij = sandbox.command("zellij");
    zellij.args(["--session", NAME]);
    if let Some(plugin) = plugin {
        let side = format!("pane size=34 borderless=true {{ plugin location=\"file:{plugin}\"; }}");
        let top = bar("tab-bar");
        let bottom = bar("status-bar");
        let layout = format!(
            "layout {{\n{top}\npane split_direction=\"vertical\" {{\n{side}\npane focus=true\n}}\n{bottom}\n}}\n"
        );
        zellij.arg("--new-session-with-layout").arg(sandbox.write("layout.kdl", layout));
    }
    let session = Session::adopt(Client::spawn(&zellij), sandbox, bridge);
    session.client.wait_for(PROMPT);
    session
}

/// A layout's line for one of Zellij's own bars.
fn bar(name: &str) -> String {
    format!("pane size=1 borderless=true {{ plugin location=\"{name}\"; }}")
}

/// The folder in which a tab's panes work.
pub fn repository(session: &Session, tab: usize) -> String {
    session.sandbox.path(format!("repo{tab}")).display().to_string()
}

/// Grows a session to this many tabs of this many panes, each tab in a repository of its own, and
/// goes back to the first.
pub fn grow(session: &Session, tabs: usize, panes: usize) {
    for tab in 0..tabs {
        let folder = repository(session, tab);
        session.sandbox.repository(&folder, "main");
        if tab > 0 {
            session.action(&format!("new-tab --cwd {folder}"));
            // Until the new tab is on the screen, a new pane would open in the tab before.
            session
                .client
                .wait_until("the new tab", || session.client.text().matches(PROMPT).count() == 1);
        }
        for _ in 1..panes {
            session.action(&format!("new-pane --cwd {folder}"));
        }
        testkit::wait::that("the panes", || session.terminals().len() == (tab + 1) * panes);
    }
    session.client.wait_until("the first tab", || {
        session.action("go-to-tab 1");
        pause(500);
        session.client.text().lines().next().is_some_and(|bar| !bar.contains('←'))
    });
    session.action("focus-pane-id 0");
}

/// The fields that every hook of a child has.
pub fn about(event: &str, child: &str) -> Value {
    json!({
        "hook_event_name": event, "session_id": "conversation", "agent_id": child, "agent_type": child,
        "transcript_path": "/nowhere/conversation.jsonl", "cwd": "/nowhere",
    })
}

pub fn tool_call(event: &str, child: &str, id: &str, command: &str) -> Value {
    let mut call = about(event, child);
    call["tool_name"] = "Bash".into();
    call["tool_use_id"] = id.into();
    call["tool_input"] = json!({"command": command});
    call
}

pub fn hook(mut bridge: Command, payload: &Value) {
    process::feed(bridge.args(["hook", "claude"]), payload.to_string());
}

/// Runs the bridge, which must succeed, and gives how long it took.
pub fn time_bridge(sandbox: &Sandbox, words: &[&str]) -> Duration {
    let began = Instant::now();
    let output = sandbox.command(built("zellij-subagents")).args(words).output();
    succeeded(&output.expect("the bridge"));
    began.elapsed()
}

/// In milliseconds.
pub fn percentile(samples: &[Duration], percent: usize) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_unstable();
    sorted[(sorted.len() - 1) * percent / 100].as_secs_f64() * 1000.0
}

/// Prints a row of the table, with its ratio.
pub fn compare(what: &str, ours: f64, baseline: f64, unit: &str) {
    println!("| {what} | {ours:.2} {unit} | {baseline:.2} {unit} | {:.2}× |", ours / baseline);
}

pub fn compare_samples(what: &str, ours: &[Duration], baseline: &[Duration], percents: &[usize]) {
    for &percent in percents {
        compare(
            &format!("{what}, p{percent}"),
            percentile(ours, percent),
            percentile(baseline, percent),
            "ms",
        );
    }
}

/// Prints a row that has no baseline.
pub fn state(what: &str, value: impl std::fmt::Display) {
    println!("| {what} | {value} | | |");
}

pub fn pause(millis: u64) {
    std::thread::sleep(Duration::from_millis(millis));
}
