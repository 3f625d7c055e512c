//! Runs a real harness against the mock model and keeps what it reports. See `scripts/record`.

mod scenario;
mod scrub;
mod subjects;
mod tap;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail};

use scenario::Scenario;

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args.as_slice() {
        [command, file, ..] if command == "tap" => tap::append(Path::new(file)),
        [harness, only @ ..] => record(harness, only),
        [] => bail!("usage: scripts/record HARNESS [SCENARIO…]"),
    }
}

fn record(harness: &str, only: &[String]) -> Result<()> {
    let subject = subjects::named(harness)?;
    let file = testkit::harness::recorded(harness, "scenarios").with_extension("json");
    let scenarios: BTreeMap<String, Scenario> = serde_json::from_slice(&std::fs::read(&file)?)
        .with_context(|| format!("reading {}", file.display()))?;
    if let Some(unknown) = only.iter().find(|name| !scenarios.contains_key(*name)) {
        bail!("{} has no scenario {unknown:?}", file.display());
    }
    for (name, scenario) in scenarios {
        if only.is_empty() || only.contains(&name) {
            eprintln!("Recording {harness}/{name}");
            let folder = testkit::harness::recorded(harness, "captures").join(name);
            scenario.record(subject, &folder)?;
        }
    }
    Ok(())
}
