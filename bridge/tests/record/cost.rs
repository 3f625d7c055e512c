//! What a transcript costs, both followed live and imported.

use serde_json::{Value, json};
use testkit::output::succeeded;
use testkit::{bridge, process};

use crate::rig::Rig;

pub const MILLION: u64 = 1_000_000;

pub fn reply(id: &str, model: &str, mut usage: Value) -> Value {
    for kind in ["input_tokens", "output_tokens"] {
        usage[kind] = usage[kind].as_u64().unwrap_or(0).into();
    }
    let content = json!([{"type": "text", "text": "Done."}]);
    json!({
        "type": "assistant", "requestId": id,
        "message": {"id": id, "model": model, "usage": usage, "content": content},
    })
}

/// A reply that used only input tokens.
pub fn input(id: &str, model: &str, tokens: u64) -> Value {
    reply(id, model, json!({"input_tokens": tokens}))
}

/// The line in which Claude Code keeps its own total for a session.
pub fn total(model: &str, tokens: u64, usd: f64) -> Value {
    let used = json!({"inputTokens": tokens, "outputTokens": 0, "costUSD": usd});
    json!({"type": "cost-state", "startTime": 1, "modelUsage": {model: used}})
}

/// Writes a transcript below `projects/p`, with a line for each second from the rig's start.
pub fn write(rig: &Rig, file: &str, lines: &[Value]) -> String {
    let session = file.split(['/', '.']).next().unwrap();
    let mut text = String::new();
    for (line, second) in lines.iter().zip(0_i64..) {
        let mut line = line.clone();
        let at = jiff::Timestamp::from_microsecond(rig.start.0 + second * 1_000_000).unwrap();
        line["sessionId"] = session.into();
        line["cwd"] = json!(rig.sandbox.project());
        line.as_object_mut().unwrap().entry("timestamp").or_insert(at.to_string().into());
        text += &format!("{line}\n");
    }
    rig.sandbox.write(format!("home/.claude/projects/p/{file}"), text).display().to_string()
}

/// The figures of the main agent, and of its one child if that has lines. They must be the same
/// whether the transcripts are followed live or only imported.
fn recorded(main: &[Value], child: &[Value]) -> Vec<Value> {
    let live = record(main, child, Source::Hooks);
    let imported = record(main, child, Source::ImportOnly);
    assert_eq!(live, imported);
    live
}

#[derive(PartialEq)]
enum Source {
    Hooks,
    ImportOnly,
}

