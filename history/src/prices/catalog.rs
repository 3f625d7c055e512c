//! Rates from the genai-prices crate. It prices one request at a time, which is too slow for a
//! million, so each rate is found from the price of a few made-up requests.

use std::time::{Duration, SystemTime};

use genai_prices::{PriceCalculation, PriceRequest, Usage, UsageKey};

use super::{Rates, names};

/// Serves some models that have no provider of their own in the crate.
const RESELLER: &str = "github-copilot";
/// How many tokens of a kind a made-up request has.
const SAMPLE: f64 = 1000.0;
const DAY_SECS: u64 = 86_400;

pub struct Query<'a> {
    pub model: &'a str,
    pub tier: Option<&'a str>,
    /// The prompt has more tokens than this. Some models charge more for a long prompt.
    pub prompt_over: u64,
    /// Since the Unix epoch.
    pub day: i64,
}

pub fn rates(query: &Query) -> Option<Rates> {
    let midnight = query.day.max(0).unsigned_abs().saturating_mul(DAY_SECS);
    let direct = Probe {
        model: query.model,
        provider: None,
        tier: None,
        // Over the threshold, and large enough to contain a sample of cached tokens.
        prompt: query.prompt_over as f64 + 2.0 * SAMPLE,
        at: SystemTime::UNIX_EPOCH + Duration::from_secs(midnight + DAY_SECS / 2),
    };
    let resold = Probe { provider: Some(RESELLER), ..direct };
    let standard = [direct, resold].into_iter().find(Probe::names_model_exactly)?;

    let probe = Probe { tier: query.tier, ..standard };
    let base = probe.total(&[])?;
    // The crate gives the standard price for a tier that it does not know.
    if query.tier.is_some() && Some(base) == standard.total(&[]) {
        return None;
    }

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
    at: SystemTime,
}

impl Probe<'_> {
    /// Prices the prompt, together with a sample of each of these kinds of token.
    fn price(&self, sampled: &[UsageKey]) -> Option<PriceCalculation> {
        let mut usage = Usage::from([(UsageKey::INPUT_TOKENS, self.prompt)]);
        for kind in sampled {
            usage.insert(kind.clone(), SAMPLE);
        }
        let mut request = PriceRequest::new(self.model, &usage).with_timestamp(self.at);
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

    /// The crate also matches a name by its start or by a part, which would be a guess.
    fn names_model_exactly(&self) -> bool {
        let Some(found) = self.price(&[]) else { return false };
        let plain = names::plain(&found.model_id);
        if ["", "-0", "-latest"].iter().any(|end| plain.strip_suffix(end) == Some(self.model)) {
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
