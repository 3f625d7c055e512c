//! Two children and a person edit one file, and one child is undone.

use serde_json::{Value, json};
use testkit::harness::Harness;
use testkit::harness::claude::Claude;
use testkit::harness::codex::Codex;
use testkit::harness::copilot::Copilot;
use testkit::harness::gemini::Gemini;
use testkit::harness::grok::Grok;
use testkit::harness::hermes::Hermes;
use testkit::harness::opencode::OpenCode;
use testkit::harness::pi::Pi;
use testkit::harness::qwen::{self, Qwen};
use testkit::output::succeeded;
use testkit::{Sandbox, Script, Step, wait};

use crate::run::{BINARY, Run};
use crate::scenarios::{ONE, TWO, delegating};

const SHARED: &str = "alpha\n1\n2\n3\n4\nbeta\n5\n6\n7\n8\ngamma\n";
/// No harness tells exactly this of a file that it overwrites.
const NOTES: &str = "old\r\nnotes";

/// How a harness's model says each thing.
struct Tools<'a> {
    /// For a harness that edits only what it has read.
    read: &'a dyn Fn(&str) -> Option<Step>,
    edit: &'a dyn Fn(&str, &str, &str) -> Step,
    write: &'a dyn Fn(&str, &str) -> Step,
}

fn commit(sandbox: &Sandbox) {
    let script = "git init -q && git add . && git -c user.name=T -c user.email=t@example.com commit -qm first";
    succeeded(&sandbox.command("sh").args(["-c", script]).output().unwrap());
}

fn changes(run: &Run, id: &str) -> (Value, Value) {
    let changes: Value =
        serde_json::from_str(&run.command(&["changes", id, "--json"]).unwrap()).unwrap();
    let file = |it: &Value| json!([it["path"], it["kind"], it["added"], it["removed"]]);
    (changes["files"].as_array().unwrap().iter().map(file).collect(), changes["complete"].clone())
}

fn undo_one_of_two(harness: &dyn Harness, Tools { read, edit, write }: &Tools) {
    let child = |gate: &str, steps: Vec<Option<Step>>| {
        let mut steps: Vec<_> = steps.into_iter().flatten().collect();
        steps[0] = steps[0].clone().after(gate);
        steps.push(harness.finish("Edited.").after(&format!("{gate}-ends")));
        steps
    };
    let one = vec![
        read("shared.txt"),
        Some(edit("shared.txt", "alpha", "ALPHA")),
        read("notes.txt"),
        Some(write("notes.txt", "new\n")),
    ];
    let script = Script::default()
        .with("main", delegating(harness, &[ONE, TWO]))
        .with("one", child("one", one))
        .with(
            "two",
            child("two", vec![read("shared.txt"), Some(edit("shared.txt", "beta", "BETA"))]),
        );
    let run =
        Run::start_with(harness, script, vec![ONE.into(), TWO.into()], harness.name(), |sandbox| {
            sandbox.write("project/shared.txt", SHARED);
            sandbox.write("project/notes.txt", NOTES);
        });
    let (client, sandbox) = (&run.session.client, &run.session.sandbox);
    // These ask before each edit.
    if ["gemini", "copilot"].contains(&harness.name()) {
        client.attend(|screen| {
            ["Allow once", "Do you want to"].iter().any(|it| screen.contains(it)).then_some("\r")
        });
    }
    if harness.name() == "grok" {
        client.attend(|screen| screen.contains("Allow Edit to").then_some("3"));
    }
    ["one", "two"].into_iter().for_each(|gate| run.model.reach(gate));
    for gate in ["one", "two"] {
        run.model.release(gate);
        run.model.reach(&format!("{gate}-ends"));
    }
    for lines in ["+2 −3", "+1 −1"] {
        client.wait_rows(&[lines, "also in shared.txt"]);
    }
    run.model.release("one-ends");
    run.wait_status(ONE, "done");
    run.check();
    run.model.release("two-ends");
    run.finish();
    sandbox
        .write("project/shared.txt", sandbox.read("project/shared.txt").replace("gamma", "mine"));

    let texts = || ["shared.txt", "notes.txt"].map(|name| sandbox.read(format!("project/{name}")));
    let (before, id) = (texts(), run.child(ONE)["id"].as_str().unwrap().to_owned());
    let files = json!([["notes.txt", "modified", 1, 2], ["shared.txt", "modified", 1, 1]]);
    assert_eq!(changes(&run, &id), (files, json!(true)));
    run.command(&["undo", &id, "--yes"]).unwrap();
    assert_eq!(texts(), [&SHARED.replace("beta", "BETA").replace("gamma", "mine"), NOTES]);
    run.command(&["redo", &id, "--yes"]).unwrap();
    assert_eq!(texts(), before);
}

