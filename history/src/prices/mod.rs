//! The prices behind estimates: the user's, then our own additions, then a maintained set.

mod catalog;
mod names;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use serde::Deserialize;
use subagents_core::Time;
use subagents_core::event::{Charge, Tokens};

use self::catalog::Listing;
pub use self::names::plain;
use crate::spending::PERIOD;

const VERSION: i64 = 1;
const LONG_PROMPT: u64 = 272_000;
const USD_PER_SEARCH: f64 = 0.01;
const DAY: i64 = 86_400_000_000;

/// All that a charge's rates depend on.
#[derive(Debug, PartialEq, Eq, Hash)]
struct RatesKey {
    /// As the harness reported it.
    model: String,
    tier: String,
    prompt_over: u64,
    /// The start of the day, or of the quarter of an hour if the model has peak hours.
    at: Time,
}

/// What genai-prices has for one name of a model.
#[derive(Debug)]
struct Listings {
    /// At the provider that the name tells of.
    served: Option<Listing>,
    plain: Option<Listing>,
}

/// What has been looked up so far.
#[derive(Debug, Default)]
struct Found {
    /// By the name that the harness reported.
    listings: HashMap<String, Listings>,
    rates: HashMap<RatesKey, Option<Rates>>,
}

/// What a charge's tiers do to its model's rates.
struct Tiers<'a> {
    factor: f64,
    /// The last tier that neither table has a factor for.
    unknown: Option<&'a str>,
}

#[derive(Debug, Clone)]
pub struct Prices {
    /// The date of the built-in table.
    pub as_of: String,
    /// The user's file changes or adds some prices.
    pub overridden: bool,
    users: Table,
    built_in: Table,
    found: Arc<Mutex<Found>>,
}

#[derive(Debug, thiserror::Error)]
pub enum PricesError {
    #[error(transparent)]
    Syntax(#[from] toml::de::Error),
    #[error("it has version {0}, and this program reads version {VERSION}")]
    Version(i64),
    #[error("a price of {0} is not a number from zero up")]
    Rate(String),
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    version: Option<i64>,
    as_of: Option<toml::value::Datetime>,
    #[serde(default)]
    models: BTreeMap<String, Rates>,
    #[serde(default)]
    long_prompts: BTreeMap<String, Rates>,
    /// By model, what each tier multiplies its rates by.
    #[serde(default)]
    tiers: BTreeMap<String, BTreeMap<String, f64>>,
}

impl Table {
    fn rates(&self, model: &str, prompt_over: u64) -> Option<Rates> {
        if prompt_over >= LONG_PROMPT
            && let Some(rates) = self.long_prompts.get(model)
        {
            return Some(*rates);
        }
        self.models.get(model).copied()
    }

    /// The model's own factor for a tier, or else the factor for all models.
    fn factor(&self, model: &str, tier: &str) -> Option<f64> {
        [model, "*"].into_iter().find_map(|name| self.tiers.get(name)?.get(tier)).copied()
    }

    /// The first model that has a negative or an infinite price.
    fn model_with_bad_price(&self) -> Option<&String> {
        for (model, rates) in self.models.iter().chain(&self.long_prompts) {
            if !rates.by_kind().into_iter().flatten().all(is_price) {
                return Some(model);
            }
        }
        for (model, factors) in &self.tiers {
            if !factors.values().copied().all(is_price) {
                return Some(model);
            }
        }
        None
    }
}

fn is_price(number: f64) -> bool {
    number.is_finite() && number >= 0.0
}

/// Dollars per million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rates {
    input: f64,
    output: f64,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
    cache_write_1h: Option<f64>,
}

impl Rates {
    /// How the kinds of token usually compare, for sharing out the total of an unknown model.
    pub const USUAL: Self = Self {
        input: 1.0,
        output: 5.0,
        cache_read: Some(0.1),
        cache_write: Some(1.25),
        cache_write_1h: Some(2.0),
    };

    fn by_kind(self) -> [Option<f64>; 5] {
        let for_an_hour = self.cache_write_1h.or(self.cache_write);
        [Some(self.input), Some(self.output), self.cache_read, self.cache_write, for_an_hour]
    }

    fn times(self, factor: f64) -> Self {
        Self {
            input: self.input * factor,
            output: self.output * factor,
            cache_read: self.cache_read.map(|rate| rate * factor),
            cache_write: self.cache_write.map(|rate| rate * factor),
            cache_write_1h: self.cache_write_1h.map(|rate| rate * factor),
        }
    }

    /// None unless every kind of token that was used has a price.
    pub fn price(self, charge: &Charge) -> Option<f64> {
        let Tokens { input, output, cache_read, cache_write } = charge.tokens;
        let for_an_hour = charge.cache_write_1h;
        let for_minutes = cache_write.unwrap_or(0).saturating_sub(for_an_hour);
        let counts = [input?, output?, cache_read.unwrap_or(0), for_minutes, for_an_hour];

        let mut usd = 0.0;
        for (count, rate) in counts.into_iter().zip(self.by_kind()) {
            if count > 0 {
                usd += count as f64 * rate? / 1e6;
            }
        }
        Some(usd + charge.web_searches as f64 * USD_PER_SEARCH)
    }
}

