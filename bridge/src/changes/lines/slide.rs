//! Added or removed lines can often be placed a few lines higher or lower with the same result,
//! because the lines around them repeat. This picks the place.

use std::cmp::Reverse;
use std::ops::Range;

use super::diff::Region;

const FURTHEST: usize = 100;

/// Moves each region that only adds or only removes to where `fit` is greatest. Among equal places,
/// it takes the one that cuts the code at the edges of its blocks.
pub fn to_best(
    regions: &mut [Region],
    old: &[&[u8]],
    new: &[&[u8]],
    fit: impl Fn(&Region) -> usize,
) {
    for index in 0..regions.len() {
        let region = &regions[index];
        let is_addition = region.old.is_empty();
        if !is_addition && !region.new.is_empty() {
            continue;
        }
        let lines = if is_addition { new } else { old };
        let side = |region: &Region| if is_addition { &region.new } else { &region.old }.clone();

        // One unchanged line stays between two regions.
        let top = index.checked_sub(1).map_or(0, |above| side(&regions[above]).end + 1);
        let bottom = match regions.get(index + 1) {
            Some(below) => side(below).start.saturating_sub(1),
            None => lines.len(),
        };
        let places = offsets(lines, side(region), top..bottom).map(|by| shifted(region, by));
        let best = places.max_by_key(|place| {
            let Range { start, end } = side(place);
            (fit(place), Reverse(cost_of_cut(lines, start) + cost_of_cut(lines, end)))
        });
        if let Some(best) = best {
            regions[index] = best;
        }
    }
}

/// How far the lines in `range` can move within `room`.
fn offsets(
    lines: &[&[u8]],
    range: Range<usize>,
    room: Range<usize>,
) -> impl Iterator<Item = isize> {
    let up = (1..=range.start.saturating_sub(room.start).min(FURTHEST))
        .take_while(|by| lines[range.start - by] == lines[range.end - by])
        .count();
    let down = (0..room.end.saturating_sub(range.end).min(FURTHEST))
        .take_while(|by| lines[range.start + by] == lines[range.end + by])
        .count();
    -up.cast_signed()..=down.cast_signed()
}

fn shifted(region: &Region, by: isize) -> Region {
    let shift = |range: &Range<usize>| {
        range.start.saturating_add_signed(by)..range.end.saturating_add_signed(by)
    };
    Region { old: shift(&region.old), new: shift(&region.new) }
}

/// How unlikely it is that a block begins or ends just above this line.
fn cost_of_cut(lines: &[&[u8]], number: usize) -> usize {
    let Some(above) = number.checked_sub(1).map(|above| lines[above]) else { return 0 };
    let Some(next_code) = lines[number..].iter().find(|line| !is_blank(line)) else { return 0 };

    let spacing = match (is_blank(above), is_blank(lines[number])) {
        (true, false) => 0,
        (_, true) => 1,
        (false, false) => 3,
    };
    let closes_a_block = matches!(next_code.trim_ascii(), [b'}' | b')' | b']', ..] | b"end");
    let parts_a_heading = matches!(above.trim_ascii(), [b'@' | b'#', ..] | [b'/', b'/', ..]);
    2 * indent(next_code) + spacing + 8 * usize::from(closes_a_block) + usize::from(parts_a_heading)
}

pub fn is_blank(line: &[u8]) -> bool {
    line.trim_ascii().is_empty()
}

pub fn indent(line: &[u8]) -> usize {
    line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}

/// A blank line belongs to the deepest block above it.
pub fn depth_of(line: &[u8]) -> usize {
    if is_blank(line) { usize::MAX } else { indent(line) }
}
