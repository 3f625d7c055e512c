//! Where two texts differ, line by line. They need not be UTF-8.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};
use subagents_core::event::Lines;

const CONTEXT_LINES: usize = 3;
/// After this long the diff is still right, only no longer the shortest.
const PATIENCE: Duration = Duration::from_secs(2);

/// Lines that were replaced, counted from 0. Either side may be empty.
pub struct Region {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

pub fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

pub fn regions(old: &[u8], new: &[u8]) -> Vec<Region> {
    let (old, new, deadline) = (lines(old), lines(new), Some(Instant::now() + PATIENCE));
    let (mut found, mut at): (Vec<Region>, _) = (Vec::new(), (0, 0));
    for step in similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline) {
        let end = (at.0 + step.old_range().len(), at.1 + step.new_range().len());
        match found.last_mut() {
            _ if step.tag() == DiffTag::Equal => {}
            Some(last) if (last.old.end, last.new.end) == at => (last.old.end, last.new.end) = end,
            _ => found.push(Region { old: at.0..end.0, new: at.1..end.1 }),
        }
        at = end;
    }
    found
}

pub fn count(regions: &[Region]) -> Lines {
    let one = |it: &Region| Lines {
        added: Some(it.new.len() as u64),
        removed: Some(it.old.len() as u64),
    };
    regions.iter().map(one).sum()
}

/// The hunks of a unified diff, and how many lines they change.
pub fn hunks(old: &[u8], new: &[u8]) -> (Vec<u8>, Lines) {
    let regions = regions(old, new);
    (unified(&regions, &lines(old), &lines(new)), count(&regions))
}

/// The numbers in both texts of each line that is outside the regions.
pub fn unchanged(regions: &[Region], old_length: usize) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    let mut old_start = 0;
    let mut new_start = 0;
    for region in regions {
        pairs.extend((old_start..region.old.start).zip(new_start..));
        old_start = region.old.end;
        new_start = region.new.end;
    }
    pairs.extend((old_start..old_length).zip(new_start..));
    pairs
}

/// The hunks for these regions of two texts, which are given as lines.
pub fn unified(regions: &[Region], old: &[impl AsRef<[u8]>], new: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let mut out = Vec::new();
    for hunk in regions.chunk_by(|one, next| next.old.start - one.old.end <= 2 * CONTEXT_LINES) {
        let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
        let above = first.old.start.min(CONTEXT_LINES);
        let below = (old.len() - last.old.end).min(CONTEXT_LINES);
        let [from, to] = [(first.old.start, last.old.end), (first.new.start, last.new.end)]
            .map(|(start, end)| span(start - above..end + below));
        out.extend(format!("@@ -{from} +{to} @@\n").bytes());
        let mut at = first.old.start - above;
        for region in hunk {
            put(&mut out, b' ', &old[at..region.old.start]);
            put(&mut out, b'-', &old[region.old.clone()]);
            put(&mut out, b'+', &new[region.new.clone()]);
            at = region.old.end;
        }
        put(&mut out, b' ', &old[at..at + below]);
    }
    out
}

fn span(lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        count => format!("{},{count}", lines.start + 1),
    }
}

fn put(out: &mut Vec<u8>, sign: u8, lines: &[impl AsRef<[u8]>]) {
    for line in lines.iter().map(AsRef::as_ref) {
        out.push(sign);
        out.extend_from_slice(line);
        if !line.ends_with(b"\n") {
            out.extend_from_slice(b"\n\\ No newline at end of file\n");
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn line_ends_are_part_of_a_line() {
        let (hunks, lines) = super::hunks(b"a\r\nb", b"a\r\nb\n");
        assert_eq!(hunks, b"@@ -1,2 +1,2 @@\n a\r\n-b\n\\ No newline at end of file\n+b\n");
        assert_eq!(lines.text(true), "+1 -1");
        assert_eq!(super::hunks(b"", b"\xe9\n").0, b"@@ -0,0 +1 @@\n+\xe9\n");
    }
}
