//! From four real children's work to four commits, by keyboard alone at 80×24.

use std::time::Duration;

use serde_json::json;
use testkit::harness::claude::{self, Mode};
use testkit::output::succeeded;
use testkit::zellij::{Client, Session};
use testkit::{Model, Sandbox, Step};

use crate::claude::spawning;
use crate::rig::{BACK, BINARY};

const CHILDREN: [&str; 4] = ["Alpha", "Beta", "Gamma", "Delta"];
const FILES: [&str; 2] = ["a.txt", "b.txt"];

/// A key that acts is ignored just after the screen has changed.
fn press(client: &Client, keys: &str) {
    std::thread::sleep(Duration::from_millis(700));
    client.send(keys);
}

/// Each child rewrites one line in both files, next to its siblings' lines. Alpha also leaves a
/// line that is not wanted.
fn steps(sandbox: &Sandbox, number: usize) -> Vec<Step> {
    let name = CHILDREN[number];
    let mut steps = Vec::new();
    let mut edit = |file: &str, old: &str, new: &str| {
        let path = sandbox.project().join(file);
        steps.push(Step::call("Read", json!({"file_path": path})));
        let input = json!({"file_path": path, "old_string": old, "new_string": new});
        steps.push(Step::call("Edit", input));
    };
    for file in FILES {
        edit(file, &format!("line {number}."), &format!("by {name}"));
    }
    if number == 0 {
        edit("a.txt", "line 12.", "debugging");
    }
    steps[0] = steps[0].clone().after(name);
    steps.push(Step::text(&format!("{name} is done.")).after(&format!("{name} ends")));
    steps
}

/// Returns once the children's turn is over.
fn after_the_turn() -> (Session, Model) {
    let mut sandbox = Sandbox::new();
    let mut script = spawning(&CHILDREN, Mode::Foreground);
    for (number, name) in CHILDREN.iter().enumerate() {
        script = script.with(name, steps(&sandbox, number));
    }
    let model = Model::start(script);
    claude::prepare_with_foreground_children(&mut sandbox, &model);
    sandbox.write("home/.gitconfig", "[user]\nname = T\nemail = t@example.com\n");
    sandbox.set("EDITOR", "true");
    let text: String = (0..25).map(|number| format!("line {number}.\n")).collect();
    for file in FILES {
        sandbox.write(format!("project/{file}"), &text);
    }
    for words in ["init", "add .", "commit -m first"] {
        sandbox.git("project", words);
    }
    sandbox.write("project/a.txt", text.replace("line 24.", "the person's own"));
    succeeded(&sandbox.command(BINARY).args(["setup", "claude", "--yes"]).output().unwrap());

    let session = Session::start(sandbox, BINARY);
    let client = &session.client;
    client.submit("claude --permission-mode acceptEdits");
    client.wait_rows(&["○ claude"]);
    client.wait_for("accept edits");
    client.0.resize(80, 24);
    client.submit("[[main]] Go");
    // Claude Code refuses to edit a file that has changed since the child read it.
    for name in CHILDREN {
        model.release(name);
        model.reach(&format!("{name} ends"));
    }
    for name in CHILDREN {
        model.release(&format!("{name} ends"));
    }
    client.wait_rows(&["4 ✓ · 2 files"]);
    (session, model)
}

#[test]
#[ignore = "needs Zellij and Claude Code"]
fn four_children_become_four_commits_and_the_persons_edit_stays() {
    let (session, model) = after_the_turn();
    let client = &session.client;
    client.keybind('a');
    client.wait_rows(&["▌"]);
    press(client, "c");
    client.wait_pane(BACK);
    client.wait_pane("2 files +10 −10");
    // The children are listed in the order in which they happened to start.
    while !client.panes().contains("─ Alpha ─") {
        client.send("]");
        client.wait_still();
    }
    client.wait_pane("Alpha is done.");

    press(client, "\rl");
    client.wait_pane("+ debugging");
    press(client, "u");
    client.wait_pane("Undo these edits");
    press(client, "\r");
    client.wait_pane("Undid edits");
    press(client, "gjjmName it better\rS");
    client.wait_pane("Send this to claude, since");
    press(client, "\r");
    client.wait_pane("Sent 1 comment to claude");

    press(client, "\x1b");
    for _ in CHILDREN {
        press(client, "g");
        press(client, " ");
        client.wait_pane("[x] ✓");
        press(client, "C");
        client.wait_pane("Committed");
    }
    press(client, "q");
    client.wait_no_row("4 ✓");
    client.wait_pane("accept edits");
    client.submit("Go on");
    client.wait_until("the model to get the comment", || model.heard("main", "Name it better"));
    assert!(model.heard("main", "a.txt:1, in the change by") && model.heard("main", "> by Alpha"));

    let changed_lines = |words: &[&str]| -> Vec<String> {
        let patch = succeeded(&session.sandbox.command("git").args(words).output().unwrap());
        let added = patch.lines().filter(|line| line.starts_with('+') && !line.starts_with("+++"));
        added.map(str::to_owned).collect()
    };
    for name in CHILDREN {
        let own = format!("+by {name}");
        assert_eq!(changed_lines(&["log", "-p", "--grep", name]), [own.clone(), own]);
    }
    assert_eq!(changed_lines(&["diff", "HEAD"]), ["+the person's own"]);
}
