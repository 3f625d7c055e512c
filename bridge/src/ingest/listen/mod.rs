//! `listen`: the other end of our extensions inside harnesses. Both sides write lines of JSON.
//!
//! The extension writes reports, in a shape that its adapter knows. We write people's orders, each
//! with a `ticket`. The extension ends each order with `{"ticket": …, "receipt": …}`.

mod conversation;
mod hooks;

use std::io;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use subagents_harness::payload;

use self::conversation::Conversation;
use self::hooks::Hooks;
use crate::control::mailbox::{Envelope, Receipt};
use crate::system::{System, files};

/// What differs between extensions: what a report is, and which orders they are given.
trait Extension {
    /// Takes a line that is not a receipt, or the reason why the line was refused.
    fn report(&mut self, line: Result<Vec<u8>>);
    fn settle(&mut self, ticket: &str, receipt: Receipt);
}

#[derive(Serialize)]
struct OrderLine<'a> {
    ticket: String,
    #[serde(flatten)]
    envelope: &'a Envelope,
}

#[derive(Deserialize)]
struct ReceiptLine {
    ticket: String,
    receipt: Receipt,
}

pub fn run(system: System, harness: &str) -> Result<()> {
    let adapter = subagents_harness::find(harness).context("no harness has that name")?;
    match adapter.listener {
        Some(new_translator) => serve(Conversation::new(system, adapter, new_translator)),
        None => serve(Hooks::start(system, adapter)?),
    }
}

fn serve(mut extension: impl Extension) -> Result<()> {
    let mut input = io::stdin().lock();
    while let Some(line) = payload::read_line(&mut input)? {
        match line.as_deref().ok().and_then(as_receipt) {
            Some(ReceiptLine { ticket, receipt }) => extension.settle(&ticket, receipt),
            None => extension.report(line),
        }
    }
    Ok(())
}

fn as_receipt(line: &[u8]) -> Option<ReceiptLine> {
    serde_json::from_str(&payload::well_formed(line)).ok()
}

fn send_order(envelope: &Envelope) {
    send(&OrderLine { ticket: envelope.name(), envelope });
}

/// If the extension has gone, the end of our input tells us.
fn send(line: &impl Serialize) {
    let _ = files::write_json_line(io::stdout().lock(), line);
}
