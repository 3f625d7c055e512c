//! Reads outside JSON within `limits::PAYLOAD_*`, and repairs a BOM or bad Unicode.

mod shrink;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, BufRead, Read};

use anyhow::{Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use subagents_core::id::fingerprint;
use subagents_core::{limits, secrets, text};

use self::shrink::STRING_BYTES;
pub use self::shrink::{CUT, read_all};

fn check_size(bytes: usize) -> Result<()> {
    let most = limits::PAYLOAD_BYTES;
    ensure!(bytes <= most, "the JSON is larger than {} MiB", most >> 20);
    Ok(())
}

pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)
}

/// The next line, or none at the end. A line past the limit is cut to one byte over the limit.
pub fn bounded_line(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    input.by_ref().take(limits::PAYLOAD_BYTES as u64 + 1).read_until(b'\n', &mut line)?;
    if is_over_limit(&line) {
        input.skip_until(b'\n')?;
    }
    Ok(if line.is_empty() { None } else { Some(line) })
}

fn is_over_limit(line: &[u8]) -> bool {
    line.len() > limits::PAYLOAD_BYTES && !line.ends_with(b"\n")
}

/// The next line that is not blank, or none at the end. A line past the limit is read and refused.
pub fn read_line(input: &mut impl BufRead) -> io::Result<Option<Result<Vec<u8>>>> {
    while let Some(line) = bounded_line(input)? {
        if is_over_limit(&line) {
            let most = limits::PAYLOAD_BYTES >> 20;
            return Ok(Some(Err(anyhow!("the line is larger than {most} MiB"))));
        }
        if !line.trim_ascii().is_empty() {
            return Ok(Some(Ok(line)));
        }
    }
    Ok(None)
}

/// The text of a document, without its BOM, if it is within the limits.
pub fn text(bytes: &[u8]) -> Result<Cow<'_, str>> {
    check_size(bytes.len())?;
    let text = well_formed(bytes);
    // Each value takes at least a byte, so a short text needs no count.
    let most = limits::PAYLOAD_VALUES;
    ensure!(
        text.len() <= most || count_values(&text) <= most,
        "the JSON has more than {most} values"
    );
    Ok(text)
}

/// JSON in which a byte that is not UTF-8, or the escape of half a character, reads as U+FFFD.
pub fn well_formed(bytes: &[u8]) -> Cow<'_, str> {
    let bytes = without_bom(bytes);
    let mut text =
        str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
    let mut from = 0;
    while let Some(found) = memchr::memmem::find(&text.as_bytes()[from..], br"\u") {
        let at = from + found;
        from = at + 2;
        if is_escaped(&text, at) {
            continue;
        }
        match (code_unit_at(&text, at), code_unit_at(&text, at + 6)) {
            // A high surrogate and a low one make a whole character.
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => from = at + 12,
            (Some(0xd800..0xe000), _) => text.to_mut().replace_range(at + 2..at + 6, "fffd"),
            _ => {}
        }
    }
    text
}

/// The number in the `\uXXXX` that begins at this offset.
fn code_unit_at(json: &str, at: usize) -> Option<u16> {
    let digits = json.get(at..at + 6)?.strip_prefix(r"\u")?;
    u16::from_str_radix(digits, 16).ok()
}

/// Whether an odd number of backslashes stands before this offset.
fn is_escaped(json: &str, at: usize) -> bool {
    json[..at].bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1
}

/// Parses a field that was left as raw JSON. None if it is missing, or has another shape.
pub fn parse<T: DeserializeOwned>(field: Option<&RawValue>) -> Option<T> {
    serde_json::from_str(field?.get()).ok()
}

/// Roughly the number of values, which decides how much memory a parse takes. serde_json has no
/// limit on that.
fn count_values(json: &str) -> usize {
    let mut count = 0;
    let mut at = 0;
    while let Some(byte) = json.as_bytes().get(at) {
        at += 1;
        match byte {
            b'{' | b'[' | b',' => count += 1,
            b'"' => at = end_of_string(json, at),
            _ => {}
        }
    }
    count
}

fn end_of_string(json: &str, mut at: usize) -> usize {
    while let Some(quote) = json[at..].find('"').map(|found| at + found) {
        at = quote + 1;
        if !is_escaped(json, quote) {
            return at;
        }
    }
    json.len()
}

/// The start of a value, for storing: a string's own text, or else its JSON. The cost does not
/// depend on the value's size.
pub fn excerpt(value: &RawValue, max_bytes: usize) -> String {
    text::excerpt(&head(value, max_bytes + secrets::CONTEXT_BYTES), max_bytes)
}

/// A hash of a call's arguments, to detect repeated calls. None if `read_all` cut them.
pub fn digest(arguments: &str) -> Option<u32> {
    if arguments.len() > STRING_BYTES && arguments.contains(CUT) {
        return None;
    }
    Some((fingerprint(&[arguments.as_bytes()]) >> 32) as u32)
}

/// A value as a one-line label.
pub fn label(value: &RawValue) -> String {
    text::label(&head(value, 4 * limits::LABEL_CHARS))
}

/// An object's fields in full and unmasked, one to a line, for a person who must judge them.
pub fn fields(value: &RawValue) -> String {
    let Ok(fields) = serde_json::from_str::<BTreeMap<String, &RawValue>>(value.get()) else {
        return value.get().to_owned();
    };
    let mut lines = Vec::new();
    for (name, value) in fields {
        lines.push(format!("{name}: {}", head(value, value.get().len())));
    }
    lines.join("\n")
}

/// At least this many bytes from the start of a string, decoded. Any other value stays as JSON.
fn head(value: &RawValue, bytes: usize) -> Cow<'_, str> {
    let json = value.get();
    let Some(inside) = json.strip_prefix('"').and_then(|json| json.strip_suffix('"')) else {
        return Cow::Borrowed(json);
    };
    // One decoded byte takes at most 6 bytes of JSON. Back up by at most 12, to get out of a
    // surrogate pair.
    let end = inside.len().min(bytes * 6);
    for cut in (end.saturating_sub(12)..=end).rev() {
        if let Some(part) = inside.get(..cut)
            && let Ok(decoded) = serde_json::from_str(&format!("\"{part}\""))
        {
            return Cow::Owned(decoded);
        }
    }
    Cow::Borrowed(inside)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_strings_are_not_values() {
        assert_eq!(count_values(r#"{"a":"[[[\"[[","b\\":[[1]]}"#), 4);
    }

    #[test]
    fn only_half_a_character_is_replaced() {
        let json = br#""\ud83d \ud83d\ude00 \\ud83d \uDE00\ud83d""#;
        let text: String = serde_json::from_str(&well_formed(json)).unwrap();
        assert_eq!(text, "\u{fffd} 😀 \\ud83d \u{fffd}\u{fffd}");
    }

    #[test]
    fn a_long_string_is_cut_between_escapes() {
        let json = format!("\"{}\"", "\\ud83d\\ude00".repeat(100));
        assert_eq!(excerpt(&RawValue::from_string(json).unwrap(), 2), "…");
        let json = format!("\"{}\"", "a\\n".repeat(100));
        assert_eq!(excerpt(&RawValue::from_string(json).unwrap(), 4), "a\na\n…");
    }
}
