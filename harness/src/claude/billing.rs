//! What a transcript says was billed: each reply's usage, and the session's own total.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use subagents_core::event::{Charge, CostTotal, ModelRequest, Tokens};
use subagents_core::text;
use subagents_files::open_regular;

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
    /// Each model request that the server made for this reply.
    iterations: Option<Vec<Billed>>,
    // Only an iteration has these two.
    #[serde(rename = "type")]
    kind: Option<String>,
    model: Option<String>,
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
        let cache = self.cache_creation.as_ref();
        let server_tools = self.server_tool_use.as_ref();
        Charge {
            tier: tiers.filter(|tier| ["fast", "us"].contains(tier)).collect::<Vec<_>>().join(" "),
            cache_write_1h: cache.and_then(|cache| cache.ephemeral_1h_input_tokens).unwrap_or(0),
            web_searches: server_tools.and_then(|tools| tools.web_search_requests).unwrap_or(0),
            ..Charge::of(model.map(text::label), tokens)
        }
    }

    /// The requests that the server made beside `reply`, and left out of its counts: an advisor's
    /// calls, and compactions. `advisor` is the model that the line names as the advisor.
    pub fn side_requests(&self, reply: &ModelRequest, advisor: Option<&str>) -> Vec<ModelRequest> {
        let mut requests = Vec::new();
        for (nth, iteration) in self.iterations.iter().flatten().enumerate() {
            let usual_model = match iteration.kind.as_deref() {
                Some("advisor_message") => advisor,
                Some("compaction") => reply.charge.model.as_deref(),
                _ => continue,
            };
            requests.push(ModelRequest {
                id: format!("{} iteration {nth}", reply.id),
                billed_to: reply.billed_to.clone(),
                charge: iteration.charge(iteration.model.as_deref().or(usual_model)),
            });
        }
        requests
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

/// The session's own total. A fork's total begins at that of its source, so if the source's
/// transcript is gone, the fork's own part is not known.
pub fn cost_total(line: &str, file: &Path, forked: Option<&Source>) -> Option<CostTotal> {
    let mut own = parse(line)?;
    let Some(source) = forked else { return Some(own) };
    let inherited = charges_at_fork(file, source, own.counted_from)?;
    for charge in &mut own.charges {
        let Some(before) = inherited.iter().find(|before| before.model == charge.model) else {
            continue;
        };
        charge.tokens = charge.tokens.less(before.tokens);
        charge.cache_write_1h = charge.cache_write_1h.saturating_sub(before.cache_write_1h);
        charge.web_searches = charge.web_searches.saturating_sub(before.web_searches);
        charge.cost_usd = Some((charge.cost_usd? - before.cost_usd?).max(0.0));
    }
    Some(own)
}

/// The source's last total before its first request after the fork.
fn charges_at_fork(fork: &Path, source: &Source, counted_from: i64) -> Option<Vec<Charge>> {
    let path = fork.with_file_name(format!("{}.jsonl", source.session));
    let transcript = open_regular(&path).ok()?;

    let mut charges = Vec::new();
    let mut has_reached_fork = false;
    for (_, bytes) in raw_lines(transcript, 0) {
        let text = crate::payload::well_formed(&bytes);
        let Some(line) = Line::parse(&text) else { continue };
        if line.kind == "cost-state" {
            if let Some(total) = parse(&text)
                && total.counted_from == counted_from
            {
                charges = total.charges;
            }
        } else if line.request().is_some() {
            let is_last_copied = line.message.id.as_ref() == Some(&source.message);
            if has_reached_fork && !is_last_copied {
                break;
            }
            has_reached_fork = is_last_copied;
        }
    }
    Some(charges)
}

fn parse(line: &str) -> Option<CostTotal> {
    let total: Total = serde_json::from_str(line).ok()?;
    let charges = total.model_usage.into_iter().map(|(model, used)| Charge {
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
    });
    let charges = charges.collect();
    Some(CostTotal { conversation: total.session_id, counted_from: total.start_time, charges })
}