fn record(main: &[Value], child: &[Value], source: Source) -> Vec<Value> {
    let rig = Rig::starting(60);
    let path = write(&rig, "s.jsonl", main);
    let hook = |event, mut fields: Value| {
        if source == Source::Hooks {
            fields["transcript_path"] = path.clone().into();
            bridge::hook(rig.sandbox.command(crate::rig::BINARY), "s", event, fields);
        }
    };
    hook("SessionStart", json!({}));
    if !child.is_empty() {
        write(&rig, "s/subagents/agent-a.jsonl", child);
        let meta = "home/.claude/projects/p/s/subagents/agent-a.meta.json";
        rig.sandbox.write(meta, r#"{"model":"haiku"}"#);
        hook("SubagentStart", json!({"agent_id": "a"}));
        rig.run("history");
        hook("SubagentStop", json!({"agent_id": "a"}));
    }
    rig.run("import");

    let mut agents = rig.agents("history");
    agents.sort_by_key(|agent| agent["depth"].as_u64());
    agents.iter().map(figures).collect()
}

/// An agent's model, input tokens and dollars, and whether the dollars are an estimate.
fn figures(agent: &Value) -> Value {
    let usd = agent["cost"]["usd"].as_f64().map(|usd| (usd * 1e6).round() / 1e6);
    json!([agent["model"], agent["tokens"]["input"], usd, agent["cost"]["estimated"]])
}

#[test]
#[ignore = "slow"]
fn each_request_is_priced_by_its_own_model_and_kind_of_token() {
    let opus = "claude-opus-4-8";
    let haiku = "claude-haiku-4-5-20251001";
    let for_an_hour = json!({
        "cache_creation_input_tokens": MILLION,
        "cache_creation": {"ephemeral_1h_input_tokens": MILLION},
    });
    let searches = json!({"server_tool_use": {"web_search_requests": 3}});
    for (lines, expected) in [
        (
            vec![input("1", "claude-opus-5-6", MILLION)],
            json!(["claude-opus-5-6", MILLION, 4.0, true]),
        ),
        (
            vec![input("1", "claude-sonnet-5-6", MILLION)],
            json!(["claude-sonnet-5-6", MILLION, 2.0, true]),
        ),
        (vec![reply("1", opus, for_an_hour)], json!([opus, 0, 10.0, true])),
        (vec![reply("1", opus, searches)], json!([opus, 0, 0.03, true])),
        (
            vec![reply("1", opus, json!({"input_tokens": MILLION, "speed": "fast"}))],
            json!([opus, MILLION, 10.0, true]),
        ),
        (
            vec![input("1", opus, MILLION), input("2", haiku, 10)],
            json!([haiku, MILLION + 10, 5.00001, true]),
        ),
        (
            vec![input("1", opus, MILLION), input("2", "<synthetic>", 0)],
            json!([opus, MILLION, 5.0, true]),
        ),
        (
            vec![input("1", opus, MILLION), input("1", opus, MILLION)],
            json!([opus, MILLION, 5.0, true]),
        ),
        (
            vec![input("1", "claude-opus-4-8-turbo", 5)],
            json!(["claude-opus-4-8-turbo", 5, null, false]),
        ),
    ] {
        assert_eq!(recorded(&lines, &[]), [expected], "{lines:?}");
    }
}

#[test]
fn an_advisors_calls_are_the_callers_at_the_advisors_price() {
    let opus = "claude-opus-4-8";
    let haiku = "claude-haiku-4-5";
    let own = json!({"type": "message", "input_tokens": 500_000, "output_tokens": 0});
    let advice = json!({"type": "advisor_message", "model": opus, "input_tokens": 100_000, "output_tokens": 0});
    let usage =
        json!({"input_tokens": MILLION, "iterations": [own, advice, advice, advice, advice, own]});
    let advised = reply("2", haiku, usage);
    // A reply is written once for each of its blocks, and its first line has no iterations yet.
    let child = [input("2", haiku, 10), advised.clone(), advised];
    assert_eq!(
        recorded(&[input("1", opus, MILLION)], &child),
        [json!([opus, MILLION, 5.0, true]), json!([haiku, 1_400_000, 3.0, true])]
    );

    let mut stated = total(opus, 1_400_000, 7.0);
    stated["modelUsage"][haiku] = total(haiku, MILLION, 1.0)["modelUsage"][haiku].clone();
    assert_eq!(
        recorded(&[input("1", opus, MILLION), stated], &child),
        [json!([opus, MILLION, 5.0, false]), json!([haiku, 1_400_000, 3.0, false])]
    );
}

#[test]
fn a_region_and_a_long_prompt_have_their_own_prices() {
    for (model, tokens, usd) in [
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", MILLION, 1.1),
        ("MiniMax-M3", 500_000, 0.15),
        ("MiniMax-M3", 600_000, 0.36),
    ] {
        assert_eq!(
            recorded(&[input("1", model, tokens)], &[]),
            [json!([model, tokens, usd, true])]
        );
    }
}

#[test]
fn a_run_that_goes_on_past_the_peak_hours_pays_each_hours_price() {
    let model = "deepseek-v4-pro";
    let mut lines = [input("1", model, MILLION), input("2", model, MILLION)];
    lines[0]["timestamp"] = "2026-12-01T09:59:00Z".into();
    lines[1]["timestamp"] = "2026-12-01T10:01:00Z".into();
    let rig = Rig::starting(60);
    write(&rig, "s.jsonl", &lines);
    rig.run("import");
    assert!(rig.run("usage --since 2026-12-01").contains("~$1.98"));

    // The same hours of yesterday, which retention leaves alone.
    let yesterday = (jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24)).strftime("%F");
    lines[0]["timestamp"] = format!("{yesterday}T09:59:00Z").into();
    lines[1]["timestamp"] = format!("{yesterday}T10:01:00Z").into();
    assert_eq!(recorded(&lines, &[]), [json!([model, 2 * MILLION, 1.98, true])]);
}

