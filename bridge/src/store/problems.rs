//! What a hook could not use. A hook must stay silent, so `doctor` reads these out.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use subagents_core::id::fingerprint;
use subagents_core::{Time, text};

use crate::system::{System, files};

// Past these limits, more of the same tells nothing new.
const MAX_KINDS: usize = 100;
const MAX_BYTES: u64 = 64 << 10;

pub struct Problem {
    pub harness: String,
    pub message: String,
    pub count: usize,
    pub last_at: Time,
}

fn folder(system: System) -> PathBuf {
    system.paths.journal().join("problems")
}

/// Counts a problem. Each kind has a file: its description, and a newline for each occurrence.
pub fn count(system: System, harness: &str, message: &str) {
    // A parser's error quotes the text that it did not expect, which may be content.
    let message = message.split_once(" string \"").map_or(message, |(kind, _)| kind);
    let line = format!("{}\t{}", text::label(harness), text::label(message));
    let path = folder(system).join(format!("{:016x}", fingerprint(&[line.as_bytes()])));
    let entry = match fs::metadata(&path) {
        Ok(file) if file.len() >= MAX_BYTES => return,
        Ok(_) => "\n".to_owned(),
        Err(_) if count_kinds(system) >= MAX_KINDS => return,
        Err(_) => line + "\n",
    };
    let _ = files::open_append(&path).and_then(|mut file| file.write_all(entry.as_bytes()));
}

fn count_kinds(system: System) -> usize {
    fs::read_dir(folder(system)).map_or(0, Iterator::count)
}

/// An event or a field that the harness's adapter does not know.
pub(crate) fn count_unknown(system: System, harness: &str, what: &str) {
    count(system, harness, &format!("ignored the unknown {what}"));
}

/// The latest first.
pub fn list(system: System) -> Vec<Problem> {
    let Ok(entries) = fs::read_dir(folder(system)) else { return Vec::new() };
    let mut problems: Vec<_> = entries.flatten().filter_map(|entry| read(&entry)).collect();
    problems.sort_by_key(|problem| std::cmp::Reverse(problem.last_at));
    problems
}

fn read(entry: &fs::DirEntry) -> Option<Problem> {
    let contents = fs::read_to_string(entry.path()).ok()?;
    let (harness, message) = contents.lines().find_map(|line| line.split_once('\t'))?;
    Some(Problem {
        harness: text::label(harness),
        message: text::label(message),
        count: contents.lines().count(),
        last_at: Time::from_system(entry.metadata().ok()?.modified().ok()?),
    })
}