impl Prices {
    /// The built-in prices, with those in the user's file put over them.
    pub fn new(users_file: &str) -> Result<Self, PricesError> {
        let built_in = parse(include_str!("../../prices.toml"))?;
        let users = parse(users_file)?;
        let as_of = built_in.as_of.map(|date| date.to_string()).unwrap_or_default();
        Ok(Self {
            as_of,
            overridden: !users.models.is_empty(),
            users,
            built_in,
            found: Arc::default(),
        })
    }

    /// At today's standard rates. None unless every kind of token that was used has a price.
    pub fn estimate(&self, model: &str, tokens: Tokens) -> Option<f64> {
        let charge = Charge { model: Some(model.to_owned()), tokens, ..Charge::default() };
        self.price(&charge, Time::from_system(SystemTime::now()))
    }

    /// The harness's own figure, or else an estimate at the rates of that time.
    pub fn price(&self, charge: &Charge, at: Time) -> Option<f64> {
        charge.cost_usd.or_else(|| self.rates(charge, at)?.price(charge))
    }

    pub(crate) fn rates(&self, charge: &Charge, at: Time) -> Option<Rates> {
        let model = charge.model.clone()?;
        let mut found = self.found.lock().ok()?;
        let Found { listings, rates } = &mut *found;
        if !listings.contains_key(&model) {
            listings.insert(model.clone(), self.listings(&model));
        }
        let listings = &listings[&model];

        let has_hours =
            listings.served.iter().chain(&listings.plain).any(|listed| listed.has_hours);
        let step = if has_hours { PERIOD } else { DAY };
        let at = Time(at.0 / step * step);
        let key =
            RatesKey { model, tier: charge.tier.clone(), prompt_over: charge.prompt_over, at };
        *rates.entry(key).or_insert_with_key(|key| self.find(key, listings))
    }

    /// Leaves genai-prices unread for a model that a table has, since reading it takes a while.
    fn listings(&self, reported: &str) -> Listings {
        let name = plain(reported);
        let (model, _) = without_fast_mode(&name);
        if [&self.users, &self.built_in].iter().any(|table| table.models.contains_key(model)) {
            return Listings { served: None, plain: None };
        }
        let served = names::served(reported);
        Listings {
            // A provider's own price for a fast mode already has the tier's factor in it.
            served: match served {
                Some(served) if model == name => {
                    Listing::at_provider(&served.model, &served.provider)
                }
                _ => None,
            },
            plain: Listing::of(model),
        }
    }

    fn find(&self, key: &RatesKey, listings: &Listings) -> Option<Rates> {
        let prompt_over = key.prompt_over;
        let as_reported = self.users.rates(&key.model.to_lowercase(), prompt_over);
        let name = plain(&key.model);
        let (model, fast) = without_fast_mode(&name);
        if fast.is_some() && as_reported.is_some() {
            return as_reported;
        }
        let mut tier_names: Vec<_> = key.tier.split_whitespace().chain(fast).collect();

        // The user's price holds for every tier that has no factor.
        if let Some(rates) = as_reported.or(self.users.rates(model, prompt_over)) {
            return Some(rates.times(self.tiers(model, &tier_names).factor));
        }
        if let Some(rates) = self.listed_rates(listings.served.as_ref(), model, &tier_names, key) {
            return Some(rates);
        }

        if names::served(&key.model).is_some_and(|served| served.is_regional) {
            tier_names.push("regional");
        }
        if let Some(rates) = self.built_in.rates(model, prompt_over) {
            let tiers = self.tiers(model, &tier_names);
            return tiers.unknown.is_none().then(|| rates.times(tiers.factor));
        }
        self.listed_rates(listings.plain.as_ref(), model, &tier_names, key)
    }

    /// genai-prices is asked about the tier that neither table has a factor for.
    fn listed_rates(
        &self,
        listing: Option<&Listing>,
        model: &str,
        tier_names: &[&str],
        key: &RatesKey,
    ) -> Option<Rates> {
        let tiers = self.tiers(model, tier_names);
        let query =
            catalog::Query { tier: tiers.unknown, prompt_over: key.prompt_over, at: key.at };
        Some(listing?.rates(&query)?.times(tiers.factor))
    }

    fn tiers<'a>(&self, model: &str, names: &[&'a str]) -> Tiers<'a> {
        let mut tiers = Tiers { factor: 1.0, unknown: None };
        for name in names {
            match self.users.factor(model, name).or(self.built_in.factor(model, name)) {
                Some(factor) => tiers.factor *= factor,
                None => tiers.unknown = Some(name),
            }
        }
        tiers
    }
}

/// Some harnesses offer a model's fast mode as a model. Gives the model, and that tier.
fn without_fast_mode(plain: &str) -> (&str, Option<&str>) {
    match plain.strip_suffix("-fast") {
        Some(model) if model.starts_with("claude-") => (model, Some("fast")),
        _ => (plain, None),
    }
}

fn parse(text: &str) -> Result<Table, PricesError> {
    let table: Table = toml::from_str(text)?;
    if let Some(version) = table.version
        && version != VERSION
    {
        return Err(PricesError::Version(version));
    }
    if let Some(model) = table.model_with_bad_price() {
        return Err(PricesError::Rate(model.clone()));
    }
    Ok(Table {
        models: with_lower_case_names(table.models),
        long_prompts: with_lower_case_names(table.long_prompts),
        tiers: with_lower_case_names(table.tiers),
        ..table
    })
}

fn with_lower_case_names<T>(by_model: BTreeMap<String, T>) -> BTreeMap<String, T> {
    by_model.into_iter().map(|(name, value)| (name.trim().to_lowercase(), value)).collect()
}
