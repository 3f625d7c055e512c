//! Orders that an extension has been handed, until it says how each ended.

use std::collections::HashMap;

use parking_lot::Mutex;
use subagents_core::text;

use crate::control::mailbox::{self, Envelope, Receipt};
use crate::system::System;

pub struct Handover {
    system: System,
    /// By ticket.
    open: Mutex<HashMap<String, Envelope>>,
}

impl Handover {
    pub fn new(system: System) -> Self {
        Self { system, open: Mutex::default() }
    }

    /// The order's name is its ticket.
    pub fn open(&self, envelope: Envelope) {
        self.open.lock().insert(envelope.name(), envelope);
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

    /// Expires every open order. Call it when the extension has gone.
    pub fn expire_all(&self) {
        for envelope in std::mem::take(&mut *self.open.lock()).into_values() {
            mailbox::confirm(self.system, envelope, &Receipt::Expired);
        }
    }
}
