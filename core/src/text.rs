//! Agents' text, made safe for a terminal and measured in columns.

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::{limits, secrets};

/// No label needs more than this, whatever it combines; the rest is not even looked at.
const LABEL_SCAN_BYTES: usize = 4096;

/// One safe line within the label limit, with secrets masked.
pub fn label(raw: &str) -> String {
    let raw = raw.trim_start();
    let head = &raw[..raw.floor_char_boundary(LABEL_SCAN_BYTES)];
    let line = printable(head).split_whitespace().collect::<Vec<_>>().join(" ");
    let line = secrets::mask(&line);
    if line.chars().count() <= limits::LABEL_CHARS {
        return line.into_owned();
    }
    let mut cut = take_graphemes(&line, limits::LABEL_CHARS - 1, |g| g.chars().count()).to_owned();
    cut.push('…');
    cut
}

/// The start of a text's first line, as a label.
pub fn headline(raw: &str) -> String {
    fit(&label(raw.trim_start().lines().next().unwrap_or_default()), 80, "…")
}

/// The start of a longer text, to be stored, with secrets masked.
pub fn excerpt(raw: &str, max_bytes: usize) -> String {
    let end = raw.floor_char_boundary(max_bytes);
    let mut kept = secrets::mask_head(raw, end).into_owned();
    if end < raw.len() {
        kept.push('…');
    }
    kept
}

/// Drops escape sequences, control characters and bidi overrides. Keeps newlines and tabs.
pub fn printable(raw: &str) -> String {
    let mut safe = String::with_capacity(raw.len());
    let mut chars = raw.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\x1b' => match chars.next() {
                Some('[') => skip_control_sequence(&mut chars),
                Some(']' | 'P' | 'X' | '^' | '_') => skip_control_string(&mut chars),
                _ => {}
            },
            '\u{9b}' => skip_control_sequence(&mut chars),
            '\n' | '\t' => safe.push(c),
            '\r' if chars.peek() != Some(&'\n') => safe.push('\n'),
            '\u{2028}' | '\u{2029}' => safe.push('\n'),
            c if c.is_control() || is_invisible_format(c) => {}
            c => safe.push(c),
        }
    }
    safe
}

type Chars<'a> = std::iter::Peekable<std::str::Chars<'a>>;

fn skip_control_sequence(chars: &mut Chars) {
    while chars.next_if(|c| matches!(c, ' '..='?')).is_some() {}
    chars.next_if(|c| matches!(c, '@'..='~'));
}

fn skip_control_string(chars: &mut Chars) {
    while chars.next_if(|c| !c.is_control()).is_some() {}
}

fn is_invisible_format(c: char) -> bool {
    matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Columns taken. Terminals disagree on joined emoji, so this is the larger of the two counts.
pub fn width(text: &str) -> usize {
    if text.is_ascii() {
        return text.len();
    }
    let mut columns = 0;
    for c in text.chars() {
        if !is_narrow(c) {
            return width_by_tables(text);
        }
        columns += 1;
    }
    columns
}

/// What most of the sidebar is drawn with. Zellij's interpreter is slow at Unicode's tables.
fn is_narrow(c: char) -> bool {
    matches!(c, ' '..='~' | '·' | '›' | '…' | '─'..='◌' | '●')
}

fn width_by_tables(text: &str) -> usize {
    let apart = text.chars().filter_map(unicode_width::UnicodeWidthChar::width).sum();
    text.width().max(apart)
}

/// The text if it fits in `columns`, else as much as does with `ellipsis` after it.
pub fn fit(text: &str, columns: usize, ellipsis: &str) -> String {
    if width(text) <= columns {
        return text.to_owned();
    }
    match columns.checked_sub(width(ellipsis)) {
        Some(room) => [prefix(text, room).trim_end(), ellipsis].concat(),
        None => prefix(text, columns).to_owned(),
    }
}

/// The longest run of whole graphemes from the start that fits in `columns`.
pub fn prefix(text: &str, columns: usize) -> &str {
    if text.is_ascii() {
        return &text[..columns.min(text.len())];
    }
    take_graphemes(text, columns, width)
}

fn take_graphemes(text: &str, budget: usize, cost: impl Fn(&str) -> usize) -> &str {
    let mut spent = 0;
    for (at, grapheme) in text.grapheme_indices(true) {
        spent += cost(grapheme);
        if spent > budget {
            return &text[..at];
        }
    }
    text
}

/// Breaks one line at spaces, and inside a word only where it cannot fit alone.
pub fn wrap(text: &str, columns: usize) -> Vec<&str> {
    let mut lines = Vec::new();
    let mut rest = text.trim_end();
    while !rest.is_empty() {
        let head = prefix(rest, columns);
        let end = if head.len() == rest.len() || rest[head.len()..].starts_with(' ') {
            head.len()
        } else {
            head.rfind(' ').filter(|&space| space > 0).unwrap_or(head.len())
        };
        let taken = if end > 0 {
            lines.push(&rest[..end]);
            end
        } else {
            // A grapheme wider than the line must not hide what follows it.
            let grapheme = rest.graphemes(true).next().unwrap_or(rest);
            let characters = grapheme.split_inclusive(|_| true);
            lines.extend(characters.filter(|part| (1..=columns).contains(&width(part))));
            grapheme.len()
        };
        rest = rest[taken..].trim_start();
    }
    lines
}

/// `950`, `48k`, `1.2M`.
pub fn count(n: u64) -> String {
    match n {
        0..1000 => n.to_string(),
        1000..10_000 => format!("{}.{}k", n / 1000, n / 100 % 10),
        10_000..1_000_000 => format!("{}k", n / 1000),
        _ => format!("{}.{}M", n / 1_000_000, n / 100_000 % 10),
    }
}

/// `1 tool`, `31 tools`.
pub fn plural(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_follows_a_grapheme_wider_than_the_line_is_kept() {
        let family = "👩\u{200d}👩\u{200d}👧";
        assert_eq!(wrap(&format!("echo {family} next"), 4), ["echo", "👩", "👩", "👧", "next"]);
        assert!(wrap(family, 0).is_empty());
    }

    #[test]
    fn the_short_cut_for_narrow_characters_agrees_with_the_tables() {
        let narrow: String = (char::MIN..=char::MAX).filter(|c| is_narrow(*c)).collect();
        assert_eq!(width(&narrow), width_by_tables(&narrow));
        assert!(narrow.chars().all(|c| width_by_tables(&c.to_string()) == 1));
    }
}
