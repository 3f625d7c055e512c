//! Sends spans to an OTLP/HTTP endpoint, as its specification and its `OTEL_*` variables say.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use subagents_core::text;
use ureq::Body;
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

/// An exporter setting. The variable for traces takes precedence over the general one.
fn setting(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

/// Parses a variable such as `a=1,b=two%20words`.
fn parse_pairs(list: Option<String>) -> Vec<(String, String)> {
    list.unwrap_or_default()
        .split(',')
        .filter_map(|pair| pair.split_once('='))
        .map(|(name, value)| (percent_decode(name), percent_decode(value)))
        .collect()
}

fn percent_decode(text: &str) -> String {
    percent_decode_str(text.trim()).decode_utf8_lossy().into_owned()
}

/// The request, with the user's own attributes on its resource.
pub fn with_resource(mut request: Value) -> Value {
    let mut users_attributes = parse_pairs(variable("OTEL_RESOURCE_ATTRIBUTES"));
    if let Some(name) = variable("OTEL_SERVICE_NAME") {
        users_attributes.push(("service.name".to_owned(), name));
    }
    if let Some(attributes) = request["resourceSpans"][0]["resource"]["attributes"].as_array_mut() {
        for (key, value) in users_attributes {
            attributes.retain(|known| known["key"] != key);
            attributes.push(json!({"key": key, "value": {"stringValue": value}}));
        }
    }
    request
}

fn url(given: Option<String>) -> Result<String> {
    let url = match given {
        Some(given) if has_path(&given) => given,
        Some(given) => with_traces_path(&given),
        None => url_from_variables()?,
    };
    ensure!(
        url.starts_with("http://") || url.starts_with("https://"),
        "an endpoint starts with http:// or https://"
    );
    Ok(url)
}

fn url_from_variables() -> Result<String> {
    if setting("PROTOCOL").is_some_and(|protocol| protocol == "grpc") {
        bail!(
            "the `OTEL_*` variables ask for gRPC, and only HTTP is sent; give `--endpoint` an address"
        );
    }
    if let Some(url) = variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") {
        return Ok(url);
    }
    Ok(with_traces_path(&setting("ENDPOINT").unwrap_or("http://localhost:4318".into())))
}

/// Whether a URL has a slash besides the two after its scheme, and any at its end.
fn has_path(url: &str) -> bool {
    url.trim_end_matches('/').matches('/').count() > 2
}

fn with_traces_path(base: &str) -> String {
    let (address, query) = base.split_at(base.find('?').unwrap_or(base.len()));
    [address.trim_end_matches('/'), TRACES_PATH, query].concat()
}

/// The headers of the variables, overridden by those `given` as `NAME: VALUE`.
fn headers(given: &[String]) -> Result<Vec<(String, String)>> {
    let mut headers = parse_pairs(setting("HEADERS"));
    for header in given {
        let (name, value) =
            header.split_once([':', '=']).context("a header is written NAME: VALUE")?;
        headers.retain(|(known, _)| !known.eq_ignore_ascii_case(name));
        headers.push((name.to_owned(), value.trim().to_owned()));
    }
    for (name, value) in &headers {
        let has_control = name.contains(char::is_control) || value.contains(char::is_control);
        ensure!(!has_control, "the header has a control character in it");
    }
    Ok(headers)
}

fn client() -> ureq::Agent {
    #[expect(deprecated, reason = "the default provider needs a long C build for every target")]
    let ring = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(ring.into())
        .build();

    // A timeout of 0 means none.
    let millis =
        setting("TIMEOUT").and_then(|value| value.parse().ok()).unwrap_or(USUAL_TIMEOUT_MS);
    let timeout = (millis > 0).then(|| Duration::from_millis(millis));

    ureq::Agent::config_builder()
        .tls_config(tls)
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_global(timeout)
        .build()
        .into()
}

impl Collector {
    pub fn new(address: Option<String>, given_headers: &[String]) -> Result<Self> {
        let headers = headers(given_headers)?;
        Ok(Self { client: client(), url: url(address)?, headers })
    }

    pub fn send(&self, request: &Value) -> Result<()> {
        let mut response = self
            .post_with_retries(&request.to_string())
            .with_context(|| format!("cannot reach {}", self.url))?;
        let status = response.status().as_u16();
        let reply = response.body_mut().read_to_string()?;
        ensure!(status / 100 == 2, "the endpoint answered {status} {}", text::label(&reply));

        let is_protobuf = response.body().mime_type() == Some("application/x-protobuf");
        if reply.trim().is_empty() || is_protobuf {
            return Ok(());
        }
        let Ok(parsed @ Value::Object(_)) = serde_json::from_str(&reply) else {
            bail!("{} is no OTLP endpoint: it answered {}", self.url, text::label(&reply));
        };
        check_partial_success(&parsed["partialSuccess"])
    }

    fn post_with_retries(&self, body: &str) -> Result<Response<Body>, ureq::Error> {
        for retry in 0..RETRIES {
            let outcome = self.post(body);
            let pause = match &outcome {
                Ok(response) if matches!(response.status().as_u16(), 429 | 502..=504) => {
                    retry_after(response).unwrap_or_else(|| backoff(retry))
                }
                Err(ureq::Error::Timeout(_) | ureq::Error::Io(_)) => backoff(retry),
                _ => return outcome,
            };
            if pause > LONGEST_PAUSE {
                return outcome;
            }
            std::thread::sleep(pause);
        }
        self.post(body)
    }

    fn post(&self, body: &str) -> Result<Response<Body>, ureq::Error> {
        let mut post = self.client.post(&self.url).content_type("application/json");
        for (name, value) in &self.headers {
            post = post.header(name, value);
        }
        post.send(body)
    }
}

/// Fails if the endpoint rejected any span, and passes on its warning if it has one.
fn check_partial_success(partial: &Value) -> Result<()> {
    let message = partial["errorMessage"].as_str().unwrap_or_default();
    // A 64-bit count may come as a number or as a string.
    let rejected: u64 = partial["rejectedSpans"].to_string().trim_matches('"').parse().unwrap_or(0);
    if rejected > 0 {
        bail!("the endpoint rejected {rejected} spans: {message}");
    }
    if !message.is_empty() {
        terminal::complain(&anyhow!("the endpoint warns: {message}"));
    }
    Ok(())
}

/// The `Retry-After` header, which is a number of seconds or a date.
fn retry_after(response: &Response<Body>) -> Option<Duration> {
    let value = response.headers().get("retry-after")?.to_str().ok()?;
    if let Ok(seconds) = value.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = jiff::fmt::rfc2822::parse(value).ok()?;
    // A date in the past means no pause.
    Some(date.timestamp().duration_since(Timestamp::now()).try_into().unwrap_or_default())
}

/// The pause doubles with each retry, and varies by a fifth so that many senders do not come back
/// at once.
fn backoff(retry: u32) -> Duration {
    let jitter = 0.8 + 0.4 * f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX);
    (FIRST_PAUSE * 2_u32.pow(retry)).mul_f64(jitter)
}
