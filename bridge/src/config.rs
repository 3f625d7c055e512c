//! The one configuration file. `docs/configuration.md` describes each key.

use std::collections::BTreeMap;
use std::time::Duration;
use std::{fmt, fs};

use anyhow::{Context, Result, anyhow};
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use subagents_core::event::Origin;
use subagents_core::tree::{self, Agent};
use subagents_core::wire;
use subagents_history::Retention;

use crate::system::{System, files, terminal};

const SECTIONS: [&str; 5] = ["sidebar", "keys", "notify", "warn", "history"];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Config {
    pub sidebar: Sidebar,
    pub keys: Keys,
    pub notify: Notify,
    pub warn: Warn,
    pub history: History,
    /// By the harness's name.
    pub harnesses: BTreeMap<String, Harness>,
}

/// A table's name. `flatten` would take any, and lose the line of a mistake.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Section(String);

impl TryFrom<String> for Section {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let harnesses = subagents_harness::ALL.iter().filter(|adapter| adapter.has_settings);
        let known: Vec<_> = SECTIONS.into_iter().chain(harnesses.map(|it| it.name)).collect();
        let unknown = format!("unknown field `{name}`, expected one of `{}`", known.join("`, `"));
        known.contains(&&*name).then_some(Self(name)).ok_or(unknown)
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
    pub width: u16,
    pub ascii: bool,
    pub silent_after_seconds: u64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Side {
    Left,
    Right,
}

impl Default for Sidebar {
    fn default() -> Self {
        let silent_after_seconds = tree::SILENT_AFTER.as_secs();
        Self { side: Side::Left, width: 34, ascii: false, silent_after_seconds }
    }
}

/// Keys as Zellij writes them. An empty one is left unbound.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Keys {
    #[serde(deserialize_with = "key")]
    pub focus: String,
    #[serde(deserialize_with = "key")]
    pub toggle: String,
    #[serde(deserialize_with = "key")]
    pub next_waiting: String,
    #[serde(deserialize_with = "key")]
    pub back: String,
}

impl Default for Keys {
    fn default() -> Self {
        let [focus, toggle, next_waiting, back] =
            ["Alt Shift a", "Alt Shift s", "Alt Shift w", "Alt Shift q"].map(str::to_owned);
        Self { focus, toggle, next_waiting, back }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Harness {
    pub show_descriptions: bool,
    /// How long a request may wait for the sidebar where that holds back the harness's own dialog.
    pub hold_seconds: u64,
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
/// parsed only if it mentions the setting. One that mentions it and has a mistake keeps none.
pub fn keeps_content(system: System) -> bool {
    allows_content(&fs::read(system.paths.config()).unwrap_or_default())
}

fn allows_content(file: &[u8]) -> bool {
    // The setting must be found in Latin-1 and UTF-16 too, though neither parses.
    let mentions = String::from_utf8_lossy(file)
        .replace('\0', "")
        .lines()
        .any(|line| line.split('#').next().is_some_and(|code| code.contains("content")));
    let parsed = || Config::parse(str::from_utf8(file).ok()?).ok();
    !mentions || parsed().is_some_and(|config| config.history.content)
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

    /// For commands that work without the file: a broken one is named, and the defaults used.
    pub fn load_or_complain(system: System) -> Self {
        Self::load(system).inspect_err(terminal::complain).unwrap_or_default()
    }

    pub fn silent_after(&self) -> Duration {
        Duration::from_secs(self.sidebar.silent_after_seconds)
    }

    pub fn hide_descriptions(&self, agent: &mut Agent) {
        let Origin { harness, proxy, .. } = &agent.origin;
        let hides = !proxy && subagents_harness::find(harness).is_some_and(|it| it.has_settings);
        if hides && !self.harnesses.get(harness).is_some_and(|it| it.show_descriptions) {
            agent.activity = None;
            agent.tool.iter_mut().for_each(|tool| tool.description = None);
        }
    }

    pub fn for_sidebar(&self) -> wire::Settings {
        let Keys { focus, toggle, next_waiting, back } = &self.keys;
        let keys =
            [("focus", focus), ("toggle", toggle), ("next-waiting", next_waiting), ("back", back)];
        let bound = keys.into_iter().filter(|(_, key)| !key.is_empty());
        wire::Settings {
            ascii: self.sidebar.ascii,
            color: std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
            silent_after_secs: self.sidebar.silent_after_seconds,
            budget_secs: self.warn.minutes.map(|minutes| minutes.saturating_mul(60)),
            track_focus: self.notify.is_on(),
            keys: bound.map(|(name, key)| (name.to_owned(), key.clone())).collect(),
            problem: None,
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

fn width<'de, D: Deserializer<'de>>(value: D) -> Result<u16, D::Error> {
    let width = u16::deserialize(value).ok().filter(|width| (20..=80).contains(width));
    width.ok_or_else(|| D::Error::custom("the width is a whole number of columns from 20 to 80"))
}

/// Reads `alt+a` as well as Zellij's own `Alt a`.
fn key<'de, D: Deserializer<'de>>(value: D) -> Result<String, D::Error> {
    let text = String::deserialize(value)?;
    let words: Vec<_> = text.split([' ', '+']).filter(|word| !word.is_empty()).collect();
    let Some((last, modifiers)) = words.split_last() else { return Ok(String::new()) };
    let modifier = |word: &&str| {
        ["Ctrl", "Alt", "Shift", "Super"].into_iter().find(|name| name.eq_ignore_ascii_case(word))
    };
    let is_function_key =
        last.strip_prefix(['F', 'f']).is_some_and(|n| matches!(n.parse(), Ok(1..=12)));
    let is_character =
        last.len() == 1 && last.bytes().all(|b| b.is_ascii_graphic() && !b"\"\\".contains(&b));
    match modifiers.iter().map(modifier).collect::<Option<Vec<_>>>() {
        Some(names) if is_function_key => {
            Ok([names, vec![&last.to_uppercase()]].concat().join(" "))
        }
        Some(names) if is_character && !names.is_empty() => {
            Ok([names, vec![&last.to_lowercase()]].concat().join(" "))
        }
        _ => Err(D::Error::custom(r#"a key is written like "Alt a", "Ctrl Shift x" or "F6""#)),
    }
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