#[test]
fn codexs_fast_tier_costs_twice_the_plain_price() {
    let thread = "01a2b195-1ef6-7b02-a08c-41fc4319f67e";
    let tier = |name| json!({"type": "thread_settings_applied", "thread_settings": {"service_tier": name}});
    let used = |so_far: u64| {
        let last = json!({"input_tokens": 100_000, "output_tokens": 0});
        let total = json!({"input_tokens": so_far, "output_tokens": 0});
        json!({"type": "token_count", "info": {"last_token_usage": last, "total_token_usage": total}})
    };
    for source in [Source::Hooks, Source::ImportOnly] {
        let rig = Rig::starting(60);
        let at = jiff::Timestamp::from_microsecond(rig.start.0).unwrap().to_string();
        let lines = [
            ("session_meta", json!({"id": thread, "cwd": rig.sandbox.project()})),
            ("turn_context", json!({"turn_id": "1", "model": "gpt-6.3-astra"})),
            ("event_msg", tier("default")),
            ("event_msg", used(100_000)),
            ("event_msg", tier("priority")),
            ("event_msg", used(200_000)),
        ]
        .map(|(kind, payload)| {
            json!({"timestamp": at, "type": kind, "payload": payload}).to_string() + "\n"
        });
        let file =
            format!("home/.codex/sessions/2026/12/01/rollout-2026-12-01T10-00-00-{thread}.jsonl");
        let path = rig.sandbox.write(file, lines.concat());
        if source == Source::Hooks {
            let start = json!({"hook_event_name": "SessionStart", "session_id": thread, "transcript_path": path});
            succeeded(&process::feed(&mut rig.command("hook codex"), start.to_string()));
        } else {
            rig.run("import");
        }
        // $0.80 at the plain price, and then $1.60.
        assert_eq!(figures(&rig.agents("history")[0])[2], 2.4);
    }
}

#[test]
fn a_fork_pays_for_its_own_requests_at_the_model_that_answered() {
    let opus = "claude-opus-4-8";
    let haiku = "claude-haiku-4-5";
    let directive =
        json!({"type": "user", "message": {"content": "<fork-boilerplate>Your directive: go"}});
    let agents = recorded(
        &[input("1", opus, 1000)],
        &[input("1", opus, 1000), directive, input("2", haiku, 500)],
    );
    assert_eq!(agents, [json!([opus, 1000, 0.005, true]), json!([haiku, 500, 0.0005, true])]);
}

#[test]
fn what_no_message_explains_of_the_harnesss_total_goes_to_the_main_agent() {
    let opus = "claude-opus-4-8";
    let agents = recorded(
        &[input("1", opus, 600_000), total(opus, MILLION, 5.0)],
        &[input("2", opus, 330_000)],
    );
    assert_eq!(agents, [json!([opus, 670_000, 3.35, false]), json!([opus, 330_000, 1.65, false])]);
}

#[test]
fn a_child_has_its_share_of_the_total_for_a_model_without_a_price() {
    let agents =
        recorded(&[input("1", "next", 300), total("next", 400, 8.0)], &[input("2", "next", 100)]);
    assert_eq!(agents, [json!(["next", 300, 6.0, true]), json!(["next", 100, 2.0, true])]);
}

#[test]
fn doctor_names_a_model_without_a_price_until_it_has_one() {
    let rig = Rig::starting(60);
    write(&rig, "s.jsonl", &[input("1", "local-9", MILLION)]);
    rig.run("import");
    let doctor = || String::from_utf8(rig.command("doctor").output().unwrap().stdout).unwrap();
    assert!(doctor().contains("no price is known for local-9") && doctor().contains("prices.toml"));
    rig.sandbox.configure("prices.toml", r#"models."local-9" = { input = 3, output = 15 }"#);
    assert!(!doctor().contains("no price"));
    assert!(rig.run("usage").contains("~$3.00"));
}
