//! Masks values that look like secrets. It runs in every hook and in the plugin. The maintained
//! rule sets are hundreds of regular expressions, and compiling them costs more than a whole hook.

use std::borrow::Cow;
use std::ops::Range;

pub const MASK: &str = "***";
/// How far past a cut `mask_head` looks.
pub const CONTEXT_BYTES: usize = 512;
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
/// Types and keywords, which stand after a secret's name in code.
const PLAIN_VALUES: &[&str] = &[
    "str",
    "string",
    "bool",
    "boolean",
    "int",
    "number",
    "any",
    "none",
    "null",
    "nil",
    "undefined",
    "true",
    "false",
    "include",
    "omit",
    "same-origin",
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

/// These announce a secret only if what follows looks random.
const DOUBTFUL_NAMES: &[&str] = &["key", "key_base", "pass", "pwd", "session"];
/// What may stand between a name and its value, besides punctuation.
const FILLERS: [&str; 3] = ["string", "str", "value"];

pub fn mask(text: &str) -> Cow<'_, str> {
    mask_head(text, text.len())
}

/// The text up to `end`, masked. A secret that the cut would split is known by the text after it.
pub fn mask_head(text: &str, end: usize) -> Cow<'_, str> {
    let context = &text[..text.floor_char_boundary(end.saturating_add(CONTEXT_BYTES))];
    let mut masked = String::new();
    let mut copied = 0;
    for secret in places(context).into_iter().take_while(|secret| secret.start < end) {
        masked.push_str(&text[copied..secret.start]);
        masked.push_str(MASK);
        copied = secret.end.min(end);
    }
    if masked.is_empty() {
        return Cow::Borrowed(&text[..end]);
    }
    Cow::Owned(masked + &text[copied..end])
}

/// Where the secrets are, in order.
pub fn places(text: &str) -> Vec<Range<usize>> {
    let mut places = Vec::new();
    let mut at = 0;
    while let Some(start) = find(text, at, is_word) {
        at = find(text, start, |byte| !is_word(byte)).unwrap_or(text.len());
        if let Some(secret) = secret_in_word(text, start, at)
            && !secret.is_empty()
        {
            at = secret.end;
            places.push(secret);
        }
    }
    places
}

/// Like `secret_at`, for a word whose first characters may belong to an escape sequence.
fn secret_in_word(text: &str, start: usize, end: usize) -> Option<Range<usize>> {
    if let Some(secret) = secret_at(text, start, end) {
        return Some(secret);
    }
    // In JSON, the letter of a `\n` runs into the word that begins the next line.
    let is_escape = matches!(text.as_bytes()[..=start], [.., b'\\', b'n' | b'r' | b't']);
    if is_escape && let Some(secret) = secret_at(text, start + 1, end) {
        return Some(secret);
    }
    secret_at(text, after_colour(text, start, end)?, end)
}

/// Where a word really starts, if the end of a colour code such as `[1;32m` runs into it.
fn after_colour(text: &str, start: usize, end: usize) -> Option<usize> {
    let rest =
        text[start..end].trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix('m')?;
    text[..start].ends_with(['[', ';']).then_some(end - rest.len())
}

/// Whether a part of a word looks generated, as the parts of a name in code do not.
fn is_random(part: &str) -> bool {
    part.len() >= 20 || (part.len() >= 10 && has_digit(part))
}

/// The secret that the word at `start..end` is, or announces.
fn secret_at(text: &str, start: usize, end: usize) -> Option<Range<usize>> {
    let before = &text[..start];
    let word = &text[start..end];
    let after = &text[end..];

    // In a patch, the sign of a removed line runs into its first word.
    let token = word.strip_prefix('-').unwrap_or(word);
    if is_known_token(token) {
        let to = find(text, end, |byte| !is_word(byte) && byte != b'.').unwrap_or(text.len());
        return Some(end - token.len()..to);
    }
    if word.ends_with("-----BEGIN") {
        return private_key(text, end);
    }
    if matches!(word, "-u" | "--user") && after.starts_with(' ') {
        let user = value_at(text, end + 1);
        let colon = user.start + text[user.clone()].find(':')?;
        return ran_lately(before, "curl").then_some(colon + 1..user.end);
    }
    if after.starts_with("://") {
        return password_in_url(text, end + "://".len());
    }
    if is_authorization_scheme(before, word) {
        if !after.starts_with(' ') {
            return None;
        }
        let value = value_at(text, end + 1);
        let is_secret = value.len() >= 8 && !is_plain_word(&text[value.clone()]);
        return is_secret.then_some(value);
    }
    if word == "services" && before.ends_with("hooks.slack.com/") {
        return after.starts_with('/').then(|| value_at(text, end + 1));
    }
    if word.starts_with("-p")
        && ["mysql", "sshpass", " login"].iter().any(|command| ran_lately(before, command))
    {
        // The password may follow the flag with or without a space.
        return random_after(text, start + "-p".len(), 8);
    }
    if ends_with_one_of(word, SECRET_NAMES) {
        return assigned(text, word, end).or_else(|| random_after(text, end, 8));
    }
    if ends_with_one_of(word, DOUBTFUL_NAMES) {
        let value = random_after(text, end, 12)?;
        let has_capital = text[value.clone()].contains(|c: char| c.is_ascii_uppercase());
        return has_capital.then_some(value);
    }
    None
}

