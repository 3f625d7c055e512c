//! Orders on their way to an agent, one file each. Only code that has passed the access check posts
//! one. The agent's connection (a hook, an extension, `run` or a node's link) takes it.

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
    /// The agent's last event when the order was given. If it ends after that, the order expires.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<Time>,
    /// With a cancel, what the parent's model is to be told. None if it is cancelled too.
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
        let (to, agent) = (to.clone(), agent.map(str::to_owned));
        Self {
            v: VERSION,
            at: system.now(),
            to,
            agent,
            order,
            seen: None,
            notice: None,
            parent: None,
        }
    }

    /// An order is for one run of an agent, and must not reach it once it is resumed.
    fn is_for_an_ended_run(&self, registry: &Registry) -> bool {
        let id = self.to.id(self.agent.as_deref());
        self.order != Order::Navigate
            && registry.has_ended_since(&self.to, id, self.seen.unwrap_or(self.at))
    }

    /// No other order has it.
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

/// Gives the order's file, for `await_receipt`.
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
    take_any(system, Some(to.id(None)), |it| it.agent.as_deref() == agent && wanted(&it.order))
}

/// Whether a cancel waits for this run of a child. It is not taken.
pub fn has_cancel(system: System, to: &Origin, child: Option<&str>) -> bool {
    read(system, Some(to.id(None))).iter().any(|(_, it)| {
        (&it.order, it.agent.as_deref()) == (&Order::Cancel, child)
            && !it.has_expired(system.now())
            && !LiveRegistry::load(system).is_ok_and(|now| it.is_for_an_ended_run(&now.registry))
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
    let is_stale = |it: &Envelope| {
        it.has_expired(system.now())
            || live.as_ref().is_some_and(|live| it.is_for_an_ended_run(&live.registry))
    };
    let due = read(system, root).into_iter().filter(|(_, envelope)| wanted(envelope));
    let take = |(path, envelope): (PathBuf, Envelope)| match is_stale(&envelope) {
        true => end(system, &path, envelope, &Receipt::Expired).and(None),
        false => remove(&path).ok().map(|()| envelope),
    };
    due.filter_map(take).collect()
}

/// The orders that still wait for the agents which these events end can never be delivered.
pub fn expire_for_ended(system: System, events: &[Event]) {
    for event in events.iter().filter(|event| matches!(event.fact, Fact::End { .. })) {
        let is_for_it = |it: &Envelope| it.agent == event.agent && it.at <= event.at;
        settle(system, Some(event.from.id(None)), is_for_it, &Receipt::Expired);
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
    if let Some(Envelope { order: Order::Steer { .. }, to, agent, .. }) =
        end(system, &handed, envelope, receipt).filter(|_| *receipt == Receipt::Delivered)
    {
        let action = Action { verb: Verb::Delivered, by: to.harness.clone(), text: None };
        let _ = Journal::new(system).note(&to, agent, Fact::Action(action));
    }
}

/// None if another process was first.
fn end(system: System, path: &Path, envelope: Envelope, receipt: &Receipt) -> Option<Envelope> {
    let failure = match receipt {
        Receipt::Refused(why) => Some((Verb::Refused, Some(why.clone()))),
        Receipt::Expired => Some((Verb::Expired, None)),
        Receipt::Delivered => None,
    };
    let failure = failure.filter(|_| envelope.order != Order::Navigate);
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

/// Hands each wanted order for `root`, or for any, to `deliver`, on a thread that lasts as long as we do.
pub fn on_each(
    system: System,
    root: Option<AgentId>,
    wanted: impl Fn(&Envelope) -> bool + Send + 'static,
    deliver: impl Fn(Envelope) + Send + 'static,
) {
    on_change(system, move || take_any(system, root, &wanted).into_iter().for_each(&deliver));
}

/// As `on_each`, but an order has not ended until `confirm` says how.
pub fn hand_each(
    system: System,
    root: Option<AgentId>,
    wanted: impl Fn(&Envelope) -> bool + Send + 'static,
    hand: impl Fn(Envelope) + Send + 'static,
) {
    let set_aside = |path: &Path| fs::rename(path, handed_path(path));
    on_change(system, move || claim(system, root, &wanted, set_aside).into_iter().for_each(&hand));
}

fn on_change(system: System, look: impl Fn() + Send + 'static) {
    std::thread::spawn(move || {
        let (mut watcher, woken) = FileWatcher::with_channel();
        for () in [()].into_iter().chain(woken) {
            watcher.watch([folder(system)]);
            look();
        }
    });
}
