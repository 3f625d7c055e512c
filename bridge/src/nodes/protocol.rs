//! What passes over a link, one JSON value a line. A node speaks only to answer a `Pull`, so
//! the host sets the pace.

use std::io::{BufRead, Read};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use subagents_core::wire::Choices;
use subagents_core::{AgentId, Time};

use crate::control::mailbox::Envelope;
use crate::store::journal::Cursor;

pub const VERSION: u32 = 1;
/// A node answers a pull after this long, even with nothing to tell.
pub const KEEP_ALIVE: Duration = Duration::from_secs(10);
/// Either side gives the link up after this much silence.
pub const DEAD_AFTER: Duration = Duration::from_secs(25);
pub const BATCH_EVENTS: usize = 256;
const LINE_BYTES: u64 = 16 << 20;

/// A node's first line, in every version.
#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub link: u32,
    pub version: String,
    /// The path of the bridge on the node.
    pub program: String,
}

/// What the host sends to a node.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "one is handled at a time")]
pub enum Ask {
    /// First, and once. `newest` is the latest stamp that the host has, by the node's clock.
    Resume { name: String, cursor: Cursor, newest: Option<Time> },
    /// `views` has the transcripts on view, by the node's ids, with how much the host has of each.
    Pull { views: Vec<(AgentId, u64)> },
    /// Answer the open pull now, even with nothing.
    Hurry,
    /// Hand this order to an agent on the node.
    Order(Envelope),
}

/// A node's answer to a pull.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Batch {
    pub now: Time,
    /// How long the node held the pull, in microseconds.
    pub held: u64,
    pub events: Vec<Carried>,
    /// Where to resume once these are stored. None while events come from the node's history.
    pub cursor: Option<Cursor>,
    #[serde(rename = "more")]
    pub has_more: bool,
    pub pieces: Vec<Piece>,
    /// The stamps of the orders that have been handed on.
    pub taken: Vec<Time>,
    pub refused: Vec<Refusal>,
}

impl Batch {
    pub fn has_news(&self) -> bool {
        let is_empty = self.events.is_empty() && self.pieces.is_empty() && self.taken.is_empty();
        !is_empty || self.has_more || !self.refused.is_empty()
    }
}

/// An order that the node did not hand on.
#[derive(Serialize, Deserialize)]
pub struct Refusal {
    /// The order's stamp.
    pub at: Time,
    pub why: String,
}

/// An event, with what the journal does not hold of it.
#[derive(Serialize, Deserialize)]
pub struct Carried {
    /// Unparsed, so that a fact of a newer bridge costs that fact alone.
    pub event: Box<RawValue>,
    /// The whole of the request, for a question.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_full: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub choices: Option<Choices>,
    /// In base64, the texts of an edit that this link has not carried yet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub texts: Vec<String>,
}

/// Part of a transcript.
#[derive(Serialize, Deserialize)]
pub struct Piece {
    pub agent: AgentId,
    pub offset: u64,
    pub base64: String,
}

/// None at the end of the stream. A last line that has no line end is dropped.
pub fn read_line(from: &mut impl BufRead) -> Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    let length = from.take(LINE_BYTES).read_until(b'\n', &mut line)?;
    ensure!((length as u64) < LINE_BYTES, "it sent a line of more than {} MiB", LINE_BYTES >> 20);
    Ok(line.ends_with(b"\n").then_some(line))
}

pub fn parse<T: DeserializeOwned>(line: &[u8]) -> Result<T> {
    Ok(serde_json::from_str(str::from_utf8(line)?)?)
}
