//! The one configuration file. `docs/configuration.md` describes each key.

use std::collections::BTreeMap;
use std::time::Duration;
use std::{fmt, fs};

use anyhow::{Context, Result, anyhow};
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use subagents_core::event::Origin;
use subagents_core::tree::{self, Agent};
use subagents_core::{limits, wire};
use subagents_history::Retention;

use crate::system::{System, files, terminal};

const SECTIONS: [&str; 6] = ["sidebar", "keys", "notify", "warn", "stop", "history"];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Config {
    pub sidebar: Sidebar,
    pub keys: Keys,
    pub notify: Notify,
    pub warn: Warn,
    pub stop: Stop,
    pub history: History,
    /// By the harness's name.
    pub harnesses: BTreeMap<String, Harness>,
}

/// The name of a known table. serde's `flatten` would take any name, and lose the line of a mistake.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Section(String);

impl TryFrom<String> for Section {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let harnesses = subagents_harness::ALL.iter().filter(|adapter| adapter.has_settings);
        let mut known = SECTIONS.to_vec();
        known.extend(harnesses.map(|adapter| adapter.name));
        if !known.contains(&name.as_str()) {
            return Err(format!(
                "unknown field `{name}`, expected one of `{}`",
                known.join("`, `")
            ));
        }
        Ok(Self(name))
    }
}

