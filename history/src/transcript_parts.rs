//! The files of an agent's transcript, without the lines that one has copied from another.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use subagents_core::Agent;

/// As `Agent::transcript_parts`. A file that begins with a copy of an earlier one, as a child's does
/// in a branch of its conversation, has its own part after that copy.
pub fn own_transcript_parts(agent: &Agent) -> Vec<(String, u64)> {
    let mut parts: Vec<(String, u64)> = Vec::new();
    for (path, start) in agent.transcript_parts() {
        let copied = parts.iter().filter_map(|(earlier, _)| shared_start(earlier, &path));
        let start = copied.fold(start, u64::max);
        parts.push((path, start));
    }
    parts
}

/// The length of the lines with which both files begin.
fn shared_start(one: &str, other: &str) -> Option<u64> {
    let pairs = lines(one)?.zip(lines(other)?);
    let shared = pairs.take_while(|(one, other)| one == other);
    Some(shared.map(|(line, _)| line.len() as u64 + 1).sum())
}

fn lines(path: &str) -> Option<impl Iterator<Item = Vec<u8>>> {
    // Opening a pipe would block.
    if !Path::new(path).is_file() {
        return None;
    }
    Some(BufReader::new(File::open(path).ok()?).split(b'\n').map_while(Result::ok))
}
