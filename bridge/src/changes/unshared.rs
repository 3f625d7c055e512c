//! The lines of a file that are not surely an agent's work, and so must not leave with an agent's diff.

use std::collections::HashSet;

use anyhow::Result;
use subagents_history::History;

use super::chain::{self, Author, Woven};

/// The texts of the lines that a person wrote in this file, or may have, without their line ends. A line
/// with no word in it gives nothing away.
pub fn lines_of(history: &History, node: Option<&str>, path: &str) -> Result<HashSet<Vec<u8>>> {
    let mut lines = HashSet::new();
    for chain in chain::of_paths(history, node, [path.to_owned()].into())? {
        let Woven { steps, weave, .. } = Woven::of(history, &chain)?;
        let is_private =
            |number: usize| !matches!(steps[number].by, Author::Agent(_) | Author::Git);
        let has_word =
            |line: &&[u8]| line.iter().any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii());
        let private = weave.written_by(is_private).into_iter().filter(has_word);
        lines.extend(private.map(|line| line.trim_ascii_end().to_vec()));
    }
    Ok(lines)
}
