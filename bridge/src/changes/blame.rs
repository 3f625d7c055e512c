//! Who wrote each line that a file has now.

use anyhow::Result;
use subagents_core::Time;
use subagents_history::History;

use super::chain::{self, Author, Woven};
use super::disk::{Content, Found};
use super::lines::diff;

/// Who wrote a line, and when.
#[derive(Clone)]
pub struct Writer {
    pub by: Author,
    pub at: Time,
}

/// One for each line of `text`. None for a line that is older than the record. `path` is absolute,
/// with links resolved.
pub fn of_file(history: &History, path: &str, text: &[u8]) -> Result<Vec<Option<Writer>>> {
    let chains = chain::of_paths(history, None, [path.to_owned()].into())?;
    let Some(chain) = chains.iter().find(|chain| chain.path() == path && !chain.is_displaced)
    else {
        return Ok(vec![None; diff::lines(text).len()]);
    };
    let now = Found::File(Content { bytes: text.to_vec(), mode: 0 });
    let Woven { steps, weave, .. } = Woven::up_to(history, chain, &now)?;
    let writer = |number: usize| Writer { by: steps[number].by.clone(), at: steps[number].at };
    Ok(weave.writers().into_iter().map(|number| number.map(writer)).collect())
}
