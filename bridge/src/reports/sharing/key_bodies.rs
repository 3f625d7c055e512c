//! Finds the lines of a PEM key in a text that lacks its first line, as a tool's result does when
//! it quotes part of a file. Other base64 of that length, such as a certificate, is found too.

use std::ops::Range;

/// PEM has 64 characters a line, and OpenSSH 70.
const FULL_LINE: usize = 56;
/// The most that stands between two lines: an escaped line end, quotes, and a line's number.
const GAP: usize = 20;

pub fn places(text: &str) -> Vec<Range<usize>> {
    let runs = base64_runs(text);
    let mut is_key: Vec<bool> = runs
        .iter()
        .map(|run| is_random_line(&text[run.clone()]) || stands_before_end_line(text, run))
        .collect();

    // A neighbour is part of the key too, although it is short or does not look random.
    for index in 1..runs.len() {
        is_key[index] |= is_key[index - 1] && are_neighbours(&runs[index - 1], &runs[index]);
    }
    for index in (1..runs.len()).rev() {
        is_key[index - 1] |= is_key[index] && are_neighbours(&runs[index - 1], &runs[index]);
    }

    runs.into_iter().zip(is_key).filter(|(_, is_key)| *is_key).map(|(run, _)| run).collect()
}

/// Whether two runs could be consecutive lines of one key.
fn are_neighbours(first: &Range<usize>, second: &Range<usize>) -> bool {
    let has_full_line = first.len() >= FULL_LINE || second.len() >= FULL_LINE;
    second.start - first.end <= GAP && has_full_line
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)
}

/// The runs of base64's characters, except numbers and ordinary words.
fn base64_runs(text: &str) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let mut runs = Vec::new();
    let mut at = 0;
    while at < bytes.len() {
        // In JSON, the letter of a `\n` is no part of the next line.
        if bytes[at..].starts_with(b"\\n") || bytes[at..].starts_with(b"\\t") {
            at += 2;
            continue;
        }
        let length = bytes[at..].iter().take_while(|byte| is_base64(**byte)).count();
        if length >= 4 && !is_number_or_word(&bytes[at..at + length]) {
            runs.push(at..at + length);
        }
        at += length.max(1);
    }
    runs
}

fn is_number_or_word(run: &[u8]) -> bool {
    run.len() < FULL_LINE
        && (run.iter().all(u8::is_ascii_digit)
            || run[1..].iter().all(u8::is_ascii_lowercase)
            || matches!(run, b"BEGIN" | b"PRIVATE"))
}

/// Random base64 is about two fifths capitals, which a path or a name in code is not.
fn is_random_line(run: &str) -> bool {
    let capitals = run.bytes().filter(u8::is_ascii_uppercase).count();
    let small = run.bytes().filter(u8::is_ascii_lowercase).count();
    run.len() >= FULL_LINE && capitals * 5 >= run.len() && small * 5 >= run.len()
}

fn stands_before_end_line(text: &str, run: &Range<usize>) -> bool {
    let after = &text[run.end..];
    let after = &after[..after.floor_char_boundary(GAP + 40)];
    after.find("-----END").is_some_and(|at| at <= GAP && after[at..].contains("PRIVATE KEY"))
}

#[cfg(test)]
mod tests {
    use super::places;

    const LINE: &str = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQDzNotARealKey0";

    fn found(text: &str) -> Vec<&str> {
        places(text).into_iter().map(|place| &text[place]).collect()
    }

    #[test]
    fn lines_are_found_however_a_tool_quotes_them() {
        for between in ["\n", "\\n", "\n    12\t", "\\n    12\\t", "\",\" "] {
            let text = ["q1Zx", LINE, "aB3d==", "-----END PRIVATE KEY-----"].join(between);
            assert_eq!(found(&text), ["q1Zx", LINE, "aB3d=="], "{between:?}");
        }
        assert_eq!(found("aB3d==\n-----END RSA PRIVATE KEY-----"), ["aB3d=="]);
    }

    #[test]
    fn hashes_paths_and_names_are_not() {
        for text in [
            &"3f2a9c1b".repeat(8),
            "src/main/java/com/example/billing/InvoiceServiceFactoryProvider2.java",
            "computeTheDiscountedTotalOfEverythingInsideTheShoppingBasket()",
        ] {
            assert_eq!(found(text), [""; 0]);
        }
    }
}
