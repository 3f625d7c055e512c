//! An extension that reports one conversation, which each line names as `root`, and carries out
//! every order for it.

use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::Value;
use subagents_core::event::{Connection, Ending, Fact, Origin};
use subagents_core::tree::Asked;
use subagents_core::wire::Order;
use subagents_harness::facts::{Facts, Translator};
use subagents_harness::{Adapter, NewTranslator, check_id, payload};

use super::{Extension, send_order};
use crate::adapters;
use crate::control::connection;
use crate::control::handover::Handover;
use crate::control::mailbox::{self, Envelope, Receipt};
use crate::ingest::identity::{Hints, Identity};
use crate::ingest::{self, echo, locate, run};
use crate::store::{Journal, problems};
use crate::system::{System, process};
use crate::zellij::pane;

pub struct Conversation {
    system: System,
    adapter: &'static Adapter,
    translator: Box<dyn Translator>,
    handover: Arc<Handover>,
    /// Known from the first report on.
    from: Option<Origin>,
}

impl Conversation {
    pub fn new(system: System, adapter: &'static Adapter, new_translator: NewTranslator) -> Self {
        Self {
            system,
            adapter,
            translator: new_translator(&adapters::environment(system)),
            handover: Arc::new(Handover::new(system)),
            from: None,
        }
    }

    fn record(&mut self, line: &[u8]) -> Result<()> {
        if echo::record_if_test(self.system, self.adapter.name, line)? {
            return Ok(());
        }
        let line: Value = serde_json::from_str(&payload::text(line)?)?;
        let root = line["root"].as_str().context("`root` is missing")?;
        check_id(root)?;

        let mut facts = Facts::default();
        if line["closing"] == true {
            facts.end(None, Ending::Done, &Value::Null);
        } else {
            self.translator.line(&line, &mut facts);
        }

        let from = match self.from.take() {
            Some(from) => from,
            None => self.connect(root, &mut facts),
        };
        ingest::record(self.system, &mut facts, &from);
        self.from = Some(from);
        Ok(())
    }

    /// Finds out which agent the conversation is, and begins to pass its orders on.
    fn connect(&self, root: &str, facts: &mut Facts) -> Origin {
        let system = self.system;
        let here = pane::origin(self.adapter.name, root);
        let mut identity = Identity::of(system, here, Hints::default());
        let _ = Journal::new(system).append(&identity.events(system.now(), []));

        let handover = self.handover.clone();
        mailbox::hand_each(system, Some(identity.main.id(None)), is_for_harness, move |envelope| {
            handover.open(envelope.clone());
            send_order(&envelope);
        });

        facts.items.extend(locate::reporter(Some(self.adapter)));
        facts.items.extend(run::as_parent());
        let connection =
            Connection { process: process::myself(), ..connection::of_harness(self.adapter) };
        facts.push(None, Fact::Connected(connection));
        identity.main
    }
}

impl Extension for Conversation {
    fn report(&mut self, line: Result<Vec<u8>>) {
        if let Err(error) = line.and_then(|line| self.record(&line)) {
            let problem = format!("refused a payload: {error:#}");
            problems::count(self.system, self.adapter.name, &problem);
        }
    }

    fn settle(&mut self, ticket: &str, receipt: Receipt) {
        self.handover.settle(ticket, receipt);
    }
}

impl Drop for Conversation {
    /// The extension has gone, and can deliver nothing more.
    fn drop(&mut self) {
        self.handover.expire_all();
    }
}

/// The `ask` command, run by one of these agents, waits for its answer itself.
fn is_for_harness(envelope: &Envelope) -> bool {
    !matches!(&envelope.order, Order::Answer { key, .. } if key.starts_with(Asked::OWN_PREFIX))
}