impl<'de> Visitor<'de> for Config {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("tables of settings")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut tables: A) -> Result<Self, A::Error> {
        while let Some(Section(name)) = tables.next_key()? {
            match name.as_str() {
                "sidebar" => self.sidebar = tables.next_value()?,
                "keys" => self.keys = tables.next_value()?,
                "notify" => self.notify = tables.next_value()?,
                "warn" => self.warn = tables.next_value()?,
                "stop" => self.stop = tables.next_value()?,
                "history" => self.history = tables.next_value()?,
                _ => _ = self.harnesses.insert(name, tables.next_value()?),
            }
        }
        Ok(self)
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sidebar {
    #[serde(deserialize_with = "side")]
    pub side: Side,
    #[serde(deserialize_with = "width")]
    pub width: Width,
    /// None for "auto".
    #[serde(deserialize_with = "compact")]
    pub compact: Option<bool>,
    pub ascii: bool,
    pub silent_after_seconds: u64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Side {
    Left,
    Right,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Width {
    /// A share that suits the terminal.
    Auto,
    Columns(u16),
    Percent(u16),
}

impl Default for Sidebar {
    fn default() -> Self {
        let silent_after_seconds = tree::SILENT_AFTER.as_secs();
        Self {
            side: Side::Left,
            width: Width::Auto,
            compact: None,
            ascii: false,
            silent_after_seconds,
        }
    }
}

/// Keys as Zellij writes them. A command whose key is empty is left unbound.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Keys {
    #[serde(deserialize_with = "key")]
    pub focus: String,
    #[serde(deserialize_with = "key")]
    pub toggle: String,
    #[serde(deserialize_with = "key")]
    pub toggle_all: String,
    #[serde(deserialize_with = "key")]
    pub next_waiting: String,
    #[serde(deserialize_with = "key")]
    pub back: String,
}

impl Default for Keys {
    fn default() -> Self {
        Self {
            focus: "Alt Shift a".to_owned(),
            toggle: "Alt Shift s".to_owned(),
            toggle_all: "Alt Shift d".to_owned(),
            next_waiting: "Alt Shift w".to_owned(),
            back: "Alt Shift q".to_owned(),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Harness {
    pub show_descriptions: Option<bool>,
    /// How long a request may wait for the sidebar where that holds back the harness's own dialog.
    /// Unset, it waits while nobody looks at its pane.
    pub hold_seconds: Option<u64>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Notify {
    pub bell: bool,
    pub desktop: bool,
    /// A program and its arguments; never a shell string.
    pub command: Vec<String>,
}

impl Notify {
    pub fn is_on(&self) -> bool {
        self.bell || self.desktop || !self.command.is_empty()
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Warn {
    #[serde(deserialize_with = "warning_repeats")]
    pub repeats: usize,
    pub context_percent: u64,
    pub cost_usd: Option<f64>,
    pub minutes: Option<u64>,
}

impl Default for Warn {
    fn default() -> Self {
        Self { repeats: 5, context_percent: 85, cost_usd: None, minutes: None }
    }
}

/// Limits past which a child is cancelled. None is off.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Stop {
    #[serde(deserialize_with = "amount")]
    pub cost_usd: Option<f64>,
    #[serde(deserialize_with = "amount")]
    pub minutes: Option<f64>,
    #[serde(deserialize_with = "repeats")]
    pub repeats: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct History {
    /// Whether to keep prompts, replies, tool arguments and results.
    pub content: bool,
    pub max_age_days: u64,
    pub max_size_mb: u64,
}

impl Default for History {
    fn default() -> Self {
        Self { content: true, max_age_days: 90, max_size_mb: 1000 }
    }
}

impl History {
    pub fn retention(&self) -> Retention {
        Retention {
            age: Duration::from_secs(self.max_age_days.saturating_mul(86_400)),
            bytes: self.max_size_mb.saturating_mul(1_000_000),
        }
    }
}

/// Read at each write, so that a process which is already running obeys a change. The file is
/// parsed only if it mentions the setting. If such a file has a mistake, no content is kept.
pub fn keeps_content(system: System) -> bool {
    allows_content(&fs::read(system.paths.config()).unwrap_or_default())
}

fn allows_content(file: &[u8]) -> bool {
    let text = String::from_utf8_lossy(file).to_lowercase();
    if !text.lines().any(may_set_content) {
        return true;
    }
    let Ok(text) = str::from_utf8(file) else { return false };
    Config::parse(text).is_ok_and(|config| config.history.content)
}

/// A line that is not plain text may say anything.
fn may_set_content(line: &str) -> bool {
    let code = line.split('#').next().unwrap_or_default();
    code.contains("content") || code.contains("history") || code.contains('\0')
}

impl Config {
    pub fn load(system: System) -> Result<Self> {
        let path = system.paths.config();
        let text = files::if_present(fs::read_to_string(&path))
            .with_context(|| format!("cannot read {}", path.display()))?;
        Self::parse(&text.unwrap_or_default()).with_context(|| path.display().to_string())
    }

    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let file = toml::Deserializer::parse(text);
        file.and_then(|file| file.deserialize_map(Self::default())).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let number = before.matches('\n').count();
            let line = text.lines().nth(number).unwrap_or_default().trim();
            anyhow!("line {}, `{line}`: {}", number + 1, error.message())
        })
    }

    /// Loads the file, or reports a mistake in it and returns the defaults.
    pub fn load_or_complain(system: System) -> Self {
        Self::load(system).inspect_err(terminal::complain).unwrap_or_default()
    }

    pub fn silent_after(&self) -> Duration {
        Duration::from_secs(self.sidebar.silent_after_seconds)
    }

    /// What stands between the parts of a line.
    pub fn separator(&self) -> &'static str {
        if self.sidebar.ascii { ", " } else { " · " }
    }

    pub fn hide_descriptions(&self, agent: &mut Agent) {
        let Origin { harness, reports_children_only, .. } = &*agent.origin;
        if *reports_children_only || self.shows_descriptions(harness) {
            return;
        }
        agent.activity = None;
        if let Some(tool) = &mut agent.tool {
            tool.description = None;
        }
    }

    fn shows_descriptions(&self, harness: &str) -> bool {
        let chosen = self.harnesses.get(harness).and_then(|table| table.show_descriptions);
        chosen.unwrap_or_else(|| {
            subagents_harness::find(harness).is_none_or(|adapter| !adapter.hides_descriptions)
        })
    }

    pub fn for_sidebar(&self) -> wire::Settings {
        let Keys { focus, toggle, toggle_all, next_waiting, back } = &self.keys;
        // The default of `toggle_all` must not take a key that the user gave to another command.
        let is_free = ![focus, toggle, next_waiting, back].contains(&toggle_all);
        let toggle_all = if is_free { toggle_all } else { &String::new() };
        let keys = [
            ("focus", focus),
            ("toggle", toggle),
            ("toggle-all", toggle_all),
            ("next-waiting", next_waiting),
            ("back", back),
        ];
        let bound = keys.into_iter().filter(|(_, key)| !key.is_empty());
        wire::Settings {
            ascii: self.sidebar.ascii,
            color: std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
            silent_after_secs: self.sidebar.silent_after_seconds,
            budget_secs: self.warn.minutes.map(|minutes| minutes.saturating_mul(60)),
            track_focus: self.notify.is_on(),
            keys: bound.map(|(name, key)| (name.to_owned(), key.clone())).collect(),
            problem: None,
            compact: self.sidebar.compact,
            percent: match self.sidebar.width {
                Width::Percent(share) => Some(share),
                Width::Auto | Width::Columns(_) => None,
            },
            auto_width: self.sidebar.width == Width::Auto,
            utc_offset_secs: jiff::ZonedDateTime::now().offset().seconds(),
        }
    }
}

fn side<'de, D: Deserializer<'de>>(value: D) -> Result<Side, D::Error> {
    match String::deserialize(value)?.trim().to_lowercase().as_str() {
        "left" => Ok(Side::Left),
        "right" => Ok(Side::Right),
        _ => Err(D::Error::custom(r#"the side is "left" or "right""#)),
    }
}

/// A setting that takes more than one type.
#[derive(Deserialize)]
#[serde(untagged)]
enum Scalar {
    Switch(bool),
    Number(u16),
    Text(String),
}

fn width<'de, D: Deserializer<'de>>(value: D) -> Result<Width, D::Error> {
    match Scalar::deserialize(value) {
        Ok(Scalar::Number(columns @ 20..=80)) => return Ok(Width::Columns(columns)),
        Ok(Scalar::Text(text)) if text.trim().eq_ignore_ascii_case("auto") => {
            return Ok(Width::Auto);
        }
        Ok(Scalar::Text(text)) => {
            if let Some(share @ 10..=50) = percent(&text) {
                return Ok(Width::Percent(share));
            }
        }
        _ => {}
    }
    Err(D::Error::custom(
        r#"the width is a whole number of columns from 20 to 80, or from "10%" to "50%", or "auto""#,
    ))
}

fn percent(text: &str) -> Option<u16> {
    text.trim().strip_suffix('%')?.trim().parse().ok()
}

fn compact<'de, D: Deserializer<'de>>(value: D) -> Result<Option<bool>, D::Error> {
    match Scalar::deserialize(value) {
        Ok(Scalar::Switch(on)) => Ok(Some(on)),
        Ok(Scalar::Text(text)) if text.trim().eq_ignore_ascii_case("auto") => Ok(None),
        _ => Err(D::Error::custom(r#"`compact` is "auto", true or false"#)),
    }
}

/// Zero turns a limit off, as it does in `[warn]`.
fn amount<'de, D: Deserializer<'de>>(value: D) -> Result<Option<f64>, D::Error> {
    match f64::deserialize(value) {
        Ok(0.0) => Ok(None),
        Ok(amount @ 0.0..=1e9) => Ok(Some(amount)),
        _ => Err(D::Error::custom("a limit is a number above 0, or 0 for none")),
    }
}

fn repeats<'de, D: Deserializer<'de>>(value: D) -> Result<Option<usize>, D::Error> {
    match usize::deserialize(value) {
        Ok(0) => Ok(None),
        Ok(count @ 2..=limits::REPEATS) => Ok(Some(count)),
        _ => Err(D::Error::custom(format!(
            "`repeats` is a whole number from 2 to {}, or 0 for none",
            limits::REPEATS
        ))),
    }
}

fn warning_repeats<'de, D: Deserializer<'de>>(value: D) -> Result<usize, D::Error> {
    // Repeats are counted only so far, and a larger number would never warn.
    Ok(usize::deserialize(value)?.min(limits::REPEATS))
}

/// Reads `alt+a` as well as Zellij's own `Alt a`.
fn key<'de, D: Deserializer<'de>>(value: D) -> Result<String, D::Error> {
    let text = String::deserialize(value)?;
    let words: Vec<_> = text.split([' ', '+']).filter(|word| !word.is_empty()).collect();
    let Some((last, modifiers)) = words.split_last() else { return Ok(String::new()) };

    let is_function_key =
        last.strip_prefix(['F', 'f']).is_some_and(|number| matches!(number.parse(), Ok(1..=12)));
    let is_character =
        matches!(last.as_bytes(), [byte] if byte.is_ascii_graphic() && !b"\"\\".contains(byte));
    let modifiers: Option<Vec<_>> = modifiers.iter().map(|word| modifier(word)).collect();
    match modifiers {
        Some(names) if is_function_key => {
            Ok([names, vec![&last.to_uppercase()]].concat().join(" "))
        }
        Some(names) if is_character && !names.is_empty() => {
            Ok([names, vec![&last.to_lowercase()]].concat().join(" "))
        }
        _ => Err(D::Error::custom(r#"a key is written like "Alt a", "Ctrl Shift x" or "F6""#)),
    }
}

fn modifier(word: &str) -> Option<&'static str> {
    ["Ctrl", "Alt", "Shift", "Super"].into_iter().find(|name| name.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::allows_content;

    #[test]
    fn content_stays_off_in_a_file_that_is_not_utf_8() {
        let off = "[history]\ncontent = false\n";
        assert!(!allows_content(&[b"# caf\xe9\n", off.as_bytes()].concat()));
        assert!(!allows_content(&Vec::from_iter(off.encode_utf16().flat_map(u16::to_le_bytes))));
        assert!(allows_content(b"# caf\xe9\n# content = false\n"));
        assert!(allows_content(b"[history]\ncontent = true\n"));
    }
}
