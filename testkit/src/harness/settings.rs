//! Proves that a harness runs on its defaults: a setting that makes a test easier would hide what
//! users meet.

use std::fs;

use regex_lite::Regex;
use serde_json::Value;

use crate::Sandbox;
use crate::sandbox::files_below;

/// The only reasons for which a test may change a setting.
#[derive(Debug, Clone, Copy)]
pub enum Purpose {
    Endpoint,
    Key,
    FirstRun,
    Trust,
    Telemetry,
    Updates,
    /// Turns on the extension without which the harness has no subagents.
    SubagentExtension,
}

/// A variable's name, or `FILE:DOTTED.KEY` with the file below the home. `*` matches any text.
pub type Setting = (&'static str, Purpose);

/// The settings in the sandbox that are not among the `allowed`.
pub fn unexplained(sandbox: &Sandbox, allowed: &[Setting]) -> Vec<String> {
    let patterns: Vec<_> = allowed.iter().map(|(name, _purpose)| pattern(name)).collect();
    let mut names = all(sandbox);
    names.retain(|name| !patterns.iter().any(|pattern| pattern.is_match(name)));
    names
}

fn pattern(name: &str) -> Regex {
    let parts: Vec<_> = name.split('*').map(regex_lite::escape).collect();
    Regex::new(&format!("^{}$", parts.join(".*"))).expect("a valid pattern")
}

/// The name of every variable, key and file that a new sandbox does not have.
fn all(sandbox: &Sandbox) -> Vec<String> {
    let plain = Sandbox::new();
    let added = sandbox.env().keys().filter(|name| !plain.env().contains_key(*name));
    let mut names: Vec<_> = added.map(|name| name.display().to_string()).collect();
    for file in [sandbox.home(), sandbox.project()].iter().flat_map(|folder| files_below(folder)) {
        let text = fs::read_to_string(&file).unwrap_or_default();
        let name = file.strip_prefix(sandbox.home()).unwrap_or(&file).display().to_string();
        let value = match name.rsplit('.').next() {
            Some("json") => serde_json::from_str(&text).expect("JSON"),
            Some("toml") => toml::from_str(&text).expect("TOML"),
            Some("yaml") => serde_norway::from_str(&text).expect("YAML"),
            _ => Value::Null,
        };
        keys(&value, name, ':', &mut names);
    }
    names
}

/// Adds the dotted path of every leaf of `value` to `found`.
fn keys(value: &Value, path: String, separator: char, found: &mut Vec<String>) {
    match value.as_object() {
        Some(fields) => {
            for (name, value) in fields {
                keys(value, format!("{path}{separator}{name}"), '.', found);
            }
        }
        None => found.push(path),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_a_key_or_a_file_without_a_purpose_is_found() {
        let mut sandbox = Sandbox::new();
        sandbox.set("URL", "x").set("EASY_MODE", "1");
        sandbox.write("home/a.toml", "model = 'x'\n[projects.'/p']\ntrust = true");
        sandbox.write("home/rules.md", "");
        let allowed = [("URL", Purpose::Endpoint), ("a.toml:projects.*.trust", Purpose::Trust)];
        assert_eq!(unexplained(&sandbox, &allowed), ["EASY_MODE", "a.toml:model", "rules.md"]);
    }
}
