//! Finds the hunks that make a staged text, if it is the commit with whole hunks applied. Matching
//! line by line can give half of one hunk and half of another that reads alike.

use std::collections::BTreeMap;

use super::diff;
use super::pending::{Cause, PendingLine};

/// The search gives up after about so many passes over the file.
const PASSES: usize = 50;

/// A hunk that was taken to be applied or not, and where the search then stood.
struct Choice {
    cause: Cause,
    line: usize,
    matched: usize,
    has_alternative: bool,
}

/// By line, whether the text has it. Where several sets of hunks fit, `likely` decides.
pub fn lines_of(lines: &[PendingLine], text: &[u8], likely: &[PendingLine]) -> Option<Vec<bool>> {
    let text = diff::lines(text);
    let votes = votes(likely);
    let mut applied: BTreeMap<Cause, bool> = BTreeMap::new();
    let mut choices: Vec<Choice> = Vec::new();
    let mut at = 0;
    let mut matched = 0;
    for _ in 0..PASSES * (lines.len() + 100) {
        if let Some(line) = lines.get(at) {
            for cause in [line.added_by, line.removed_by].into_iter().flatten() {
                applied.entry(cause).or_insert_with(|| {
                    choices.push(Choice { cause, line: at, matched, has_alternative: true });
                    votes.get(&cause).is_some_and(|votes| *votes > 0)
                });
            }
            let is_present = is_present(line, &applied);
            let is_in_order = line
                .added_by
                .zip(line.removed_by)
                .is_none_or(|(adder, remover)| applied[&adder] || !applied[&remover]);
            if is_in_order
                && (!is_present || text.get(matched).is_some_and(|next| is_same(&line.text, next)))
            {
                at += 1;
                matched += usize::from(is_present);
                continue;
            }
        } else if matched == text.len() {
            return Some(lines.iter().map(|line| is_present(line, &applied)).collect());
        }

        while let Some(spent) = choices.pop_if(|choice| !choice.has_alternative) {
            applied.remove(&spent.cause);
        }
        let choice = choices.last_mut()?;
        choice.has_alternative = false;
        applied.entry(choice.cause).and_modify(|is_applied| *is_applied = !*is_applied);
        at = choice.line;
        matched = choice.matched;
    }
    None
}

fn is_present(line: &PendingLine, applied: &BTreeMap<Cause, bool>) -> bool {
    line.added_by.is_none_or(|cause| applied[&cause])
        && line.removed_by.is_none_or(|cause| !applied[&cause])
}

/// A last line gets an end when another is staged after it.
fn is_same(line: &[u8], staged: &[u8]) -> bool {
    matches!(staged.strip_prefix(line), Some(b"" | b"\n" | b"\r\n"))
}

/// Positive for a hunk that these lines have mostly applied.
fn votes(lines: &[PendingLine]) -> BTreeMap<Cause, i64> {
    let mut votes = BTreeMap::new();
    for line in lines {
        let vote = if line.is_in_index { 1 } else { -1 };
        match (line.added_by, line.removed_by) {
            (Some(adder), None) => *votes.entry(adder).or_default() += vote,
            (None, Some(remover)) => *votes.entry(remover).or_default() -= vote,
            _ => {}
        }
    }
    votes
}
