use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;
use testkit::output::ndjson;
use testkit::{Pty, process, wait};

use crate::rig::{BINARY, HOSTILE, Rig};

fn at_work() -> Rig {
    let rig = Rig::starting(40);
    rig.log([
        (0.0, "", json!({"start": {}})),
        (1.0, "a", json!({"start": {"name": "Explore"}})),
        (2.0, "a", json!({"prompt": {"text": "Find the router"}})),
        (3.0, "a", json!({"tool_start": {"id": "1", "name": "Grep", "summary": "Router::new"}})),
    ]);
    rig
}

#[test]
fn it_redraws_and_opens_the_viewer() {
    let rig = at_work();
    let mut terminal = Pty::spawn(&rig.command("watch"), 90, 24);
    terminal.wait_for("Grep Router::new");
    assert!(!terminal.text().contains("silent"), "its call is at work");
    rig.log([(4.0, "a", json!({"tool_end": {"id": "1"}}))]);
    terminal.wait_for("silent");
    terminal.send("G\r");
    terminal.wait_for("pi › Explore");
    terminal.wait_for("Find the router");
    rig.log([
        (38.0, "a", json!({"reply": {"text": "It is in **app.rs**"}})),
        (39.0, "a", json!({"end": {"status": "failed", "reason": "overloaded"}})),
    ]);
    terminal.wait_for("It is in app.rs");
    terminal.wait_for("failed after 38s");
    terminal.send("q");
    terminal.wait_for("✗ Explore");
    terminal.resize(50, 12);
    terminal.wait_for("overloaded");
    terminal.send("q");
    terminal.wait_exit();
}

#[test]
fn in_a_wide_terminal_the_selected_agents_view_is_beside_the_list() {
    let rig = at_work();
    let terminal = Pty::spawn(&rig.command("watch"), 120, 24);
    terminal.wait_for("└ ● Explore");
    terminal.send("G");
    terminal.wait_for("Find the router");
    assert!(terminal.text().contains("└ ● Explore") && !terminal.text().contains("Esc back"));
    terminal.send("\r");
    terminal.wait_for("Esc back");
}

#[test]
fn the_history_is_searched_and_any_of_its_ids_is_taken() {
    let rig = Rig::starting(4000);
    rig.log_run();
    rig.run("prune");
    let terminal = Pty::spawn(&rig.command("watch"), 60, 24);
    terminal.wait_for("No agents yet");
    terminal.send("\t");
    terminal.wait_for("✗ Review");
    terminal.send("/Explore\r");
    wait::that("the others to go", || !terminal.text().contains("✗ Review"));
    terminal.wait_for("›└ ✓ Explore");
    terminal.send("\r");
    terminal.wait_for("pi › Explore");

    let id = rig.agents("trace explore")[0]["id"].as_str().unwrap().to_owned();
    assert!(rig.run(&format!("watch --once {id}")).contains("└ Subagent 1"));
    for (command, columns) in [("watch", 120), ("view", 80)] {
        let terminal = Pty::spawn(&rig.command(&format!("{command} {id}")), columns, 24);
        terminal.wait_for("pi › Explore");
    }
    let refusal =
        testkit::bridge::at_terminal(&mut rig.command(&format!("steer {id} more"))).unwrap_err();
    assert!(refusal.contains("Explore has already ended"), "{refusal}");
}

#[test]
fn an_agent_can_read_it_and_is_offered_no_action() {
    let rig = at_work();
    let terminal = Pty::spawn(rig.command("watch").env("AI_AGENT", "1"), 60, 24);
    terminal.wait_for("Read only");
    terminal.send("?");
    terminal.wait_for("report access only");
}

