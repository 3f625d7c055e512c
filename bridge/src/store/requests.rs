//! The whole text of each open request. The journal's labels are cut and masked, and a person must
//! see what they allow.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use subagents_core::id::{AgentId, fingerprint};

use crate::system::{System, files};

const KEPT_FOR: Duration = Duration::from_secs(24 * 3600);

fn path(system: System, agent: AgentId, key: &str) -> PathBuf {
    system.paths.control().join(format!("requests/{agent}.{:016x}", fingerprint(&[key.as_bytes()])))
}

pub fn keep(system: System, agent: AgentId, key: &str, text: &str) {
    files::remove_older(&system.paths.control().join("requests"), KEPT_FOR);
    let _ = files::replace(&path(system, agent, key), text.as_bytes());
}

pub fn text(system: System, agent: AgentId, key: &str) -> Option<String> {
    fs::read_to_string(path(system, agent, key)).ok()
}

pub fn discard(system: System, agent: AgentId, key: &str) {
    let _ = fs::remove_file(path(system, agent, key));
}
