//! Replacements, applied to a file's bytes or checked against them.

use std::ops::Range;

use memchr::memmem;

use super::Replacement;

/// The text after the replacements. None unless each has exactly one place.
pub fn apply(text: &[u8], replacements: &[Replacement]) -> Option<Vec<u8>> {
    let mut text = text.to_vec();
    for Replacement { old, new, everywhere } in replacements {
        text = replace(&text, old, new, *everywhere)?;
    }
    Some(text)
}

/// The text before the replacements.
pub fn take_back(text: &[u8], replacements: &[Replacement]) -> Option<Vec<u8>> {
    let mut text = text.to_vec();
    for Replacement { old, new, everywhere } in replacements.iter().rev() {
        // Its new text cannot be told from the same text that was there already.
        if *everywhere {
            return None;
        }
        text = replace(&text, new, old, *everywhere)?;
    }
    Some(text)
}

fn replace(text: &[u8], from: &str, to: &str, everywhere: bool) -> Option<Vec<u8>> {
    let mut from = with_line_ends_of(text, from);
    let mut to = with_line_ends_of(text, to);
    // A hunk may not say that the file's last line has no end.
    if !text.ends_with(b"\n") && memmem::find(text, &from).is_none() {
        for side in [&mut from, &mut to] {
            side.truncate(side.strip_suffix(b"\n")?.len());
        }
    }

    let places: Vec<_> = memmem::find_iter(text, &from).collect();
    let is_ambiguous = places.len() > 1 && !everywhere;
    if places.is_empty() || is_ambiguous {
        return None;
    }
    Some(spliced(text, &places, from.len(), &to))
}

/// Where a text stands in a file, if it stands there once.
pub fn only_place(file: &[u8], text: &str) -> Option<Range<usize>> {
    let text = with_line_ends_of(file, text);
    let mut places = memmem::find_iter(file, &text);
    match (places.next(), places.next()) {
        (Some(start), None) => Some(start..start + text.len()),
        _ => None,
    }
}

fn spliced(text: &[u8], places: &[usize], length: usize, with: &[u8]) -> Vec<u8> {
    let mut result = Vec::with_capacity(text.len());
    let mut copied = 0;
    for place in places {
        result.extend_from_slice(&text[copied..*place]);
        result.extend_from_slice(with);
        copied = place + length;
    }
    result.extend_from_slice(&text[copied..]);
    result
}

/// `text` with the file's line endings. Harnesses use LF even for a file that has only CRLF.
pub fn with_line_ends_of(file: &[u8], text: &str) -> Vec<u8> {
    let mut ends = memchr::memchr_iter(b'\n', file).peekable();
    let is_crlf = ends.peek().is_some() && ends.all(|at| file[..at].ends_with(b"\r"));
    if is_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n").into() } else { text.into() }
}

/// Without what harnesses adjust unasked: white space, a BOM, the style of quotes, and bytes that
/// are not UTF-8.
pub fn normalized(text: &[u8]) -> Vec<u8> {
    let text = String::from_utf8_lossy(text);
    let kept = text.chars().filter(|c| !c.is_whitespace() && !matches!(c, '\u{feff}' | '\u{fffd}'));
    kept.map(straighten_quote).collect::<String>().into()
}

fn straighten_quote(character: char) -> char {
    match character {
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        other => other,
    }
}

/// Whether two texts differ only in what harnesses adjust throughout a file: line ends, space before
/// them, a BOM, and bytes that are not UTF-8. Indentation counts.
pub fn is_alike(one: &[u8], other: &[u8]) -> bool {
    fn lines(text: &str) -> impl Iterator<Item = &str> {
        text.trim_start_matches('\u{feff}').trim_end().lines().map(str::trim_end)
    }
    one == other || lines(&String::from_utf8_lossy(one)).eq(lines(&String::from_utf8_lossy(other)))
}

/// Whether the replacements, and nothing else, turn one text into the other.
pub fn is_all_of(before: &[u8], after: &[u8], replacements: &[Replacement]) -> bool {
    let Some(applied) = apply(before, replacements) else {
        return fit_loosely(before, after, replacements);
    };
    is_alike(&applied, after)
        || is_changed_only_there(before, &applied, after)
            && fit_loosely(before, after, replacements)
}

/// Whether `after` differs from `before` only in the lines in which `applied` does.
fn is_changed_only_there(before: &[u8], applied: &[u8], after: &[u8]) -> bool {
    let same_head = common_length(before.iter(), applied.iter());
    let head = memchr::memrchr(b'\n', &before[..same_head]).map_or(0, |end| end + 1);
    let same_tail =
        common_length(before[same_head..].iter().rev(), applied[same_head..].iter().rev());
    let tail = &before[before.len() - same_tail..];
    let whole_lines = memchr::memchr(b'\n', tail).map_or(&[][..], |end| &tail[end + 1..]);
    after.starts_with(&before[..head]) && after.ends_with(whole_lines)
}

/// As `is_all_of`, for a harness that forgives the model its white space and its quotes.
fn fit_loosely(before: &[u8], after: &[u8], replacements: &[Replacement]) -> bool {
    let after = normalized(after);
    let mut text = normalized(before);
    for replacement in replacements {
        let old = normalized(replacement.old.as_bytes());
        let new = normalized(replacement.new.as_bytes());
        if old == new {
            continue;
        }
        let mut places: Vec<_> = memmem::find_iter(&text, &old).collect();
        if places.len() > 1 && !replacement.everywhere {
            // Hunks come in order, so this hunk is where the texts first differ.
            let same = common_length(text.iter(), after.iter());
            let fitting = places.iter().rfind(|&&at| at <= same && after[at..].starts_with(&new));
            let Some(&place) = fitting else { return false };
            places = vec![place];
        }
        text = spliced(&text, &places, old.len(), &new);
    }
    text == after
}

/// Whether the texts differ in one place alone, which now holds `new`. Some harnesses replace what
/// only resembles the text that the model gave.
pub fn differ_only_at(before: &[u8], after: &[u8], new: &str) -> bool {
    let before = normalized(before);
    let after = normalized(after);
    let new = normalized(new.as_bytes());

    let start = common_length(before.iter(), after.iter());
    let end =
        after.len() - common_length(before[start..].iter().rev(), after[start..].iter().rev());
    before != after
        && memmem::find_iter(&after, &new).any(|at| at <= start && end <= at + new.len())
}

fn common_length<'a>(a: impl Iterator<Item = &'a u8>, b: impl Iterator<Item = &'a u8>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).count()
}
