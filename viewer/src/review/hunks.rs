//! Some edits of a file as hunks. Edits that touch each other are one hunk, and no edit is in two.

use std::collections::BTreeMap;
use std::ops::Range;

use subagents_core::event::EditKind;
use subagents_core::id::fingerprint;

use super::host::{Effect, File, Line};

const CONTEXT_LINES: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    Removed,
    Added,
    Same,
}

#[derive(Debug, Clone, Copy)]
pub struct HunkLine {
    /// An index into the file's lines.
    pub line: usize,
    pub sign: Sign,
    /// Its number in the working file, or that of the next line that is there.
    pub number: usize,
}

#[derive(Default)]
pub struct Hunk {
    pub edits: Vec<usize>,
    /// With the lines around it.
    pub lines: Vec<HunkLine>,
    /// What it is, if it has no lines.
    pub note: Option<String>,
    /// The same for as long as the hunk reads the same.
    pub mark: u64,
}

/// Edits, and the range of the shown lines that they cover.
type Span = (Range<usize>, Vec<usize>);

impl Hunk {
    pub fn count(&self, sign: Sign) -> usize {
        self.lines.iter().filter(|line| line.sign == sign).count()
    }

    fn of_lines(file: &File, edits: Vec<usize>, mut lines: Vec<HunkLine>) -> Self {
        for run in lines.split_mut(|line| line.sign == Sign::Same) {
            run.sort_by_key(|line| line.sign);
        }
        let mut parts = vec![file.path.as_bytes()];
        for line in lines.iter().filter(|line| line.sign != Sign::Same) {
            parts.push(if line.sign == Sign::Added { b"+" } else { b"-" });
            parts.push(file.lines[line.line].text.as_bytes());
        }
        Self { edits, mark: fingerprint(&parts), lines, note: None }
    }

    fn of_note(file: &File, edits: Vec<usize>, note: &str) -> Self {
        let mark = fingerprint(&[file.path.as_bytes(), note.as_bytes(), file.stamp.as_bytes()]);
        Self { edits, lines: Vec::new(), note: Some(note.to_owned()), mark }
    }
}

/// `edits` are in ascending order.
pub fn of(file: &File, edits: &[usize]) -> Vec<Hunk> {
    let (shown, spans) = lay_out(file, edits);
    let (spans, cancelled): (Vec<_>, Vec<_>) =
        spans.into_iter().partition(|(range, _)| !range.is_empty());

    let mut hunks = Vec::new();
    let mut start = 0;
    for (index, (range, edits)) in spans.iter().enumerate() {
        // Two hunks that are close share out the lines between them.
        let half_way = spans.get(index + 1).map(|(next, _)| usize::midpoint(range.end, next.start));
        let end = half_way.unwrap_or(shown.len()).min(range.end + CONTEXT_LINES);
        start = start.max(range.start.saturating_sub(CONTEXT_LINES));
        hunks.push(Hunk::of_lines(file, edits.clone(), shown[start..end].to_vec()));
        start = end;
    }

    let mut notes: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for &edit in edits {
        let note = match (&file.edits[edit].effect, hunks.first_mut()) {
            (Effect::Lines, _) => continue,
            (Effect::Existence, Some(first)) => {
                first.edits.push(edit);
                continue;
            }
            (Effect::Existence, None) if file.kind == EditKind::Deleted => "Deleted",
            (Effect::Existence, None) => "Created",
            (Effect::Other(note), _) => note,
        };
        notes.entry(note).or_default().push(edit);
    }
    for (_, edits) in cancelled {
        let staged = edits.iter().filter(|edit| file.edits[**edit].is_staged).count();
        if (1..edits.len()).contains(&staged) {
            notes.entry("Staged lines that are gone from the file").or_default().extend(edits);
        }
    }
    let notes = notes.into_iter().map(|(note, edits)| Hunk::of_note(file, edits, note));
    notes.chain(hunks).collect()
}

/// The lines of a diff that has these edits alone, and the spans of its hunks.
fn lay_out(file: &File, edits: &[usize]) -> (Vec<HunkLine>, Vec<Span>) {
    let taken = |edit: Option<usize>| edit.filter(|edit| edits.binary_search(edit).is_ok());
    let mut shown = Vec::new();
    let mut ranges: BTreeMap<usize, Range<usize>> = BTreeMap::new();
    let mut number = 1;
    for (line, Line { added_by, removed_by, .. }) in file.lines.iter().enumerate() {
        let [adder, remover] = [*added_by, *removed_by].map(taken);
        let sign = match (adder, remover) {
            (Some(_), Some(_)) => None,
            (Some(_), None) => Some(Sign::Added),
            (None, Some(_)) => Some(Sign::Removed),
            (None, None) => removed_by.is_none().then_some(Sign::Same),
        };
        let start = shown.len();
        shown.extend(sign.map(|sign| HunkLine { line, sign, number }));
        for edit in [adder, remover].into_iter().flatten() {
            ranges.entry(edit).or_insert(start..start).end = shown.len();
        }
        number += usize::from(removed_by.is_none());
    }

    let mut ranges = Vec::from_iter(ranges);
    ranges.sort_by_key(|(_, range)| range.start);
    let mut spans: Vec<Span> = Vec::new();
    for (edit, range) in ranges {
        match spans.last_mut() {
            Some((last, edits)) if range.start <= last.end => {
                last.end = last.end.max(range.end);
                edits.push(edit);
            }
            _ => spans.push((range, vec![edit])),
        }
    }
    (shown, spans)
}
