//! Zellij's record of what each plugin may do. Its own prompt is unreadable in a narrow pane.

use std::path::{Path, PathBuf};

use subagents_core::wire::PERMISSIONS;

use super::sidebar::quote;
use crate::system::System;

pub fn path(system: System) -> PathBuf {
    path_in(super::cache_home(system))
}

pub fn path_in(cache_home: PathBuf) -> PathBuf {
    super::own_folder(cache_home).join("permissions.kdl")
}

/// The file's text with the sidebar granted, and every other entry as it was.
pub fn with_grant(existing: &str, plugin: &Path) -> String {
    let kept = without_grant(existing, plugin);
    let gap = if kept.is_empty() || kept.ends_with('\n') { "" } else { "\n" };
    let permissions: String = PERMISSIONS.iter().map(|name| format!("    {name}\n")).collect();
    format!("{kept}{gap}{} {{\n{permissions}}}\n", quote(&plugin.to_string_lossy()))
}

pub fn without_grant(existing: &str, plugin: &Path) -> String {
    entry(existing, plugin).map_or(existing.to_owned(), |entry| existing.replacen(entry, "", 1))
}

pub fn is_granted(existing: &str, plugin: &Path) -> bool {
    entry(existing, plugin).is_some_and(|entry| PERMISSIONS.iter().all(|name| entry.contains(name)))
}

fn entry<'a>(existing: &'a str, plugin: &Path) -> Option<&'a str> {
    let name = quote(&plugin.to_string_lossy());
    let rest = &existing[existing.find(&name)?..];
    let end = name.len() + rest[name.len()..].find('}')? + 1;
    Some(&rest[..end + usize::from(rest[end..].starts_with('\n'))])
}