#[test]
#[cfg(target_os = "linux")]
fn with_every_agent_at_rest_it_does_not_wake() {
    let rig = Rig::starting(40);
    rig.log([(0.0, "", json!({"start": {}})), (1.0, "", json!({"status": "idle"}))]);
    let terminal = Pty::spawn(&rig.command("watch"), 120, 24);
    terminal.wait_for("○ idle");
    let switches = || {
        let threads =
            std::fs::read_dir(format!("/proc/{}/task", terminal.pid())).unwrap().flatten();
        let statuses =
            threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("status")).ok());
        Vec::from_iter(statuses.map(|status| status.split_once("voluntary").unwrap().1.to_owned()))
    };
    wait::that("three seconds with no wake-up", || {
        let before = switches();
        std::thread::sleep(std::time::Duration::from_secs(3));
        switches() == before
    });
}

#[test]
fn it_takes_keys_when_its_stdin_is_not_the_terminal() {
    let rig = at_work();
    let mut shell = rig.sandbox.command("sh");
    shell.args(["-c", r#"exec "$0" watch </dev/null"#, BINARY]);
    let terminal = Pty::spawn(&shell, 90, 24);
    terminal.wait_for("Grep Router::new");
    terminal.send("G\r");
    terminal.wait_for("pi › Explore");
}

#[test]
fn a_signal_leaves_the_terminal_as_it_was() {
    let rig = at_work();
    let terminal = Pty::spawn(&rig.command("watch"), 80, 24);
    terminal.wait_for("q quit");
    assert!(terminal.screen().alternate_screen());
    process::signal(terminal.pid(), "TERM");
    wait::that("the usual screen is back", || !terminal.screen().alternate_screen());
}

#[test]
fn one_frame_has_recent_endings_and_only_the_agents_named() {
    let rig = Rig::with_run();
    assert!(rig.run("watch --once").contains("! lost"));
    let frame = rig.run("watch --once explore");
    assert!(
        frame.contains("└ Subagent 1") && frame.contains("53k") && !frame.contains("Review"),
        "{frame}"
    );
    assert!(rig.refusal("watch --once nobody").contains("no agent has the id `nobody`"));

    let earlier = Rig::starting(400);
    earlier.log_run();
    assert!(earlier.run("watch --once").contains("No agents are running"));
}

#[test]
fn json_is_in_time_order_with_concluded_endings_and_no_repeats() {
    let rig = Rig::with_run();
    rig.log_run();
    rig.log([(2.5, "explore", json!("alive"))]);
    let lines = ndjson(&rig.run("watch --json --once"));
    assert_eq!(lines.len(), 21);
    assert!(lines.is_sorted_by_key(|line| line["at"].as_str()));
    let ends =
        lines.iter().filter(|line| line["type"] == "end").map(|line| &line["data"]["status"]);
    assert_eq!(ends.collect::<Vec<_>>(), ["failed", "done", "lost", "done"]);
}

#[test]
fn piped_it_prints_plain_lines_as_they_come_and_a_closed_pipe_is_quiet() {
    let rig = at_work();
    let mut watch =
        rig.command("watch").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.nth(3).unwrap().ends_with("Explore: tool_start Grep Router::new"));
    rig.log([(39.0, "a", json!({"reply": {"text": format!("two\nlines {HOSTILE}")}}))]);
    let line = lines.next().unwrap();
    assert!(line.contains("reply two lines </script>") && !line.contains('\x1b'), "{line}");
    drop(lines);
    rig.log([(40.0, "a", json!("alive"))]);
    let output = watch.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn logs_follows_one_agent_to_its_end_and_still_has_it_once_the_journal_is_gone() {
    let rig = at_work();
    let mut logs = rig.command("logs a --follow").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(logs.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut followed: Vec<String> = lines.by_ref().take(3).collect();
    rig.log([(30.0, "b", json!({"start": {}})), (39.0, "", json!("interrupted"))]);
    followed.extend(lines);
    assert!(logs.wait().unwrap().success());
    assert!(
        followed[3].ends_with("Explore: end cancelled - the turn was interrupted"),
        "{followed:?}"
    );

    rig.run("prune");
    assert_eq!(rig.run("logs a").lines().collect::<Vec<_>>(), followed);
    assert_eq!(ndjson(&rig.run("logs a --raw"))[1]["fact"]["prompt"]["text"], "Find the router");
}
