//! What a transcript says was billed: each reply's usage, and the session's own total.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use subagents_core::event::{Charge, Statement, Tokens};
use subagents_core::text;

use super::transcript::Line;
use crate::transcripts::raw_lines;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Billed {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_creation: Option<Parts>,
    server_tool_use: Option<Parts>,
    speed: Option<String>,
    inference_geo: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Parts {
    ephemeral_1h_input_tokens: Option<u64>,
    web_search_requests: Option<u64>,
}

impl Billed {
    pub fn charge(&self, model: Option<&str>) -> Charge {
        let tokens = Tokens {
            input: self.input_tokens,
            output: self.output_tokens,
            cache_read: self.cache_read_input_tokens,
            cache_write: self.cache_creation_input_tokens,
        };
        let tiers = [self.speed.as_deref(), self.inference_geo.as_deref()].into_iter().flatten();
        Charge {
            tier: tiers.filter(|tier| ["fast", "us"].contains(tier)).collect::<Vec<_>>().join(" "),
            cache_write_1h: self
                .cache_creation
                .as_ref()
                .and_then(|it| it.ephemeral_1h_input_tokens)
                .unwrap_or(0),
            web_searches: self
                .server_tool_use
                .as_ref()
                .and_then(|it| it.web_search_requests)
                .unwrap_or(0),
            ..Charge::of(model.map(text::label), tokens)
        }
    }
}

/// A line of the type `cost-state`, which is written as a session is left.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Total {
    session_id: String,
    start_time: i64,
    model_usage: BTreeMap<String, OfModel>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OfModel {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    #[serde(default)]
    cache_creation_ephemeral_1h_input_tokens: u64,
    #[serde(default)]
    web_search_requests: u64,
    #[serde(rename = "costUSD")]
    cost_usd: f64,
}

/// Where a session was forked: the last reply that it copied.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub session: String,
    pub message: String,
}

/// A fork's total begins at that of its source. If that file is gone, its own part is not known.
pub fn statement(line: &str, file: &Path, forked: Option<&Source>) -> Option<Statement> {
    let mut own = parse(line)?;
    let Some(source) = forked else { return Some(own) };
    let original =
        crate::open_regular(&file.with_file_name(format!("{}.jsonl", source.session))).ok()?;
    let (mut inherited, mut has_passed) = (Vec::new(), false);
    for (_, bytes) in raw_lines(original, 0) {
        let text = crate::payload::well_formed(&bytes);
        let Some(line) = Line::parse(&text) else { continue };
        if line.kind == "cost-state" {
            inherited = parse(&text)
                .filter(|it| it.counted_from == own.counted_from)
                .map_or(inherited, |it| it.charges);
        } else if line.request().is_some() {
            let is_it = line.message.id.as_ref() == Some(&source.message);
            if has_passed && !is_it {
                break;
            }
            has_passed = is_it;
        }
    }
    for charge in &mut own.charges {
        let Some(before) = inherited.iter().find(|it| it.model == charge.model) else { continue };
        charge.tokens = charge.tokens.less(before.tokens);
        charge.cache_write_1h = charge.cache_write_1h.saturating_sub(before.cache_write_1h);
        charge.web_searches = charge.web_searches.saturating_sub(before.web_searches);
        charge.cost_usd = Some((charge.cost_usd? - before.cost_usd?).max(0.0));
    }
    Some(own)
}

fn parse(line: &str) -> Option<Statement> {
    let total: Total = serde_json::from_str(line).ok()?;
    let charge = |(model, used): (String, OfModel)| Charge {
        model: Some(text::label(&model)),
        tokens: Tokens {
            input: used.input_tokens,
            output: used.output_tokens,
            cache_read: used.cache_read_input_tokens,
            cache_write: used.cache_creation_input_tokens,
        },
        cache_write_1h: used.cache_creation_ephemeral_1h_input_tokens,
        web_searches: used.web_search_requests,
        cost_usd: Some(used.cost_usd),
        ..Charge::default()
    };
    let charges = total.model_usage.into_iter().map(charge).collect();
    Some(Statement { conversation: total.session_id, counted_from: total.start_time, charges })
}
