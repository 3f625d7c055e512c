//! Where two texts differ, line by line. They need not be UTF-8.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, ChangeTag, DiffOp, DiffTag};
use subagents_core::event::Lines;

use super::window::Window;
use super::{moves, slide};

const CONTEXT_LINES: usize = 3;
/// After this long the diff is still right, only no longer the shortest.
const TIME_LIMIT: Duration = Duration::from_secs(2);

/// Lines that were replaced, counted from 0. Either side may be empty.
#[derive(Debug, Clone, PartialEq)]
pub struct Region {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

impl Region {
    pub fn size(&self) -> usize {
        self.old.len() + self.new.len()
    }

    fn shifted(&self, old: usize, new: usize) -> Self {
        Self {
            old: self.old.start + old..self.old.end + old,
            new: self.new.start + new..self.new.end + new,
        }
    }
}

pub fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

/// As git judges it.
pub fn is_binary(text: &[u8]) -> bool {
    text[..text.len().min(8000)].contains(&0)
}

pub fn regions(old: &[u8], new: &[u8]) -> Vec<Region> {
    let Window { first_line, old, new } = Window::around_changes(old, new, None);
    between(&old, &new).iter().map(|region| region.shifted(first_line, first_line)).collect()
}

/// Where two lists of lines differ, as a person would see it.
pub(super) fn between(old: &[&[u8]], new: &[&[u8]]) -> Vec<Region> {
    let mut regions = by_headings(old, new);
    if let Some(in_place) = changed_in_place(old, new)
        && total_size(&in_place) <= total_size(&regions)
    {
        return in_place;
    }
    slide::to_best(&mut regions, old, new, |_| 0);
    regions
}

/// As `between`, for texts that are several edits apart, whose shortest diff may take one block's lines
/// for a like block's. Here a line stays under its heading, if both texts have that heading.
pub(super) fn by_blocks(old: &[&[u8]], new: &[&[u8]]) -> Vec<Region> {
    let [once_in_old, once_in_new] = [old, new].map(occurring_once);
    let is_in_both = |line: &[u8]| once_in_old.contains_key(line) && once_in_new.contains_key(line);
    let is_distinctive = |line: &[u8]| is_in_both(line) && moves::is_long(line);
    let [old_keys, new_keys] = [old, new].map(|lines| {
        let key = |(line, heading): (&&[u8], Option<&[u8]>)| {
            let heading = heading.filter(|heading| is_in_both(heading) && !is_distinctive(line));
            [line, heading.unwrap_or_default()].concat()
        };
        Vec::from_iter(lines.iter().zip(headings(lines)).map(key))
    });
    let [old_keys, new_keys] =
        [&old_keys, &new_keys].map(|keys| Vec::from_iter(keys.iter().map(Vec::as_slice)));
    let mut regions = by_headings(&old_keys, &new_keys);
    slide::to_best(&mut regions, old, new, |_| 0);
    regions
}

/// For each line, the nearest line above it that is indented less.
fn headings<'a>(lines: &[&'a [u8]]) -> Vec<Option<&'a [u8]>> {
    let mut open: Vec<&[u8]> = Vec::new();
    let mut headings = Vec::new();
    for line in lines {
        if slide::is_blank(line) {
            headings.push(open.first().copied());
            continue;
        }
        open.retain(|above| slide::indent(above) < slide::indent(line));
        headings.push(open.last().copied());
        open.push(line);
    }
    headings
}

fn total_size(regions: &[Region]) -> usize {
    regions.iter().map(Region::size).sum()
}

/// Of two diffs that are equally short, the one that pairs a block's first line is right, and not the
/// one that pairs a line from its body.
fn by_headings(old: &[&[u8]], new: &[&[u8]]) -> Vec<Region> {
    let regions = anchored(old, new);
    let Some((depth, in_old, in_new)) = shallowest_unpaired(&regions, old, new) else {
        return regions;
    };
    let mut other = anchored(&old[..in_old], &new[..in_new]);
    let below = anchored(&old[in_old + 1..], &new[in_new + 1..]);
    other.extend(below.iter().map(|region| region.shifted(in_old + 1, in_new + 1)));

    let is_deeper = shallowest_unpaired(&other, old, new).is_none_or(|(other, ..)| other > depth);
    if is_deeper && total_size(&other) <= total_size(&regions) { other } else { regions }
}

/// Of the lines that each text has once and that the regions do not pair, the least indented: its
/// indent, and its old and new number.
fn shallowest_unpaired(
    regions: &[Region],
    old: &[&[u8]],
    new: &[&[u8]],
) -> Option<(usize, usize, usize)> {
    let added: HashSet<_> = regions.iter().flat_map(|region| &new[region.new.clone()]).collect();
    let removed = regions.iter().flat_map(|region| region.old.clone());
    let unpaired: Vec<_> = removed.filter(|number| added.contains(&old[*number])).collect();
    if unpaired.is_empty() {
        return None;
    }
    let [once_in_old, once_in_new] = [old, new].map(occurring_once);
    let unique = unpaired.into_iter().filter(|number| once_in_old.contains_key(old[*number]));
    unique
        .filter_map(|number| {
            Some((slide::indent(old[number]), number, *once_in_new.get(old[number])?))
        })
        .min()
}

/// A patience diff. It first pairs the lines that occur once, so that like blocks do not mislead it.
fn anchored(old: &[&[u8]], new: &[&[u8]]) -> Vec<Region> {
    let deadline = Some(Instant::now() + TIME_LIMIT);
    let mut regions = Vec::new();
    let mut old_start = 0;
    let mut new_start = 0;
    for op in similar::capture_diff_slices_deadline(Algorithm::Patience, old, new, deadline) {
        let old_end = old_start + op.old_range().len();
        let new_end = new_start + op.new_range().len();
        if op.tag() != DiffTag::Equal {
            push_joined(&mut regions, Region { old: old_start..old_end, new: new_start..new_end });
        }
        old_start = old_end;
        new_start = new_end;
    }
    regions
}

