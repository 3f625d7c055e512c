//! Rates from the genai-prices crate. It prices one request at a time, which is too slow for a
//! million, so each rate is found from the price of a few made-up ones.

use std::time::{Duration, SystemTime};

use genai_prices::{PriceCalculation, PriceRequest, Usage, UsageKey};

use super::{Rates, names};

/// Serves some models that have no provider of their own in the set.
const RESELLER: &str = "github-copilot";
const SAMPLE: f64 = 1000.0;

pub struct Query<'a> {
    pub model: &'a str,
    pub tier: Option<&'a str>,
    pub prompt_over: u64,
    /// Since the Unix epoch.
    pub day: i64,
}

pub fn rates(query: &Query) -> Option<Rates> {
    let prompt = query.prompt_over as f64 + 2.0 * SAMPLE;
    let noon = Duration::from_secs(query.day.max(0).unsigned_abs().saturating_mul(86_400) + 43_200);
    let price = |model: &str, provider: Option<&str>, tier: Option<&str>, parts: &[UsageKey]| {
        let mut usage = Usage::from([(UsageKey::INPUT_TOKENS, prompt)]);
        parts.iter().for_each(|part| _ = usage.insert(part.clone(), SAMPLE));
        let mut request =
            PriceRequest::new(model, &usage).with_timestamp(SystemTime::UNIX_EPOCH + noon);
        if let Some(provider) = provider {
            request = request.with_provider_id(provider);
        }
        if let Some(tier) = tier {
            request = request.with_price_context("service_tier", tier);
        }
        genai_prices::calculate(&request).ok()
    };
    // The set also matches a name by its start or a part, which would be a guess.
    let is_exact = |provider: &Option<&str>| {
        let found = |model: &str| {
            price(model, *provider, None, &[]).map(|it: PriceCalculation| it.model_id)
        };
        found(query.model).is_some_and(|id| {
            let plain = names::plain(&id);
            ["", "-0", "-latest"].iter().any(|end| plain.strip_suffix(end) == Some(query.model))
                || found(&format!("{}-other", query.model)) != Some(id)
        })
    };
    let provider = [None, Some(RESELLER)].into_iter().find(is_exact)?;
    let total =
        |tier, parts: &[UsageKey]| Some(price(query.model, provider, tier, parts)?.total_price);
    let base = total(query.tier, &[])?;
    // It gives the standard price for a tier that it does not know.
    if query.tier.is_some() && Some(base) == total(None, &[]) {
        return None;
    }
    let round = |rate: f64| (rate * 1e6).round() / 1e6;
    let more = |parts: &[UsageKey]| Some((total(query.tier, parts)? - base) * 1e6 / SAMPLE);
    let input = base * 1e6 / prompt;
    // Cached tokens are among the input's, so they take the place of others.
    let cached = |parts: &[UsageKey]| more(parts).map(|more| round(input + more));
    let rates = Rates {
        input: round(input),
        output: round(more(&[UsageKey::OUTPUT_TOKENS])?),
        cache_read: cached(&[UsageKey::CACHE_READ_TOKENS]),
        cache_write: cached(&[UsageKey::CACHE_WRITE_TOKENS]),
        cache_write_1h: cached(&[UsageKey::CACHE_WRITE_TOKENS, UsageKey::CACHE_WRITE_1H_TOKENS]),
    };
    // A model that it lists without a price is not free.
    (rates.input > 0.0).then_some(rates)
}
