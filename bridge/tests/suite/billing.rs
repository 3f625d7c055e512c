//! The record equals the mock's bill, through a compaction, a resume, a change of model and a fork.

use std::time::Duration;

use serde_json::Value;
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
use testkit::model::Request;
use testkit::output::succeeded;
use testkit::{Sandbox, Script, Step, wait};

use crate::run::{BINARY, Run};
use crate::scenarios::{ONE, delegating};

struct Ways {
    compact: Option<&'static str>,
    /// A command, and then lines of `TYPED shows DIALOG`. The conversation's id replaces `ID`.
    resume_with_another_model: &'static str,
    fork: Option<&'static str>,
    /// Gives a mock provider a second model, and prices.
    adjust: fn(&mut Sandbox),
    /// Whether it keeps any record of a request of its own, such as for a title.
    records: fn(&Request) -> bool,
    states_dollars: bool,
}

const USUAL: Ways = Ways {
    compact: Some("/compact"),
    resume_with_another_model: "",
    fork: None,
    adjust: |_| {},
    records: |_| true,
    states_dollars: false,
};

/// Dollars for a million tokens in, out and from the cache.
fn rates(request: &Request) -> [f64; 3] {
    match request.body["model"].as_str().unwrap() {
        "claude-opus-5-6" | "mock" => [4.0, 20.0, 0.2],
        "claude-sonnet-5-6" | "other" => [2.0, 10.0, 0.1],
        "claude-sonnet-5" => [2.0, 10.0, 0.2],
        other => panic!("no rates for {other}"),
    }
}

fn is_title(request: &Request) -> bool {
    request.conversation.is_empty() && request.body.to_string().to_lowercase().contains("title")
}

fn replace(sandbox: &Sandbox, file: &str, old: &str, new: &str) {
    let text = sandbox.read(file);
    assert!(text.contains(old), "{text}");
    sandbox.write(file, text.replace(old, new));
}

/// Waits until the model has answered and the harness has stopped asking.
fn settle(run: &Run, before: usize) {
    run.session.client.wait_until("a request, and then quiet", || {
        let requests = run.model.all_requests();
        requests.len() > before && requests.last().unwrap().at.elapsed().as_secs() >= 2
    });
    run.main(|main| main["status"] == "idle");
}

fn equals_the_bill(harness: &dyn Harness, ways: Ways) {
    let script = Script::default()
        .with("main", delegating(harness, &[ONE]))
        .with("one", [harness.work(), harness.finish("Report one.")])
        .with("second", [Step::text("Second.")])
        .with("third", [Step::text("Third.")]);
    let mut run = Run::start_with(harness, script, vec![ONE.into()], harness.name(), ways.adjust);
    run.finish();
    settle(&run, 0);
    let id = run.main(|_| true)["source_id"].as_str().unwrap().to_owned();
    if let Some(compact) = ways.compact {
        let before = run.model.all_requests().len();
        run.session.client.submit(compact);
        settle(&run, before);
    }
    run.quit();

    reopen_for_a_turn(&mut run, &ways.resume_with_another_model.replace("ID", &id), "second");
    if let Some(fork) = ways.fork {
        reopen_for_a_turn(&mut run, &fork.replace("ID", &id), "third");
    }

    let mut requests = run.model.all_requests();
    requests.retain(|request| !request.conversation.is_empty() || (ways.records)(request));
    let usage = wait_for_usage_of(&run, &requests);
    assert!(usage["rows"].as_array().unwrap().len() > 1, "{usage}");
    assert_eq!(usage["total"]["children"]["tokens"]["output"], run.model.billed("one").output);
    if ways.states_dollars {
        let cost = &usage["total"]["cost"];
        let usd: f64 = requests.iter().map(price).sum();
        assert!((cost["usd"].as_f64().unwrap() - usd).abs() < 1e-9, "{usd} in {usage}");
        assert_eq!(cost["estimated"], false);
    }
    run.check_import(true);
}

/// `steps` is as in `Ways`: a command, and then lines of `TYPED shows DIALOG`.
fn reopen_for_a_turn(run: &mut Run, steps: &str, conversation: &str) {
    let mut lines = steps.lines();
    run.open_tab(lines.next().unwrap());
    let client = &run.session.client;
    for (typed, dialog) in lines.filter_map(|line| line.split_once(" shows ")) {
        client.submit(typed);
        client.wait_pane(dialog);
    }
    if let Some((_, last_dialog)) = steps.rsplit_once(" shows ") {
        client.answer(last_dialog, "\r");
    }
    if steps.contains("/fork") {
        client.wait_rows(&["(fork #1)"]);
        // OpenCode 1 clears its input just after it opens a fork, with no plugin of ours too.
        wait::that("a typed key to stay", || {
            client.send("¶");
            std::thread::sleep(Duration::from_secs(2));
            client.panes().contains('¶')
        });
    }
    let before = run.model.all_requests().len();
    run.prompt(conversation);
    settle(run, before);
    run.quit();
}

