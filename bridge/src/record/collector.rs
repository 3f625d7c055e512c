//! Sends spans to an OTLP/HTTP endpoint through `curl`, which has the system's TLS and proxies.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use subagents_core::text;

const TRACES_PATH: &str = "/v1/traces";

pub struct Collector {
    /// A curl configuration. It goes by standard input, which keeps keys out of `ps`.
    settings: String,
}

impl Collector {
    pub fn new(address: &str, headers: &[String]) -> Result<Self> {
        let rest = address.strip_prefix("http://").or(address.strip_prefix("https://"));
        let rest = rest.context("an endpoint starts with http:// or https://")?;
        let has_path = rest.trim_end_matches('/').contains('/');
        let url = if has_path {
            address.into()
        } else {
            [address.trim_end_matches('/'), TRACES_PATH].concat()
        };
        let mut settings =
            setting("url", &url)? + &setting("header", "Content-Type: application/json")?;
        for header in headers {
            let (name, value) =
                header.split_once([':', '=']).context("a header is written NAME: VALUE")?;
            settings += &setting("header", &format!("{name}: {}", value.trim()))?;
        }
        Ok(Self { settings })
    }

    pub fn send(&self, request: &Value) -> Result<()> {
        let mut body = tempfile::NamedTempFile::new()?;
        body.write_all(request.to_string().as_bytes())?;
        let mut curl = Command::new("curl")
            .args(["--disable", "--silent", "--show-error", "--globoff", "--config", "-"])
            .args(["--max-time", "60", "--retry", "2", "--write-out", "\n%{http_code}"])
            .arg("--data-binary")
            .arg(format!("@{}", body.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .context("sending to an endpoint needs `curl` on the PATH")?;
        curl.stdin.take().context("curl has no input")?.write_all(self.settings.as_bytes())?;
        let output = curl.wait_with_output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        let reply = String::from_utf8_lossy(&output.stdout);
        let (reply, status) = reply.rsplit_once('\n').unwrap_or_default();
        ensure!(status.starts_with('2'), "the endpoint answered {status} {}", text::label(reply));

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

fn setting(name: &str, value: &str) -> Result<String> {
    ensure!(!value.contains(char::is_control), "the {name} has a control character in it");
    Ok(format!("{name} = \"{}\"\n", value.replace('\\', "\\\\").replace('"', "\\\"")))
}
