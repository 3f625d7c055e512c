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
use testkit::output::{listed, succeeded};
use testkit::{Sandbox, Script, Step, wait};

use crate::run::{BINARY, Run};
use crate::scenarios::{ONE, TWO, delegating};

pub const SHARED: &str = "alpha\n1\n2\n3\n4\nbeta\n5\n6\n7\n8\ngamma\n";
/// No harness reports this text exactly when it overwrites the file.
const NOTES: &str = "old\r\nnotes";

/// The tool calls by which a harness's model reads, edits and writes a file.
struct Tools<'a> {
    /// The step that reads a file, if the harness edits only what it has read.
    read: &'a dyn Fn(&str) -> Option<Step>,
    edit: &'a dyn Fn(&str, &str, &str) -> Step,
    write: &'a dyn Fn(&str, &str) -> Step,
}

pub fn commit(sandbox: &Sandbox) {
    let script = "git init -q && git add . && git -c user.name=T -c user.email=t@example.com commit -qm first";
    succeeded(&sandbox.command("sh").args(["-c", script]).output().unwrap());
}

struct Changes {
    /// Each file's path, kind, lines added and lines removed.
    files: Value,
    complete: Value,
}

fn changes(run: &Run, id: &str) -> Changes {
    let changes: Value =
        serde_json::from_str(&run.command(&["changes", id, "--json"]).unwrap()).unwrap();
    let files = changes["files"].as_array().unwrap().iter();
    let files = files
        .map(|file| json!([file["path"], file["kind"], file["added"], file["removed"]]))
        .collect();
    Changes { files, complete: changes["complete"].clone() }
}

/// A child's edits, which wait at `gate`, and its end, which waits at `GATE-ends`.
fn gated(harness: &dyn Harness, gate: &str, mut steps: Vec<Step>) -> Vec<Step> {
    steps[0] = steps[0].clone().after(gate);
    steps.push(harness.finish("Edited.").after(&format!("{gate}-ends")));
    steps
}

/// Both children edit `shared.txt`, and child one also overwrites `notes.txt`.
fn two_editors(harness: &dyn Harness, Tools { read, edit, write }: &Tools) -> Script {
    let mut one = Vec::new();
    one.extend(read("shared.txt"));
    one.push(edit("shared.txt", "alpha", "ALPHA"));
    one.extend(read("notes.txt"));
    one.push(write("notes.txt", "new\n"));

    let mut two = Vec::new();
    two.extend(read("shared.txt"));
    two.push(edit("shared.txt", "beta", "BETA"));

    Script::default()
        .with("main", delegating(harness, &[ONE, TWO]))
        .with("one", gated(harness, "one", one))
        .with("two", gated(harness, "two", two))
}

fn undo_one_of_two(harness: &dyn Harness, tools: &Tools) {
    let script = two_editors(harness, tools);
    let run =
        Run::start_with(harness, script, vec![ONE.into(), TWO.into()], harness.name(), |sandbox| {
            sandbox.write("project/shared.txt", SHARED);
            sandbox.write("project/notes.txt", NOTES);
        });
    let client = &run.session.client;
    let sandbox = &run.session.sandbox;
    // These harnesses ask before each edit.
    if ["gemini", "copilot"].contains(&harness.name()) {
        client.attend(|screen| {
            let is_asking = screen.contains("Allow once") || screen.contains("Do you want to");
            is_asking.then_some("\r")
        });
    }
    if harness.name() == "grok" {
        client.attend(|screen| screen.contains("Allow Edit to").then_some("3"));
    }
    for gate in ["one", "two"] {
        run.model.reach(gate);
    }
    for gate in ["one", "two"] {
        run.model.release(gate);
        run.model.reach(&format!("{gate}-ends"));
    }
    for lines in ["+2 −3", "+1 −1"] {
        client.wait_rows(&[lines]);
    }
    run.wait_collision();
    run.model.release("one-ends");
    run.wait_status(ONE, "done");
    run.check();
    run.model.release("two-ends");
    run.finish();
    sandbox
        .write("project/shared.txt", sandbox.read("project/shared.txt").replace("gamma", "mine"));

    let texts = || ["shared.txt", "notes.txt"].map(|name| sandbox.read(format!("project/{name}")));
    let before = texts();
    let id = run.child(ONE)["id"].as_str().unwrap().to_owned();
    let files = json!([["notes.txt", "modified", 1, 2], ["shared.txt", "modified", 1, 1]]);
    let changes = changes(&run, &id);
    assert_eq!(changes.files, files);
    assert_eq!(changes.complete, true);
    run.command(&["undo", &id, "--yes"]).unwrap();
    assert_eq!(texts(), [&SHARED.replace("beta", "BETA").replace("gamma", "mine"), NOTES]);
    run.command(&["redo", &id, "--yes"]).unwrap();
    assert_eq!(texts(), before);

    // The harness's own files tell the size of child two's edit.
    let agents = listed(&run.import_afresh()(&["history", "--json"]), "agents");
    let second = agents.iter().filter(|agent| agent["lines"] == json!({"added": 1, "removed": 1}));
    assert_eq!(second.count(), 1, "{agents:#?}");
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
    let changes = changes(&run, &id);
    assert_eq!(changes.files, json!([]));
    assert_eq!(changes.complete, false);
    let mut undo = sandbox.command(BINARY);
    let refusal = testkit::bridge::at_terminal(undo.args(["undo", &id, "--yes"])).unwrap_err();
    assert!(refusal.contains("shared.txt, todo.txt during its calls"), "{refusal}");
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
            let input = json!({
                "file_path": path, "instruction": "Do it", "old_string": old, "new_string": new,
            });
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
        // Copilot's `create` overwrites nothing.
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
