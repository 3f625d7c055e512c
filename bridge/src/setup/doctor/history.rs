//! The history, and the prices of the models in it.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use subagents_core::text;
use subagents_history::{Prices, Spent};

use super::Check;
use crate::store::{self, HistoryStore};
use crate::system::System;

pub fn checks(system: System) -> Vec<Check> {
    let file = store::history_path(system);
    let read = || -> Result<_> {
        let mut stored = HistoryStore::open(system)?;
        if let Some(damage) =
            stored.history.damage().with_context(|| format!("cannot use {}", file.display()))?
        {
            bail!("{} is damaged: {damage}", file.display());
        }
        stored.flush()?;
        Ok((stored.history.bytes()?, stored.history.unstated()?))
    };
    let (history, used) = match read() {
        Ok((bytes, used)) => (
            Check::ok("History", format!("{:.1} MB in {}", bytes as f64 / 1e6, file.display())),
            used,
        ),
        Err(error) => {
            let fix = "If that file is damaged, move it away: a new one is made, and `zellij-subagents import` fills it.";
            (Check::fault("History", format!("{error:#}"), fix), Vec::new())
        }
    };
    let prices = match store::prices(system) {
        Ok(prices) => unpriced(system, &prices, &used),
        Err(error) => Some(Check::fault("Prices", format!("{error:#}"), "Correct that file.")),
    };
    [history].into_iter().chain(prices).collect()
}

fn unpriced(system: System, prices: &Prices, used: &[Spent]) -> Option<Check> {
    let charges =
        used.iter().filter(|it| prices.price(&it.charge, it.at).is_none()).map(|it| &it.charge);
    let named: BTreeSet<_> = charges
        .filter_map(|it| Some((text::label(it.model.as_ref()?), text::label(&it.tier))))
        .collect();
    let name = |(model, tier): &(String, String)| {
        if tier.is_empty() { model.clone() } else { format!("{model} ({tier})") }
    };
    let fix = format!(
        "Add each to {}, in dollars per million tokens, with the cache's prices if it used the cache: models.{:?} = {{ input = 3, output = 15, cache_read = 0.3, cache_write = 3.75 }}",
        store::prices_path(system).display(),
        named.first()?.0
    );
    let models = named.iter().map(name).collect::<Vec<_>>().join(", ");
    Some(Check::note("Prices", format!("no price is known for {models}"), Some(&fix)))
}
