//! The hunks in an edit's result. They are all that a transcript has of a large file.

use serde::Deserialize;

use crate::edits::{Change, Claim, Hunk, Original, StatedDiff};

/// Claude Code's hunks show each tab of an indent as this.
const SHOWN_TAB: &str = "  ";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Response {
    structured_patch: Vec<Hunk>,
}

/// None if the result has the file's whole text, which is better.
pub fn stated_diff(claim: &Claim, response: &str) -> Option<StatedDiff> {
    if claim.original != Original::Untold {
        return None;
    }
    let Response { structured_patch: mut hunks } = serde_json::from_str(response).ok()?;

    let texts = texts_of(&claim.change);
    let mut lines = texts.iter().flat_map(|text| text.lines());
    if !lines.clone().any(|line| line.starts_with('\t')) {
        return StatedDiff::of_hunks(&hunks);
    }
    // Where a file has both kinds of indent, its hunks do not show which a line has.
    if lines.any(|line| line.trim_start_matches('\t').starts_with(SHOWN_TAB)) {
        return StatedDiff::of_hunks(&hunks).map(StatedDiff::counts_only);
    }
    for line in hunks.iter_mut().flat_map(|hunk| &mut hunk.lines) {
        *line = with_tabs(line)?;
    }
    StatedDiff::of_hunks(&hunks)
}

fn texts_of(change: &Change) -> Vec<&String> {
    match change {
        Change::Write(text) => vec![text],
        Change::Replace(replacements) => {
            replacements.iter().flat_map(|one| [&one.old, &one.new]).collect()
        }
        Change::Delete | Change::Unstated => Vec::new(),
    }
}

fn with_tabs(line: &str) -> Option<String> {
    let (sign, text) = line.split_at_checked(1)?;
    let unindented = text.trim_start_matches(SHOWN_TAB);
    let tabs = "\t".repeat((text.len() - unindented.len()) / SHOWN_TAB.len());
    Some(format!("{sign}{tabs}{unindented}"))
}
