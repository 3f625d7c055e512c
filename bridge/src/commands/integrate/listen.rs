//! `listen`: the other end of our extensions inside harnesses.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;
use subagents_core::event::{Ending, Origin};

use crate::adapters::facts::{Facts, Translator};
use crate::adapters::{self, Adapter, Support};
use crate::door::mailbox::{self, Order};
use crate::identity::{Hints, Identity};
use crate::journal::Journal;
use crate::tasks::ask;
use crate::{clock, origin, payload, problems};

/// A screen must not move long after the person who asked has looked away.
const NAVIGATION_EXPIRES: Duration = Duration::from_secs(5);

/// Take an extension's JSON lines on stdin, and give it a person's orders on stdout.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  zellij-subagents listen pi < snapshots.jsonl")]
pub struct Listen {
    /// pi, opencode or hermes
    harness: String,
}

struct Listener {
    adapter: &'static Adapter,
    translator: Box<dyn Translator>,
    /// Known from the first line on.
    from: Option<Origin>,
}

impl Listen {
    pub fn run(self) -> Result<()> {
        let adapter = adapters::find(&self.harness).context("no harness has that name")?;
        let translator = adapter.listener.context("this harness has no extension")?();
        let (mut listener, mut input) =
            (Listener { adapter, translator, from: None }, io::stdin().lock());
        while let Some(line) = payload::read_line(&mut input)? {
            if let Err(error) = line.and_then(|line| listener.take(&line)) {
                problems::count(adapter.name, &format!("refused a payload: {error:#}"));
            }
        }
        Ok(())
    }
}

impl Listener {
    fn take(&mut self, line: &[u8]) -> Result<()> {
        if crate::setup::doctor::echo::answer(self.adapter.name, line)? {
            return Ok(());
        }
        let line: Value = serde_json::from_str(&payload::text(line)?)?;
        let root = line["root"].as_str().context("`root` is missing")?;
        origin::check_id(root)?;
        let mut facts = Facts::default();
        match line["closing"] == true {
            true => facts.end(None, Ending::Done, &Value::Null),
            false => self.translator.line(&line, &mut facts),
        }
        let from = self.from.get_or_insert_with(|| {
            let mut identity =
                Identity::of(origin::from_env(self.adapter.name, root, false), Hints::default());
            let _ = Journal::default().append(&identity.events(clock::now(), []));
            let from = identity.main;
            facts.told.extend(origin::locate(Some(self.adapter)));
            facts.told.extend(crate::run::as_parent());
            if self.adapter.abilities.cancel == Support::Yes {
                pass_on_orders(&from);
            }
            from
        });
        facts.record(from);
        Ok(())
    }
}

fn pass_on_orders(from: &Origin) {
    // An `ask` on one of these rows waits for its own answer.
    let is_ours = |letter: &mailbox::Letter| match &letter.order {
        Order::Answer { key, .. } => !key.starts_with(ask::KEY_PREFIX),
        _ => true,
    };
    mailbox::on_each(from.id(None), is_ours, |letter| {
        let expired =
            letter.order == Order::Navigate && clock::now().since(letter.at) > NAVIGATION_EXPIRES;
        if let Some(json) = serde_json::to_string(&letter).ok().filter(|_| !expired) {
            let _ = writeln!(io::stdout(), "{json}");
        }
    });
}
