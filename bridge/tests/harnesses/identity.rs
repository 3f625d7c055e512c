//! Which agent a report is about, wherever it comes from.

use serde_json::{Value, json};
use testkit::output::listed;
use testkit::{bridge, process};

use crate::kit::{BRIDGE, User, succeeded, text};

impl User {
    fn hook_in(&self, pane: u32, conversation: &str, event: &str, mut fields: Value) {
        let mut command = self.command(&[]);
        command.env("ZELLIJ_PANE_ID", pane.to_string());
        fields["transcript_path"] = json!(self.sandbox.path(format!("{conversation}.jsonl")));
        bridge::hook(command, conversation, event, fields);
    }

    /// Appends a reply with this many output tokens to the transcript of the conversation `s`.
    fn spend(&self, tokens: u64) {
        let message = json!({"id": tokens.to_string(), "usage": {"output_tokens": tokens}});
        let before = std::fs::read_to_string(self.sandbox.path("s.jsonl")).unwrap_or_default();
        let line = json!({"type": "assistant", "message": message});
        self.sandbox.write("s.jsonl", format!("{before}{line}\n"));
    }

    fn on_record(&self) -> Vec<Value> {
        listed(&self.output(&["history", "--json"]), "agents")
    }

    /// Each agent as `pane name status`.
    fn rows(&self) -> Vec<String> {
        let row = |agent: &Value| {
            format!("{} {} {}", agent["pane"], text(&agent["name"]), text(&agent["status"]))
        };
        self.agents().iter().map(row).collect()
    }
}

fn child(name: &str) -> Value {
    json!({"agent_id": name, "agent_type": name})
}

#[test]
fn a_session_resumed_in_another_pane_is_one_agent_counted_once() {
    // What was recorded before conversations had files is found too, however long ago it ended.
    for (has_file, is_recent) in [(true, true), (false, true), (false, false)] {
        let user = User::new();
        user.hook_in(3, "s", "SessionStart", json!({}));
        user.spend(700);
        user.hook_in(3, "s", "SessionEnd", json!({}));
        let id = user.on_record()[0]["id"].clone();
        if !is_recent {
            user.ok(&["prune"]);
            std::fs::remove_file(user.sandbox.path("state/journal/checkpoint.json")).unwrap();
        }
        if !has_file {
            std::fs::remove_dir_all(user.sandbox.path("state/journal/conversations")).unwrap();
        }
        user.hook_in(4, "s", "SessionStart", json!({"source": "resume"}));
        user.spend(40);
        assert_eq!(user.rows(), ["4 claude idle"]);
        for agents in [user.agents(), user.on_record()] {
            let [agent] = &agents[..] else { panic!("{agents:#?}") };
            assert_eq!(agent["id"], id);
            assert_eq!(agent["tokens"]["output"], 740);
        }
    }
}

#[test]
fn a_report_cannot_change_the_live_rows_of_another_pane() {
    let user = User::new();
    user.hook_in(3, "s", "SessionStart", json!({}));
    user.hook_in(3, "s", "SessionEnd", json!({}));
    user.hook_in(4, "s", "SessionStart", json!({}));
    user.hook_in(4, "s", "SubagentStart", child("Lint"));
    // Neither from the pane where it began, nor from a third.
    for pane in [3, 5] {
        user.hook_in(pane, "s", "SessionStart", json!({}));
        user.hook_in(pane, "s", "SubagentStop", child("Lint"));
        user.hook_in(pane, "s", "SessionEnd", json!({}));
    }
    assert_eq!(
        user.rows(),
        ["3 claude done", "4 claude running", "4 Lint running", "5 claude done"]
    );
    assert_eq!(user.on_record().len(), 4);
}

#[test]
fn a_child_that_one_conversation_took_over_is_nothing_to_another_in_its_pane() {
    let user = User::new();
    user.hook_in(3, "first", "SessionStart", json!({}));
    let launched = json!({"isAsync": true, "status": "async_launched", "agentId": "Lint"});
    let call = json!({"tool_name": "Agent", "tool_use_id": "call", "tool_response": launched});
    user.hook_in(3, "first", "PostToolUse", call);
    user.hook_in(3, "first", "SubagentStart", child("Lint"));
    user.hook_in(3, "first", "SessionEnd", json!({"reason": "clear"}));
    for (conversation, source) in [("heir", "clear"), ("other", "startup")] {
        user.hook_in(3, conversation, "SessionStart", json!({"source": source}));
        user.hook_in(3, conversation, "Stop", json!({}));
    }
    let journal = user.sandbox.read("state/journal/current.ndjson");
    assert!(journal.contains("heir/subagents/agent-Lint"), "{journal}");
    assert!(!journal.contains("other/subagents/agent-Lint"), "{journal}");
}

#[test]
fn a_process_that_only_has_a_harnesss_name_among_its_words_is_not_that_harness() {
    let user = User::new();
    let payload = json!({"hook_event_name": "SessionStart", "session_id": "s"}).to_string();
    let script = user.sandbox.script("claude.sh", &format!("{BRIDGE} hook claude; true"));
    succeeded(&process::feed(&mut user.sandbox.command(script), &payload));
    // Were the script taken for Claude Code, the agent would have ended with it.
    assert_eq!(user.tree(), ["claude: idle"]);
}

#[test]
fn a_harness_that_an_agent_starts_under_run_shows_as_its_child() {
    let mut user = User::new();
    let hook = |session: &str| {
        let payload = json!({"hook_event_name": "SessionStart", "session_id": session});
        format!("echo '{payload}' | {BRIDGE} hook claude")
    };
    let outer = hook("outer");
    let inner = hook("inner");
    let body = format!("if [ $# = 0 ]; then {inner}; else {outer}; sh -c 'claude; true'; fi");
    user.script("claude", &body);
    user.ok(&["run", "--name", "Outer", "claude", "--output-format", "stream-json"]);
    let agents = user.agents();
    assert_eq!(agents.len(), 2, "{agents:#?}");
    assert_eq!(agents[1]["source_id"], "inner");
    assert_eq!(agents[1]["parent"], agents[0]["id"]);
}
