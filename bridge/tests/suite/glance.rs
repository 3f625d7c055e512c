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

/// One of three steps is done.
fn steps(text: &str) -> Value {
    let step = |(id, status)| json!({"id": id, text: "Work", "status": status, "priority": "high"});
    [("1", "completed"), ("2", "in_progress"), ("3", "pending")].map(step).into()
}

fn only(list: Value, fields: &[&str]) -> Value {
    let mut list = list;
    for step in list.as_array_mut().unwrap() {
        step.as_object_mut().unwrap().retain(|name, _| fields.contains(&name.as_str()));
    }
    list
}

/// Where the plan's tool is off by default, `flags` turn it on.
fn glance(
    harness: &dyn Harness,
    flags: &str,
    plan: Option<Step>,
    rename: Option<&str>,
    has_context_size: bool,
) {
    let has_plan = plan.is_some();
    let steps = plan.into_iter().chain([harness.work(), Step::text(FINISHED).after("main")]);
    let script = Script::default().with("main", steps);
    let run = Run::start_with(
        harness,
        script,
        Vec::new(),
        &format!("{} {flags}", harness.name()),
        |sandbox| {
            sandbox.repository("project", "fix-login");
        },
    );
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

macro_rules! glances {
    ($($name:ident: $($argument:expr),*;)*) => {$(
        #[test]
        #[ignore = "needs the harness and Zellij"]
        fn $name() {
            glance($($argument),*);
        }
    )*};
}

glances! {
    claude: &Claude, "", None, Some("/rename"), true;
    codex: &Codex, "-c tools.update_plan.enabled=true", Some(Step::call("exec", format!("await tools.update_plan({})", json!({"plan": only(steps("step"), &["step", "status"])})).into())), Some("/rename"), true;
    opencode1: &OpenCode::V1, "", Some(Step::call("todowrite", json!({"todos": steps("content")}))), None, true;
    opencode2: &OpenCode::V2, "", None, None, true;
    pi: &Pi, "", None, Some("/name"), true;
    hermes: &Hermes, "", Some(Step::call("todo", json!({"todos": steps("content")}))), Some("/title"), true;
    gemini: &Gemini, "-m gemini-2.5-pro --yolo", Some(Step::call("write_todos", json!({"todos": only(steps("description"), &["description", "status"])}))), None, false;
    copilot: &Copilot, "", None, None, true;
    qwen: &Qwen::Background, "", None, None, true;
    grok: &Grok, "", Some(Step::call("todo_write", json!({"todos": only(steps("content"), &["id", "content", "status"])}))), None, false;
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn codex_tells_its_rate_limits_and_until_when_one_stops_it() {
    let resets = jiff::Timestamp::now().as_second() + 3600;
    let reply = [("primary", 100, 300, resets), ("secondary", 9, 10_080, resets + 200_000)]
        .into_iter()
        .fold(Step::text(FINISHED), |step, (name, used, minutes, resets)| {
            step.with_header(&format!("x-codex-{name}-used-percent"), used)
                .with_header(&format!("x-codex-{name}-window-minutes"), minutes)
                .with_header(&format!("x-codex-{name}-reset-at"), resets)
        });
    let script = Script::default().with("main", [reply]).with("second", [Step::error(ERROR)]);
    let run = Run::start_with(&Codex, script, Vec::new(), "codex", |sandbox| {
        _ = sandbox.set("TZ", "UTC");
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
    ["one", "two"].into_iter().for_each(|gate| run.model.reach(gate));
    for folder in ["web", "web-next"] {
        run.open_tab(&format!("cd ../{folder} && claude"));
    }
    ["one", "two"].into_iter().for_each(|gate| run.model.release(gate));
    let client = &run.session.client;
    client.wait_rows(&["project · fix-login", "1 ✓ 1 ✗", "Map the routes: "]);
    client.wait_rows(&["web · main", "○ claude", "", "web · next (worktree web-next)", "○ claude"]);
    client.wait_rows(&["1 failed"]);
    client.keybind('w');
    client.wait_pane(FINISHED);
    client.wait_no_row("✗");
}
