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

/// A model as reported, its tier, its size of prompt, and a day.
type Wanted = (String, String, u64, i64);

#[derive(Debug, Clone)]
pub struct Prices {
    /// The date of the built-in table.
    pub as_of: String,
    /// The user's file changes or adds some.
    pub overridden: bool,
    own: Table,
    built_in: Table,
    found: Arc<Mutex<HashMap<Wanted, Option<Rates>>>>,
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
        let [cache_read, cache_write, cache_write_1h] =
            [self.cache_read, self.cache_write, self.cache_write_1h]
                .map(|rate| Some(rate? * factor));
        Self {
            input: self.input * factor,
            output: self.output * factor,
            cache_read,
            cache_write,
            cache_write_1h,
        }
    }

    /// None unless every kind of token that was used has a price.
    pub fn of(self, charge: &Charge) -> Option<f64> {
        let Tokens { input, output, cache_read, cache_write } = charge.tokens;
        let (written, for_an_hour) = (cache_write.unwrap_or(0), charge.cache_write_1h);
        let counts = [
            input?,
            output?,
            cache_read.unwrap_or(0),
            written.saturating_sub(for_an_hour),
            for_an_hour,
        ];
        let used = counts.into_iter().zip(self.by_kind()).filter(|(count, _)| *count > 0);
        let tokens =
            used.map(|(count, rate)| Some(count as f64 * rate? / 1e6)).sum::<Option<f64>>();
        Some(tokens? + charge.web_searches as f64 * USD_PER_SEARCH)
    }
}

impl Prices {
    /// The built-in prices, with those in the user's file put over them.
    pub fn new(users_file: &str) -> Result<Self, PricesError> {
        let (built_in, own) = (parse(include_str!("../../prices.toml"))?, parse(users_file)?);
        let as_of = built_in.as_of.map(|date| date.to_string()).unwrap_or_default();
        Ok(Self { as_of, overridden: !own.models.is_empty(), own, built_in, found: Arc::default() })
    }

    /// At today's standard rates. None unless every kind of token that was used has a price.
    pub fn estimate(&self, model: &str, tokens: Tokens) -> Option<f64> {
        let charge = Charge { model: Some(model.to_owned()), tokens, ..Charge::default() };
        self.price(&charge, Time::from_system(SystemTime::now()))
    }

    /// The harness's own figure, or else an estimate at the rates of that day.
    pub fn price(&self, charge: &Charge, at: Time) -> Option<f64> {
        charge.cost_usd.or_else(|| self.rates(charge, at)?.of(charge))
    }

    pub(crate) fn rates(&self, charge: &Charge, at: Time) -> Option<Rates> {
        let wanted = (charge.model.clone()?, charge.tier.clone(), charge.prompt_over, at.0 / DAY);
        *self.found.lock().ok()?.entry(wanted).or_insert_with_key(|wanted| self.find(wanted))
    }

    fn find(&self, (reported, tier, prompt_over, day): &Wanted) -> Option<Rates> {
        let (reported, plain) = (reported.to_lowercase(), plain(reported));
        // Some harnesses offer a model's fast mode as a model.
        let fast = plain.strip_suffix("-fast").filter(|name| name.starts_with("claude-"));
        let (model, mut factor, mut unknown) = (fast.unwrap_or(&plain), 1.0, None);
        for tier in tier.split_whitespace().chain(fast.map(|_| "fast")) {
            let tables = [&self.own, &self.built_in].map(|table| &table.tiers);
            let known =
                tables.iter().flat_map(|tiers| [model, "*"].map(|name| tiers.get(name)?.get(tier)));
            match known.flatten().next() {
                Some(known) => factor *= known,
                None => unknown = Some(tier),
            }
        }
        let listed = |table: &Table, name: &str| {
            let long = table.long_prompts.get(name).filter(|_| *prompt_over >= LONG_PROMPT);
            long.or(table.models.get(name)).copied()
        };
        if let Some(rates) = listed(&self.own, &reported).filter(|_| fast.is_some()) {
            return Some(rates);
        }
        let rates = match (
            listed(&self.own, &reported).or(listed(&self.own, model)),
            listed(&self.built_in, model),
        ) {
            // The user's price is for every tier that they give no factor.
            (Some(own), _) => own,
            (None, Some(built_in)) => Some(built_in).filter(|_| unknown.is_none())?,
            (None, None) => catalog::rates(&catalog::Query {
                model,
                tier: unknown,
                prompt_over: *prompt_over,
                day: *day,
            })?,
        };
        Some(rates.times(factor))
    }
}

fn parse(text: &str) -> Result<Table, PricesError> {
    fn in_lower_case<T>(table: &mut BTreeMap<String, T>) {
        *table = std::mem::take(table)
            .into_iter()
            .map(|(name, it)| (name.trim().to_lowercase(), it))
            .collect();
    }
    let mut table: Table = toml::from_str(text)?;
    if let Some(version) = table.version.filter(|version| *version != VERSION) {
        return Err(PricesError::Version(version));
    }
    let listed = table.models.iter().chain(&table.long_prompts);
    let rates = listed.flat_map(|(model, rates)| {
        rates.by_kind().into_iter().flatten().map(move |it| (model, it))
    });
    let factors =
        table.tiers.iter().flat_map(|(model, tiers)| tiers.values().map(move |it| (model, *it)));
    if let Some((model, _)) = rates.chain(factors).find(|(_, it)| !it.is_finite() || *it < 0.0) {
        return Err(PricesError::Rate(model.clone()));
    }
    in_lower_case(&mut table.models);
    in_lower_case(&mut table.long_prompts);
    in_lower_case(&mut table.tiers);
    Ok(table)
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