/// Waits until `usage` counts the tokens of just these requests, and returns what it printed.
fn wait_for_usage_of(run: &Run, requests: &[Request]) -> Value {
    let mut billed = [0; 3];
    for request in requests {
        billed[0] += request.billed.input;
        billed[1] += request.billed.output;
        billed[2] += request.billed.cache_read;
    }
    wait::until(|| {
        let mut command = run.session.sandbox.command(BINARY);
        let output = command.args(["usage", "--by", "model", "--json"]).output().unwrap();
        let usage: Value = serde_json::from_str(&succeeded(&output)).unwrap();
        let total = &usage["total"];
        let counted =
            ["input", "output", "cache_read"].map(|kind| total["tokens"][kind].as_u64().unwrap());
        if counted != billed {
            return Err(format!("{billed:?} in {total}"));
        }
        Ok(usage)
    })
}

fn price(request: &Request) -> f64 {
    let [input, output, cache_read] = rates(request);
    let billed = &request.billed;
    let millionths = billed.input as f64 * input
        + billed.output as f64 * output
        + billed.cache_read as f64 * cache_read;
    millionths / 1e6
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn claude() {
    let ways = Ways {
        resume_with_another_model: "claude --resume ID --model sonnet",
        fork: Some("claude --resume ID --fork-session"),
        states_dollars: true,
        ..USUAL
    };
    equals_the_bill(&Claude, ways);
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn codex() {
    let ways = Ways {
        resume_with_another_model: "codex resume ID -m gpt-6.2-sol",
        fork: Some("codex fork ID"),
        records: |request| !is_title(request),
        ..USUAL
    };
    equals_the_bill(&Codex, ways);
}

#[test]
#[ignore = "needs Copilot CLI and Zellij"]
fn copilot() {
    let resume_with_another_model = "copilot --resume=ID --model claude-haiku-4.5";
    equals_the_bill(&Copilot, Ways { resume_with_another_model, ..USUAL });
}

#[test]
#[ignore = "needs Gemini CLI and Zellij"]
fn gemini() {
    let resume_with_another_model = "gemini --resume ID -m gemini-2.5-pro";
    equals_the_bill(
        &Gemini,
        Ways { compact: Some("/compress"), resume_with_another_model, records: |_| false, ..USUAL },
    );
}

#[test]
#[ignore = "needs Hermes and Zellij"]
fn hermes() {
    let resume_with_another_model = "hermes --resume ID -m other";
    // It compresses only a long conversation.
    equals_the_bill(&Hermes, Ways { compact: None, resume_with_another_model, ..USUAL });
}

fn price_opencode(sandbox: &mut Sandbox) {
    let models = r#""models":{"other":{"cost":{"input":2,"output":10,"cache_read":0.1}},
        "mock":{"cost":{"input":4,"output":20,"cache_read":0.2},"#;
    replace(sandbox, "home/.config/opencode/opencode.json", r#""models":{"mock":{"#, models);
}

#[test]
#[ignore = "needs OpenCode and Zellij"]
fn opencode1() {
    let ways = Ways {
        resume_with_another_model: "opencode --session ID -m mock/other",
        fork: Some("opencode --session ID\n/fork shows Full session"),
        adjust: price_opencode,
        records: |request| !is_title(request),
        states_dollars: true,
        ..USUAL
    };
    equals_the_bill(&OpenCode::V1, ways);
}

#[test]
#[ignore = "needs OpenCode 2 and Zellij"]
fn opencode2() {
    let resume_with_another_model =
        "opencode --session ID\n/models shows Select model\nother shows Select variant";
    equals_the_bill(
        &OpenCode::V2,
        Ways { resume_with_another_model, adjust: price_opencode, states_dollars: true, ..USUAL },
    );
}

#[test]
#[ignore = "needs pi and Zellij"]
fn pi() {
    let adjust = |sandbox: &mut Sandbox| {
        let models = r#"{"id":"mock","cost":{"input":4,"output":20,"cacheRead":0.2,"cacheWrite":0}},
            {"id":"other","cost":{"input":2,"output":10,"cacheRead":0.1,"cacheWrite":0}}"#;
        replace(sandbox, "home/.pi/agent/models.json", r#"{"id":"mock"}"#, models);
        // It otherwise finds so short a conversation not worth compacting.
        let keep_little = r#""compaction":{"keepRecentTokens":1},"defaultModel""#;
        replace(sandbox, "home/.pi/agent/settings.json", r#""defaultModel""#, keep_little);
    };
    let ways = Ways {
        resume_with_another_model: "pi --session ID --model mock/other",
        fork: Some("pi --fork ID"),
        adjust,
        states_dollars: true,
        ..USUAL
    };
    equals_the_bill(&Pi, ways);
}

#[test]
#[ignore = "needs Qwen Code and Zellij"]
fn qwen() {
    let ways = Ways {
        compact: Some("/compress"),
        resume_with_another_model: "qwen --resume ID -m qwen3-coder-plus",
        fork: Some("qwen --resume ID --fork-session"),
        records: |it| {
            let body = it.body.to_string();
            !body.contains("[SUGGESTION MODE") && !body.contains("respond_in_schema")
        },
        ..USUAL
    };
    equals_the_bill(&Qwen::Background, ways);
}

#[test]
#[ignore = "needs Grok CLI and Zellij"]
fn grok() {
    let ways = Ways {
        resume_with_another_model: "grok --resume ID -m grok-4.5",
        fork: Some("grok --resume ID --fork-session"),
        records: |_| false,
        ..USUAL
    };
    equals_the_bill(&Grok, ways);
}
