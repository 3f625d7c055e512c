//! Two children edit through the shell, while a third runs a slow test and a person types.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use testkit::harness::claude::Claude;
use testkit::harness::codex::{self, Codex};
use testkit::harness::copilot::Copilot;
use testkit::harness::gemini::Gemini;
use testkit::harness::grok::Grok;
use testkit::harness::hermes::Hermes;
use testkit::harness::opencode::OpenCode;
use testkit::harness::pi::Pi;
use testkit::harness::qwen::Qwen;
use testkit::harness::{Harness, Task};
use testkit::output::succeeded;
use testkit::{Sandbox, Script, Step, wait};

use crate::edits::{SHARED, commit};
use crate::run::{BINARY, Run};
use crate::scenarios::{ONE, TWO, delegating};

const TESTER: Task = Task { conversation: "tester", title: "Run the suite" };
const PYTHON: &str = "python3 - <<'EOF'
text = open('notes.txt').read()
open('notes.txt', 'w').write(text.replace('draft', 'final'))
EOF";

/// A harness's shell tool.
struct Shell<'a> {
    run: &'a dyn Fn(&str) -> Step,
    /// Runs a command in the folder `src`, by the tool's own argument if it has one.
    run_in_src: &'a dyn Fn(&str) -> Step,
    /// The keys that allow a command, if the screen asks.
    allow: fn(&str) -> Option<&'static str>,
}

fn script(harness: &dyn Harness, Shell { run, run_in_src, .. }: &Shell) -> Script {
    // Hermes lets no child run an inline script.
    let rewrite = if harness.name() == "hermes" { "echo final > notes.txt" } else { PYTHON };
    let one = [
        run("sed -i.bak s/alpha/ALPHA/ shared.txt && rm shared.txt.bak").after("one"),
        run("mv old.txt new.txt"),
        run(rewrite),
        harness.finish("Edited.").after("one-ends"),
    ];
    let two = [
        run_in_src("echo more >> notes.txt").after("two"),
        run("echo delta >> shared.txt").after("two-shares"),
        harness.finish("Edited.").after("two-ends"),
    ];
    Script::default()
        .with("main", delegating(harness, &[ONE, TWO, TESTER]))
        .with("one", one)
        .with("two", two)
        .with("tester", [run("sh tests.sh"), harness.finish("Tested.")])
}

fn make_project(sandbox: &mut Sandbox) {
    let tests = "touch build/began; until [ -e build/go ]; do sleep 0.1; done";
    for (name, text) in [
        ("shared.txt", SHARED),
        ("old.txt", "moved\n"),
        ("notes.txt", "draft\n"),
        ("src/notes.txt", "inner\n"),
        ("mine.txt", ""),
        ("tests.sh", tests),
        (".gitignore", "build\n"),
        ("build/empty", ""),
    ] {
        sandbox.write(format!("project/{name}"), text);
    }
    commit(sandbox);
}

fn keep_typing(sandbox: &Sandbox, is_over: &AtomicBool) {
    let mut text = String::new();
    // The count ends the thread if the test fails meanwhile.
    for number in 0..1500 {
        text += &format!("typed {number}\n");
        sandbox.write("project/mine.txt", &text);
        std::thread::sleep(Duration::from_millis(100));
        if is_over.load(Ordering::SeqCst) {
            return;
        }
    }
}

fn id_of(run: &Run, task: Task) -> String {
    run.child(task)["id"].as_str().unwrap().to_owned()
}

/// The lines of a child's diff that name a file or change a line.
fn diff(run: &Run, task: Task) -> Vec<String> {
    let mut command = run.session.sandbox.command(BINARY);
    let patch = succeeded(&command.args(["diff", &id_of(run, task)]).output().unwrap());
    let is_telling = |line: &&str| {
        line.starts_with(['+', '-']) && !line.starts_with("---") || line.starts_with("rename ")
    };
    patch.lines().filter(is_telling).map(str::to_owned).collect()
}

