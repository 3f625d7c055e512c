//! Hermes's counts. Its hooks and its database name them alike.

use serde_json::Value;
use subagents_core::event::{Charge, Tokens};

use crate::values::{self, label};

pub fn tokens(used: &Value) -> Tokens {
    values::tokens_excluding_cache(
        &used["input_tokens"],
        &used["output_tokens"],
        &used["cache_read_tokens"],
        &used["cache_write_tokens"],
    )
}

/// From a row of sums. Hermes writes 0 for a model whose price it does not know.
pub fn total(row: &Value) -> Charge {
    let mut stated =
        ["actual_cost_usd", "estimated_cost_usd"].into_iter().filter_map(|name| row[name].as_f64());
    Charge {
        model: label(&row["model"]),
        tokens: tokens(row),
        cost_usd: stated.find(|usd| *usd > 0.0),
        ..Charge::default()
    }
}