fn patch(body: &str) -> String {
    format!("*** Begin Patch\n*** {body}*** End Patch")
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn claude() {
    let tools = Tools {
        read: &|path| Some(Step::call("Read", json!({"file_path": path}))),
        edit: &|path, old, new| {
            Step::call("Edit", json!({"file_path": path, "old_string": old, "new_string": new}))
        },
        write: &|path, text| Step::call("Write", json!({"file_path": path, "content": text})),
    };
    undo_one_of_two(&Claude, &tools);
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn claude_credits_nothing_that_a_person_wrote_during_a_shell_command() {
    let call = Step::call("Bash", json!({"command": "sh ./tests.sh"}));
    let script = Script::default().with("main", [call]);
    let run = Run::start_with(&Claude, script, Vec::new(), "claude", |sandbox| {
        sandbox.write("project/shared.txt", SHARED);
        sandbox.write("project/tests.sh", "touch ../began; until [ -e ../go ]; do sleep 0.1; done");
        // Without its vendor's server, the default mode would ask.
        let rules = json!({"permissions": {"allow": ["Bash(sh ./tests.sh)"]}});
        sandbox.write("project/.claude/settings.json", rules.to_string());
        commit(sandbox);
    });
    let sandbox = &run.session.sandbox;
    wait::that("the command", || sandbox.path("began").exists());
    sandbox.write("project/shared.txt", format!("{SHARED}mine\n"));
    sandbox.write("project/todo.txt", "mine\n");
    sandbox.write("go", "");
    wait::that("its end", || run.model.requests("main").len() == 2);

    let id = run.main(|main| main["status"] == "idle")["id"].as_str().unwrap().to_owned();
    assert_eq!(changes(&run, &id), (json!([]), json!(false)));
    let mut undo = sandbox.command(BINARY);
    let refusal = testkit::bridge::at_terminal(undo.args(["undo", &id, "--yes"])).unwrap_err();
    assert!(refusal.contains("shared.txt, todo.txt during its shell commands"), "{refusal}");
    assert_eq!(sandbox.read("project/shared.txt"), format!("{SHARED}mine\n"));
    assert_eq!(sandbox.read("project/todo.txt"), "mine\n");
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn codex() {
    let apply = |body: String| {
        Step::call("exec", format!("text(await tools.apply_patch({:?}))", patch(&body)).into())
    };
    let tools = Tools {
        read: &|_| None,
        edit: &|path, old, new| apply(format!("Update File: {path}\n@@\n-{old}\n+{new}\n")),
        write: &|path, text| apply(format!("Add File: {path}\n+{text}")),
    };
    undo_one_of_two(&Codex, &tools);
}

fn opencode(version: OpenCode, field: &str) {
    let tools = Tools {
        read: &|path| Some(version.read(path)),
        edit: &|path, old, new| version.edit(path, old, new),
        write: &|path, text| Step::call("write", json!({field: path, "content": text})),
    };
    undo_one_of_two(&version, &tools);
}

#[test]
#[ignore = "needs OpenCode and Zellij"]
fn opencode1() {
    opencode(OpenCode::V1, "filePath");
}

#[test]
#[ignore = "needs OpenCode and Zellij"]
fn opencode2() {
    opencode(OpenCode::V2, "path");
}

#[test]
#[ignore = "needs Gemini CLI and Zellij"]
fn gemini() {
    let tools = Tools {
        read: &|_| None,
        edit: &|path, old, new| {
            let input = json!({"file_path": path, "instruction": "Do it", "old_string": old, "new_string": new});
            Step::call("replace", input)
        },
        write: &|path, text| Step::call("write_file", json!({"file_path": path, "content": text})),
    };
    undo_one_of_two(&Gemini, &tools);
}

#[test]
#[ignore = "needs Copilot CLI and Zellij"]
fn copilot() {
    let tools = Tools {
        read: &|_| None,
        edit: &|path, old, new| {
            Step::call("edit", json!({"path": path, "old_str": old, "new_str": new}))
        },
        // Its `create` overwrites nothing.
        write: &|path, text| {
            Step::call("edit", json!({"path": path, "old_str": NOTES, "new_str": text}))
        },
    };
    undo_one_of_two(&Copilot, &tools);
}

#[test]
#[ignore = "needs pi and Zellij"]
fn pi() {
    let tools = Tools {
        read: &|_| None,
        edit: &|path, old, new| {
            Step::call("edit", json!({"path": path, "edits": [{"oldText": old, "newText": new}]}))
        },
        write: &|path, text| Step::call("write", json!({"path": path, "content": text})),
    };
    undo_one_of_two(&Pi, &tools);
}

#[test]
#[ignore = "needs Hermes and Zellij"]
fn hermes() {
    let tools = Tools {
        read: &|_| None,
        edit: &|path, old, new| {
            Step::call(
                "patch",
                json!({"mode": "replace", "path": path, "old_string": old, "new_string": new}),
            )
        },
        write: &|path, text| Step::call("write_file", json!({"path": path, "content": text})),
    };
    undo_one_of_two(&Hermes, &tools);
}

#[test]
#[ignore = "needs Qwen Code and Zellij"]
fn qwen() {
    let tools = Tools {
        read: &|path| Some(Step::call("read_file", json!({"file_path": qwen::path(path)}))),
        edit: &|path, old, new| {
            Step::call(
                "edit",
                json!({"file_path": qwen::path(path), "old_string": old, "new_string": new}),
            )
        },
        write: &|path, text| {
            Step::call("write_file", json!({"file_path": qwen::path(path), "content": text}))
        },
    };
    undo_one_of_two(&Qwen::Background, &tools);
}

#[test]
#[ignore = "needs Grok CLI and Zellij"]
fn grok() {
    let tools = Tools {
        read: &|_| None,
        edit: &|path, old, new| {
            Step::call(
                "search_replace",
                json!({"file_path": path, "old_string": old, "new_string": new}),
            )
        },
        write: &|path, text| Step::call("write", json!({"file_path": path, "content": text})),
    };
    undo_one_of_two(&Grok, &tools);
}
