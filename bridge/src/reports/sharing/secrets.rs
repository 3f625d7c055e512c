//! All that must be masked in one export or page: what looks like a secret, and what the history
//! shows to be a secret.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::path::Path;

use aho_corasick::AhoCorasick;
use anyhow::Result;
use subagents_core::event::{Fact, FileEdit};
use subagents_core::secrets::{self, MASK};
use subagents_core::{Agent, AgentId};
use subagents_history::{History, transcript};

use super::values::Values;
use super::{calls, key_bodies, secret_files};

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
    /// Learns from the whole family of each agent, since one agent can quote what another has read.
    pub fn gather(history: &History, home: &Path, agents: &[AgentId]) -> Result<Self> {
        let mut secrets = Self::default();
        let mut values = Values::default();
        let mut learned_from = HashSet::new();
        for id in agents {
            if learned_from.contains(id) {
                continue;
            }
            let Some(agent) = history.agent(*id)? else { continue };
            let main = history.main_of(&agent)?.id;
            for member in history.subtree(main)? {
                if learned_from.insert(member.id) {
                    secrets.learn_from_agent(history, home, &member, &mut values)?;
                }
            }
        }
        secrets.values = values.into_finder()?;
        Ok(secrets)
    }

    fn learn_from_agent(
        &mut self,
        history: &History,
        home: &Path,
        agent: &Agent,
        values: &mut Values,
    ) -> Result<()> {
        let recorded = history.recorded(agent.id)?;
        let calls = transcript::calls(&recorded.events, &recorded.entries);
        let cwd = agent.cwd.as_deref().unwrap_or_default();

        // A node's paths mean nothing here, and must not make us read a file.
        if agent.is_local() && Path::new(cwd).is_absolute() {
            values.add_folder(Path::new(cwd));
            for word in calls.iter().flat_map(|call| calls::paths_in(&call.summary)) {
                let path = match word.strip_prefix("~/") {
                    Some(below_home) => home.join(below_home),
                    None => Path::new(cwd).join(word),
                };
                let folder = if path.is_dir() { Some(path.as_path()) } else { path.parent() };
                if let Some(folder) = folder {
                    values.add_folder(folder);
                }
            }
        }

        let mut calls_on_secret_files = BTreeSet::new();
        for call in &calls {
            let names_file = calls::paths_in(&call.summary).any(|path| self.is_secret_file(path));
            if names_file && let Some(input) = &call.input {
                values.add_quoted(input, cwd);
            }
            if let Some(result) = &call.result
                && (names_file || calls::quotes_secret_file(result, self))
            {
                values.add_quoted(result, cwd);
            }
            if secret_files::is_secret(&call.summary) {
                calls_on_secret_files.insert(&call.id);
            }
        }

        for event in &recorded.events {
            let Fact::Edited(edited) = &event.fact else { continue };
            // The call may name a link, while the edit names the file behind the link.
            if let [file] = &edited.files[..]
                && calls_on_secret_files.contains(&edited.call)
            {
                self.other_names.insert(file.path.clone());
            }
            for file in &edited.files {
                self.learn_from_edit(history, file, values)?;
            }
        }
        Ok(())
    }

    fn learn_from_edit(
        &mut self,
        history: &History,
        file: &FileEdit,
        values: &mut Values,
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
                values.add_file(&text);
            } else if text.contains("PRIVATE KEY") && !key_bodies::places(&text).is_empty() {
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

    /// The places to mask, in order, with those that overlap joined.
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
