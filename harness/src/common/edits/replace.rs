//! Replacements, applied to a file's bytes or checked against them.

use memchr::memmem;

use super::Replacement;

/// None unless each has exactly one place.
pub fn apply(text: &[u8], replacements: &[Replacement]) -> Option<Vec<u8>> {
    let next = |text: Vec<u8>, it: &Replacement| replace(text, it, &it.old, &it.new);
    replacements.iter().try_fold(text.to_vec(), next)
}

/// The text before them. One that was made everywhere cannot be told from what was there already.
pub fn take_back(text: &[u8], replacements: &[Replacement]) -> Option<Vec<u8>> {
    let previous = |text: Vec<u8>, it: &Replacement| {
        replace(Some(text).filter(|_| !it.everywhere)?, it, &it.new, &it.old)
    };
    replacements.iter().rev().try_fold(text.to_vec(), previous)
}

fn replace(mut text: Vec<u8>, how: &Replacement, from: &str, to: &str) -> Option<Vec<u8>> {
    let (mut from, mut to) = (with_line_ends_of(&text, from), with_line_ends_of(&text, to));
    // A hunk may not say that the file's last line has no end.
    if !text.ends_with(b"\n") && memmem::find(&text, &from).is_none() {
        for side in [&mut from, &mut to] {
            side.truncate(side.strip_suffix(b"\n")?.len());
        }
    }
    let places: Vec<_> = memmem::find_iter(&text, &from).collect();
    if places.is_empty() || places.len() > 1 && !how.everywhere {
        return None;
    }
    text = spliced(&text, &places, from.len(), &to);
    Some(text)
}

fn spliced(text: &[u8], places: &[usize], length: usize, with: &[u8]) -> Vec<u8> {
    let (mut result, mut copied) = (Vec::with_capacity(text.len()), 0);
    for place in places {
        result.extend_from_slice(&text[copied..*place]);
        result.extend_from_slice(with);
        copied = place + length;
    }
    result.extend_from_slice(&text[copied..]);
    result
}

/// Harnesses speak in LF of a file whose lines all end in CRLF.
pub fn with_line_ends_of(file: &[u8], text: &str) -> Vec<u8> {
    let mut ends = memchr::memchr_iter(b'\n', file).peekable();
    let is_crlf = ends.peek().is_some() && ends.all(|at| file[..at].ends_with(b"\r"));
    if is_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n").into() } else { text.into() }
}

/// Without what harnesses adjust unasked: white space, a BOM, the style of quotes, and bytes that
/// are not UTF-8.
pub fn normalized(text: &[u8]) -> Vec<u8> {
    let plain = |c| match c {
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        c => c,
    };
    let text = String::from_utf8_lossy(text);
    let kept = text.chars().filter(|c| !c.is_whitespace() && !matches!(c, '\u{feff}' | '\u{fffd}'));
    kept.map(plain).collect::<String>().into()
}

/// Whether the replacements, and nothing else, turn one text into the other.
pub fn explain(before: &[u8], after: &[u8], replacements: &[Replacement]) -> bool {
    if apply(before, replacements).is_some_and(|result| result == after) {
        return true;
    }
    let after = normalized(after);
    let next = |text: Vec<u8>, it: &Replacement| {
        let (old, new) = (normalized(it.old.as_bytes()), normalized(it.new.as_bytes()));
        if old == new {
            return Some(text);
        }
        let mut places: Vec<_> = memmem::find_iter(&text, &old).collect();
        if places.len() > 1 && !it.everywhere {
            // Hunks come in order, so this one is where the texts first differ.
            let same = common_length(text.iter(), after.iter());
            let fits = |at: &&usize| **at <= same && after[**at..].starts_with(&new);
            places = vec![*places.iter().rfind(fits)?];
        }
        Some(spliced(&text, &places, old.len(), &new))
    };
    replacements.iter().try_fold(normalized(before), next).is_some_and(|result| result == after)
}

/// Whether the texts differ in one place alone, which now holds `new`. Some harnesses replace what
/// only resembles the text that the model gave.
pub fn differ_only_at(before: &[u8], after: &[u8], new: &str) -> bool {
    let [before, after, new] = [before, after, new.as_bytes()].map(normalized);
    let start = common_length(before.iter(), after.iter());
    let end =
        after.len() - common_length(before[start..].iter().rev(), after[start..].iter().rev());
    before != after
        && memmem::find_iter(&after, &new).any(|at| at <= start && end <= at + new.len())
}

fn common_length<'a>(a: impl Iterator<Item = &'a u8>, b: impl Iterator<Item = &'a u8>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).count()
}
