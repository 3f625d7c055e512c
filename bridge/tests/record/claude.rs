//! Real Claude Code against the mock model.

use std::fs;
use std::process::Stdio;

use serde_json::json;
use testkit::harness::claude::{self, Mode, child};
use testkit::output::succeeded;
use testkit::{Model, Pty, Script, Step};

use crate::rig::Rig;

fn script(rig: &Rig) -> Script {
    let file = rig.sandbox.write("project/notes.txt", "first\nsecond\n");
    let edit = json!({"file_path": file, "old_string": "second", "new_string": "changed"});
    let spawn = Step::call("Agent", child("Edit the notes", "editor", Mode::Foreground));
    let editor = [
        Step::text("I will read it first.").and_call("Read", json!({"file_path": file})),
        Step::call("Edit", edit),
        Step::call("Agent", child("Check the edit", "checker", Mode::Foreground)),
        Step::text("## Result\n\n- The **walrus** is changed"),
    ];
    Script::default()
        .with("main", [spawn.and_call("Agent", child("Break down", "breaker", Mode::Foreground))])
        .with("editor", editor)
        .with(
            "breaker",
            [Step::call("Read", json!({"file_path": file})), Step::error("the mock refuses")],
        )
}

#[test]
#[ignore = "needs Claude Code"]
fn the_record_matches_what_was_billed_and_outlives_the_transcripts() {
    let mut rig = Rig::starting(0);
    let model = Model::start(script(&rig));
    claude::prepare(&mut rig.sandbox, &model);
    rig.run("setup --yes claude");
    let mut claude = rig.sandbox.command("claude");
    claude.args(["-p", "[[main]] Go", "--permission-mode", "acceptEdits"]).stdin(Stdio::null());
    succeeded(&claude.output().unwrap());

    let recorded = rig.agents("history");
    let named = |name: &str| recorded.iter().find(|agent| agent["name"] == name).expect(name);
    for (name, conversation, status) in [
        ("Edit the notes", "editor", "done"),
        ("Check the edit", "checker", "done"),
        ("Break down", "breaker", "failed"),
    ] {
        let agent = named(name);
        let billed = model.billed(conversation);
        let tokens = json!({
            "input": billed.input, "output": billed.output,
            "cache_read": billed.cache_read, "cache_write": 0,
        });
        assert_eq!(agent["tokens"], tokens, "{name}");
        assert_eq!(agent["status"], json!(status), "{name}");
    }

    let editor = named("Edit the notes")["id"].as_str().unwrap();
    let view_editor = || {
        let terminal = Pty::spawn(&rig.command(&format!("watch {editor}")), 100, 40);
        terminal.wait_for("Check the edit");
        terminal.send("\r");
        for text in
            ["[[editor]]", "I will read it first.", "- second", "+ changed", "• The walrus is"]
        {
            terminal.wait_for(text);
        }
    };
    view_editor();
    fs::remove_dir_all(rig.sandbox.home().join(".claude/projects")).unwrap();
    view_editor();
    assert!(rig.names("history read it first").contains(&"Edit the notes".into()));
    let [editor, checker] = &rig.agents(&format!("trace {editor}"))[..] else {
        panic!("not two agents")
    };
    assert_eq!(editor["prompt"], "[[editor]] Edit the notes");
    assert_eq!(checker["spawned_by"], editor["calls"][2]["id"]);
}
