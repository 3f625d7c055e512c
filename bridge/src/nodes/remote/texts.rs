//! The texts of edits, which go to the host beside their events.

use base64::prelude::{BASE64_STANDARD, Engine};
use subagents_core::event::{Event, FileEdit};
use subagents_core::limits;

use crate::store::HistoryStore;
use crate::system::System;

/// The most bytes of text sent for one call. In base64 they still fit a line of the link.
const MAX_BYTES: usize = 2 * limits::FILE_BYTES as usize;

#[derive(Default)]
pub struct Texts {
    /// The hashes that the last edit named. An edit mostly starts from what the last edit left.
    sent: Vec<String>,
}

impl Texts {
    /// In base64, the texts of an event's edits that the last edit did not carry.
    pub fn unsent(&mut self, system: System, event: &Event) -> Vec<String> {
        let mut versions = event.fact.files().iter().flat_map(FileEdit::versions).peekable();
        if event.from.node.is_some() || versions.peek().is_none() {
            return Vec::new();
        }
        let Some(stored) = HistoryStore::existing(system) else { return Vec::new() };

        let earlier = std::mem::take(&mut self.sent);
        let mut texts = Vec::new();
        let mut bytes = 0;
        for hash in versions.map(|version| &version.sha256) {
            if !earlier.contains(hash) {
                let Ok(Some(text)) = stored.history.text(hash) else { continue };
                if bytes + text.len() > MAX_BYTES {
                    continue;
                }
                bytes += text.len();
                texts.push(BASE64_STANDARD.encode(text));
            }
            self.sent.push(hash.clone());
        }
        texts
    }
}
