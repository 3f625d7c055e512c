//! Finds which of a file's lines make up one of its texts. Where lines read alike, weights decide.

use std::collections::HashMap;
use std::ops::Range;

use similar::{Algorithm, DiffOp};

/// A larger stretch with no distinctive line is matched without the weights.
const MOST_CELLS: usize = 4 << 20;
/// More than any weight, so that as many lines as possible are matched.
const MATCH: i64 = 1000;

/// Indexes into the candidates and into the text, both rising.
pub type Pairs = Vec<(usize, usize)>;

pub struct Alignment<'a> {
    candidates: &'a [&'a [u8]],
    text: &'a [&'a [u8]],
    /// The lines that occur once on each side.
    pub anchors: Pairs,
    /// The candidates that occur once, and not in the text.
    pub absent: Vec<usize>,
}

impl<'a> Alignment<'a> {
    pub fn new(candidates: &'a [&'a [u8]], text: &'a [&'a [u8]]) -> Self {
        let mut counts: HashMap<&[u8], [usize; 2]> = HashMap::new();
        for (side, lines) in [candidates, text].into_iter().enumerate() {
            for line in lines {
                counts.entry(line).or_default()[side] += 1;
            }
        }
        let with_counts = |lines: &[&[u8]], wanted: [usize; 2]| -> Vec<usize> {
            (0..lines.len()).filter(|at| counts[lines[*at]] == wanted).collect()
        };
        let ours = with_counts(candidates, [1, 1]);
        let theirs = with_counts(text, [1, 1]);
        let in_order = equal_lines(
            &Vec::from_iter(ours.iter().map(|at| candidates[*at])),
            &Vec::from_iter(theirs.iter().map(|at| text[*at])),
        );
        let anchors = in_order.into_iter().map(|(one, other)| (ours[one], theirs[other])).collect();
        Self { candidates, text, anchors, absent: with_counts(candidates, [1, 0]) }
    }

    /// `weight` says how likely a candidate is to be in the text.
    pub fn pairs(&self, weight: impl Fn(usize) -> i64) -> Pairs {
        let mut pairs = Vec::new();
        let mut from = (0, 0);
        for &(candidate, line) in &self.anchors {
            pairs.extend(self.heaviest(from.0..candidate, from.1..line, &weight));
            pairs.push((candidate, line));
            from = (candidate + 1, line + 1);
        }
        pairs.extend(self.heaviest(from.0..self.candidates.len(), from.1..self.text.len(), weight));
        pairs
    }

    fn heaviest(
        &self,
        candidates: Range<usize>,
        lines: Range<usize>,
        weight: impl Fn(usize) -> i64,
    ) -> Pairs {
        let ours = &self.candidates[candidates.clone()];
        let theirs = &self.text[lines.clone()];
        let pairs = if ours.is_empty() || theirs.is_empty() {
            Vec::new()
        } else if ours.len() * theirs.len() > MOST_CELLS {
            equal_lines(ours, theirs)
        } else {
            weighted_subsequence(ours, theirs, |at| MATCH + weight(candidates.start + at))
        };
        pairs
            .into_iter()
            .map(|(one, other)| (candidates.start + one, lines.start + other))
            .collect()
    }
}

fn weighted_subsequence(ours: &[&[u8]], theirs: &[&[u8]], weight: impl Fn(usize) -> i64) -> Pairs {
    // The best score for the rest of each side.
    let mut best = vec![vec![0; theirs.len() + 1]; ours.len() + 1];
    for one in (0..ours.len()).rev() {
        let weight = weight(one);
        for other in (0..theirs.len()).rev() {
            let matched =
                if ours[one] == theirs[other] { best[one + 1][other + 1] + weight } else { 0 };
            best[one][other] = matched.max(best[one + 1][other]).max(best[one][other + 1]);
        }
    }

    let mut pairs = Vec::new();
    let mut one = 0;
    let mut other = 0;
    while one < ours.len() && other < theirs.len() {
        if ours[one] == theirs[other] && best[one][other] == best[one + 1][other + 1] + weight(one)
        {
            pairs.push((one, other));
            one += 1;
            other += 1;
        } else if best[one][other] == best[one + 1][other] {
            one += 1;
        } else {
            other += 1;
        }
    }
    pairs
}

fn equal_lines(ours: &[&[u8]], theirs: &[&[u8]]) -> Pairs {
    let mut pairs = Vec::new();
    for operation in similar::capture_diff_slices(Algorithm::Myers, ours, theirs) {
        if let DiffOp::Equal { old_index, new_index, len } = operation {
            pairs.extend((0..len).map(|nth| (old_index + nth, new_index + nth)));
        }
    }
    pairs
}
