//! The history, and the prices of the models in it.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use subagents_core::text;
use subagents_history::{Prices, Spent};

use super::Check;
use crate::store::{self, HistoryStore};
use crate::system::System;

pub fn checks(system: System) -> Vec<Check> {
    let mut checks = Vec::new();
    let mut spending = Vec::new();
    match examine(system) {
        Ok(contents) => {
            let megabytes = contents.bytes as f64 / 1e6;
            let file = store::history_path(system);
            checks.push(Check::ok("History", format!("{megabytes:.1} MB in {}", file.display())));
            spending = contents.needs_prices;
        }
        Err(error) => {
            let fix = "If that file is damaged, move it away: a new one is made, and `zellij-subagents import` fills it.";
            checks.push(Check::fault("History", format!("{error:#}"), fix));
        }
    }

    match store::prices(system) {
        Ok(prices) => checks.extend(unpriced(system, &prices, &spending)),
        Err(error) => {
            checks.push(Check::fault("Prices", format!("{error:#}"), "Correct that file."));
        }
    }
    checks
}

struct Contents {
    bytes: u64,
    /// The spending for which no harness stated a cost.
    needs_prices: Vec<Spent>,
}

fn examine(system: System) -> Result<Contents> {
    let file = store::history_path(system);
    let mut stored = HistoryStore::open(system)?;
    let damage =
        stored.history.damage().with_context(|| format!("cannot use {}", file.display()))?;
    if let Some(damage) = damage {
        bail!("{} is damaged: {damage}", file.display());
    }
    stored.flush()?;
    Ok(Contents { bytes: stored.history.bytes()?, needs_prices: stored.history.unstated()? })
}

fn unpriced(system: System, prices: &Prices, spending: &[Spent]) -> Option<Check> {
    let mut models_and_tiers = BTreeSet::new();
    for Spent { charge, at, .. } in spending {
        if prices.price(charge, *at).is_none()
            && let Some(model) = &charge.model
        {
            models_and_tiers.insert((text::label(model), text::label(&charge.tier)));
        }
    }
    let (example, _) = models_and_tiers.first()?;

    let fix = format!(
        "Add each to {}, in dollars per million tokens, with the cache's prices if it used the cache: models.{example:?} = {{ input = 3, output = 15, cache_read = 0.3, cache_write = 3.75 }}",
        store::prices_path(system).display(),
    );
    let mut names = Vec::new();
    for (model, tier) in &models_and_tiers {
        names.push(if tier.is_empty() { model.clone() } else { format!("{model} ({tier})") });
    }
    Some(Check::note("Prices", format!("no price is known for {}", names.join(", ")), Some(&fix)))
}
