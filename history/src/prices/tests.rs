use std::time::Duration;

use genai_prices::{Calculator, PriceRequest, Usage, UsageKey};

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
        (of("us.anthropic.claude-haiku-4-5-20251001-v1:0", ""), Some(1.1)),
        (of("global.anthropic.claude-haiku-4-5-20251001-v1:0", ""), Some(1.0)),
        (of("us.anthropic.claude-sonnet-4-20250514-v1:0", ""), Some(3.0)),
        (of("amazon-bedrock/eu.anthropic.claude-opus-5-6[1m]", ""), Some(4.4)),
        (of("global.anthropic.claude-opus-5-6", ""), Some(4.0)),
        (of("us.openai.gpt-6.2-sol", ""), Some(2.2)),
        (of("us.amazon.nova-pro-v1:0", ""), Some(0.8)),
        (of("us.anthropic.claude-opus-5-7", ""), None),
        (of("my-proxy/claude-opus-4-8", ""), Some(5.0)),
        (of("gpt-6.3-astra", "priority"), Some(16.0)),
        (of("gpt-6.3-astra", "flex"), Some(4.0)),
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
    let own = "\u{feff}[models.Claude-Opus-4-5]\r\ninput = 1\r\noutput = 10\r\ncache_read = 0\r\n";
    assert_eq!(Prices::new(own).unwrap().estimate("claude-opus-4-5", USED), Some(2.0));
    for (file, named) in [
        ("models.a = { input = -1, output = 1 }", "a price of a"),
        ("models.a = { input = 1, ouput = 1 }", "ouput"),
        ("version = 2", "version 2"),
    ] {
        assert!(Prices::new(file).unwrap_err().to_string().contains(named), "{file}");
    }
}

/// Finds a threshold or an hour that a new release of the crate has and we do not follow.
#[test]
#[ignore = "slow"]
fn every_model_costs_what_genai_prices_says_at_each_size_and_hour() {
    let prices = Prices::new("").unwrap();
    let midnight = 1_798_502_400;
    let sizes =
        [5_000, 33_000, 101_000, 129_000, 200_000, 200_001, 257_000, 273_000, 513_000, 990_000];
    // Each size is asked for at another time of day.
    let minutes = [0, 29, 31, 61, 239, 241, 361, 601, 989, 991];
    let mut compared = 0;
    for provider in Calculator::bundled().providers() {
        for model in provider.models() {
            let name = format!("{}/{}", provider.id(), model.id());
            let is_ours = prices.built_in.models.contains_key(without_fast_mode(&plain(&name)).0);
            let is_bedrock = names::served(&name).is_some_and(|served| served.provider == "aws");
            if is_ours || plain(&name).ends_with("-fast") || is_bedrock != (provider.id() == "aws")
            {
                continue;
            }
            for (size, minute) in sizes.into_iter().zip(minutes) {
                let at = SystemTime::UNIX_EPOCH + Duration::from_secs(midnight + minute * 60);
                let usage = Usage::from([
                    (UsageKey::INPUT_TOKENS, size as f64),
                    (UsageKey::OUTPUT_TOKENS, 1000.0),
                ]);
                let request = PriceRequest::new(model.id(), &usage).with_provider_id(provider.id());
                let Ok(listed) = genai_prices::calculate(&request.with_timestamp(at)) else {
                    continue;
                };
                let tokens = Tokens { input: Some(size), output: Some(1000), ..Tokens::default() };
                let charge = Charge::of(Some(name.clone()), tokens);
                // A model that is listed without a price is not free.
                if let Some(usd) = prices.price(&charge, Time::from_system(at))
                    && listed.input_price > 0.0
                {
                    let wanted = listed.total_price;
                    assert!((usd - wanted).abs() < 1e-5, "{name}, {size}: {usd}, not {wanted}");
                    compared += 1;
                }
            }
        }
    }
    assert!(compared > 15_000, "{compared}");
}
