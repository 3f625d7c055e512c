//! The prices behind estimates: the user's, then our own additions, then a maintained set.

mod catalog;
mod names;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use serde::Deserialize;
use subagents_core::Time;
use subagents_core::event::{Charge, Tokens};

pub use self::names::plain;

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
    /// Since the Unix epoch.
    day: i64,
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
    found: Arc<Mutex<HashMap<RatesKey, Option<Rates>>>>,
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
#[derive(Debug, Clone, Copy, Deserialize)]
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

    /// The harness's own figure, or else an estimate at the rates of that day.
    pub fn price(&self, charge: &Charge, at: Time) -> Option<f64> {
        charge.cost_usd.or_else(|| self.rates(charge, at)?.price(charge))
    }

    pub(crate) fn rates(&self, charge: &Charge, at: Time) -> Option<Rates> {
        let key = RatesKey {
            model: charge.model.clone()?,
            tier: charge.tier.clone(),
            prompt_over: charge.prompt_over,
            day: at.0 / DAY,
        };
        let mut found = self.found.lock().ok()?;
        *found.entry(key).or_insert_with_key(|key| self.find(key))
    }

    fn find(&self, key: &RatesKey) -> Option<Rates> {
        let RatesKey { prompt_over, day, .. } = *key;
        let as_reported = self.users.rates(&key.model.to_lowercase(), prompt_over);
        let plain = plain(&key.model);
        let mut model = plain.as_str();
        let mut tier_names: Vec<_> = key.tier.split_whitespace().collect();

        // Some harnesses offer a model's fast mode as a model.
        if let Some(slow) = plain.strip_suffix("-fast")
            && slow.starts_with("claude-")
        {
            if as_reported.is_some() {
                return as_reported;
            }
            model = slow;
            tier_names.push("fast");
        }
        let tiers = self.tiers(model, &tier_names);

        // The user's price holds for every tier that has no factor.
        let rates = if let Some(rates) = as_reported.or(self.users.rates(model, prompt_over)) {
            rates
        } else if let Some(rates) = self.built_in.rates(model, prompt_over) {
            if tiers.unknown.is_some() {
                return None;
            }
            rates
        } else {
            catalog::rates(&catalog::Query { model, tier: tiers.unknown, prompt_over, day })?
        };
        Some(rates.times(tiers.factor))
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

#[cfg(test)]
mod tests {
    use super::*;

    const USED: Tokens = Tokens {
        input: Some(1_000_000),
        output: Some(100_000),
        cache_read: Some(2_000_000),
        cache_write: None,
    };

    #[test]
    fn an_estimate_prices_each_kind_of_token() {
        let prices = Prices::new("").unwrap();
        assert_eq!(prices.estimate("anthropic/claude-opus-4-5-20251101[1m]", USED), Some(8.5));
    }

    #[test]
    fn a_million_tokens_cost_what_their_model_cache_tier_and_size_say() {
        let prices = Prices::new("").unwrap();
        let million = Tokens { input: Some(1_000_000), output: Some(0), ..Tokens::default() };
        let written = Tokens { input: Some(0), cache_write: Some(1_000_000), ..million };
        let of = |model: &str, tier: &str| Charge {
            model: Some(model.into()),
            tier: tier.into(),
            tokens: million,
            ..Charge::default()
        };
        for (charge, usd) in [
            (Charge { tokens: written, ..of("claude-opus-4-8", "") }, Some(6.25)),
            (
                Charge { tokens: written, cache_write_1h: 1_000_000, ..of("claude-opus-4-8", "") },
                Some(10.0),
            ),
            (Charge { web_searches: 100, ..of("claude-opus-5-6", "") }, Some(5.0)),
            (of("claude-opus-5-6", "fast us"), Some(8.8)),
            (of("claude-opus-4.8-fast", ""), Some(10.0)),
            (of("us.anthropic.claude-haiku-4-5-20251001-v1:0", ""), Some(1.0)),
            (of("claude-sonnet-4-20250514", ""), Some(3.0)),
            (of("gpt-5-codex", ""), Some(1.25)),
            (of("gpt-6-astra", "flex"), Some(5.0)),
            (of("gpt-6-astra", "unheard-of"), None),
            (Charge::of(Some("gpt-6-astra".into()), million), Some(20.0)),
            (Charge::of(Some("gpt-6.3-astra".into()), million), Some(16.0)),
            (of("claude-opus-5-7", ""), None),
            (of("haiku", ""), None),
        ] {
            let priced = prices.price(&charge, Time::from_secs(1_798_500_000));
            assert_eq!(priced.map(|usd| (usd * 1e6).round() / 1e6), usd, "{charge:?}");
        }
    }

    #[test]
    fn what_cannot_be_priced_stays_unknown() {
        let prices = Prices::new("models.local = { input = 1, output = 2 }").unwrap();
        assert_eq!(prices.estimate("claude-opus-4-5-turbo", USED), None);
        assert_eq!(prices.estimate("claude-opus-4-5", Tokens { output: None, ..USED }), None);
        assert_eq!(prices.estimate("local", USED), None);
        assert_eq!(prices.estimate("local", Tokens { cache_read: Some(0), ..USED }), Some(1.2));
    }

    #[test]
    fn the_users_prices_win_and_mistakes_in_them_are_named() {
        let own =
            "\u{feff}[models.Claude-Opus-4-5]\r\ninput = 1\r\noutput = 10\r\ncache_read = 0\r\n";
        assert_eq!(Prices::new(own).unwrap().estimate("claude-opus-4-5", USED), Some(2.0));
        for (file, named) in [
            ("models.a = { input = -1, output = 1 }", "a price of a"),
            ("models.a = { input = 1, ouput = 1 }", "ouput"),
            ("version = 2", "version 2"),
        ] {
            assert!(Prices::new(file).unwrap_err().to_string().contains(named), "{file}");
        }
    }
}
