//! Rates from the genai-prices crate. It prices one request at a time, which is too slow for a
//! million, so each rate is found from the price of a few made-up requests.

use std::time::{Duration, SystemTime};

use genai_prices::{PriceCalculation, PriceRequest, Usage, UsageKey};
use subagents_core::Time;

use super::{DAY, Rates, names};
use crate::spending::PERIOD;

/// Serves some models that have no provider of their own in the crate.
const RESELLER: &str = "github-copilot";
/// How many tokens of a kind a made-up request has.
const SAMPLE: f64 = 1000.0;

/// A model that the crate lists.
#[derive(Debug)]
pub struct Listing {
    model: String,
    provider: Option<String>,
    /// Its rates depend on the time of day.
    pub has_hours: bool,
}

pub struct Query<'a> {
    pub tier: Option<&'a str>,
    /// The prompt has more tokens than this. Some models charge more for a long prompt.
    pub prompt_over: u64,
    pub at: Time,
}

impl Listing {
    /// The model as its maker sells it, or else as the reseller does.
    pub fn of(model: &str) -> Option<Self> {
        Self::find(model, None).or_else(|| Self::find(model, Some(RESELLER)))
    }

    /// The model as one provider sells it.
    pub fn at_provider(model: &str, provider: &str) -> Option<Self> {
        Self::find(model, Some(provider))
    }

    fn find(model: &str, provider: Option<&str>) -> Option<Self> {
        let probe = Probe { model, provider, tier: None, prompt: SAMPLE, at: Time(0) };
        if !probe.names_model_exactly() {
            return None;
        }
        let provider = provider.map(str::to_owned);
        Some(Self { model: model.to_owned(), provider, has_hours: probe.varies_over_its_day() })
    }

    pub fn rates(&self, query: &Query) -> Option<Rates> {
        let standard = Probe {
            model: &self.model,
            provider: self.provider.as_deref(),
            tier: None,
            // Just over the threshold, and large enough to contain a sample of cached tokens.
            prompt: (query.prompt_over as f64 + 1.0).max(2.0 * SAMPLE),
            at: query.at,
        };
        // A fee for each request cannot be told from a sum of tokens.
        if (Probe { prompt: 0.0, ..standard }).total(&[])? > 0.0 {
            return None;
        }
        let probe = Probe { tier: query.tier, ..standard };
        // The crate gives the standard price for a tier that it does not know.
        if query.tier.is_some() && probe.total(&[]) == standard.total(&[]) {
            return None;
        }
        rates_of(probe)
    }
}

fn rates_of(probe: Probe) -> Option<Rates> {
    let base = probe.total(&[])?;
    let input = base * 1e6 / probe.prompt;
    // Cached tokens are among the input's, so a sample of them shows how far their rate is from it.
    let [cache_read, cache_write, cache_write_1h] = [
        probe.rate_added_by(&[UsageKey::CACHE_READ_TOKENS], base),
        probe.rate_added_by(&[UsageKey::CACHE_WRITE_TOKENS], base),
        probe.rate_added_by(&[UsageKey::CACHE_WRITE_TOKENS, UsageKey::CACHE_WRITE_1H_TOKENS], base),
    ]
    .map(|difference| Some(round(input + difference?)));
    let output = round(probe.rate_added_by(&[UsageKey::OUTPUT_TOKENS], base)?);
    let rates = Rates { input: round(input), output, cache_read, cache_write, cache_write_1h };
    // A model that the crate lists without a price is not free.
    (rates.input > 0.0).then_some(rates)
}

/// A made-up request.
#[derive(Clone, Copy)]
struct Probe<'a> {
    model: &'a str,
    provider: Option<&'a str>,
    tier: Option<&'a str>,
    /// In tokens.
    prompt: f64,
    at: Time,
}

impl Probe<'_> {
    /// Prices the prompt, together with a sample of each of these kinds of token.
    fn price(&self, sampled: &[UsageKey]) -> Option<PriceCalculation> {
        let mut usage = Usage::from([(UsageKey::INPUT_TOKENS, self.prompt)]);
        for kind in sampled {
            usage.insert(kind.clone(), SAMPLE);
        }
        let at = SystemTime::UNIX_EPOCH + Duration::from_micros(self.at.0.max(0).unsigned_abs());
        let mut request = PriceRequest::new(self.model, &usage).with_timestamp(at);
        if let Some(provider) = self.provider {
            request = request.with_provider_id(provider);
        }
        if let Some(tier) = self.tier {
            request = request.with_price_context("service_tier", tier);
        }
        genai_prices::calculate(&request).ok()
    }

    fn total(&self, sampled: &[UsageKey]) -> Option<f64> {
        Some(self.price(sampled)?.total_price)
    }

    /// What the sample adds to the `base` price of the prompt alone, per million tokens.
    fn rate_added_by(&self, sampled: &[UsageKey], base: f64) -> Option<f64> {
        Some((self.total(sampled)? - base) * 1e6 / SAMPLE)
    }

    /// Asked of the epoch's first day, on which no dated price hides the hours.
    fn varies_over_its_day(&self) -> bool {
        let sampled = [UsageKey::OUTPUT_TOKENS];
        let first = self.total(&sampled);
        let mut later = (1..DAY / PERIOD).map(|nth| Time(self.at.0 + nth * PERIOD));
        later.any(|at| Probe { at, ..*self }.total(&sampled) != first)
    }

    /// The crate also matches a name by its start or by a part, which would be a guess.
    fn names_model_exactly(&self) -> bool {
        let Some(found) = self.price(&[]) else { return false };
        let listed = names::plain(&found.model_id);
        let ours = names::plain(self.model);
        if ["", "-0", "-latest"].iter().any(|end| listed.strip_suffix(end) == Some(&ours)) {
            return true;
        }
        // The names differ, so ours is an alias or was matched by a part. An alias stops matching
        // when text is added to it, and a match by a part does not.
        let longer = Probe { model: &format!("{}-other", self.model), ..*self };
        longer.price(&[]).is_none_or(|other| other.model_id != found.model_id)
    }
}

fn round(rate: f64) -> f64 {
    (rate * 1e6).round() / 1e6
}
