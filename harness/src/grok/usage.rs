//! Grok tells tokens only as a sum for each turn. That sum includes the children that began and
//! ended within the turn, and does not name them.

use std::path::Path;

use serde_json::Value;
use subagents_core::event::Charge;
use subagents_core::text;

use super::{sessions, updates};
use crate::transcripts;
use crate::values::{self, str_of};

const TICKS_IN_A_DOLLAR: f64 = 1e10;

/// What the agent itself used in this turn, with an id for each model's part.
pub fn own(transcript: &Path, turn: &Value) -> Vec<(String, Charge)> {
    let children = included(transcript, turn);
    let mut charges = Vec::new();
    for (model, sums) in turn["usage"]["modelUsage"].as_object().into_iter().flatten() {
        let own = without_children(model, sums, &children);
        let tokens = values::tokens_including_cache(
            &own("inputTokens"),
            &own("outputTokens"),
            &own("cachedReadTokens"),
            &own("cacheCreationTokens"),
        );
        if tokens.total() == 0 {
            continue;
        }

        let ticks = if sums["costIsPartial"] == true { None } else { own("costUsdTicks").as_f64() };
        let cost_usd = ticks.map(|ticks| ticks / TICKS_IN_A_DOLLAR);
        let charge =
            Charge { model: Some(text::label(model)), tokens, cost_usd, ..Charge::default() };
        charges.push((values::id_of(&[str_of(&turn["prompt_id"]), model]), charge));
    }
    charges
}

/// Reads a field of one model's sums, less what the children used of it.
fn without_children(model: &str, sums: &Value, children: &[Value]) -> impl Fn(&str) -> Value {
    move |field| {
        let theirs = children.iter().filter_map(|usage| usage["modelUsage"][model][field].as_u64());
        Value::from(sums[field].as_u64().map(|all| theirs.fold(all, u64::saturating_sub)))
    }
}

/// The usage of the children that a turn's sum includes. They are taken to be those that ended
/// first, until their requests make up the requests that were not the agent's own.
fn included(transcript: &Path, turn: &Value) -> Vec<Value> {
    let own_requests = turn["usage"]["numTurns"].as_u64().unwrap_or(0);
    let mut unexplained = requests(&turn["usage"]).saturating_sub(own_requests);
    if unexplained == 0 {
        return Vec::new();
    }

    let mark = format!("\"parent_prompt_id\":{}", turn["prompt_id"]);
    let mut turns = Vec::new();
    for line in transcripts::lines_with(transcript, &[&mark]) {
        if let Some(child) = updates::update(&line)["child_session_id"].as_str() {
            turns.extend(last_turn(transcript, child));
        }
    }
    turns.sort_by_key(updates::time);

    let mut included = Vec::new();
    for line in &turns {
        let usage = &updates::update(line)["usage"];
        if let Some(rest) = unexplained.checked_sub(requests(usage)) {
            unexplained = rest;
            included.push(usage.clone());
        }
    }
    included
}

fn requests(usage: &Value) -> u64 {
    usage["modelCalls"].as_u64().unwrap_or(0)
}

/// The line that ends a child's own turn. `parent` is the parent's transcript.
fn last_turn(parent: &Path, child: &str) -> Option<Value> {
    let transcript = sessions::transcript_of_child(parent, child)?;
    let lines = transcripts::lines_with(&transcript, &["\"turn_completed\""]);
    let line = lines.filter(|line| updates::kind(line) == "turn_completed").last()?;
    if updates::is_copy(&line, sessions::forked_at(&transcript)) { None } else { Some(line) }
}
