//! Copilot CLI's older logs, which have sums in place of requests.

use serde_json::{Value, json};

use super::{agent, dated, import, timeless, total, with};
use crate::rig::Rig;

fn event(kind: &str, data: Value) -> Value {
    json!({"type": kind, "data": data})
}

fn message(output: u64) -> Value {
    event("assistant.message", json!({"content": "Done.", "outputTokens": output}))
}

/// Its input is ten times its output.
fn shutdown(output: u64) -> Value {
    let usage = json!({"inputTokens": 10 * output, "outputTokens": output});
    let sums = json!({"modelMetrics": {"gpt-5-mini": {"usage": usage}}});
    with(event("session.shutdown", sums), json!({"id": format!("shutdown-{output}")}))
}

fn log(rig: &Rig, release: &str, events: &[Value]) {
    let start = event("session.start", json!({"copilotVersion": release}));
    let text = dated(0, &[&[start], events].concat());
    rig.sandbox.write("home/.copilot/session-state/c/events.jsonl", text);
}

/// The input, the output, and whether the cost is partial.
fn spent(rig: &Rig) -> Value {
    let total = total(rig);
    json!([total["tokens"]["input"], total["tokens"]["output"], total["cost"]["partial"]])
}

#[test]
fn each_run_counts_once_whether_the_sums_run_on_or_begin_again() {
    // The last was begun by an older release and resumed by a newer one.
    for (release, second_sum) in [("1.0.77", 12), ("1.0.60", 7), ("1.0.60", 12)] {
        let rig = timeless();
        let resume = event("session.resume", json!({}));
        log(&rig, release, &[message(5), shutdown(5), resume, message(7), shutdown(second_sum)]);
        assert_eq!(import(&rig), "");
        assert_eq!(spent(&rig), json!([120, 12, false]), "{release}");
    }
}

#[test]
fn output_that_no_sum_has_makes_the_cost_partial_until_a_sum_has_it() {
    let rig = timeless();
    let events = [message(5), shutdown(5), message(7), shutdown(12)];
    log(&rig, "1.0.77", &events[..3]);
    assert!(import(&rig).contains("only the output tokens were recorded"));
    assert_eq!(spent(&rig), json!([50, 12, true]));

    log(&rig, "1.0.77", &events);
    assert_eq!(import(&rig), "");
    assert_eq!(spent(&rig), json!([120, 12, false]));
}

#[test]
fn children_of_one_type_have_their_own_tasks() {
    let rig = timeless();
    let mut events = Vec::new();
    for (id, task) in [("a", "Map the routes"), ("b", "Read the tests")] {
        let call =
            json!({"toolCallId": id, "toolName": "task", "arguments": {"description": task}});
        let started =
            json!({"toolCallId": id, "agentName": "explore", "agentDescription": "Fast."});
        events.push(event("tool.execution_start", call));
        events.push(with(event("subagent.started", started), json!({"agentId": id})));
    }
    log(&rig, "1.0.77", &events);
    import(&rig);
    let tasks = ["a", "b"].map(|id| agent(&rig, id)["activity"].clone());
    assert_eq!(tasks, ["Map the routes", "Read the tests"]);
}
