//! The transcripts that someone on the host is viewing.

use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use subagents_core::id::AgentId;

use super::Observer;
use crate::files;
use crate::node::protocol::Piece;
use crate::relay::Signal;
use crate::wake::Wake;

/// Small enough that events are not kept waiting behind a long transcript.
const BATCH_BYTES: usize = 512 << 10;

pub struct Transcripts {
    signals: Sender<Signal>,
    /// Only while there is a view.
    wake: Option<Wake>,
}

impl Transcripts {
    pub fn new(signals: Sender<Signal>) -> Self {
        Self { signals, wake: None }
    }

    /// The next piece of each that has grown.
    pub fn pieces(&mut self, views: &[(AgentId, u64)], observer: &Observer) -> Vec<Piece> {
        if views.is_empty() {
            self.wake = None;
            return Vec::new();
        }
        let located = |&(agent, offset): &(AgentId, u64)| {
            Some((agent, offset, PathBuf::from(observer.find(agent)?.record?)))
        };
        let records: Vec<_> = views.iter().filter_map(located).collect();
        let signals = self.signals.clone();
        let wake =
            self.wake.get_or_insert_with(|| Wake::new(move |_| _ = signals.send(Signal::Changed)));
        wake.watch(records.iter().filter_map(|(.., path)| path.parent().map(Path::to_owned)));
        let mut buffer = vec![0; BATCH_BYTES / views.len()];
        let piece = |(agent, offset, path): (AgentId, u64, PathBuf)| {
            let count = files::open_regular(&path).ok()?.read_at(&mut buffer, offset).ok()?;
            (count > 0).then(|| Piece {
                agent,
                offset,
                base64: BASE64_STANDARD.encode(&buffer[..count]),
            })
        };
        records.into_iter().filter_map(piece).collect()
    }
}