fn each_diff_is_the_childs_own(harness: &dyn Harness, shell: &Shell) {
    let children = vec![ONE.into(), TWO.into(), TESTER.into()];
    let run =
        Run::start_with(harness, script(harness, shell), children, harness.name(), make_project);
    let sandbox = &run.session.sandbox;
    run.session.client.attend(shell.allow);
    wait::that("the slow test", || sandbox.path("project/build/began").exists());

    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| keep_typing(sandbox, &is_over));
        run.model.release("one");
        run.model.release("two");
        run.model.reach("one-ends");
        sandbox.write("project/shared.txt", sandbox.read("project/shared.txt") + "mine\n");
        run.model.release("two-shares");
        run.model.reach("two-ends");
        is_over.store(true, Ordering::SeqCst);
    });
    for lines in ["+2 −2", "+2 −0"] {
        run.session.client.wait_rows(&[lines]);
    }
    run.wait_collision();
    sandbox.write("project/build/go", "");
    run.wait_status(TESTER, "done");
    for (gate, task) in [("one-ends", ONE), ("two-ends", TWO)] {
        run.check();
        run.model.release(gate);
        run.wait_status(task, "done");
    }
    run.finish();

    let renamed = ["rename from old.txt", "rename to new.txt"];
    let notes = ["+++ b/notes.txt", "-draft", "+final"];
    let shared = ["+++ b/shared.txt", "-alpha", "+ALPHA"];
    assert_eq!(diff(&run, ONE), [&renamed[..], &notes, &shared].concat());
    assert_eq!(diff(&run, TWO), ["+++ b/shared.txt", "+delta", "+++ b/src/notes.txt", "+more"]);
    assert_eq!(diff(&run, TESTER), [""; 0]);

    let tester = run.command(&["changes", &id_of(&run, TESTER), "--json"]).unwrap();
    let tester: Value = serde_json::from_str(&tester).unwrap();
    let maybe = tester["maybe"].as_array().unwrap().iter().map(|file| &file["path"]);
    assert_eq!(Vec::from_iter(maybe), ["mine.txt", "shared.txt"]);

    run.command(&["undo", &id_of(&run, ONE), "--yes"]).unwrap();
    let texts =
        ["shared.txt", "notes.txt", "old.txt"].map(|name| sandbox.read(format!("project/{name}")));
    assert_eq!(texts, [&format!("{SHARED}mine\ndelta\n"), "draft\n", "moved\n"]);
}

/// For a tool whose arguments are `command`, these others, and perhaps one for its folder.
fn with_tool(
    harness: &dyn Harness,
    tool: &str,
    others: &Value,
    folder_field: Option<&str>,
    allow: fn(&str) -> Option<&'static str>,
) {
    let input = |command: &str| {
        let mut input = others.clone();
        input["command"] = command.into();
        input
    };
    let run_in_src = |command: &str| match folder_field {
        Some(field) => {
            let mut input = input(command);
            input[field] = "src".into();
            Step::call(tool, input)
        }
        None => Step::call(tool, input(&format!("(cd src && {command})"))),
    };
    let run = |command: &str| Step::call(tool, input(command));
    each_diff_is_the_childs_own(harness, &Shell { run: &run, run_in_src: &run_in_src, allow });
}

fn described() -> Value {
    json!({"description": "Run it"})
}

fn never_asks(_screen: &str) -> Option<&'static str> {
    None
}

fn first_choice(screen: &str) -> Option<&'static str> {
    ["Do you want to", "Allow once", "Yes, allow once"]
        .iter()
        .any(|words| screen.contains(words))
        .then_some("\r")
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn claude() {
    let allow = |screen: &str| {
        let (_, dialog) = screen.split_once("Bash command")?;
        Some(if dialog.contains("❯ No") { "\x1b[B" } else { "\r" })
    };
    with_tool(&Claude, "Bash", &json!({}), None, allow);
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn codex() {
    let shell = Shell {
        run: &|command| codex::command(&json!({"cmd": command, "yield_time_ms": 30_000})),
        run_in_src: &|command| codex::command(&json!({"cmd": command, "workdir": "src"})),
        allow: never_asks,
    };
    each_diff_is_the_childs_own(&Codex, &shell);
}

#[test]
#[ignore = "needs OpenCode and Zellij"]
fn opencode1() {
    with_tool(&OpenCode::V1, "bash", &described(), Some("workdir"), never_asks);
}

#[test]
#[ignore = "needs OpenCode and Zellij"]
fn opencode2() {
    with_tool(&OpenCode::V2, "shell", &json!({}), Some("workdir"), never_asks);
}

#[test]
#[ignore = "needs Gemini CLI and Zellij"]
fn gemini() {
    with_tool(&Gemini, "run_shell_command", &json!({}), Some("dir_path"), first_choice);
}

#[test]
#[ignore = "needs Copilot CLI and Zellij"]
fn copilot() {
    with_tool(&Copilot, "bash", &described(), None, first_choice);
}

#[test]
#[ignore = "needs pi and Zellij"]
fn pi() {
    with_tool(&Pi, "bash", &json!({}), None, never_asks);
}

#[test]
#[ignore = "needs Hermes and Zellij"]
fn hermes() {
    // With `workdir`, its later commands would run in that folder too.
    with_tool(&Hermes, "terminal", &json!({}), None, never_asks);
}

#[test]
#[ignore = "needs Qwen Code and Zellij"]
fn qwen() {
    with_tool(&Qwen::Foreground, "run_shell_command", &json!({}), None, first_choice);
}

#[test]
#[ignore = "needs Grok CLI and Zellij"]
fn grok() {
    let allow = |screen: &str| screen.contains("Yes, proceed").then_some("2");
    with_tool(&Grok, "run_terminal_command", &described(), None, allow);
}
