//! Tokens and cost.

use serde::{Deserialize, Serialize};

use super::Charge;

/// An agent's own totals so far, without its children's.
#[derive(Debug, Clone, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<Tokens>,
    /// The tokens in the agent's latest model request and reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_limit: Option<u64>,
    /// The harness's own figure, never our estimate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// The tokens by what they cost, where the agent's model requests are known.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub charges: Vec<Charge>,
    /// How far the agent's transcript has been counted, in the adapter's own words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bookmark: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Tokens {
    pub input: Option<u64>,
    pub output: Option<u64>,
    pub cache_read: Option<u64>,
    pub cache_write: Option<u64>,
}

impl Tokens {
    /// What is left of each kind, which is never below zero.
    pub fn less(self, other: Self) -> Self {
        Self {
            input: subtract_known(self.input, other.input),
            output: subtract_known(self.output, other.output),
            cache_read: subtract_known(self.cache_read, other.cache_read),
            cache_write: subtract_known(self.cache_write, other.cache_write),
        }
    }

    pub fn total(self) -> u64 {
        let kinds = [self.input, self.output, self.cache_read, self.cache_write];
        kinds.into_iter().flatten().fold(0, u64::saturating_add)
    }
}

impl std::ops::Add for Tokens {
    type Output = Self;

    /// A kind that neither side knows stays unknown.
    fn add(self, other: Self) -> Self {
        Self {
            input: add_known(self.input, other.input),
            output: add_known(self.output, other.output),
            cache_read: add_known(self.cache_read, other.cache_read),
            cache_write: add_known(self.cache_write, other.cache_write),
        }
    }
}

fn subtract_known(count: Option<u64>, taken: Option<u64>) -> Option<u64> {
    Some(count?.saturating_sub(taken.unwrap_or(0)))
}

fn add_known(left: Option<u64>, right: Option<u64>) -> Option<u64> {
    match (left, right) {
        (Some(left), Some(right)) => Some(left.saturating_add(right)),
        _ => left.or(right),
    }
}