fn is_known_token(word: &str) -> bool {
    word.len() >= SHORTEST_TOKEN
        && TOKEN_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
        && word.split(['-', '_']).any(is_random)
}

/// Whether `command` is in the last 200 bytes of the text before a word.
fn ran_lately(before: &str, command: &str) -> bool {
    let from = before.floor_char_boundary(before.len().saturating_sub(200));
    before[from..].contains(command)
}

fn is_authorization_scheme(before: &str, word: &str) -> bool {
    match word {
        "Bearer" | "bearer" => true,
        "Basic" => before.ends_with(": "),
        "token" | "Token" => {
            let header = before.trim_end_matches([' ', '"', '\'', '\\', ':']);
            ends_with_any_case(header, "authorization")
        }
        _ => false,
    }
}

/// The password in the `user:password@host` that starts at `from`.
fn password_in_url(text: &str, from: usize) -> Option<Range<usize>> {
    let authority = text[from..].split(['/', ' ', '\n', '"']).next()?;
    let colon = authority.find(':')?;
    let at_sign = authority.rfind('@')?;
    Some(from + colon + 1..from + at_sign)
}

/// The body of a PEM block that holds a private key, given the end of its `-----BEGIN`.
fn private_key(text: &str, after_begin: usize) -> Option<Range<usize>> {
    const DASHES: &str = "-----";
    let rest = &text[after_begin..];
    let (kind, _) = rest[..rest.floor_char_boundary(40)].split_once(DASHES)?;
    if !kind.contains("PRIVATE KEY") {
        return None;
    }
    let from = after_begin + kind.len() + DASHES.len();
    Some(from..from + key_length(&text[from..])?)
}

/// How much of the text after a key's first line is the key. None where code only names that line.
fn key_length(text: &str) -> Option<usize> {
    if let Some(end) = text.find("-----END") {
        return Some(end);
    }
    // The key's last line has been cut off.
    let start = &text[..text.floor_char_boundary(200)];
    let mut runs = start.split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c));
    (text.len() < 64 || runs.any(|run| run.len() >= 32)).then_some(text.len())
}

fn is_plain_word(value: &str) -> bool {
    value.len() < 20 && value.bytes().all(|byte| byte.is_ascii_lowercase())
}

/// The next word, however it is set off, if it has letters and digits as no name in code has.
fn random_after(text: &str, mut from: usize, shortest: usize) -> Option<Range<usize>> {
    const GAP: &[u8] = b" \n\"'\\]:=>*";
    loop {
        from = find(text, from, |byte| !GAP.contains(&byte))?;
        let to =
            find(text, from, |byte| !is_word(byte) && !b"+/".contains(&byte)).unwrap_or(text.len());
        let value = &text[from..to];
        // The `n` of an escaped line end.
        if FILLERS.contains(&value) || value == "n" {
            from = to;
            continue;
        }
        let looks_random = value.split(['-', '_', '/']).any(|part| {
            part.len() >= shortest
                && has_digit(part)
                && part.contains(|c: char| c.is_ascii_alphabetic())
        });
        let is_code = text[to..].starts_with('(') || value.starts_with('/');
        return (looks_random && !is_code).then_some(from..to);
    }
}

/// The value after `NAME=`, `NAME:` or `--NAME`, whatever it looks like, unless it is code.
fn assigned(text: &str, word: &str, end: usize) -> Option<Range<usize>> {
    let rest = &text[end..];
    let (separator, is_spaced) = match rest.trim_start_matches(['"', '\'', '\\']).as_bytes() {
        [b':', b':' | b'=', ..] | [b'=', b'=' | b'>', ..] | [b' ', b'=', b'=' | b'>', ..] => {
            return None;
        }
        [b'=' | b':', ..] => (find(text, end, |byte| b"=:".contains(&byte))?, false),
        [b' ', b'=', ..] => (find(text, end, |byte| byte == b'=')?, true),
        [b' ', ..] if word.starts_with("--") => (end, false),
        _ => return None,
    };
    let begins = find(text, separator + 1, |byte| byte != b' ')?;
    let place = value_at(text, begins);
    let value = &text[place.clone()];
    if value.is_empty() || is_plain_value(value) {
        return None;
    }
    let is_quoted = place.start > begins;
    if is_quoted {
        return Some(place);
    }

    // Markdown's bold, and a parser's "unexpected token: word".
    let is_prose =
        value == "**" || (word == "token" && begins > separator + 1 && is_plain_word(value));
    if is_prose || is_code(word, value) {
        return None;
    }
    // `name = value` is most often code, unless the value looks like a literal.
    let is_literal = value.len() >= 6 && has_digit(value) && !value.contains('.');
    if is_spaced && !is_literal {
        return None;
    }
    Some(place)
}

