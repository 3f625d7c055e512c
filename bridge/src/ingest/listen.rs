//! `listen`: the other end of our extensions inside harnesses.

use std::io;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use subagents_core::event::{Connection, Ending, Fact, Origin};
use subagents_core::tree::Asked;
use subagents_core::wire::Order;
use subagents_harness::facts::{Facts, Translator};
use subagents_harness::{Adapter, check_id, payload};

use crate::control::connection;
use crate::control::handover::Handover;
use crate::control::mailbox::{self, Envelope, Receipt};
use crate::ingest::identity::{Hints, Identity};
use crate::ingest::{echo, locate, run};
use crate::store::{Journal, problems};
use crate::system::{System, files, process};
use crate::zellij::pane;

struct Listener {
    system: System,
    adapter: &'static Adapter,
    translator: Box<dyn Translator>,
    handover: Arc<Handover>,
    /// Known from the first line on.
    from: Option<Origin>,
}

pub fn run(system: System, harness: &str) -> Result<()> {
    let adapter = subagents_harness::find(harness).context("no harness has that name")?;
    let translator =
        adapter.listener.context("this harness has no extension")?(&system.environment());
    let handover = Arc::new(Handover::new(system));
    let mut listener = Listener { system, adapter, translator, handover, from: None };
    let mut input = io::stdin().lock();
    while let Some(line) = payload::read_line(&mut input)? {
        if let Err(error) = line.and_then(|line| listener.take(&line)) {
            problems::count(system, adapter.name, &format!("refused a payload: {error:#}"));
        }
    }
    listener.handover.expire_all();
    Ok(())
}

impl Listener {
    fn take(&mut self, line: &[u8]) -> Result<()> {
        let system = self.system;
        if echo::answer(system, self.adapter.name, line)? {
            return Ok(());
        }
        let line: Value = serde_json::from_str(&payload::text(line)?)?;
        let root = line["root"].as_str().context("`root` is missing")?;
        check_id(root)?;
        if let Some(ticket) = line["ticket"].as_str() {
            self.handover.settle(ticket, Receipt::deserialize(&line["receipt"])?);
            return Ok(());
        }
        let mut facts = Facts::default();
        match line["closing"] == true {
            true => facts.end(None, Ending::Done, &Value::Null),
            false => self.translator.line(&line, &mut facts),
        }
        if self.from.is_none() {
            self.from = Some(self.connect(root, line["receipts"] == true, &mut facts));
        }
        self.from.iter().for_each(|from| super::record(system, &mut facts, from));
        Ok(())
    }

    fn connect(&self, root: &str, gives_receipts: bool, facts: &mut Facts) -> Origin {
        let system = self.system;
        let here = pane::origin(self.adapter.name, root, false);
        let mut identity = Identity::of(system, here, Hints::default());
        let _ = Journal::new(system).append(&identity.events(system.now(), []));
        facts.items.extend(locate::reporter(Some(self.adapter)));
        facts.items.extend(run::as_parent());
        let (main, handover) = (Some(identity.main.id(None)), self.handover.clone());
        let mut connection = connection::of_harness(self.adapter);
        if gives_receipts {
            mailbox::hand_each(system, main, is_for_harness, move |it| send(&handover.issue(it)));
        } else if self.translator.obeys_without_receipts() {
            mailbox::on_each(system, main, is_for_harness, |it| send(&it));
        } else {
            connection = Connection::default();
        }
        facts.push(None, Fact::Connected(Connection { process: process::myself(), ..connection }));
        identity.main
    }
}

fn send(order: &impl Serialize) {
    let _ = files::write_json_line(io::stdout().lock(), order);
}

/// An `ask` on one of these rows waits for its own answer.
fn is_for_harness(envelope: &Envelope) -> bool {
    !matches!(&envelope.order, Order::Answer { key, .. } if key.starts_with(Asked::OWN_PREFIX))
}