/// The differences if every line has stayed at its number, as after a search and replace. None if
/// the number of lines has changed, or a line that occurs once is now elsewhere.
fn changed_in_place(old: &[&[u8]], new: &[&[u8]]) -> Option<Vec<Region>> {
    if old.len() != new.len() {
        return None;
    }
    let once_in_old = occurring_once(old);
    let mut regions = Vec::new();
    for number in (0..old.len()).filter(|number| old[*number] != new[*number]) {
        if once_in_old.get(new[number]).is_some_and(|&was| old[was] != new[was]) {
            return None;
        }
        push_joined(&mut regions, Region { old: number..number + 1, new: number..number + 1 });
    }
    Some(regions)
}

/// The number of each line that occurs once.
pub(super) fn occurring_once<'a>(lines: &[&'a [u8]]) -> HashMap<&'a [u8], usize> {
    let mut numbers: HashMap<&[u8], Option<usize>> = HashMap::new();
    for (number, line) in lines.iter().enumerate() {
        numbers.entry(line).and_modify(|first| *first = None).or_insert(Some(number));
    }
    numbers.into_iter().filter_map(|(line, number)| Some((line, number?))).collect()
}

fn push_joined(regions: &mut Vec<Region>, next: Region) {
    match regions.last_mut() {
        Some(last) if last.old.end == next.old.start && last.new.end == next.new.start => {
            last.old.end = next.old.end;
            last.new.end = next.new.end;
        }
        _ => regions.push(next),
    }
}

/// The lines of `old` that `new` lacks.
pub fn removed(old: &[u8], new: &[u8]) -> Vec<u8> {
    let old_lines = lines(old);
    regions(old, new).into_iter().flat_map(|region| old_lines[region.old].concat()).collect()
}

pub fn count(regions: &[Region]) -> Lines {
    regions
        .iter()
        .map(|region| Lines {
            added: Some(region.new.len() as u64),
            removed: Some(region.old.len() as u64),
        })
        .sum()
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
///
/// `similar` groups the hunks and writes their headers. Its `UnifiedDiff` cannot write the lines:
/// it prints only the texts that it compared, while a shared diff prints masked texts, and it takes
/// a lone `\r` for a line end, which git does not.
pub fn unified(regions: &[Region], old: &[&[u8]], new: &[&[u8]]) -> Vec<u8> {
    let mut out = Vec::new();
    for hunk in similar::group_diff_ops(to_ops(regions, old.len()), CONTEXT_LINES) {
        out.extend(format!("{}\n", UnifiedHunkHeader::new(&hunk)).bytes());
        for change in hunk.iter().flat_map(|op| op.iter_changes(old, new)) {
            out.push(match change.tag() {
                ChangeTag::Equal => b' ',
                ChangeTag::Delete => b'-',
                ChangeTag::Insert => b'+',
            });
            out.extend_from_slice(change.value());
            if !change.value().ends_with(b"\n") {
                out.extend_from_slice(b"\n\\ No newline at end of file\n");
            }
        }
    }
    out
}

/// The regions and the unchanged lines around them, as `similar` takes them.
fn to_ops(regions: &[Region], old_length: usize) -> Vec<DiffOp> {
    let mut ops = Vec::new();
    let mut old_index = 0;
    let mut new_index = 0;
    for Region { old, new } in regions {
        ops.push(DiffOp::Equal { old_index, new_index, len: old.start - old_index });
        ops.push(DiffOp::Replace {
            old_index: old.start,
            old_len: old.len(),
            new_index: new.start,
            new_len: new.len(),
        });
        old_index = old.end;
        new_index = new.end;
    }
    ops.push(DiffOp::Equal { old_index, new_index, len: old_length - old_index });
    ops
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

    #[test]
    fn a_new_block_among_like_blocks_begins_where_a_block_begins() {
        let admin = "@route\ndef admin():\n    pass\n";
        let both = format!("@route\ndef about():\n    pass\n\n{admin}");
        let regions = super::regions(admin.as_bytes(), both.as_bytes());
        assert_eq!(regions, [super::Region { old: 0..0, new: 0..4 }]);
    }

    #[test]
    fn a_search_and_replace_moves_no_line() {
        let regions = super::regions(b"a\nb\na\nb\n", b"b\nb\nb\nb\n");
        let changed: Vec<_> = regions.iter().map(|region| region.new.start).collect();
        assert_eq!(changed, [0, 2]);
    }

    #[test]
    fn changes_share_a_hunk_only_if_their_context_touches() {
        let six_apart = super::hunks(b"a\n1\n2\n3\n4\n5\n6\nb\n", b"1\n2\n3\n4\n5\n6\nB\n").0;
        assert_eq!(six_apart, b"@@ -1,8 +1,7 @@\n-a\n 1\n 2\n 3\n 4\n 5\n 6\n-b\n+B\n");

        let seven_apart = super::hunks(b"a\n1\n2\n3\n4\n5\n6\n7\n", b"1\n2\n3\n4\n5\n6\n7\nB\n").0;
        let expected = b"@@ -1,4 +1,3 @@\n-a\n 1\n 2\n 3\n@@ -6,3 +5,4 @@\n 5\n 6\n 7\n+B\n";
        assert_eq!(seven_apart, expected);

        assert_eq!(super::hunks(b"a\n", b"a\n").0, b"");
        assert_eq!(super::hunks(b"a\rb\n", b"").0, b"@@ -1 +0,0 @@\n-a\rb\n");
    }
}
