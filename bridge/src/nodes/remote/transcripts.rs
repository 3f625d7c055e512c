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

/// The next piece of each that has grown.
pub fn pieces(system: System, views: &[(AgentId, u64)], monitor: &mut Monitor) -> Vec<Piece> {
    let located = |&(agent, offset): &(AgentId, u64)| {
        Some((agent, offset, PathBuf::from(super::find(system, monitor, agent)?.record?)))
    };
    let files: Vec<_> = views.iter().filter_map(located).collect();
    monitor.also_watch(files.iter().map(|(.., path)| path.clone()));
    let mut buffer = vec![0; BATCH_BYTES.checked_div(views.len()).unwrap_or(0)];
    let piece = |(agent, offset, path): (AgentId, u64, PathBuf)| {
        let count = open_regular(&path).ok()?.read_at(&mut buffer, offset).ok()?;
        let base64 = BASE64_STANDARD.encode(&buffer[..count]);
        (count > 0).then_some(Piece { agent, offset, base64 })
    };
    files.into_iter().filter_map(piece).collect()
}
