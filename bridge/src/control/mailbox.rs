//! Orders on their way to an agent, one file each. Only code that has passed the access check posts
//! one. The agent's connection (a hook, an extension, `run` or a node's link) takes it.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use subagents_core::event::{Action, Fact, Origin, Verb};
use subagents_core::wire::Order;
use subagents_core::{AgentId, Time};

use crate::store::Journal;
use crate::system::{FileWatcher, System, clock, files};

const VERSION: u32 = 1;
const EXPIRES_AFTER: Duration = Duration::from_secs(6 * 3600);
/// A screen must not move long after the person who asked has looked away.
const NAVIGATION_EXPIRES_AFTER: Duration = Duration::from_secs(5);

/// An order with its address.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Envelope {
    pub v: u32,
    pub at: Time,
    pub to: Origin,
    /// The harness's id for the child; none for the main agent.
    pub agent: Option<String>,
    #[serde(flatten, with = "Tagged")]
    pub order: Order,
}

/// How nodes and extensions expect an order to be written.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Order", tag = "order", rename_all = "snake_case")]
enum Tagged {
    Answer { key: String, allow: bool, text: Option<String> },
    Steer { text: String },
    Cancel,
    Navigate,
}

/// How an order ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Receipt {
    Delivered,
    Refused(String),
    Expired,
}

impl Envelope {
    fn has_expired(&self, now: Time) -> bool {
        let is_brief = self.order == Order::Navigate;
        now.since(self.at) > if is_brief { NAVIGATION_EXPIRES_AFTER } else { EXPIRES_AFTER }
    }
}

pub fn folder(system: System) -> PathBuf {
    system.paths.control().join("orders")
}

/// Gives the order's file, for `await_receipt`.
pub fn post(system: System, to: &Origin, agent: Option<&str>, order: Order) -> io::Result<PathBuf> {
    settle(system, None, |envelope| envelope.has_expired(system.now()), &Receipt::Expired);
    files::remove_older(&folder(system), EXPIRES_AFTER);
    let at = system.now();
    let path = folder(system).join(format!("{}.{}.{}", to.id(None), at.0, to.id(agent)));
    let (to, agent) = (to.clone(), agent.map(str::to_owned));
    files::write_json(&path, &Envelope { v: VERSION, at, to, agent, order })?;
    Ok(path)
}

/// An order that is not taken in this time is withdrawn.
pub fn await_receipt(posted: &Path, patience: Duration) -> Receipt {
    clock::wait_until(patience, || !posted.exists());
    match fs::remove_file(posted) {
        Ok(()) => Receipt::Expired,
        Err(_) => files::read_json(&receipt_path(posted)).unwrap_or(Receipt::Delivered),
    }
}

fn receipt_path(posted: &Path) -> PathBuf {
    posted.with_added_extension("receipt")
}

/// Takes the wanted orders for one agent, to deliver them.
pub fn take(
    system: System,
    to: &Origin,
    agent: Option<&str>,
    wanted: impl Fn(&Order) -> bool,
) -> Vec<Order> {
    let is_due = |it: &Envelope| {
        it.agent.as_deref() == agent && wanted(&it.order) && !it.has_expired(system.now())
    };
    let taken = settle(system, Some(to.id(None)), is_due, &Receipt::Delivered);
    taken.into_iter().map(|it| it.order).collect()
}

/// Ends the wanted orders for the reporter whose main agent is `root`, or for any, and returns
/// them oldest first. Each is ended by one caller only.
pub fn settle(
    system: System,
    root: Option<AgentId>,
    wanted: impl Fn(&Envelope) -> bool,
    receipt: &Receipt,
) -> Vec<Envelope> {
    let failure = match receipt {
        Receipt::Delivered => None,
        Receipt::Refused(why) => Some((Verb::Refused, Some(why.clone()))),
        Receipt::Expired => Some((Verb::Expired, None)),
    };
    let end = |(path, envelope): (PathBuf, Envelope)| {
        let failure = failure.clone().filter(|_| envelope.order != Order::Navigate);
        if failure.is_some() {
            let _ = files::write_json(&receipt_path(&path), receipt);
        }
        fs::remove_file(&path).ok()?;
        if let Some((verb, text)) = failure {
            let action = Fact::Action(Action { verb, by: envelope.to.harness.clone(), text });
            let _ = Journal::new(system).note(&envelope.to, envelope.agent.clone(), action);
        }
        Some(envelope)
    };
    read(system, root).into_iter().filter(|(_, it)| wanted(it)).filter_map(end).collect()
}

/// Every order that is still good, oldest first. None is taken.
pub fn waiting(system: System) -> Vec<Envelope> {
    let all = read(system, None).into_iter().map(|(_, envelope)| envelope);
    all.filter(|envelope| !envelope.has_expired(system.now())).collect()
}

fn read(system: System, root: Option<AgentId>) -> Vec<(PathBuf, Envelope)> {
    let open = |entry: fs::DirEntry| {
        let addressee = entry.file_name().to_str()?.split('.').next()?.parse().ok()?;
        root.is_none_or(|root| root == addressee).then_some(())?;
        let envelope: Envelope = files::read_json(&entry.path())?;
        (envelope.v == VERSION).then(|| (entry.path(), envelope))
    };
    let entries = fs::read_dir(folder(system)).into_iter().flatten().flatten();
    let mut envelopes: Vec<_> = entries.filter_map(open).collect();
    envelopes.sort_by_key(|(_, envelope)| envelope.at);
    envelopes
}

/// Hands each wanted order for `root` to `deliver`, on a thread that lasts as long as we do.
pub fn on_each(
    system: System,
    root: AgentId,
    wanted: fn(&Envelope) -> bool,
    deliver: impl Fn(Envelope) + Send + 'static,
) {
    let is_due = move |envelope: &Envelope| wanted(envelope) && !envelope.has_expired(system.now());
    std::thread::spawn(move || {
        let (mut watcher, woken) = FileWatcher::with_channel();
        for () in [()].into_iter().chain(woken) {
            watcher.watch([folder(system)]);
            settle(system, Some(root), is_due, &Receipt::Delivered).into_iter().for_each(&deliver);
        }
    });
}
