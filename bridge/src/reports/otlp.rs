//! Sends spans to an OTLP/HTTP endpoint.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use subagents_core::text;
use ureq::tls::{RootCerts, TlsConfig};

const RETRY_AFTER: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(2)];
const TRACES_PATH: &str = "/v1/traces";

pub struct Collector {
    client: ureq::Agent,
    url: String,
    headers: Vec<(String, String)>,
}

impl Collector {
    pub fn new(address: &str, headers: &[String]) -> Result<Self> {
        let rest = address.strip_prefix("http://").or(address.strip_prefix("https://"));
        let rest = rest.context("an endpoint starts with http:// or https://")?;
        let has_path = rest.trim_end_matches('/').contains('/');
        let usual = [address.trim_end_matches('/'), TRACES_PATH].concat();
        let url = if has_path { address.into() } else { usual };
        let header = |header: &String| {
            let (name, value) =
                header.split_once([':', '=']).context("a header is written NAME: VALUE")?;
            ensure!(!header.contains(char::is_control), "the header has a control character in it");
            Ok((name.to_owned(), value.trim().to_owned()))
        };
        let headers = headers.iter().map(header).collect::<Result<_>>()?;
        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
        #[expect(deprecated, reason = "the default provider needs a long C build for every target")]
        let ring = rustls::crypto::ring::default_provider();
        let tls = tls.unversioned_rustls_crypto_provider(ring.into());
        let client =
            ureq::Agent::config_builder().tls_config(tls.build()).http_status_as_error(false);
        let client = client.max_redirects(0).timeout_global(Some(Duration::from_secs(60)));
        Ok(Self { client: client.build().into(), url, headers })
    }

    pub fn send(&self, request: &Value) -> Result<()> {
        let (body, mut pauses) = (request.to_string(), RETRY_AFTER.into_iter());
        let mut response = loop {
            let post = self.client.post(&self.url).content_type("application/json");
            let post = self.headers.iter().fold(post, |post, (name, it)| post.header(name, it));
            let sent = post.send(&body);
            let is_transient = match &sent {
                Ok(response) => matches!(response.status().as_u16(), 408 | 429 | 500 | 502..=504),
                Err(error) => matches!(error, ureq::Error::Timeout(_)),
            };
            match pauses.next().filter(|_| is_transient) {
                Some(pause) => std::thread::sleep(pause),
                None => break sent.with_context(|| format!("cannot reach {}", self.url))?,
            }
        };
        let (status, reply) = (response.status().as_u16(), &response.body_mut().read_to_string()?);
        ensure!(status / 100 == 2, "the endpoint answered {status} {}", text::label(reply));

        let partial =
            serde_json::from_str::<Value>(reply).unwrap_or_default()["partialSuccess"].clone();
        // A 64-bit count may come as a number or as a string.
        match partial["rejectedSpans"].to_string().trim_matches('"').parse() {
            Ok(rejected @ 1_u64..) => {
                bail!("the endpoint rejected {rejected} spans: {}", partial["errorMessage"])
            }
            _ => Ok(()),
        }
    }
}
