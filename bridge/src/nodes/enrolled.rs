//! The list of nodes. It names commands that we run, so it is kept in the control folder, to which
//! agents need no write access.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::store::Versioned;
use crate::system::System;

const FILE: Versioned = Versioned { name: "nodes.json", version: 1 };
const NAME_CHARS: usize = 64;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub name: String,
    /// A prefix that runs a command on the node, with our stdio.
    pub command: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Nodes {
    nodes: Vec<Node>,
}

/// A name goes into ids, file names and headings.
pub fn check_name(name: &str) -> Result<()> {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_.@".contains(c));
    ensure!(
        is_plain && name.starts_with(char::is_alphanumeric) && name.len() <= NAME_CHARS,
        "`{name}` cannot name a node: use up to {NAME_CHARS} letters, digits and - _ . @, \
         starting with a letter or digit"
    );
    Ok(())
}

pub fn list(system: System) -> Result<Vec<Node>> {
    let Nodes { nodes } = FILE.read(system)?;
    for node in &nodes {
        check_name(&node.name).with_context(|| FILE.unreadable(system))?;
    }
    Ok(nodes)
}

pub fn find(system: System, name: &str) -> Result<Node> {
    list(system)?.into_iter().find(|node| node.name == name).with_context(|| unknown(name))
}

pub fn check_free(name: &str, nodes: &[Node]) -> Result<()> {
    // Some file systems do not tell letter cases apart.
    let is_free = nodes.iter().all(|node| node.name.to_lowercase() != name.to_lowercase());
    let how = "`zellij-subagents node remove` frees the name";
    ensure!(is_free, "there is a node called `{name}` already; {how}");
    Ok(())
}

pub fn add(system: System, node: Node) -> Result<()> {
    FILE.change(system, |Nodes { nodes }| {
        check_free(&node.name, nodes)?;
        nodes.push(node);
        Ok(())
    })
}

pub fn remove(system: System, name: &str) -> Result<()> {
    FILE.change(system, |Nodes { nodes }| {
        let index =
            nodes.iter().position(|node| node.name == name).with_context(|| unknown(name))?;
        nodes.remove(index);
        Ok(())
    })
}

fn unknown(name: &str) -> String {
    format!("no node is called `{name}`; `zellij-subagents node list` shows them")
}
