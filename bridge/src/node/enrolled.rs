//! The list of nodes. It names commands that we run, so it is kept behind the door.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::{files, paths};

const VERSION: u32 = 1;
const NAME_CHARS: usize = 64;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub name: String,
    /// A prefix that runs a command there, with our stdio.
    pub command: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    v: u32,
    #[serde(default)]
    nodes: Vec<Node>,
}

fn path() -> PathBuf {
    paths::door().join("nodes.json")
}

/// A name goes into ids, file names and headings.
pub fn check_name(name: &str) -> Result<()> {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_.@".contains(c));
    ensure!(
        is_plain && name.starts_with(char::is_alphanumeric) && name.len() <= NAME_CHARS,
        "`{name}` cannot name a node: use up to {NAME_CHARS} letters, digits and - _ . @, starting with a letter or digit"
    );
    Ok(())
}

pub fn list() -> Result<Vec<Node>> {
    let read = || {
        let Some(json) = files::if_present(fs::read(path()))? else { return Ok(Vec::new()) };
        let stored: Stored = serde_json::from_slice(&json)?;
        ensure!(stored.v <= VERSION, "it was written by a newer zellij-subagents");
        stored.nodes.iter().try_for_each(|node| check_name(&node.name))?;
        Ok(stored.nodes)
    };
    read().with_context(|| format!("cannot read {}", path().display()))
}

pub fn find(name: &str) -> Result<Node> {
    list()?.into_iter().find(|node| node.name == name).with_context(|| unknown(name))
}

pub fn check_free(name: &str, nodes: &[Node]) -> Result<()> {
    // Some file systems do not tell letter cases apart.
    let is_free = nodes.iter().all(|node| node.name.to_lowercase() != name.to_lowercase());
    ensure!(
        is_free,
        "there is a node called `{name}` already; `zellij-subagents node remove` frees the name"
    );
    Ok(())
}

pub fn add(node: Node) -> Result<()> {
    change(|nodes| check_free(&node.name, nodes).map(|()| nodes.push(node)))
}

pub fn remove(name: &str) -> Result<()> {
    change(|nodes| {
        nodes.remove(
            nodes.iter().position(|node| node.name == name).with_context(|| unknown(name))?,
        );
        Ok(())
    })
}

fn unknown(name: &str) -> String {
    format!("no node is called `{name}`; `zellij-subagents node list` shows them")
}

fn change(edit: impl FnOnce(&mut Vec<Node>) -> Result<()>) -> Result<()> {
    let cannot_write = || format!("cannot write {}", path().display());
    let turn = files::open_append(&path().with_extension("lock")).with_context(cannot_write)?;
    turn.lock()?;
    let mut nodes = list()?;
    edit(&mut nodes)?;
    files::replace(&path(), &serde_json::to_vec_pretty(&Stored { v: VERSION, nodes })?)
        .with_context(cannot_write)
}
