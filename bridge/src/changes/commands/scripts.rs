//! The files that an inline script of Python, JavaScript, Ruby or Perl writes. This looks for the
//! usual ways to write a file, and understands nothing else of those languages.

use std::collections::HashMap;

use super::How;
use super::programs::Target;

/// Functions that write the file which is their first argument.
const WRITE_FUNCTIONS: &[&str] = &["appendFile", "appendFileSync", "writeFile", "writeFileSync"];
/// Methods that write the path which they are called on.
const WRITE_METHODS: &[&str] = &["write_bytes", "write_text"];
/// After any of these words, a write may not happen, or may happen more than once.
const BRANCHES: &[&str] =
    &["assert", "def", "exit", "function", "if", "raise", "try", "unless", "while"];
/// The words that may stand around a path without changing it.
const PATH_WORDS: &[&str] = &["Path", "pathlib", "r"];
const LONGEST_PATH: usize = 512;

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Word(&'a str),
    Text(&'a str),
    Sign(char),
}

/// `arguments` are the words that the script is given.
pub fn targets(script: &str, arguments: &[&str]) -> Vec<Target> {
    let tokens = tokens(script);
    if tokens.contains(&Token::Word("chdir")) {
        return Vec::new();
    }

    let mut variables: HashMap<&str, Vec<&str>> = HashMap::new();
    let mut targets = Vec::new();
    let mut is_sure = true;
    let mut has_unknown_target = false;
    for (at, token) in tokens.iter().enumerate() {
        let Token::Word(word) = *token else { continue };
        is_sure &= !BRANCHES.contains(&word);
        if let Some(paths) = assigned(&tokens[at + 1..]) {
            variables.insert(word, paths);
        }
        let Some((operand, how)) = write_at(&tokens, at) else { continue };
        let paths = match operand {
            Some(Token::Text(path)) => vec![path],
            Some(Token::Word(name)) => variables.get(name).cloned().unwrap_or_default(),
            _ => Vec::new(),
        };
        has_unknown_target |= paths.is_empty();
        targets
            .extend(paths.iter().map(|path| Target { is_sure, ..Target::sure(path, how.clone()) }));
    }

    // Any file that it names may be the one, so the change itself must show which.
    if has_unknown_target {
        let texts = tokens.iter().filter_map(|token| match token {
            Token::Text(text) if text.len() < LONGEST_PATH && !text.contains('\n') => Some(*text),
            _ => None,
        });
        let named = texts.chain(arguments.iter().copied());
        targets.extend(named.map(|path| Target::unsure(path, How::Script)));
    }
    targets
}

/// If the word at this place writes a file: the one token that gives the file, and how it is written.
fn write_at<'a>(tokens: &[Token<'a>], at: usize) -> Option<(Option<Token<'a>>, How)> {
    use Token::{Sign, Word};

    let [Word(name), Sign('('), after @ ..] = &tokens[at..] else { return None };
    let arguments = &after[..after.iter().position(|token| *token == Sign(')'))?];
    let first_argument = match after {
        [only, Sign(',' | ')'), ..] => Some(*only),
        _ => None,
    };
    let receiver = match &tokens[..at] {
        [.., Word("Path"), Sign('('), only, Sign(')'), Sign('.')] => Some(*only),
        [.., Word(name), Sign('.')] => Some(Word(name)),
        _ => None,
    };

    match (*name, receiver) {
        ("open", _) if arguments.iter().skip(1).any(is_write_mode) => {
            Some((first_argument, How::Script))
        }
        ("open", Some(_)) if arguments.first().is_some_and(is_write_mode) => {
            Some((receiver, How::Script))
        }
        ("write", Some(Word("File"))) => Some((first_argument, How::Script)),
        ("input" | "FileInput", _) if arguments.contains(&Word("inplace")) => {
            Some((first_argument, How::Script))
        }
        ("remove" | "unlink", Some(Word("os"))) | ("rmSync" | "unlinkSync", _) => {
            Some((first_argument, How::Remove))
        }
        ("unlink", Some(_)) => Some((receiver, How::Remove)),
        _ if WRITE_FUNCTIONS.contains(name) => Some((first_argument, How::Script)),
        _ if WRITE_METHODS.contains(name) => Some((receiver, How::Script)),
        _ => None,
    }
}

fn is_write_mode(token: &Token) -> bool {
    let Token::Text(mode) = token else { return false };
    mode.chars().all(|c| "abrtwx+".contains(c)) && mode.contains(['a', 'w', 'x', '+'])
}

/// The paths in `= "a"`, `= Path("a")` or `in ["a", "b"]`. Empty for any other value, and None if
/// the tokens assign nothing.
fn assigned<'a>(tokens: &[Token<'a>]) -> Option<Vec<&'a str>> {
    let [Token::Sign('=') | Token::Word("in" | "of"), value @ ..] = tokens else { return None };
    let mut paths = Vec::new();
    for token in value {
        match token {
            Token::Text(path) => paths.push(*path),
            Token::Sign('\n' | ';' | ':' | '{') => break,
            Token::Sign('(' | ')' | '[' | ']' | ',' | '.') => {}
            Token::Word(word) if PATH_WORDS.contains(word) => {}
            _ => return Some(Vec::new()),
        }
    }
    Some(paths)
}

fn tokens(script: &str) -> Vec<Token<'_>> {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    let mut tokens = Vec::new();
    let mut rest = script;
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        if matches!(first, '"' | '\'' | '`') {
            let (text, with_quotes) = quoted(rest);
            tokens.push(Token::Text(text));
            length = with_quotes;
        } else if first == '#' || rest.starts_with("// ") {
            length = rest.find('\n').unwrap_or(rest.len());
        } else if is_in_word(first) {
            length = rest.find(|c| !is_in_word(c)).unwrap_or(rest.len());
            tokens.push(Token::Word(&rest[..length]));
        } else if first == '\n' || !first.is_whitespace() {
            tokens.push(Token::Sign(first));
        }
        rest = &rest[length..];
    }
    tokens
}

/// The text inside the quotes that `source` begins with, and its length with them.
fn quoted(source: &str) -> (&str, usize) {
    let is_triple = source.starts_with("\"\"\"") || source.starts_with("'''");
    let (quote, body) = source.split_at(if is_triple { 3 } else { 1 });
    let mut characters = body.char_indices();
    while let Some((at, character)) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if body[at..].starts_with(quote) {
            return (&body[..at], at + 2 * quote.len());
        }
    }
    (body, source.len())
}
