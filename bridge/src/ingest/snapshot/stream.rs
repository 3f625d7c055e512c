//! Splits input into JSON documents: one per line, or pretty-printed over many.

use std::io::BufRead;

use anyhow::{Result, anyhow};
use serde_json::Value;
use subagents_core::limits;
use subagents_harness::payload;

/// Yields each document, or what is wrong with it, with the line on which it begins.
pub struct Documents<R> {
    input: R,
    lines_read: usize,
    /// The first line of the next document, met while looking for the end of a broken one.
    ahead: Option<Vec<u8>>,
}

/// How far a document is from complete, without parsing it again for each line.
#[derive(Default)]
struct Balance {
    depth: isize,
    /// The last character outside strings that was not white space.
    last: u8,
}

impl<R: BufRead> Documents<R> {
    pub fn new(input: R) -> Self {
        Self { input, lines_read: 0, ahead: None }
    }

    fn line(&mut self) -> Option<Vec<u8>> {
        if let Some(line) = self.ahead.take() {
            return Some(line);
        }
        let mut line = payload::bounded_line(&mut self.input).ok()??;
        self.lines_read += 1;
        line.drain(..line.len() - payload::without_bom(&line).len());
        Some(line)
    }
}

impl<R: BufRead> Iterator for Documents<R> {
    type Item = (usize, Result<Value>);

    fn next(&mut self) -> Option<Self::Item> {
        let mut text =
            std::iter::from_fn(|| self.line()).find(|line| !line.trim_ascii().is_empty())?;
        let first_line = self.lines_read;
        let mut balance = Balance::default();
        let mut open = balance.add(&text);
        while open && let Some(line) = self.line() {
            // A line that begins a snapshot of its own ends a broken one, and is not lost with it.
            let begins_anew = line.starts_with(b"{") && !b"[,:".contains(&balance.last);
            let rest = line.strip_prefix(b"{").unwrap_or_default().trim_ascii_start();
            if begins_anew || rest.starts_with(b"\"agents\"") {
                self.ahead = Some(line);
                break;
            }
            open = balance.add(&line);
            if text.len() <= limits::PAYLOAD_BYTES {
                text.extend(line);
            }
        }
        Some(parse(&text, first_line))
    }
}

fn parse(bytes: &[u8], first_line: usize) -> (usize, Result<Value>) {
    match payload::text(bytes).map(|text| serde_json::from_str(text.trim_end())) {
        Ok(Ok(value)) => (first_line, Ok(value)),
        Ok(Err(error)) => {
            let message = error.to_string();
            let cause = message.split(" at line ").next().unwrap_or_default();
            let line = first_line + error.line().saturating_sub(1);
            (line, Err(anyhow!("not valid JSON at column {}: {cause}", error.column())))
        }
        Err(error) => (first_line, Err(error)),
    }
}

impl Balance {
    /// Returns whether the document goes on after this line. A string cannot span lines.
    fn add(&mut self, line: &[u8]) -> bool {
        let mut in_string = false;
        let mut escaped = false;
        for &byte in line {
            match byte {
                _ if escaped => escaped = false,
                b'\\' if in_string => escaped = true,
                b'"' => in_string = !in_string,
                b'{' | b'[' if !in_string => self.depth += 1,
                b'}' | b']' if !in_string => self.depth -= 1,
                _ => {}
            }
            if !in_string && !byte.is_ascii_whitespace() {
                self.last = byte;
            }
        }
        self.depth > 0 && !in_string
    }
}
