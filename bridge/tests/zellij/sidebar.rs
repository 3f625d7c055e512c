//! The sidebar's rules, with scripted reporters.

use serde_json::json;
use testkit::zellij::{Client, Session};
use testkit::{Sandbox, process, wait};

use crate::rig::{self, BINARY, Reports, focused};

#[test]
#[ignore = "needs Zellij"]
fn rows_follow_reports_and_the_mouse() {
    let session = rig::session();
    let client = &session.client;
    client.wait_rows(&["No agents yet"]);
    session.action("new-pane");
    session.report(
        0,
        json!([
            {"id": "a", "name": "Lint", "status": "running", "activity": "Reading routes.rs"},
            {"id": "b", "status": "running", "parent": "a"},
            {"id": "c", "name": "漢字漢字漢字漢字漢字漢字漢字漢字\u{1b}[31m", "status": "idle"},
        ]),
    );
    client.wait_rows(&[
        "● tool",
        "▾ 3 subagents",
        "├ ● Lint",
        "│ │ Reading routes.rs",
        "│ └ ● Subagent 1",
        "└ ○ 漢字漢字漢字漢字漢字…  idle",
    ]);

    client.hover("Lint");
    client.wait_rows(&["Lint · running for", "Reading routes.rs", "No view"]);
    client.click("▾ 3");
    client.wait_rows(&["▸ 3 subagents", "▌·"]);
    assert_eq!(focused(&session), [1], "the arrow leaves the focus alone");
    session.report(
        0,
        json!([{"id": "a", "status": "running"}, {"id": "b", "status": "waiting", "parent": "a"}]),
    );
    client.wait_rows(&["▸ 2 subagents       ? 1 waiting"]);

    client.click("● tool");
    client.wait_rows(&["▌● tool", "▸ 2 subagents"]);
    assert_eq!(focused(&session), [0]);
    client.click("● tool");
    client.wait_rows(&["▾ 2 subagents", "Lint", "? Subagent 1"]);
    client.click(" Agents  ");
    session.running(0, &[]);
    client.wait_rows(&["No agents yet"]);
}

#[test]
#[ignore = "needs Zellij"]
fn the_keyboard_alone_does_everything() {
    let session = rig::session();
    let client = &session.client;
    session.running(0, &["One", "Two"]);
    client.wait_rows(&["▾ 2 subagents"]);
    client.keybind('a');
    client.wait_rows(&["›● tool"]);
    client.send("jj");
    client.wait_rows(&["One · running for"]);
    client.send("hh");
    client.wait_rows(&["›▸ 2 subagents"]);
    client.send("\t");
    client.wait_rows(&["[Agents]"]);
    client.send("?");
    client.wait_rows(&["From any pane"]);
    client.send("qq");
    client.wait_rows(&["▌● tool"]);
    client.submit("echo typed-$((6 * 7))");
    client.wait_pane("typed-42");
}

#[test]
#[ignore = "needs Zellij"]
fn tabs_share_one_tree_and_close_with_their_last_terminal() {
    let session = rig::session();
    let client = &session.client;
    session.running(0, &["One"]);
    client.click("▾ 1");
    client.wait_rows(&["▸ 1 subagent"]);
    session.action("new-tab --name second");
    client.wait_rows(&["Tab #1", " ● tool", "▸ 1 subagent", "", "second", "▌·"]);
    session.running(1, &["Two"]);
    session.action("move-tab left");
    client.wait_rows(&["second", "▌● tool", "▾ 1 subagent", "Two", "", "Tab #1"]);

    client.keybind('a');
    client.wait_rows(&["›● tool"]);
    session.action("write-chars --pane-id 1 exit\n");
    client.wait_no_row("second");
    assert_eq!(session.wait_status("Two", "lost")["reason"], "its pane closed");
    session.wait_status("One", "running");
}

#[test]
#[ignore = "needs Zellij"]
fn a_long_list_scrolls_and_rows_off_the_screen_catch_up() {
    let session = rig::configured("[sidebar]\nsilent_after_seconds = 1\n");
    let client = &session.client;
    session.action("new-pane");
    session.action("focus-pane-id 0");
    let names: Vec<_> = (10..70).map(|n| format!("Child {n}")).collect();
    session.running(0, &names.iter().map(String::as_str).collect::<Vec<_>>());
    session
        .report(1, json!([{"id": "far", "name": "Far", "status": "idle", "activity": "before"}]));
    client.wait_rows(&["◌ Child 10          silent"]);
    client.wait_rows(&["more"]);
    session.report(1, json!([{"id": "far", "name": "Far", "status": "idle", "activity": "after"}]));
    client.send(&"\x1b[<65;5;10M".repeat(20));
    client.wait_rows(&["Far", "after"]);
}

#[test]
#[ignore = "needs Zellij"]
fn the_tree_survives_a_reattach_a_reload_a_rename_and_a_killed_relay() {
    let mut session = rig::session();
    session.running(0, &["Stays", "Ends"]);
    session.client.wait_rows(&["Stays", "Ends"]);
    session.client.detach();
    session.running(0, &["Stays", "While away"]);
    session.client = session.attach();
    session.client.wait_rows(&["▾ 2 subagents", "Stays", "While away"]);
    session.client.wait_until("the keybind to work again", || {
        session.client.keybind('w');
        session.client.text().contains("Nobody is waiting")
    });

    rig::reload_plugin(&session);
    session.running(0, &["Stays", "Reloaded"]);
    session.client.wait_rows(&["▾ 2 subagents", "Stays", "Reloaded"]);

    session.action("rename-session renamed");
    session.name = "renamed".into();
    session.client.click("▾ 2");
    session.client.wait_rows(&["▸ 2 subagents"]);
    wait::that("ps to have the new name", || session.ps()[0]["session"] == "renamed");
    rig::kill_relay(&session);
    session.running(0, &["Stays", "Second", "Third"]);
    session.client.wait_rows(&["▸ 3 subagents"]);

    session.action("new-pane");
    session.client.wait_rows(&["▌·"]);
    session
        .client
        .send("zellij-subagents report <<<'{\"agents\":[{\"id\":1,\"status\":\"idle\"}]}'\r");
    session.client.wait_rows(&["▸ 3 subagents", "▌○", "▾ 1 subagent", "○ Subagent 1"]);
}

