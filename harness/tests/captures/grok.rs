//! Grok CLI.

use serde_json::json;

use crate::replay::Replay;

fn replay() -> Replay {
    Replay::of("grok", "children").with_meta_files()
}

#[test]
fn each_agent_has_its_own_tokens_although_sums_and_copies_include_others() {
    let replay = replay().whole();
    replay.assert_rows(&[
        "grok: done",
        "  Review the docs: failed",
        "  Review the API: done",
        "  Look again: done",
    ]);
    replay.assert_failed("Review the docs");
    replay.assert_billed("grok", "main");
    replay.assert_billed("Review the docs", "two");
    replay.assert_billed("Review the API", "one");
    replay.assert_billed("Look again", "more");
    // The mock's price for 815 tokens in, 235 out and 5,495 from the cache.
    let usd = replay.agent("grok").usage.cost_usd.unwrap();
    assert!((usd - 0.009059).abs() < 1e-9, "{usd}");
    assert_eq!(
        replay.transcript("Review the API")[1..],
        ["write(a.txt)+", "ok", "search_replace(a.txt)+", "failed", "API reviewed."]
    );
}

#[test]
fn a_question_waits_on_the_main_agent() {
    assert_eq!(replay().until("elicitation_dialog").question("grok").unwrap(), "Which database?");
}

#[test]
fn a_child_whose_hook_overtakes_its_start_is_found_by_its_parents_files() {
    let mut replay = Replay::of("grok", "children");
    replay.hook(&json!({"hook_event_name": "SessionStart", "sessionId": "main"}));
    replay.write("home/.grok/sessions/p/main/subagents/child/meta.json", "{}");
    for event in ["UserPromptSubmit", "SubagentStop"] {
        replay.hook(
            &json!({"hook_event_name": event, "sessionId": "child", "subagentType": "explore"}),
        );
    }
    replay.hook(&json!({
        "hook_event_name": "SubagentStart",
        "sessionId": "main",
        "subagentId": "child",
        "subagentType": "explore",
    }));
    replay.assert_rows(&["grok: idle", "  explore: done"]);
}
