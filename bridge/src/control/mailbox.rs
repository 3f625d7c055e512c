//! Orders on their way to an agent, one file each. Only code that has passed the access check posts
//! an order. The agent's connection (a hook, an extension, `run` or a node's link) takes it.

use std::cell::LazyCell;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use subagents_core::event::{Action, Event, Fact, Origin, Verb};
use subagents_core::registry::Registry;
use subagents_core::wire::Order;
use subagents_core::{AgentId, Time};

use crate::store::{Journal, LiveRegistry};
use crate::system::{FileWatcher, System, clock, files};

const VERSION: u32 = 1;
const EXPIRES_AFTER: Duration = Duration::from_secs(6 * 3600);
/// A screen must not move long after the person who asked has looked away.
const NAVIGATION_EXPIRES_AFTER: Duration = Duration::from_secs(5);
const UNCONFIRMED: &str = "The harness was sent it, but has not confirmed it. Look in its pane.";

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
    /// The time of the agent's last event when the order was given. If the agent ends after that,
    /// the order expires.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<Time>,
    /// With a cancel, what the parent's model is to be told. None if the parent is cancelled too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
    /// The harness's id for that parent; none for the main agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
}

/// How nodes and extensions expect an order to be written.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Order", tag = "order", rename_all = "snake_case")]
enum Tagged {
    Answer {
        key: String,
        allow: bool,
        text: Option<String>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        always: bool,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        chosen: Vec<String>,
    },
    Steer {
        text: String,
    },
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
    pub fn new(system: System, to: &Origin, agent: Option<&str>, order: Order) -> Self {
        Self {
            v: VERSION,
            at: system.now(),
            to: to.clone(),
            agent: agent.map(str::to_owned),
            order,
            seen: None,
            notice: None,
            parent: None,
        }
    }

    /// An order is for one run of an agent, and must not reach the agent once that is resumed.
    fn is_for_an_ended_run(&self, registry: &Registry) -> bool {
        let id = self.to.id(self.agent.as_deref());
        self.order != Order::Navigate
            && registry.has_ended_since(&self.to, id, self.seen.unwrap_or(self.at))
    }

    /// The name of the order's file, which no other order has.
    pub fn name(&self) -> String {
        let Self { to, at, agent, .. } = self;
        format!("{}.{}.{}", to.id(None), at.0, to.id(agent.as_deref()))
    }

    fn has_expired(&self, now: Time) -> bool {
        let is_brief = self.order == Order::Navigate;
        now.since(self.at) > if is_brief { NAVIGATION_EXPIRES_AFTER } else { EXPIRES_AFTER }
    }
}

pub fn folder(system: System) -> PathBuf {
    system.paths.control().join("orders")
}

/// Returns the path of the order's file, for `await_receipt`.
pub fn post(system: System, envelope: &Envelope) -> io::Result<PathBuf> {
    settle(system, None, |envelope| envelope.has_expired(system.now()), &Receipt::Expired);
    files::remove_older(&folder(system), EXPIRES_AFTER);
    let path = folder(system).join(envelope.name());
    files::write_json(&path, envelope)?;
    Ok(path)
}

/// An order that is not taken in this time is withdrawn.
pub fn await_receipt(posted: &Path, patience: Duration) -> Receipt {
    clock::wait_until(patience, || !posted.exists() && !handed_path(posted).exists());
    match fs::remove_file(posted) {
        Ok(()) => Receipt::Expired,
        Err(_) if handed_path(posted).exists() => Receipt::Refused(UNCONFIRMED.to_owned()),
        Err(_) => files::read_json(&receipt_path(posted)).unwrap_or(Receipt::Delivered),
    }
}

fn receipt_path(posted: &Path) -> PathBuf {
    posted.with_added_extension("receipt")
}

/// Where an order is between `hand_each` and `confirm`. Under this name `read` passes it over.
fn handed_path(posted: &Path) -> PathBuf {
    posted.with_file_name(format!("handed.{}", posted.file_name().unwrap_or_default().display()))
}

/// Takes the wanted orders for one agent, to deliver them.
pub fn take(
    system: System,
    to: &Origin,
    agent: Option<&str>,
    wanted: impl Fn(&Order) -> bool,
) -> Vec<Envelope> {
    take_any(system, Some(to.id(None)), |envelope| {
        envelope.agent.as_deref() == agent && wanted(&envelope.order)
    })
}

/// Whether a cancel waits for this run of a child. The cancel stays in the mailbox.
pub fn has_cancel(system: System, to: &Origin, child: Option<&str>) -> bool {
    read(system, Some(to.id(None))).iter().any(|(_, envelope)| {
        envelope.order == Order::Cancel
            && envelope.agent.as_deref() == child
            && !envelope.has_expired(system.now())
            && !LiveRegistry::load(system)
                .is_ok_and(|live| envelope.is_for_an_ended_run(&live.registry))
    })
}

/// Takes the wanted orders for the reporter whose main agent is `root`, or for any.
pub fn take_any(
    system: System,
    root: Option<AgentId>,
    wanted: impl Fn(&Envelope) -> bool,
) -> Vec<Envelope> {
    claim(system, root, wanted, |path| fs::remove_file(path))
}

