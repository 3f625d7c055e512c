//! Which lines say the same as before in another format: rewrapped, re-indented or requoted.

use std::cmp::Ordering;

use super::diff::Region;
use super::slide::is_blank;

/// How far ahead a reformatted line is looked for, among lines that really changed.
const LOOK_AHEAD: usize = 20;
const QUOTE: &[u8] = b"\"";

/// The groups of lines that differ, if the two texts differ in nothing but their format. A blank
/// line that came or went is a group of its own.
pub fn throughout(old: &[&[u8]], new: &[&[u8]]) -> Option<Vec<Region>> {
    let mut groups = Vec::new();
    let mut old_start = 0;
    let mut new_start = 0;
    while old_start < old.len() || new_start < new.len() {
        let old_rest = &old[old_start..];
        let new_rest = &new[new_start..];
        let starts_blank = |lines: &[&[u8]]| lines.first().is_some_and(|line| is_blank(line));
        let is_same = old_rest.first() == new_rest.first();
        let (old_count, new_count) = match (starts_blank(old_rest), starts_blank(new_rest)) {
            _ if is_same => (1, 1),
            (false, false) => first_group(old_rest, new_rest)?,
            (old_is_blank, new_is_blank) => (old_is_blank.into(), new_is_blank.into()),
        };
        let old_end = old_start + old_count;
        let new_end = new_start + new_count;
        if !is_same {
            groups.push(Region { old: old_start..old_end, new: new_start..new_end });
        }
        old_start = old_end;
        new_start = new_end;
    }

    // Blank lines alone are more likely somebody's edit than a formatter's.
    let has_code = groups.iter().any(|group| !group.old.is_empty() && !group.new.is_empty());
    has_code.then_some(groups)
}

/// The groups of lines in a region that were only reformatted.
pub fn within(region: &Region, old: &[&[u8]], new: &[&[u8]]) -> Vec<Region> {
    let mut groups = Vec::new();
    let mut old_start = region.old.start;
    let mut next_new = region.new.start;
    while old_start < region.old.end {
        // A line with no word, such as a lone bracket, matches only where it is next in turn.
        let reach = if has_word(old[old_start]) { LOOK_AHEAD } else { 1 };
        let found = (next_new..region.new.end).take(reach).find_map(|new_start| {
            let (old_count, new_count) =
                first_group(&old[old_start..region.old.end], &new[new_start..region.new.end])?;
            Some(Region {
                old: old_start..old_start + old_count,
                new: new_start..new_start + new_count,
            })
        });
        match found {
            Some(group) => {
                old_start = group.old.end;
                next_new = group.new.end;
                groups.push(group);
            }
            None => old_start += 1,
        }
    }
    groups
}

/// The fewest lines from the start of each list that say the same.
fn first_group(old: &[&[u8]], new: &[&[u8]]) -> Option<(usize, usize)> {
    if essentials(old.first()?).next() != essentials(new.first()?).next() {
        return None;
    }
    let (old_count, new_count) = same_essentials(old, new)?;
    let (old_count, new_count) = with_stray_brackets(old, new, old_count, new_count);

    // Only a formatter that rewraps a line adds brackets or takes them away.
    let is_rewrapped = old_count != new_count;
    let old_tokens = old[..old_count].iter().flat_map(|line| tokens(line));
    let new_tokens = new[..new_count].iter().flat_map(|line| tokens(line));
    (is_rewrapped || old_tokens.eq(new_tokens)).then_some((old_count, new_count))
}

/// Takes lines from whichever side is behind, until both sides end a line at the same token.
fn same_essentials(old: &[&[u8]], new: &[&[u8]]) -> Option<(usize, usize)> {
    let mut old_tokens: Vec<_> = essentials(old[0]).collect();
    let mut new_tokens: Vec<_> = essentials(new[0]).collect();
    let mut old_count = 1;
    let mut new_count = 1;
    let mut checked = 0;
    loop {
        let common = old_tokens.len().min(new_tokens.len());
        if old_tokens[checked..common] != new_tokens[checked..common] {
            return None;
        }
        checked = common;
        match old_tokens.len().cmp(&new_tokens.len()) {
            Ordering::Equal => return Some((old_count, new_count)),
            Ordering::Less => {
                old_tokens.extend(essentials(old.get(old_count)?));
                old_count += 1;
            }
            Ordering::Greater => {
                new_tokens.extend(essentials(new.get(new_count)?));
                new_count += 1;
            }
        }
    }
}

/// Adds the lines that hold only the brackets which one side has and the other does not have yet.
fn with_stray_brackets(
    old: &[&[u8]],
    new: &[&[u8]],
    mut old_count: usize,
    mut new_count: usize,
) -> (usize, usize) {
    let stray = |line: Option<&&[u8]>| match line {
        Some(line) if essentials(line).next().is_none() => depth(&[line]),
        _ => 0,
    };
    let mut difference = depth(&old[..old_count]) - depth(&new[..new_count]);
    loop {
        let with_old = difference + stray(old.get(old_count));
        let with_new = difference - stray(new.get(new_count));
        if with_new.abs() < difference.abs() {
            difference = with_new;
            new_count += 1;
        } else if with_old.abs() < difference.abs() {
            difference = with_old;
            old_count += 1;
        } else {
            return (old_count, new_count);
        }
    }
}

/// How many brackets the lines leave open.
fn depth(lines: &[&[u8]]) -> isize {
    let change = |byte: &u8| match byte {
        b'(' | b'[' | b'{' => 1,
        b')' | b']' | b'}' => -1,
        _ => 0,
    };
    lines.iter().flat_map(|line| line.iter().map(change)).sum()
}

/// What a formatter leaves of a text, even one that sorts imports.
pub fn sorted_essentials(text: &[u8]) -> Vec<&[u8]> {
    let mut essentials: Vec<_> = essentials(text).collect();
    essentials.sort_unstable();
    essentials
}

/// The tokens that no formatter adds or takes away.
fn essentials(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    tokens(line).filter(|token| !matches!(token, [b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'"']))
}

/// Words and signs, with one kind of quote, and without space or separators.
fn tokens(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let all = line.chunk_by(|left, right| is_in_word(*left) && is_in_word(*right));
    all.filter_map(|token| match token {
        [b'\''] => Some(QUOTE),
        [b' ' | b'\t' | b'\r' | b'\n' | b',' | b';' | b'\\'] => None,
        token => Some(token),
    })
}

pub fn has_word(line: &[u8]) -> bool {
    line.iter().copied().any(is_in_word)
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}
