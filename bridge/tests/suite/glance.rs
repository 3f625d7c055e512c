//! What each real harness gives for a glance: its checkout, title, plan, context and rate limits.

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
use testkit::harness::qwen::Qwen;
use testkit::{Script, Step, wait};

use crate::run::{ERROR, Run};
use crate::scenarios::{FINISHED, ONE, TWO, delegating, held};

/// A plan of three steps, of which one is done. Each step's text is in the field `text_field`.
fn steps(text_field: &str) -> Value {
    let mut steps = Vec::new();
    for (id, status) in [("1", "completed"), ("2", "in_progress"), ("3", "pending")] {
        steps.push(json!({"id": id, text_field: "Work", "status": status, "priority": "high"}));
    }
    steps.into()
}

/// Keeps only these fields of each step.
fn only(mut list: Value, fields: &[&str]) -> Value {
    for step in list.as_array_mut().unwrap() {
        step.as_object_mut().unwrap().retain(|name, _| fields.contains(&name.as_str()));
    }
    list
}

/// What a harness gives, and how to ask for it.
struct Offers {
    /// Where the plan's tool is off by default, these turn it on.
    flags: &'static str,
    /// A reply that sets a plan.
    plan: Option<Step>,
    /// The command that gives a conversation a title.
    rename: Option<&'static str>,
    has_context_size: bool,
}

impl Default for Offers {
    fn default() -> Self {
        Self { flags: "", plan: None, rename: None, has_context_size: true }
    }
}

fn glance(harness: &dyn Harness, Offers { flags, plan, rename, has_context_size }: Offers) {
    let has_plan = plan.is_some();
    let steps = plan.into_iter().chain([harness.work(), Step::text(FINISHED).after("main")]);
    let script = Script::default().with("main", steps);
    let command = format!("{} {flags}", harness.name());
    let run = Run::start_with(harness, script, Vec::new(), &command, |sandbox| {
        sandbox.repository("project", "fix-login");
    });

    let client = &run.session.client;
    run.model.reach("main");
    run.main(|main| main["repo"] == "project" && main["branch"] == "fix-login");
    if has_plan {
        client.wait_rows(&["project · fix-login", "1/3"]);
    }
    run.model.release("main");
    run.finish();
    if has_context_size {
        wait::that("the context's size", || run.history()[0]["context_limit"].as_u64() > Some(0));
    }
    if let Some(command) = rename {
        client.submit(&format!("{command} Audit auth flow"));
        std::thread::sleep(std::time::Duration::from_secs(1));
        run.prompt("second");
        client.wait_rows(&["project · fix-login", "Audit auth flow"]);
    }
}

#[test]
#[ignore = "needs the harness and Zellij"]
fn claude() {
    glance(&Claude, Offers { rename: Some("/rename"), ..Offers::default() });
}

#[test]
#[ignore = "needs the harness and Zellij"]
fn codex() {
    let input = json!({"plan": only(steps("step"), &["step", "status"])});
    let plan = Some(Step::call("exec", format!("await tools.update_plan({input})").into()));
    let flags = "-c tools.update_plan.enabled=true";
    glance(&Codex, Offers { flags, plan, rename: Some("/rename"), ..Offers::default() });
}

#[test]
#[ignore = "needs the harness and Zellij"]
fn opencode1() {
    let plan = Some(Step::call("todowrite", json!({"todos": steps("content")})));
    glance(&OpenCode::V1, Offers { plan, ..Offers::default() });
}

#[test]
#[ignore = "needs the harness and Zellij"]
fn opencode2() {
    glance(&OpenCode::V2, Offers::default());
}

#[test]
#[ignore = "needs the harness and Zellij"]
fn pi() {
    glance(&Pi, Offers { rename: Some("/name"), ..Offers::default() });
}

#[test]
#[ignore = "needs the harness and Zellij"]
fn hermes() {
    let plan = Some(Step::call("todo", json!({"todos": steps("content")})));
    glance(&Hermes, Offers { plan, rename: Some("/title"), ..Offers::default() });
}

