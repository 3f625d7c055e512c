//! Orders that an extension has been handed, until it says how each ended.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use serde::Serialize;
use subagents_core::text;

use crate::control::mailbox::{self, Envelope, Receipt};
use crate::system::System;

/// An order as an extension gets it. Its receipt names the ticket.
#[derive(Serialize)]
pub struct Ticketed {
    ticket: String,
    #[serde(flatten)]
    envelope: Envelope,
}

pub struct Handover {
    system: System,
    /// By ticket.
    open: Mutex<BTreeMap<String, Envelope>>,
}

impl Handover {
    pub fn new(system: System) -> Self {
        Self { system, open: Mutex::default() }
    }

    pub fn issue(&self, envelope: Envelope) -> Ticketed {
        let ticket = envelope.name();
        self.open.lock().insert(ticket.clone(), envelope.clone());
        Ticketed { ticket, envelope }
    }

    /// Only an order's first receipt counts.
    pub fn settle(&self, ticket: &str, receipt: Receipt) {
        let receipt = match receipt {
            Receipt::Refused(why) => Receipt::Refused(text::label(&why)),
            other => other,
        };
        if let Some(envelope) = self.open.lock().remove(ticket) {
            mailbox::confirm(self.system, envelope, &receipt);
        }
    }

    /// The extension has gone.
    pub fn expire_all(&self) {
        for envelope in std::mem::take(&mut *self.open.lock()).into_values() {
            mailbox::confirm(self.system, envelope, &Receipt::Expired);
        }
    }
}
