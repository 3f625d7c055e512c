//! How long until a person sees a change. Samples of ours and of the baseline alternate.

use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, Instant};

use testkit::wait;
use testkit::zellij::{Client, PROMPT};

use crate::rig::{self, compare_samples, pause};

/// The time from the start of `act` until `shown` is on the screen.
fn time(client: &Client, shown: &str, act: impl FnOnce()) -> Duration {
    pause(60);
    let began = Instant::now();
    act();
    client.when(shown) - began
}

pub fn latency() {
    let plugin = std::env::var("MINIMAL_PLUGIN").expect("MINIMAL_PLUGIN, which scripts/bench sets");
    let session = rig::ours();
    let minimal = rig::without_sidebar(Some(&plugin), "");
    minimal.client.wait_for("minimal");
    for session in [&session, &minimal] {
        rig::grow(session, 10, 5);
    }
    // Now and then the command ends at once, as Zellij's probe misses a live session, or after
    // Zellij's own timeout of one second.
    let mut pipe = wait::until(|| {
        let mut command = minimal.zellij(&["pipe", "--name", "line"]);
        let mut pipe = command.stdin(Stdio::piped()).spawn().expect("a pipe");
        pause(2000);
        match pipe.try_wait().expect("its status") {
            None => Ok(pipe),
            Some(status) => Err(status.to_string()),
        }
    });
    let mut lines = pipe.stdin.take().expect("its input");
    let mut ours = Vec::new();
    let mut baseline = Vec::new();
    for n in 0..305 {
        let mark = format!("step-{n}.");
        let payload = rig::tool_call("PreToolUse", "Explore", &mark, &mark);
        ours.push(time(&session.client, &mark, || rig::hook(session.bridge_in(0), &payload)));
        baseline
            .push(time(&minimal.client, &mark, || writeln!(lines, "{mark}").expect("the pipe")));
        rig::hook(session.bridge_in(0), &rig::tool_call("PostToolUse", "Explore", &mark, &mark));
    }
    compare_samples(
        "Hook start to changed screen, against one line down a pipe",
        &ours[5..],
        &baseline[5..],
        &[50, 99],
    );
    let _ = pipe.kill();
    let _ = pipe.wait();
}

/// Zellij drops what a command prints before its pane is placed, so the baseline keeps printing.
pub fn view() {
    let keys = r#"keybinds { normal {
        bind "Alt 1" { Run "sh" "-c" "while :; do printf SH%sN OW; sleep 0.002; done" { in_place true; }; }
        bind "Alt 2" { CloseFocus; }
    }; }"#;
    let session = rig::ours();
    let plain = rig::without_sidebar(None, keys);
    rig::hook(session.bridge_in(0), &rig::tool_call("PreToolUse", "Explore", "1", "ls"));
    let client = &session.client;

    let mut to_view = Vec::new();
    let mut to_open = Vec::new();
    let mut to_go_back = Vec::new();
    let mut to_close = Vec::new();
    let row = client.find("● Explore");
    for _ in 0..100 {
        to_view.push(time(client, "▸ Bash ls", || client.click_at(row)));
        to_open.push(time(&plain.client, "SHOWN", || plain.client.send("\x1b1")));
        let back = client.find_in_panes("Back to main agent");
        to_go_back.push(time(client, PROMPT, || client.click_at(back)));
        to_close.push(time(&plain.client, PROMPT, || plain.client.send("\x1b2")));
    }
    compare_samples(
        "Click to the child's view, against a trivial command in place",
        &to_view,
        &to_open,
        &[50],
    );
    compare_samples("Back, against opening that command", &to_go_back, &to_open, &[50]);
    compare_samples("Back, against closing that command", &to_go_back, &to_close, &[50]);
}