#[test]
#[ignore = "needs the harness and Zellij"]
fn gemini() {
    let todos = only(steps("description"), &["description", "status"]);
    let plan = Some(Step::call("write_todos", json!({"todos": todos})));
    let flags = "-m gemini-2.5-pro --yolo";
    glance(&Gemini, Offers { flags, plan, has_context_size: false, ..Offers::default() });
}

#[test]
#[ignore = "needs the harness and Zellij"]
fn copilot() {
    glance(&Copilot, Offers::default());
}

#[test]
#[ignore = "needs the harness and Zellij"]
fn qwen() {
    glance(&Qwen::Background, Offers::default());
}

#[test]
#[ignore = "needs the harness and Zellij"]
fn grok() {
    let todos = only(steps("content"), &["id", "content", "status"]);
    let plan = Some(Step::call("todo_write", json!({"todos": todos})));
    glance(&Grok, Offers { plan, has_context_size: false, ..Offers::default() });
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn codex_tells_its_rate_limits_and_until_when_one_stops_it() {
    let resets = jiff::Timestamp::now().as_second() + 3600;
    let windows = [("primary", 100, 300, resets), ("secondary", 9, 10_080, resets + 200_000)];
    let mut reply = Step::text(FINISHED);
    for (name, used, minutes, resets) in windows {
        reply = reply
            .with_header(&format!("x-codex-{name}-used-percent"), used)
            .with_header(&format!("x-codex-{name}-window-minutes"), minutes)
            .with_header(&format!("x-codex-{name}-reset-at"), resets);
    }
    let script = Script::default().with("main", [reply]).with("second", [Step::error(ERROR)]);
    let run = Run::start_with(&Codex, script, Vec::new(), "codex", |sandbox| {
        sandbox.set("TZ", "UTC");
    });
    let time = jiff::Timestamp::from_second(resets).unwrap().strftime("%H:%M");
    run.session.client.wait_rows(&[&format!("5h 100% →{time}  7d 9% →")]);
    run.main(|main| main["status"] == "idle" && main["rate_limits"][1]["used_percent"] == 9);
    run.prompt("second");
    run.session.client.wait_rows(&[&format!("until {time}")]);
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn a_child_that_fails_in_another_tab_is_told_with_its_repository() {
    let script = Script::default()
        .with("main", delegating(&Claude, &[ONE, TWO]))
        .with("one", [Claude.work(), Step::error(ERROR).after("one")]);
    let children = vec![ONE.into(), TWO.into()];
    let mut run =
        Run::start_with(&Claude, held(script, &Claude, TWO), children, "claude", |sandbox| {
            sandbox.repository("project", "fix-login");
            sandbox.repository("web", "main");
            sandbox.git("web", "worktree add ../web-next -b next");
            let mut state: Value =
                serde_json::from_str(&sandbox.read("home/.claude.json")).unwrap();
            for folder in ["web", "web-next"] {
                state["projects"][sandbox.path(folder).to_str().unwrap()] =
                    json!({"hasTrustDialogAccepted": true});
            }
            sandbox.write("home/.claude.json", state.to_string());
        });
    for gate in ["one", "two"] {
        run.model.reach(gate);
    }
    for folder in ["web", "web-next"] {
        run.open_tab(&format!("cd ../{folder} && claude"));
    }
    for gate in ["one", "two"] {
        run.model.release(gate);
    }
    let client = &run.session.client;
    client.wait_rows(&["project · fix-login", "✗", "Map the routes: ", "1 ✓ 1 ✗"]);
    client.wait_rows(&["web · main", "○ claude", "", "web · next (worktree web-next)", "○ claude"]);
    client.wait_rows(&["1 failed"]);
    client.keybind('w');
    client.wait_pane(FINISHED);
    client.wait_rows(&["▌○ claude", "1 ✓ 1 ✗"]);
    client.wait_no_row("failed");
}
