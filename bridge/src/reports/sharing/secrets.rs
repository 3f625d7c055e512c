//! All that must be masked in one export or page: what looks like a secret, and what the record
//! shows to be one.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::Result;
use subagents_core::AgentId;
use subagents_core::event::{Fact, FileEdit};
use subagents_core::secrets::{self, MASK};
use subagents_history::{History, story};

use super::secret_files::{self, Setting};
use super::{calls, key_bodies};

/// A shorter value, such as a port or `true`, is masked only in its own file.
const SHORTEST_VALUE: usize = 8;

#[derive(Default)]
pub struct Secrets {
    /// The files that hold secrets under an ordinary name: renamed, or behind a link.
    other_names: BTreeSet<String>,
    /// The files that have had a private key among their lines.
    with_keys: BTreeSet<String>,
    /// Finds the values of the files that hold secrets, wherever they are quoted.
    values: Option<AhoCorasick>,
}

impl Secrets {
    pub fn gather(history: &History, agents: &[AgentId]) -> Result<Self> {
        let mut secrets = Self::default();
        let mut values = BTreeSet::new();
        for agent in agents {
            let recorded = history.recorded(*agent)?;
            let mut calls_on_secret_files = BTreeSet::new();
            for call in story::calls(&recorded.events, &recorded.entries) {
                if calls::paths_in(&call.summary).any(secret_files::is_secret) {
                    for text in call.input.iter().chain(&call.result) {
                        values.extend(variables_in(text));
                    }
                }
                if secret_files::is_secret(&call.summary) {
                    calls_on_secret_files.insert(call.id);
                }
            }
            for event in &recorded.events {
                let Fact::Edited(edited) = &event.fact else { continue };
                for file in &edited.files {
                    if calls_on_secret_files.contains(&edited.call) && edited.files.len() == 1 {
                        secrets.other_names.insert(file.path.clone());
                    }
                    secrets.learn_from(history, file, &mut values)?;
                }
            }
        }
        if !values.is_empty() {
            let mut builder = AhoCorasick::builder();
            secrets.values = Some(builder.match_kind(MatchKind::LeftmostLongest).build(values)?);
        }
        Ok(secrets)
    }

    fn learn_from(
        &mut self,
        history: &History,
        file: &FileEdit,
        values: &mut BTreeSet<String>,
    ) -> Result<()> {
        let holds_secrets = file.paths().any(|path| self.is_secret_file(path));
        if holds_secrets {
            let ordinary = file.paths().filter(|path| !secret_files::is_secret(path));
            self.other_names.extend(ordinary.cloned());
        }
        for version in file.versions() {
            let bytes = history.text(&version.sha256)?.unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            if holds_secrets {
                let settings = text.lines().filter_map(secret_files::setting);
                values.extend(settings.filter_map(telling_value));
            } else if text.contains("PRIVATE KEY-----") || text.contains("PRIVATE KEY BLOCK-----") {
                self.with_keys.extend(file.paths().cloned());
            }
        }
        Ok(())
    }

    /// Whether no value of this file may be shared. The path may be relative.
    pub fn is_secret_file(&self, path: &str) -> bool {
        secret_files::is_secret(path) || is_among(path, &self.other_names)
    }

    /// Whether a piece of this file, seen alone, could be part of a secret.
    pub fn is_unsafe_to_quote(&self, path: &str) -> bool {
        self.is_secret_file(path) || is_among(path, &self.with_keys)
    }

    /// The result has as many lines as the text.
    pub fn mask(&self, text: &str) -> String {
        let mut masked = String::with_capacity(text.len());
        let mut copied = 0;
        for place in self.places(text) {
            masked.push_str(&text[copied..place.start]);
            let pieces = text[place.clone()].split('\n');
            let masks: Vec<_> =
                pieces.map(|piece| if piece.is_empty() { "" } else { MASK }).collect();
            masked.push_str(&masks.join("\n"));
            copied = place.end;
        }
        masked + &text[copied..]
    }

    /// In order, with those that overlap joined.
    fn places(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = secrets::places(text);
        found.extend(key_bodies::places(text));
        if let Some(values) = &self.values {
            found.extend(values.find_iter(text).map(|value| value.range()));
        }
        found.sort_by_key(|place| place.start);

        let mut joined: Vec<Range<usize>> = Vec::new();
        for place in found {
            match joined.last_mut() {
                Some(last) if place.start <= last.end => last.end = last.end.max(place.end),
                _ => joined.push(place),
            }
        }
        joined
    }
}

fn is_among(path: &str, files: &BTreeSet<String>) -> bool {
    let path = path.trim_start_matches("./");
    !path.is_empty() && files.iter().any(|file| Path::new(file).ends_with(path))
}

/// The values of the `NAME=value` words in a call's arguments or result, which may be JSON.
fn variables_in(text: &str) -> Vec<String> {
    let text = text.replace("\\n", "\n").replace("\\t", "\t").replace("\\\"", "");
    let words = text.split(|c: char| c.is_whitespace() || matches!(c, '"' | '→'));
    let settings = words.filter(|word| word.contains('=')).filter_map(secret_files::setting);
    let variables = settings.filter(|setting| setting.name == setting.name.to_uppercase());
    variables.filter_map(telling_value).collect()
}

/// None for a plain word or number, which other text would have by chance.
fn telling_value(Setting { value, .. }: Setting) -> Option<String> {
    let is_plain = value.chars().all(|c| c.is_ascii_lowercase())
        || value.chars().all(|c| c.is_ascii_digit() || c == '.');
    (value.len() >= SHORTEST_VALUE && !is_plain).then(|| value.to_owned())
}
