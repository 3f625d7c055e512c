//! An extension that sends its harness's hook payloads, to save starting `hook` for each.
//!
//! Each payload is answered in turn by `{"reply": …}`: what `hook` would print, or null. Most
//! orders travel in those replies. A cancel is also sent as an order, so that the extension can
//! stop the child at once. Until that has worked, the cancel stays in the mailbox for a reply.

use std::sync::mpsc::{self, Receiver, Sender};

use anyhow::{Context, Result};
use serde_json::json;
use subagents_core::event::Process;
use subagents_core::registry::GroupId;
use subagents_core::tree;
use subagents_core::wire::Order;
use subagents_harness::Adapter;

use super::{Extension, send, send_order};
use crate::adapters;
use crate::control::mailbox::{self, Envelope, Receipt};
use crate::control::stops;
use crate::ingest::hook_orders::Carrier;
use crate::ingest::{attachments, hook};
use crate::store::{Journal, LiveRegistry};
use crate::system::{FileWatcher, System, files};

pub struct Hooks {
    system: System,
    harness: &'static str,
    receipts: Sender<Receipt>,
}

impl Hooks {
    pub fn start(system: System, adapter: &'static Adapter) -> Result<Self> {
        let harness = adapters::calling_harness(adapter);
        let process = harness.context("only the harness's extension starts this")?.identity();
        files::create_dir(&mailbox::folder(system))?;

        let (sender, receipts) = mpsc::channel();
        let canceller = Canceller { system, harness: adapter.name, process, receipts };
        std::thread::spawn(move || canceller.run());
        std::thread::spawn(move || attachments::follow(system, adapter, process.pid));
        Ok(Self { system, harness: adapter.name, receipts: sender })
    }
}

impl Extension for Hooks {
    fn report(&mut self, line: Result<Vec<u8>>) {
        let now = self.system.now();
        let reply = hook::handle(self.system, self.harness, Carrier::Extension, now, line);
        send(&json!({"reply": reply}));
    }

    /// Only one order is out at a time, so the ticket can be no other's.
    fn settle(&mut self, _ticket: &str, receipt: Receipt) {
        let _ = self.receipts.send(receipt);
    }
}

/// Offers each cancel to the extension once.
struct Canceller {
    system: System,
    harness: &'static str,
    /// The harness's process, whose children alone the extension can stop.
    process: Process,
    receipts: Receiver<Receipt>,
}

impl Canceller {
    fn run(self) {
        let (mut watcher, changes) = FileWatcher::with_channel();
        watcher.watch([mailbox::folder(self.system)]);
        let mut seen = Vec::new();
        loop {
            let mut cancels = mailbox::waiting(self.system);
            cancels.retain(|sent| sent.order == Order::Cancel && sent.to.harness == self.harness);
            for cancel in &cancels {
                if !seen.contains(cancel) && self.is_due(cancel) {
                    self.offer(cancel);
                }
            }
            seen = cancels;
            if changes.recv().is_err() {
                return;
            }
        }
    }

    /// Whether the cancel is for the current run of a child in the harness's process.
    fn is_due(&self, cancel: &Envelope) -> bool {
        let Some(child) = cancel.agent.as_deref() else { return false };
        let Ok(live) = LiveRegistry::load(self.system) else { return false };
        let agents = live.registry.group(GroupId::of(&cancel.to));
        let child_id = cancel.to.id(Some(child));
        let Some(child) = agents.iter().find(|child| child.id == child_id) else { return false };
        let main = tree::harness_main(&agents, child);
        child.cancelling && main.is_some_and(|main| main.process == Some(self.process))
    }

    fn offer(&self, cancel: &Envelope) {
        send_order(cancel);
        if self.receipts.recv() != Ok(Receipt::Delivered) {
            return;
        }
        mailbox::settle(self.system, None, |waiting| waiting == cancel, &Receipt::Delivered);
        let _ = Journal::new(self.system).note(&cancel.to, cancel.agent.clone(), stops::ending());
    }
}
