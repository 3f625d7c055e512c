//! Masks values that look like secrets. It runs in every hook and in the plugin. The maintained
//! rule sets are hundreds of regular expressions, and compiling them costs more than a whole hook.

use std::borrow::Cow;

const MASK: &str = "***";
const TOKEN_PREFIXES: &[&str] = &[
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "xoxa-",
    "xapp-",
    "AKIA",
    "ASIA",
    "AIza",
    "hf_",
    "npm_",
    "pypi-",
    "eyJ",
    "zsk_",
];
const SHORTEST_TOKEN: usize = 16;
const SECRET_NAMES: &[&str] = &[
    "password",
    "passwd",
    "secret",
    "token",
    "api_key",
    "api-key",
    "apikey",
    "access_key",
    "secret_key",
    "private_key",
    "credentials",
];

pub fn mask(text: &str) -> Cow<'_, str> {
    let mut masked = String::new();
    let (mut copied, mut at) = (0, 0);
    while let Some(start) = find(text, at, is_word) {
        at = find(text, start, |byte| !is_word(byte)).unwrap_or(text.len());
        // In JSON, the letter of a `\n` runs into the word that begins the next line.
        let is_escape = matches!(text.as_bytes()[..=start], [.., b'\\', b'n' | b'r' | b't']);
        let secret = secret_at(text, start, at)
            .or_else(|| is_escape.then(|| secret_at(text, start + 1, at))?);
        if let Some((from, to)) = secret.filter(|(from, to)| from < to) {
            masked.push_str(&text[copied..from]);
            masked.push_str(MASK);
            (copied, at) = (to, to);
        }
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(masked + &text[copied..]) }
}

/// The secret that the word at `start..end` is, or announces.
fn secret_at(text: &str, start: usize, end: usize) -> Option<(usize, usize)> {
    let (word, rest) = (&text[start..end], &text[end..]);
    if word.len() >= SHORTEST_TOKEN
        && TOKEN_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
        && word.bytes().any(|byte| !byte.is_ascii_lowercase() && !b"-_".contains(&byte))
    {
        let to = find(text, end, |byte| !is_word(byte) && byte != b'.');
        return Some((start, to.unwrap_or(text.len())));
    }
    if let Some(address) = rest.strip_prefix("://") {
        let authority = address.split(['/', ' ', '\n', '"']).next()?;
        let (colon, at_sign) = (authority.find(':')?, authority.rfind('@')?);
        return Some((end + 3 + colon + 1, end + 3 + at_sign));
    }
    if word == "Bearer" || word == "bearer" || (word == "Basic" && text[..start].ends_with(": ")) {
        return rest.starts_with(' ').then(|| value_at(text, end + 1)).filter(|(a, b)| b - a >= 8);
    }
    let separator = match rest.trim_start_matches(['"', '\'', '\\']).as_bytes() {
        [b':', b':', ..] | [b'=', b'=', ..] => return None,
        [b'=' | b':', ..] => find(text, end, |byte| b"=:".contains(&byte))?,
        [b' ', ..] if word.starts_with("--") => end,
        _ => return None,
    };
    let value = find(text, separator + 1, |byte| byte != b' ')?;
    SECRET_NAMES.iter().any(|name| ends_with_any_case(word, name)).then(|| value_at(text, value))
}

/// A quoted or bare value that starts at `from`.
fn value_at(text: &str, from: usize) -> (usize, usize) {
    let until = |from, stops: &[u8]| find(text, from, |b| stops.contains(&b)).unwrap_or(text.len());
    match text.as_bytes()[from..] {
        [b'\\', b'"', ..] => (from + 2, until(from + 2, b"\\\n")),
        [quote @ (b'"' | b'\''), ..] => (from + 1, until(from + 1, &[quote, b'\n'])),
        _ => (from, until(from, b" \t\n\"'&;,\\")),
    }
}

fn ends_with_any_case(word: &str, suffix: &str) -> bool {
    word.len().checked_sub(suffix.len()).is_some_and(|at| word[at..].eq_ignore_ascii_case(suffix))
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

fn find(text: &str, from: usize, wanted: impl Fn(u8) -> bool) -> Option<usize> {
    text.as_bytes().get(from..)?.iter().position(|&byte| wanted(byte)).map(|at| from + at)
}

#[cfg(test)]
mod tests {
    use super::mask;

    #[test]
    fn secrets_are_masked() {
        for (text, masked) in [
            ("export API_KEY=abc123 && run", "export API_KEY=*** && run"),
            ("curl -H 'Authorization: Bearer abcdef123456'", "curl -H 'Authorization: Bearer ***'"),
            ("psql postgres://me:hunter2@db/app", "psql postgres://me:***@db/app"),
            ("login --password 'two words' now", "login --password '***' now"),
            (r#"{"token": "abc"}"#, r#"{"token": "***"}"#),
            ("use sk-ant-api03-NotARealKey0000 here", "use *** here"),
        ] {
            assert_eq!(mask(text), masked);
        }
    }

    #[test]
    fn secrets_are_masked_inside_a_json_string() {
        for (text, masked) in [
            (r#""keys:\nghp_NotARealKey00000\n""#, r#""keys:\n***\n""#),
            (r#""login \\\n\t--password hunter2""#, r#""login \\\n\t--password ***""#),
            (r#""{\"password\": \"hunter2\"}""#, r#""{\"password\": \"***\"}""#),
            (r"C:\npm_NotARealKey00000", r"C:\***"),
        ] {
            assert_eq!(mask(text), masked);
            assert_eq!(mask(masked), masked);
        }
    }

    #[test]
    fn ordinary_text_is_kept() {
        for text in [
            "Grep refresh_token in src",
            "max_tokens=100",
            "Token::new()",
            "http://localhost:8080/a@b",
            "the bearer of news",
            "sk-learn-and-friends",
        ] {
            assert_eq!(mask(text), text);
        }
    }
}
