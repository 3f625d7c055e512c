//! Which words differ between some lines and the lines that replace them.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp};
use unicode_segmentation::UnicodeSegmentation;

/// After this long the marks are still right, only no longer the fewest.
const PATIENCE: Duration = Duration::from_millis(20);
/// Lines that have less in common than this share were rewritten, and marks would only be noise.
const LEAST_IN_COMMON: f64 = 0.4;

/// For each line, its ranges that changed.
pub type Changed = Vec<Vec<Range<usize>>>;

struct Words<'a> {
    texts: Vec<&'a str>,
    /// Each word's line, and its range there.
    places: Vec<(usize, Range<usize>)>,
    changed: Changed,
}

impl<'a> Words<'a> {
    fn of(lines: &'a [String]) -> Self {
        let changed = vec![Vec::new(); lines.len()];
        let mut words = Self { texts: Vec::new(), places: Vec::new(), changed };
        for (number, line) in lines.iter().enumerate() {
            // Unicode keeps `a.b` and `a:b` together, which in code are several words.
            let parts = line.split_word_bounds().flat_map(|word| word.split_inclusive(['.', ':']));
            let mut start = 0;
            for word in parts {
                words.texts.push(word);
                words.places.push((number, start..start + word.len()));
                start += word.len();
            }
        }
        words
    }

    /// The bytes of these words, apart from spaces.
    fn weight(&self, words: Range<usize>) -> usize {
        self.texts[words].iter().map(|word| word.trim().len()).sum()
    }

    /// A line that is new from end to end needs no mark besides its sign.
    fn partly_changed(mut self, lines: &[String]) -> Changed {
        let weight = |text: &str| text.split_whitespace().map(str::len).sum::<usize>();
        for (line, ranges) in lines.iter().zip(&mut self.changed) {
            let changed: usize = ranges.iter().map(|range| weight(&line[range.clone()])).sum();
            if changed == weight(line) {
                ranges.clear();
            }
        }
        self.changed
    }

    fn mark(&mut self, words: Range<usize>) {
        for (line, range) in &self.places[words] {
            match self.changed[*line].last_mut() {
                Some(last) if last.end == range.start => last.end = range.end,
                _ => self.changed[*line].push(range.clone()),
            }
        }
    }
}

/// The changes in the old lines, and in the new.
pub fn changed(old_lines: &[String], new_lines: &[String]) -> [Changed; 2] {
    let mut old = Words::of(old_lines);
    let mut new = Words::of(new_lines);
    let deadline = Some(Instant::now() + PATIENCE);
    let operations =
        similar::capture_diff_slices_deadline(Algorithm::Myers, &old.texts, &new.texts, deadline);
    let (same, different): (Vec<_>, Vec<_>) =
        operations.iter().partition(|operation| matches!(operation, DiffOp::Equal { .. }));

    let in_common: usize = same.iter().map(|same: &&DiffOp| old.weight(same.old_range())).sum();
    let shorter = old.weight(0..old.texts.len()).min(new.weight(0..new.texts.len()));
    if in_common > 0 && in_common as f64 >= LEAST_IN_COMMON * shorter as f64 {
        for operation in different {
            old.mark(operation.old_range());
            new.mark(operation.new_range());
        }
    }
    [old.partly_changed(old_lines), new.partly_changed(new_lines)]
}
