//! The dated price table behind estimates, and the user's changes to it.

use std::collections::BTreeMap;

use serde::Deserialize;
use subagents_core::event::Tokens;

const VERSION: i64 = 1;

#[derive(Debug, Clone)]
pub struct Prices {
    /// The date of the built-in table.
    pub as_of: String,
    /// The user's file changes or adds some.
    pub overridden: bool,
    models: BTreeMap<String, Rates>,
}

#[derive(Debug, thiserror::Error)]
pub enum PricesError {
    #[error(transparent)]
    Syntax(#[from] toml::de::Error),
    #[error("it has version {0}, and this program reads version {VERSION}")]
    Version(i64),
    #[error("a price of {0} is not a number of dollars from zero up")]
    Rate(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    version: Option<i64>,
    as_of: Option<toml::value::Datetime>,
    #[serde(default)]
    models: BTreeMap<String, Rates>,
}

/// Dollars per million tokens.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rates {
    input: f64,
    output: f64,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
}

impl Rates {
    fn by_kind(self) -> [Option<f64>; 4] {
        [Some(self.input), Some(self.output), self.cache_read, self.cache_write]
    }
}

impl Prices {
    /// The built-in table, with the models in the user's file put over it.
    pub fn new(users_file: &str) -> Result<Self, PricesError> {
        let (built_in, own) = (parse(include_str!("../prices.toml"))?, parse(users_file)?);
        let overridden = !own.models.is_empty();
        let models = built_in.models.into_iter().chain(own.models);
        Ok(Self {
            as_of: built_in.as_of.map(|date| date.to_string()).unwrap_or_default(),
            overridden,
            models: models.map(|(name, rates)| (name.trim().to_lowercase(), rates)).collect(),
        })
    }

    /// None unless the model is listed and every kind of token that it used has a price.
    pub fn estimate(&self, model: &str, tokens: Tokens) -> Option<f64> {
        let model = model.to_lowercase();
        let rates = self.models.get(&model).or_else(|| self.models.get(family(&model)))?;
        let (input, output) = (tokens.input?, tokens.output?);
        let counts =
            [input, output, tokens.cache_read.unwrap_or(0), tokens.cache_write.unwrap_or(0)];
        let used = counts.into_iter().zip(rates.by_kind()).filter(|(count, _)| *count > 0);
        used.map(|(count, rate)| Some(count as f64 * rate? / 1e6))
            .try_fold(0.0, |sum, part| Some(sum + part?))
    }
}

fn parse(text: &str) -> Result<Table, PricesError> {
    let table: Table = toml::from_str(text)?;
    if let Some(version) = table.version.filter(|version| *version != VERSION) {
        return Err(PricesError::Version(version));
    }
    let is_sound = |rates: &Rates| {
        rates.by_kind().into_iter().flatten().all(|rate| rate.is_finite() && rate >= 0.0)
    };
    match table.models.iter().find(|(_, rates)| !is_sound(rates)) {
        Some((model, _)) => Err(PricesError::Rate(model.clone())),
        None => Ok(table),
    }
}

/// `claude-opus-5` for `anthropic/claude-opus-5-20260101[1m]`. A merely similar name is no match.
fn family(model: &str) -> &str {
    let name = model.rsplit('/').next().unwrap_or(model);
    let name = name.split(['[', '@']).next().unwrap_or(name);
    match name.rsplit_once('-') {
        Some((undated, date)) if date.len() == 8 && date.bytes().all(|b| b.is_ascii_digit()) => {
            undated
        }
        _ => name,
    }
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
