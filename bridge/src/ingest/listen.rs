//! `listen`: the other end of our extensions inside harnesses.

use std::io;

use anyhow::{Context, Result};
use serde_json::Value;
use subagents_core::event::{Connection, Ending, Fact, Origin};
use subagents_core::tree::Asked;
use subagents_core::wire::Order;
use subagents_harness::facts::{Facts, Translator};
use subagents_harness::{Adapter, check_id, payload};

use crate::control::connection;
use crate::control::mailbox::{self, Envelope};
use crate::ingest::identity::{Hints, Identity};
use crate::ingest::{echo, locate, run};
use crate::store::{Journal, problems};
use crate::system::{System, files, process};
use crate::zellij::pane;

struct Listener {
    system: System,
    adapter: &'static Adapter,
    translator: Box<dyn Translator>,
    /// Known from the first line on.
    from: Option<Origin>,
}

pub fn run(system: System, harness: &str) -> Result<()> {
    let adapter = subagents_harness::find(harness).context("no harness has that name")?;
    let translator =
        adapter.listener.context("this harness has no extension")?(&system.environment());
    let (mut listener, mut input) =
        (Listener { system, adapter, translator, from: None }, io::stdin().lock());
    while let Some(line) = payload::read_line(&mut input)? {
        if let Err(error) = line.and_then(|line| listener.take(&line)) {
            problems::count(system, adapter.name, &format!("refused a payload: {error:#}"));
        }
    }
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
        let mut facts = Facts::default();
        match line["closing"] == true {
            true => facts.end(None, Ending::Done, &Value::Null),
            false => self.translator.line(&line, &mut facts),
        }
        let from = self.from.get_or_insert_with(|| {
            let here = pane::origin(self.adapter.name, root, false);
            let mut identity = Identity::of(system, here, Hints::default());
            let _ = Journal::new(system).append(&identity.events(system.now(), []));
            let from = identity.main;
            facts.items.extend(locate::reporter(Some(self.adapter)));
            facts.items.extend(run::as_parent());
            let connection =
                Connection { process: process::myself(), ..connection::of_harness(self.adapter) };
            facts.push(None, Fact::Connected(connection));
            if connection.steer || connection.cancel {
                let deliver = |envelope| _ = files::write_json_line(io::stdout().lock(), &envelope);
                mailbox::on_each(system, from.id(None), is_for_harness, deliver);
            }
            from
        });
        super::record(system, &mut facts, from);
        Ok(())
    }
}

/// An `ask` on one of these rows waits for its own answer.
fn is_for_harness(envelope: &Envelope) -> bool {
    !matches!(&envelope.order, Order::Answer { key, .. } if key.starts_with(Asked::OWN_PREFIX))
}