fn is_plain_value(value: &str) -> bool {
    let value = value.trim_end_matches([')', '}']);
    PLAIN_VALUES.iter().any(|plain| value.eq_ignore_ascii_case(plain))
}

/// A call or a variable, as in `password=self.password`.
fn is_code(name: &str, value: &str) -> bool {
    let value = value.trim_end_matches([')', '}']);
    value.contains(['(', '[', '<', '{'])
        || value.starts_with('$') && !value[1..].contains('$')
        || ends_with_any_case(value, name)
}

/// A quoted or bare value that starts at `from`.
fn value_at(text: &str, from: usize) -> Range<usize> {
    match text.as_bytes()[from..] {
        [b'\\', b'"', ..] => until_any(text, from + 2, b"\\\n"),
        [quote @ (b'"' | b'\''), ..] => until_any(text, from + 1, &[quote, b'\n']),
        _ => until_any(text, from, b" \t\n\"'&;,\\"),
    }
}

fn until_any(text: &str, from: usize, stops: &[u8]) -> Range<usize> {
    from..find(text, from, |byte| stops.contains(&byte)).unwrap_or(text.len())
}

fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

fn ends_with_one_of(word: &str, names: &[&str]) -> bool {
    names.iter().any(|name| ends_with_any_case(word, name))
}

fn ends_with_any_case(word: &str, suffix: &str) -> bool {
    let end = word.len().checked_sub(suffix.len()).and_then(|at| word.get(at..));
    end.is_some_and(|end| end.eq_ignore_ascii_case(suffix))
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
            ("@@\n-ghp_NotARealKey00000\n+none", "@@\n-***\n+none"),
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
    fn a_random_word_after_a_telling_name_is_masked_however_it_is_set_off() {
        let forms = [
            "**Password:** V",
            r#"{\\\"password\\\":\\\"V\\\"}"#,
            r#"os.environ["API_KEY"] = "V""#,
            r#"apiKey: string = "V""#,
            r#"apiKey := "V""#,
            "'password' => 'V'",
            "DB_PASS=V",
            "SECRET_KEY_BASE=V",
            "STRIPE_KEY=V",
            "mysql -uroot -pV",
            "sshpass -p V",
            "docker login -u a -p V",
            "set aws_secret_access_key V",
            "WITH PASSWORD 'V'",
            "<password>V</password>",
            r"name: DB_PASSWORD\n  value: V",
            "Cookie: session=V",
            "Pwd=V;",
            "hooks.slack.com/services/T0/B0/V",
        ];
        for form in forms {
            let secret = "Zx9Kp2mQ7vLw4Rt8";
            assert!(!mask(&form.replace('V', secret)).contains(secret), "{form}");
        }
    }

    #[test]
    fn no_part_of_a_secret_stays_wherever_the_text_is_cut() {
        for text in ["use ghp_ZZZZZZZZZZ0000000000 now", "psql postgres://me:ZZZZZZ@db/app"] {
            for end in 0..=text.len() {
                assert!(!super::mask_head(text, end).contains('Z'), "{text} at {end}");
            }
        }
        assert_eq!(super::mask_head("a password=ZZZZ and more", 19), "a password=*** and");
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
            "hf_hub_download_v2.py",
            "npm_config_cache2",
            "let token = next_token();",
            "token = lexer.token2",
            "fn log_in(password: &str, token: String)",
            "connect(password=self.password, token=os.environ[name])",
            "if token == other { token => 1 }",
            "API_KEY=$API_KEY",
            "docker run -u 1000:1000 -p 8080:80",
            "error: unexpected token: identifier",
            "credentials: \"include\"",
            "Bearer authentication is used",
            "session 6fff102b-9ee6-466e-be61-c77bfd63c0e3",
            "const HEAD = \"-----BEGIN PRIVATE KEY-----\";\nexport function isKey(text) {\n  return text.startsWith(HEAD);\n}\n",
            "let key = sha256Digest1(data);",
            "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----",
        ] {
            assert_eq!(mask(text), text);
        }
    }
}
