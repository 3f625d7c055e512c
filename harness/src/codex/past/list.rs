//! Which rollouts belong to which session. A child's first line names its parent.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use subagents_core::limits;

use crate::Environment;
use crate::codex::{self, files, rollout};
use crate::past::gaps::{self, Gap};
use crate::past::{self, Session, Walk, file_name};

#[derive(Default)]
struct Thread {
    parent: Option<String>,
    /// The thread that it was forked from.
    source: Option<String>,
    rollouts: Vec<PathBuf>,
}

pub fn transcripts(env: &Environment) -> Walk {
    files::all(&codex::home(env))
}

pub fn sessions(env: &Environment) -> Vec<Result<Session>> {
    let mut found = Vec::new();
    let mut threads = BTreeMap::new();
    for path in transcripts(env).files {
        if file_name(&path).is_some_and(|name| name.starts_with("rollout-"))
            && let Err(error) = add_rollout(&mut threads, &path)
        {
            found.push(Err(error));
        }
    }
    for thread in threads.values_mut() {
        thread.rollouts = files::in_order(std::mem::take(&mut thread.rollouts));
    }

    let mut families = BTreeMap::<_, Vec<_>>::new();
    for (id, thread) in &threads {
        let lineage = std::iter::successors(Some((id, thread)), |(_, child)| {
            threads.get_key_value(child.parent.as_ref()?)
        });
        let root = lineage.take(limits::DEPTH).last().map_or(id, |(root, _)| root);
        let descendants = families.entry(root).or_default();
        if root != id {
            descendants.extend(thread.rollouts.iter().cloned());
        }
    }
    for (id, descendants) in families {
        let main = &threads[id];
        let others = main.rollouts[1..].iter().cloned().chain(descendants).collect();
        let session = Session::in_files(id, main.rollouts[0].clone(), others);
        found.push(Ok(Session { gap: gap_of(main, &threads), ..session }));
    }
    found
}

fn add_rollout(threads: &mut BTreeMap<String, Thread>, path: &Path) -> Result<()> {
    let first = past::first_line(path)?;
    let meta = &first["payload"];
    let id = meta["id"].as_str().with_context(|| {
        format!("{}: it is not a rollout of Codex 0.34 or later", path.display())
    })?;
    let thread = threads.entry(id.to_owned()).or_default();
    thread.parent = thread.parent.take().or(rollout::parent_of(meta).map(str::to_owned));
    thread.source = thread.source.take().or(meta["forked_from_id"].as_str().map(str::to_owned));
    thread.rollouts.push(path.to_owned());
    Ok(())
}

fn gap_of(main: &Thread, threads: &BTreeMap<String, Thread>) -> Option<Gap> {
    let lacks_source = main.source.as_ref().is_some_and(|source| !threads.contains_key(source));
    let lacks_start = files::rewind_id(&main.rollouts[0]).is_some();
    if main.parent.is_some() {
        Some(gaps::PARENT_GONE)
    } else if lacks_source || lacks_start {
        Some(gaps::SOURCE_GONE)
    } else {
        None
    }
}
