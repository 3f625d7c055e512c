//! Some edits of a file as hunks. Edits that touch each other are one hunk, and no edit is in two.

use std::collections::BTreeMap;
use std::ops::Range;

use subagents_core::event::EditKind;
use subagents_core::id::fingerprint;

use super::host::{Effect, File, Line, Staged};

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
    /// What it is, if it is no plain change of lines.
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

    fn noted(self, note: &str) -> Self {
        Self { note: Some(note.to_owned()), ..self }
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

    // What only the index has would go into the next commit unseen.
    let is_astray = |edits: &Vec<usize>| {
        Staged::of_all(edits.iter().map(|edit| file.edits[*edit].staged)) == Staged::Some
    };
    let astray: Vec<_> =
        cancelled.into_iter().map(|(_, edits)| edits).filter(is_astray).flatten().collect();
    if !astray.is_empty() {
        let is_theirs = |line: &Line| {
            line.is_in_index && line.added_by.is_some_and(|edit| astray.contains(&edit))
        };
        let lines = lines_where(file, is_theirs, Sign::Added);
        hunks.push(Hunk::of_lines(file, astray, lines).noted("Staged, but not in the file"));
    }
    if let Some(&edit) = edits.iter().find(|edit| file.edits[**edit].effect == Effect::Index) {
        let is_missing =
            |line: &Line| !line.is_in_index && line.added_by.is_none() && line.removed_by.is_none();
        let lines = lines_where(file, is_missing, Sign::Removed);
        hunks.push(Hunk::of_lines(file, vec![edit], lines).noted("Staged, but still in the file"));
    }

    let mut notes: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for &edit in edits {
        let note = match (&file.edits[edit].effect, hunks.first_mut()) {
            (Effect::Lines | Effect::Index, _) => continue,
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
    let notes = notes.into_iter().map(|(note, edits)| Hunk::of_note(file, edits, note));
    notes.chain(hunks).collect()
}

fn lines_where(file: &File, is_wanted: impl Fn(&Line) -> bool, sign: Sign) -> Vec<HunkLine> {
    let numbered = file.lines.iter().zip(file.numbers()).enumerate();
    let wanted = numbered.filter(|(_, (line, _))| is_wanted(line));
    wanted.map(|(line, (_, number))| HunkLine { line, sign, number }).collect()
}

/// The lines of a diff that has these edits alone, and the spans of its hunks.
fn lay_out(file: &File, edits: &[usize]) -> (Vec<HunkLine>, Vec<Span>) {
    let taken = |edit: Option<usize>| edit.filter(|edit| edits.binary_search(edit).is_ok());
    let mut shown = Vec::new();
    let mut ranges: BTreeMap<usize, Range<usize>> = BTreeMap::new();
    for (line, number) in file.numbers().enumerate() {
        let Line { added_by, removed_by, .. } = &file.lines[line];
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
