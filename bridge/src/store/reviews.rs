//! What the review of each checkout keeps: a person's comments, and what they have looked at.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use subagents_core::comment::Comment;
use subagents_core::{AgentId, Time};

use super::Versioned;
use crate::config;
use crate::system::System;

const FILE: Versioned = Versioned { name: "reviews.json", version: 1 };
/// Past this, the hunks that were looked at first count as new again.
const MARKS: usize = 5000;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Reviews {
    /// By root.
    checkouts: BTreeMap<String, Kept>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Kept {
    pub drafts: Vec<Comment>,
    /// Until it is known that they arrived.
    pub sent: Vec<Sent>,
    /// The marks of hunks, oldest first.
    pub seen: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Sent {
    pub to: AgentId,
    pub at: Time,
    pub comments: Vec<Comment>,
}

impl Kept {
    /// Each takes the place of any draft with its time. One without text is deleted.
    pub fn keep(&mut self, comments: Vec<Comment>) {
        self.drafts.retain(|draft| comments.iter().all(|comment| comment.at != draft.at));
        self.drafts.extend(comments.into_iter().filter(|comment| !comment.text.trim().is_empty()));
        self.drafts.sort_by_key(|draft| draft.at);
    }

    fn erase_quotes(&mut self) {
        let sent = self.sent.iter_mut().flat_map(|sent| &mut sent.comments);
        for comment in self.drafts.iter_mut().chain(sent) {
            comment.quote = None;
        }
    }
}

pub fn read(system: System, root: &Path) -> Result<Kept> {
    let mut reviews: Reviews = FILE.read(system)?;
    Ok(reviews.checkouts.remove(&*root.to_string_lossy()).unwrap_or_default())
}

pub fn change<R>(system: System, root: &Path, edit: impl FnOnce(&mut Kept) -> R) -> Result<R> {
    FILE.change(system, |reviews: &mut Reviews| {
        let kept = reviews.checkouts.entry(root.to_string_lossy().into_owned()).or_default();
        let outcome = edit(kept);
        kept.seen.drain(..kept.seen.len().saturating_sub(MARKS));
        if !config::keeps_content(system) {
            kept.erase_quotes();
        }
        reviews.checkouts.retain(|root, kept| {
            !kept.drafts.is_empty() || !kept.sent.is_empty() || Path::new(root).exists()
        });
        Ok(outcome)
    })
}

/// Erases the text of files. What a person wrote stays.
pub fn erase_quotes(system: System) -> Result<()> {
    FILE.change(system, |reviews: &mut Reviews| {
        for kept in reviews.checkouts.values_mut() {
            kept.erase_quotes();
        }
        Ok(())
    })
}
