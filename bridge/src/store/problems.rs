//! What a hook could not use. A hook must stay silent, so `doctor` reads these out.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use subagents_core::id::fingerprint;
use subagents_core::{Time, text};

use crate::system::{System, files};

/// Past these, more of the same tells nothing new.
const MOST_KINDS: usize = 100;
const MOST_BYTES: u64 = 64 << 10;
const UNKNOWN: &str = "ignored the unknown";

pub struct Problem {
    pub harness: String,
    pub message: String,
    pub count: usize,
    pub last_at: Time,
}

impl Problem {
    pub(crate) fn is_unknown(&self) -> bool {
        self.message.starts_with(UNKNOWN)
    }
}

fn folder(system: System) -> PathBuf {
    system.paths.journal().join("problems")
}

/// One file per kind: its description, and then a newline for each time that it happened.
pub fn count(system: System, harness: &str, message: &str) {
    // A parser's error quotes the text that it did not expect, which may be content.
    let message = message.split_once(" string \"").map_or(message, |(kind, _)| kind);
    let line = format!("{}\t{}", text::label(harness), text::label(message));
    let path = folder(system).join(format!("{:016x}", fingerprint(&[line.as_bytes()])));
    let entry = match fs::metadata(&path) {
        Ok(file) if file.len() >= MOST_BYTES => return,
        Ok(_) => "\n".to_owned(),
        Err(_) if fs::read_dir(folder(system)).is_ok_and(|it| it.count() >= MOST_KINDS) => return,
        Err(_) => line + "\n",
    };
    let _ = files::open_append(&path).and_then(|mut file| file.write_all(entry.as_bytes()));
}

/// An event or a field that the harness's adapter does not know.
pub(crate) fn count_unknown(system: System, harness: &str, what: &str) {
    count(system, harness, &format!("{UNKNOWN} {what}"));
}

/// The latest first.
pub fn list(system: System) -> Vec<Problem> {
    let read = |entry: fs::DirEntry| {
        let contents = fs::read_to_string(entry.path()).ok()?;
        let (harness, message) = contents.lines().find_map(|line| line.split_once('\t'))?;
        Some(Problem {
            harness: text::label(harness),
            message: text::label(message),
            count: contents.lines().count(),
            last_at: Time::from_system(entry.metadata().ok()?.modified().ok()?),
        })
    };
    let mut problems: Vec<_> =
        fs::read_dir(folder(system)).into_iter().flatten().flatten().filter_map(read).collect();
    problems.sort_by_key(|problem| std::cmp::Reverse(problem.last_at));
    problems
}
