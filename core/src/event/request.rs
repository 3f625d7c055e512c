//! Requests to a model, with all that their price depends on.

use serde::{Deserialize, Serialize};

use super::Tokens;
use crate::{is_default, limits};

/// The sizes of prompt past which some model costs more.
const LONG_PROMPTS: [u64; 9] =
    [32_000, 100_000, 128_000, 199_999, 200_000, 256_000, 272_000, 512_000, 524_288];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelRequest {
    /// The same in every copy of this request, and in no other. Empty where there are no copies.
    #[serde(skip_serializing_if = "is_default")]
    pub id: String,
    /// The conversation whose `CostTotal` covers this request.
    #[serde(skip_serializing_if = "is_default")]
    pub billed_to: Option<String>,
    #[serde(flatten)]
    pub charge: Charge,
}

/// A harness's own total of the cost of a conversation and its children, by model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CostTotal {
    pub conversation: String,
    /// A later total replaces this one if it has the same mark, and otherwise adds to it.
    pub counted_from: i64,
    pub charges: Vec<Charge>,
}

/// What was used at one price.
#[derive(Debug, Clone, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(default)]
pub struct Charge {
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<String>,
    /// Words for what was not standard, such as `fast`, `priority` or `us`.
    #[serde(skip_serializing_if = "is_default")]
    pub tier: String,
    /// Each prompt had more tokens than this.
    #[serde(skip_serializing_if = "is_default")]
    pub prompt_over: u64,
    pub tokens: Tokens,
    /// How many of the tokens written to the cache stay there for an hour.
    #[serde(skip_serializing_if = "is_default")]
    pub cache_write_1h: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub web_searches: u64,
    /// The harness's own figure.
    #[serde(skip_serializing_if = "is_default")]
    pub cost_usd: Option<f64>,
    /// `cost_usd` is our share of a total that the harness gave.
    #[serde(skip_serializing_if = "is_default")]
    pub is_share: bool,
}

impl Charge {
    /// The charge for one request.
    pub fn of(model: Option<String>, tokens: Tokens) -> Self {
        let prompt = Tokens { output: None, ..tokens }.total();
        let prompt_over = LONG_PROMPTS.into_iter().rfind(|size| prompt > *size).unwrap_or(0);
        Self { model, prompt_over, tokens, ..Self::default() }
    }

    /// Adds this charge to the entry of `charges` that has the same price, or as a new entry.
    pub fn add_to(self, charges: &mut Vec<Self>) {
        if let Some(alike) = charges.iter_mut().find(|charge| charge.has_same_price(&self)) {
            alike.add(&self);
        } else if charges.len() < limits::CHARGES {
            charges.push(self);
        }
    }

    fn has_same_price(&self, other: &Self) -> bool {
        self.model == other.model
            && self.tier == other.tier
            && self.prompt_over == other.prompt_over
            && self.cost_usd.is_some() == other.cost_usd.is_some()
            && self.is_share == other.is_share
    }

    /// The cost, if the harness stated it for this very charge.
    fn stated_cost(&self) -> Option<f64> {
        if self.is_share { None } else { self.cost_usd }
    }

    pub fn add(&mut self, more: &Self) {
        self.tokens = self.tokens + more.tokens;
        self.cache_write_1h = self.cache_write_1h.saturating_add(more.cache_write_1h);
        self.web_searches = self.web_searches.saturating_add(more.web_searches);
        self.cost_usd = self.cost_usd.into_iter().chain(more.cost_usd).reduce(|a, b| a + b);
    }

    pub fn tokens_of<'a>(charges: impl IntoIterator<Item = &'a Self>) -> Option<Tokens> {
        charges.into_iter().map(|charge| charge.tokens).reduce(|a, b| a + b)
    }
}

impl super::Usage {
    /// An agent's totals, given all its charges.
    pub fn of(charges: Vec<Charge>) -> Self {
        let tokens = Charge::tokens_of(&charges);
        let cost_usd =
            if charges.is_empty() { None } else { charges.iter().map(Charge::stated_cost).sum() };
        Self { tokens, cost_usd, charges, ..Self::default() }
    }
}