/// `remove` takes an order's file away, which only one process can do.
fn claim(
    system: System,
    root: Option<AgentId>,
    wanted: impl Fn(&Envelope) -> bool,
    remove: fn(&Path) -> io::Result<()>,
) -> Vec<Envelope> {
    // Most hooks find no order, and then read nothing else.
    let live = LazyCell::new(|| LiveRegistry::load(system).ok());
    let mut claimed = Vec::new();
    for (path, envelope) in read(system, root) {
        if !wanted(&envelope) {
            continue;
        }
        let is_stale = envelope.has_expired(system.now())
            || live.as_ref().is_some_and(|live| envelope.is_for_an_ended_run(&live.registry));
        if is_stale {
            end(system, &path, envelope, &Receipt::Expired);
        } else if remove(&path).is_ok() {
            claimed.push(envelope);
        }
    }
    claimed
}

/// The orders that still wait for the agents which these events end can never be delivered.
pub fn expire_for_ended(system: System, events: &[Event]) {
    for event in events.iter().filter(|event| matches!(event.fact, Fact::End { .. })) {
        settle(
            system,
            Some(event.from.id(None)),
            |envelope| envelope.agent == event.agent && envelope.at <= event.at,
            &Receipt::Expired,
        );
    }
}

/// Ends the wanted orders for the reporter whose main agent is `root`, or for any, and returns
/// them oldest first. Each is ended by one caller only.
pub fn settle(
    system: System,
    root: Option<AgentId>,
    wanted: impl Fn(&Envelope) -> bool,
    receipt: &Receipt,
) -> Vec<Envelope> {
    let wanted = read(system, root).into_iter().filter(|(_, envelope)| wanted(envelope));
    wanted.filter_map(|(path, envelope)| end(system, &path, envelope, receipt)).collect()
}

/// Ends an order from `hand_each`.
pub fn confirm(system: System, envelope: Envelope, receipt: &Receipt) {
    let handed = handed_path(&folder(system).join(envelope.name()));
    let Some(Envelope { order, to, agent, .. }) = end(system, &handed, envelope, receipt) else {
        return;
    };
    if matches!(order, Order::Steer { .. }) && *receipt == Receipt::Delivered {
        let action = Action { verb: Verb::Delivered, by: to.harness.clone(), text: None };
        let _ = Journal::new(system).note(&to, agent, Fact::Action(action));
    }
}

/// Removes an order's file, and records a failure. None if another process removed the file first.
fn end(system: System, path: &Path, envelope: Envelope, receipt: &Receipt) -> Option<Envelope> {
    let failure = match receipt {
        _ if envelope.order == Order::Navigate => None,
        Receipt::Refused(why) => Some((Verb::Refused, Some(why.clone()))),
        Receipt::Expired => Some((Verb::Expired, None)),
        Receipt::Delivered => None,
    };
    if failure.is_some() {
        let _ = files::write_json(&receipt_path(&path.with_file_name(envelope.name())), receipt);
    }
    fs::remove_file(path).ok()?;
    if let Some((verb, text)) = failure {
        let action = Fact::Action(Action { verb, by: envelope.to.harness.clone(), text });
        let _ = Journal::new(system).note(&envelope.to, envelope.agent.clone(), action);
    }
    Some(envelope)
}

/// Every order that has not expired, oldest first. They stay in the mailbox.
pub fn waiting(system: System) -> Vec<Envelope> {
    let all = read(system, None).into_iter().map(|(_, envelope)| envelope);
    all.filter(|envelope| !envelope.has_expired(system.now())).collect()
}

fn read(system: System, root: Option<AgentId>) -> Vec<(PathBuf, Envelope)> {
    let Ok(entries) = fs::read_dir(folder(system)) else { return Vec::new() };
    let mut envelopes = Vec::new();
    for entry in entries.flatten() {
        let Some(addressee) = addressee(&entry) else { continue };
        if root.is_some_and(|root| root != addressee) {
            continue;
        }
        let path = entry.path();
        if let Some(envelope) = files::read_json::<Envelope>(&path)
            && envelope.v == VERSION
        {
            envelopes.push((path, envelope));
        }
    }
    envelopes.sort_by_key(|(_, envelope)| envelope.at);
    envelopes
}

/// The main agent whose id begins the name of an order's file.
fn addressee(file: &fs::DirEntry) -> Option<AgentId> {
    file.file_name().to_str()?.split('.').next()?.parse().ok()
}

/// Hands each wanted order for `root`, or for any agent, to `deliver`. That happens on a thread that
/// lasts as long as this process.
pub fn on_each(
    system: System,
    root: Option<AgentId>,
    wanted: impl Fn(&Envelope) -> bool + Send + 'static,
    deliver: impl Fn(Envelope) + Send + 'static,
) {
    on_change(system, move || {
        for envelope in take_any(system, root, &wanted) {
            deliver(envelope);
        }
    });
}

/// As `on_each`, but an order has not ended until `confirm` says how.
pub fn hand_each(
    system: System,
    root: Option<AgentId>,
    wanted: impl Fn(&Envelope) -> bool + Send + 'static,
    hand: impl Fn(Envelope) + Send + 'static,
) {
    on_change(system, move || {
        for envelope in claim(system, root, &wanted, |path| fs::rename(path, handed_path(path))) {
            hand(envelope);
        }
    });
}

/// Calls `look` at once, and then whenever the mailbox changes.
fn on_change(system: System, look: impl Fn() + Send + 'static) {
    std::thread::spawn(move || {
        let (mut watcher, woken) = FileWatcher::with_channel();
        loop {
            watcher.watch([folder(system)]);
            look();
            if woken.recv().is_err() {
                return;
            }
        }
    });
}
