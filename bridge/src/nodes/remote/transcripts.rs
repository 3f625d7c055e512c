//! The transcripts that someone on the host is viewing.

use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use subagents_core::AgentId;
use subagents_files::open_regular;

use crate::monitor::Monitor;
use crate::nodes::protocol::Piece;
use crate::system::System;

/// Small enough that events are not kept waiting behind a long transcript.
const BATCH_BYTES: usize = 512 << 10;

/// The next piece of each transcript that has grown. `views` has each agent with how much of its
/// transcript the host has.
pub fn pieces(system: System, views: &[(AgentId, u64)], monitor: &mut Monitor) -> Vec<Piece> {
    let mut files = Vec::new();
    for &(agent, offset) in views {
        if let Some(path) = super::find(system, monitor, agent).and_then(|found| found.transcript) {
            files.push((agent, offset, PathBuf::from(path)));
        }
    }
    monitor.also_watch(files.iter().map(|(.., path)| path.clone()));

    let mut buffer = vec![0; BATCH_BYTES.checked_div(views.len()).unwrap_or(0)];
    let mut pieces = Vec::new();
    for (agent, offset, path) in files {
        if let Ok(file) = open_regular(&path)
            && let Ok(count @ 1..) = file.read_at(&mut buffer, offset)
        {
            pieces.push(Piece { agent, offset, base64: BASE64_STANDARD.encode(&buffer[..count]) });
        }
    }
    pieces
}