#[test]
#[ignore = "needs Zellij"]
fn zellijs_own_permission_prompt_can_be_answered() {
    let mut sandbox = Sandbox::new();
    Session::prepare(&mut sandbox, BINARY);
    let client = Client::spawn(sandbox.command(BINARY).args(["start", "--", "--session", "test"]));
    client.wait_for("Allow? [Y/n]");
    client.send("n\r");
    let session = Session::adopt(client, sandbox, BINARY);
    session.client.wait_for("(y/n)");
    session.running(0, &["Early"]);
    session.client.click_at((5, 20));
    session.client.answer("(y/n)", "y");
    session.client.wait_rows(&["Early"]);
}

#[test]
#[ignore = "needs Zellij"]
fn the_demo_plays_and_leaves_nothing_behind() {
    let mut session = start_demo();
    let client = &session.client;
    client.wait_pane("These agents are scripted");
    client.wait_rows(&["? Review migration", "Allow Bash"]);
    client.click("Review migration");
    client.wait_pane("Check that the pending migration");
    client.wait_rows(&["Explore", "Lint also edits rotate.rs"]);
    client.click("● Explore");
    client.wait_pane("So far");
    client.send("c");
    client.wait_pane("Someone else");
    client.click_in_panes("rotate.rs");
    client.wait_pane("store.revoke(old)");
    client.click("Allow Bash");
    client.answer("[y Allow]", "y");
    client.wait_rows(&["4 ✓ 1 ✗ · 5 files"]);
    commit_the_demos_work(&session);
    client.wait_no_row("5 files");

    let started = process::descendants(session.server);
    client.send("\x11");
    session.client.0.wait_exit();
    wait::that("its processes to end", || !started.iter().any(|pid| process::is_alive(*pid)));
    assert_eq!(
        testkit::sandbox::files_below(&session.sandbox.home()),
        [] as [std::path::PathBuf; 0]
    );
    assert_eq!(demo_folder(&session), None);
}

#[test]
#[ignore = "needs Zellij"]
fn the_demo_outwaits_a_relay_that_is_slow_to_end() {
    let mut session = start_demo();
    session.client.wait_rows(&["Explore"]);
    let relay = session.processes("relay")[0];

    process::signal(relay, "STOP");
    session.client.send("\x11");
    wait::that("the server to end", || !process::is_alive(session.server));
    let slow = std::thread::spawn(move || {
        std::thread::sleep(std::time::Duration::from_secs(1));
        process::signal(relay, "CONT");
    });
    session.client.0.wait_exit();
    let has_outlived_the_demo = process::is_alive(relay);
    slow.join().unwrap();

    assert!(!has_outlived_the_demo, "the relay could still write to the folder");
    assert_eq!(demo_folder(&session), None);
}

fn start_demo() -> Session {
    let sandbox = Sandbox::new();
    let mut demo = sandbox.command(BINARY);
    // With this set, the demo would use that folder in place of a throwaway one.
    demo.arg("demo").env_remove("ZELLIJ_SUBAGENTS_STATE_DIR");
    Session::adopt(Client::spawn(&demo), sandbox, BINARY)
}

fn demo_folder(session: &Session) -> Option<std::path::PathBuf> {
    let entries = std::fs::read_dir(session.sandbox.path("tmp")).unwrap();
    let mut folders = entries.map(|entry| entry.unwrap().path());
    folders.find(|folder| folder.to_string_lossy().contains("zellij-subagents-demo"))
}

/// Checks first that the repository has every kind of author.
fn commit_the_demos_work(session: &Session) {
    let home = demo_folder(session).unwrap();
    let mut projects =
        std::fs::read_dir(&home).unwrap().map(|entry| entry.unwrap().path().join("api"));
    let project = projects.find(|project| project.exists()).unwrap();

    let mut changes = session.sandbox.command(BINARY);
    changes.env("ZELLIJ_SUBAGENTS_STATE_DIR", home.join("state"));
    let output = changes.current_dir(&project).args(["changes", "--json"]).output().unwrap();
    let changes: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let authors = changes["files"].as_array().unwrap().iter().map(|file| {
        let [sure, maybe] = ["by", "maybe_by"].map(|field| file[field].as_array().unwrap().len());
        (file["path"].as_str().unwrap(), sure, maybe, file["by_someone_else"] == true)
    });
    assert_eq!(
        Vec::from_iter(authors),
        [
            ("README.md", 0, 0, true),
            ("docs/errors.md", 0, 1, false),
            ("migrations/0008_revoked.sql", 1, 0, false),
            ("src/auth/rotate.rs", 2, 0, false),
            ("src/auth/session.rs", 1, 0, false),
            ("src/store.rs", 1, 0, false),
            ("tests/auth.rs", 1, 0, false),
        ]
    );

    let mut git = session.sandbox.command("git");
    git.current_dir(project).args(["commit", "--all", "--message", "Keep it"]);
    testkit::output::succeeded(&git.output().unwrap());
}
