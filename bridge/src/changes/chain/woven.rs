//! A chain with its texts, in which each line has an identity.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;
use subagents_core::event::{EditKind, FileEdit, Missing, Version};
use subagents_core::id::fingerprint;
use subagents_history::{History, TextReader};

use super::{Author, Chain, Step};
use crate::changes::disk::{Content, Found};
use crate::changes::lines::{Fates, Hand, Lead, NextVersion, SingleHunks, StepNumber, Weave};

pub struct Woven {
    /// The chain's steps, and one more wherever the file changed with no record. They have the
    /// weave's numbers.
    pub steps: Vec<Step>,
    pub weave: Weave,
    /// The steps whose texts are not on record, and why.
    pub lost: HashMap<StepNumber, Missing>,
    /// The undos that the weave knows only by their texts, as those of an earlier release.
    pub rough_undos: HashSet<StepNumber>,
    /// The file after the last step that is not lost.
    version: Option<Version>,
}

/// What the weave knows a version by.
pub fn hash_of(version: &Option<Version>) -> &str {
    version.as_ref().map_or("", |version| &version.sha256)
}

impl Woven {
    pub fn of(history: &History, chain: &Chain) -> Result<Self> {
        let mut texts = history.text_reader();
        let mut version = None;
        let mut first_text = Vec::new();
        for step in chain.steps.iter().filter(|step| step.file.has_versions()) {
            if let Some(text) = text_of(&mut texts, &step.file.before)? {
                version.clone_from(&step.file.before);
                first_text = text;
                break;
            }
        }

        let mut woven = Self {
            steps: Vec::new(),
            weave: Weave::new(first_text, hash_of(&version)),
            lost: HashMap::new(),
            rough_undos: HashSet::new(),
            version,
        };
        for step in &chain.steps {
            woven.add(&mut texts, step)?;
        }
        Ok(woven)
    }

    /// The chain up to the file as it is now. One that cannot be read is left as it was last seen.
    pub fn up_to(history: &History, chain: &Chain, now: &Found) -> Result<Self> {
        let mut woven = Self::of(history, chain)?;
        if !matches!(now, Found::Unread(_)) {
            let version = now.content().map(Content::version);
            woven.bridge(chain.last(), chain.path(), version, now.bytes().to_vec());
        }
        Ok(woven)
    }

    fn add(&mut self, texts: &mut TextReader, step: &Step) -> Result<()> {
        let FileEdit { before, after, untouched, .. } = &step.file;
        let mut text = if step.file.has_versions() { text_of(texts, after)? } else { None };
        if text.is_some() && *before != self.version {
            match text_of(texts, before)? {
                Some(found) => self.bridge(step, step.file.source(), before.clone(), found),
                None => text = None,
            }
        }

        let number = self.steps.len();
        self.steps.push(step.clone());
        let Some(text) = text else {
            let why = if step.file.has_versions() { None } else { step.file.missing };
            self.lost.insert(number, why.unwrap_or(Missing::NotKept));
            self.weave.skip();
            return Ok(());
        };

        self.version.clone_from(after);
        if let Author::Undo(undo) = step.by {
            let ids: HashSet<_> = step.reverts.iter().collect();
            let is_reverted = |number: StepNumber| ids.contains(&self.steps[number].id);
            let mut singles = SingleHunks::new();
            for (id, hunk) in step.reverted_hunks() {
                let numbers = self.numbers_of(|step| step.id == id);
                singles.extend(numbers.into_iter().map(|number| (number, hunk)));
            }
            let replayed = if undo.is_restore {
                Fates::of(&self.weave, &self.deletions()).recover(&singles).map(|(weave, _)| weave)
            } else if undo.is_redo {
                self.weave.with_restored(is_reverted, &singles)
            } else {
                self.weave.without_parts(is_reverted, &singles)
            };
            if let Some(replayed) = replayed.ok().filter(|replayed| replayed.text() == text) {
                self.weave = replayed;
                self.weave.name_version(hash_of(after));
                return Ok(());
            }
            self.rough_undos.insert(number);
        }
        let next = NextVersion {
            text,
            hash: hash_of(after),
            untouched: *untouched,
            lead: self.last_lead(),
        };
        self.weave.apply(hand_of(step), next);
        Ok(())
    }

    fn last_lead(&self) -> Lead {
        match &self.steps[..] {
            [.., earlier, last]
                if earlier.file.kind == EditKind::Deleted
                    && last.by.agent().is_some()
                    && last.by == earlier.by =>
            {
                Lead::OwnDeletion
            }
            [.., last] if last.is_blurred => Lead::SeveralWrites,
            _ => Lead::OneWrite,
        }
    }

    /// Adds a step for a change that is not on record. It takes its time from the step `near` it.
    fn bridge(&mut self, near: &Step, path: &str, version: Option<Version>, text: Vec<u8>) {
        if version == self.version {
            return;
        }
        self.weave.apply(Hand::Unknown, NextVersion::new(text, hash_of(&version)));

        let file = FileEdit {
            path: path.to_owned(),
            kind: EditKind::of(self.version.is_some(), version.is_some(), false),
            before: self.version.take(),
            after: version.clone(),
            ..FileEdit::default()
        };
        let step = Step::new(Author::Unwatched, near.at, near.position, &near.root, file);
        self.steps.push(Step { id: String::new(), ..step });
        self.version = version;
    }

    /// The steps in the weave in which anything but an undo deleted the file.
    pub fn deletions(&self) -> BTreeSet<StepNumber> {
        let deletes = |step: &Step| {
            step.file.kind == EditKind::Deleted && !matches!(step.by, Author::Undo(_))
        };
        self.numbers_of(deletes).into_iter().collect()
    }

    pub fn numbers_of(&self, is_wanted: impl Fn(&Step) -> bool) -> Vec<StepNumber> {
        (0..self.steps.len()).filter(|number| is_wanted(&self.steps[*number])).collect()
    }
}

/// A file that does not exist is empty. None if the history lacks the text.
fn text_of(texts: &mut TextReader, version: &Option<Version>) -> Result<Option<Vec<u8>>> {
    match version {
        Some(version) => Ok(texts.text(&version.sha256)?),
        None => Ok(Some(Vec::new())),
    }
}

fn hand_of(step: &Step) -> Hand {
    match &step.by {
        // Git reset the file, and another write followed before it was read.
        Author::Maybe(_) if !step.discarders.is_empty() => Hand::Unknown,
        Author::Agent(id) => Hand::Agent(fingerprint(&[id.to_string().as_bytes()])),
        Author::Maybe(_) => Hand::Maybe,
        Author::Git => Hand::Git,
        Author::SomeoneElse => Hand::Person,
        Author::Unwatched => Hand::Unknown,
        Author::Undo(_) => Hand::Undo,
    }
}
