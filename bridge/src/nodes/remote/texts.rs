//! The texts of edits, which go to the host beside their events.

use base64::prelude::{BASE64_STANDARD, Engine};
use subagents_core::event::{Event, FileEdit};
use subagents_core::limits;

use crate::store::HistoryStore;
use crate::system::System;

/// Of one call. In base64 it still fits a line of the link.
const MOST_BYTES: usize = 2 * limits::FILE_BYTES as usize;

#[derive(Default)]
pub struct Texts {
    /// The hashes that the last edit named. An edit mostly starts from what the last one left.
    sent: Vec<String>,
}

impl Texts {
    pub fn unsent(&mut self, system: System, event: &Event) -> Vec<String> {
        let mut versions = event.fact.files().iter().flat_map(FileEdit::versions).peekable();
        let is_due = event.from.node.is_none() && versions.peek().is_some();
        let Some(stored) = is_due.then(|| HistoryStore::existing(system)).flatten() else {
            return Vec::new();
        };
        let (earlier, mut texts, mut bytes) = (std::mem::take(&mut self.sent), Vec::new(), 0);
        for hash in versions.map(|version| &version.sha256) {
            if !earlier.contains(hash) {
                let text = stored.history.text(hash).ok().flatten();
                let Some(text) = text.filter(|it| bytes + it.len() <= MOST_BYTES) else { continue };
                bytes += text.len();
                texts.push(BASE64_STANDARD.encode(text));
            }
            self.sent.push(hash.clone());
        }
        texts
    }
}
