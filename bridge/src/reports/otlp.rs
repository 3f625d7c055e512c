//! Sends spans to an OTLP/HTTP endpoint, as its specification and its `OTEL_*` variables say.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use subagents_core::text;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};

use crate::system::terminal;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const RETRIES: u32 = 2;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const USUAL_TIMEOUT_MS: u64 = 10_000;
const TRACES_PATH: &str = "/v1/traces";

pub struct Collector {
    client: ureq::Agent,
    url: String,
    headers: Vec<(String, String)>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The one for traces goes before the general one.
fn setting(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

/// From `a=1,b=two%20words`.
fn pairs(list: Option<String>) -> Vec<(String, String)> {
    let decoded = |part: &str| percent_decode_str(part.trim()).decode_utf8_lossy().into_owned();
    let pairs =
        list.iter().flat_map(|list| list.split(',')).filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| (decoded(name), decoded(value))).collect()
}

/// The request, with the user's own attributes on its resource.
pub fn with_resource(mut request: Value) -> Value {
    let named = variable("OTEL_SERVICE_NAME").map(|name| ("service.name".to_owned(), name));
    if let Some(attributes) = request["resourceSpans"][0]["resource"]["attributes"].as_array_mut() {
        for (key, value) in pairs(variable("OTEL_RESOURCE_ATTRIBUTES")).into_iter().chain(named) {
            attributes.retain(|known| known["key"] != key);
            attributes.push(json!({"key": key, "value": {"stringValue": value}}));
        }
    }
    request
}

fn url(given: Option<String>) -> Result<String> {
    let below = |base: &str| {
        let (address, query) = base.split_at(base.find('?').unwrap_or(base.len()));
        [address.trim_end_matches('/'), TRACES_PATH, query].concat()
    };
    let url = match given {
        Some(given) if given.trim_end_matches('/').matches('/').count() > 2 => given,
        Some(given) => below(&given),
        None if setting("PROTOCOL").is_some_and(|it| it == "grpc") => {
            bail!(
                "the `OTEL_*` variables ask for gRPC, and only HTTP is sent; give `--endpoint` an address"
            )
        }
        None => variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").unwrap_or_else(|| {
            below(&setting("ENDPOINT").unwrap_or("http://localhost:4318".into()))
        }),
    };
    ensure!(
        url.starts_with("http://") || url.starts_with("https://"),
        "an endpoint starts with http:// or https://"
    );
    Ok(url)
}

impl Collector {
    pub fn new(address: Option<String>, given_headers: &[String]) -> Result<Self> {
        let mut headers = pairs(setting("HEADERS"));
        for header in given_headers {
            let (name, value) =
                header.split_once([':', '=']).context("a header is written NAME: VALUE")?;
            headers.retain(|(known, _)| !known.eq_ignore_ascii_case(name));
            headers.push((name.to_owned(), value.trim().to_owned()));
        }
        let is_plain =
            |(name, value): &(String, String)| !format!("{name}{value}").contains(char::is_control);
        ensure!(headers.iter().all(is_plain), "the header has a control character in it");
        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
        #[expect(deprecated, reason = "the default provider needs a long C build for every target")]
        let ring = rustls::crypto::ring::default_provider();
        let tls = tls.unversioned_rustls_crypto_provider(ring.into());
        let client =
            ureq::Agent::config_builder().tls_config(tls.build()).http_status_as_error(false);
        let millis = setting("TIMEOUT").and_then(|it| it.parse().ok()).unwrap_or(USUAL_TIMEOUT_MS);
        let client = client
            .max_redirects(0)
            .timeout_global((millis > 0).then(|| Duration::from_millis(millis)));
        Ok(Self { client: client.build().into(), url: url(address)?, headers })
    }

    pub fn send(&self, request: &Value) -> Result<()> {
        let (body, mut tries) = (request.to_string(), 0..RETRIES);
        let mut response = loop {
            let post = self.client.post(&self.url).content_type("application/json");
            let sent = self
                .headers
                .iter()
                .fold(post, |post, (name, it)| post.header(name, it))
                .send(&body);
            let is_transient = match &sent {
                Ok(response) => matches!(response.status().as_u16(), 429 | 502..=504),
                Err(error) => matches!(error, ureq::Error::Timeout(_) | ureq::Error::Io(_)),
            };
            let pause = tries.next().map(|nth| {
                sent.as_ref().ok().and_then(asked_pause).unwrap_or_else(|| backoff(nth))
            });
            match pause.filter(|pause| is_transient && *pause <= LONGEST_PAUSE) {
                Some(pause) => std::thread::sleep(pause),
                None => break sent.with_context(|| format!("cannot reach {}", self.url))?,
            }
        };
        let (status, reply) = (response.status().as_u16(), &response.body_mut().read_to_string()?);
        ensure!(status / 100 == 2, "the endpoint answered {status} {}", text::label(reply));
        let is_protobuf = response.body().mime_type() == Some("application/x-protobuf");
        if reply.trim().is_empty() || is_protobuf {
            return Ok(());
        }
        let parsed = serde_json::from_str::<Value>(reply).ok().filter(Value::is_object);
        let parsed = parsed.with_context(|| {
            format!("{} is no OTLP endpoint: it answered {}", self.url, text::label(reply))
        })?;
        let (partial, message) = (
            &parsed["partialSuccess"],
            parsed["partialSuccess"]["errorMessage"].as_str().unwrap_or_default(),
        );
        // A 64-bit count may come as a number or as a string.
        match partial["rejectedSpans"].to_string().trim_matches('"').parse() {
            Ok(rejected @ 1_u64..) => bail!("the endpoint rejected {rejected} spans: {message}"),
            _ if message.is_empty() => {}
            _ => terminal::complain(&anyhow!("the endpoint warns: {message}")),
        }
        Ok(())
    }
}

/// `Retry-After` is a number of seconds or a date.
fn asked_pause<Body>(response: &Response<Body>) -> Option<Duration> {
    let asked = response.headers().get("retry-after")?.to_str().ok()?;
    let until = || {
        jiff::fmt::rfc2822::parse(asked)
            .ok()
            .map(|date| date.timestamp().duration_since(Timestamp::now()))
    };
    asked
        .parse()
        .ok()
        .map(Duration::from_secs)
        .or_else(|| Some(until()?.try_into().unwrap_or_default()))
}

/// It doubles, and varies by a fifth so that many senders do not come back at once.
fn backoff(nth: u32) -> Duration {
    let jitter = 0.8 + 0.4 * f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX);
    (FIRST_PAUSE * 2_u32.pow(nth)).mul_f64(jitter)
}
