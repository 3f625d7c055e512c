//! Grok tells tokens only as a sum for each turn. That sum includes the children that began and
//! ended within the turn, and does not name them.

use std::path::Path;

use serde_json::Value;
use subagents_core::event::{Charge, Tokens};
use subagents_core::{Time, text};

use super::{sessions, updates};
use crate::transcripts;
use crate::values::{self, str_of};

const TICKS_IN_A_DOLLAR: f64 = 1e10;

/// What the agent itself used in this turn, with an id for each model's part.
pub fn own(transcript: &Path, turn: &Value) -> impl Iterator<Item = (String, Charge)> {
    let included = included(transcript, turn);
    let models = turn["usage"]["modelUsage"].as_object().into_iter().flatten();
    let charges = models.map(move |(model, sums)| {
        let count = |field: &str| {
            let theirs = included.iter().filter_map(|it| it["modelUsage"][model][field].as_u64());
            Value::from(sums[field].as_u64().map(|all| theirs.fold(all, u64::saturating_sub)))
        };
        let [input, output, read, written] =
            ["inputTokens", "outputTokens", "cachedReadTokens", "cacheCreationTokens"].map(count);
        let tokens: Tokens = values::inclusive(&input, &output, &read, &written);
        let ticks = count("costUsdTicks").as_f64().filter(|_| sums["costIsPartial"] != true);
        let cost_usd = ticks.map(|ticks| ticks / TICKS_IN_A_DOLLAR);
        let charge =
            Charge { model: Some(text::label(model)), tokens, cost_usd, ..Charge::default() };
        (values::id_of(&[str_of(&turn["prompt_id"]), model]), charge)
    });
    charges.filter(|(_, charge)| charge.tokens.total() > 0)
}

/// The usage of the children that ended first, until their requests make up what is not its own.
fn included(transcript: &Path, turn: &Value) -> Vec<Value> {
    let count = |usage: &Value, field| usage[field].as_u64().unwrap_or(0);
    let mut left =
        count(&turn["usage"], "modelCalls").saturating_sub(count(&turn["usage"], "numTurns"));
    if left == 0 {
        return Vec::new();
    }
    let mark = format!("\"parent_prompt_id\":{}", turn["prompt_id"]);
    let of_child =
        |line: Value| total(transcript, updates::update(&line).1["child_session_id"].as_str()?);
    let mut ended: Vec<_> =
        transcripts::lines_with(transcript, &[&mark]).filter_map(of_child).collect();
    ended.sort_by_key(|(at, _)| *at);
    let fits = |usage: &Value| {
        left.checked_sub(count(usage, "modelCalls")).inspect(|rest| left = *rest).is_some()
    };
    ended.into_iter().map(|(_, usage)| usage).filter(fits).collect()
}

/// When a child's turn ended, and what it used.
fn total(parents: &Path, child: &str) -> Option<(Option<Time>, Value)> {
    let transcript = sessions::record_of_child(parents, child)?;
    let lines = transcripts::lines_with(&transcript, &["\"turn_completed\""]);
    let line = lines.filter(|it| updates::update(it).0 == "turn_completed").last()?;
    let is_own = !updates::is_copy(&line, sessions::forked_at(&transcript));
    is_own.then(|| (updates::time(&line), updates::update(&line).1["usage"].clone()))
}
