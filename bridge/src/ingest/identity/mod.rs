//! Which agent a conversation is. It keeps its ids when it is resumed in another pane.

mod inheritance;

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use subagents_core::event::{Ending, Event, Fact, Home, Origin, Parent};
use subagents_core::id::fingerprint;
use subagents_core::{Agent, Time};
use subagents_harness::{AgentFact, Follows};

use self::inheritance::Inherited;
use crate::store::{HistoryStore, LiveRegistry, journal};
use crate::system::{System, files, process};

const VERSION: u32 = 1;
/// An older conversation's file is deleted; it can be found again in the history.
const KEPT: Duration = Duration::from_secs(30 * 86_400);

/// One file for each conversation, so that only its first report from a pane has to search.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Conversation {
    v: u32,
    /// Where the conversation is open: first its own agent, then the copies that were opened in
    /// other panes while that agent was live.
    origins: Vec<Origin>,
    /// If a daemon runs it, the pane that the daemon's environment names.
    daemon: Option<Origin>,
    inherited: Inherited,
}

/// What a report says of where its conversation is, besides the pane in its environment.
#[derive(Default)]
pub struct Hints {
    /// The harness's process was looked at, so no `client` means that no daemon names one.
    pub located: bool,
    /// The pane that has the conversation open, where a daemon runs it.
    pub client: Option<Origin>,
    pub follows: Option<Follows>,
    /// The harness's id for the conversation that moved to the background, and goes on as this one.
    pub moved_from: Option<String>,
}

/// The origin of a conversation that has been reported from the pane `here` before.
pub fn known_origin(system: System, here: &Origin) -> Option<Origin> {
    Conversation::read(system, here).find(here, &Hints::default()).cloned()
}

pub struct Identity {
    pub main: Origin,
    inherited: Inherited,
    /// What the journal must be told before anything else.
    pending: Vec<(Origin, Fact)>,
}

impl Identity {
    /// The identity of a reporter whose agents all have their ids from one origin.
    pub fn fixed(main: &Origin) -> Self {
        Self { main: main.clone(), inherited: Inherited::default(), pending: Vec::new() }
    }

    /// Identifies the conversation of a report whose environment names the pane `here`.
    pub fn of(system: System, here: Origin, hints: Hints) -> Self {
        let mut known = Conversation::read(system, &here);
        if hints.follows.is_none()
            && let Some(main) = known.find(&here, &hints).cloned()
        {
            return Self { main, inherited: known.inherited, pending: Vec::new() };
        }

        let agents =
            LiveRegistry::load(system).map(|live| live.registry.tree()).unwrap_or_default();
        let path = Conversation::path(system, &here);
        let is_new = known.origins.is_empty();
        // A daemon's reports of one conversation cannot be told apart, so it is never two agents.
        let is_single = known.is_daemons_pane(&here) || hints.client.is_some();
        known.daemon = hints.client.is_some().then(|| here.clone());
        let (main, mut pending) =
            known.join(system, hints.client.unwrap_or(here), is_single, &agents);
        if is_new && let Some(earlier) = &hints.moved_from {
            pending.extend(known.inherited.take_from_moved(earlier, &main, &agents));
        } else if let Some(follows) = hints.follows {
            pending.extend(known.inherited.take_from_replaced(follows, &main, &agents));
        }
        pending.extend(known.inherited.bring_along(&main, &agents));

        known.v = VERSION;
        // Without the file, the next report searches again.
        let _ = files::write_json(&path, &known);
        Self { main, inherited: known.inherited, pending }
    }

    /// The origin that this child, or the main agent, has its id from.
    pub fn origin_of(&self, agent: Option<&str>) -> &Origin {
        agent.and_then(|id| self.inherited.origin_of(id)).unwrap_or(&self.main)
    }

    pub fn events(&mut self, at: Time, facts: impl IntoIterator<Item = AgentFact>) -> Vec<Event> {
        let pending = std::mem::take(&mut self.pending).into_iter();
        let pending = pending.map(|(from, fact)| (from, None, fact));
        let own = facts.into_iter().map(|(agent, mut fact)| {
            let from = self.origin_of(agent.as_deref());
            if let Fact::Start(about) | Fact::Describe(about) = &mut fact
                && let Some(Parent::Child(parent)) = &about.parent
                && self.origin_of(Some(parent)) != from
            {
                about.parent = Some(Parent::Agent(self.origin_of(Some(parent)).id(Some(parent))));
            }
            (from.clone(), agent, fact)
        });
        journal::stamp_each(at, pending.chain(own))
    }
}

impl Conversation {
    fn path(system: System, here: &Origin) -> PathBuf {
        let hash = fingerprint(&[here.harness.as_bytes(), here.root.as_bytes()]);
        folder(system).join(format!("{hash:016x}"))
    }

    fn read(system: System, here: &Origin) -> Self {
        let stored = files::read_json::<Self>(&Self::path(system, here));
        stored.filter(|stored| stored.v == VERSION).unwrap_or_default()
    }

    fn is_daemons_pane(&self, here: &Origin) -> bool {
        self.daemon.as_ref().is_some_and(|daemon| is_same_pane(daemon, here))
    }

    /// The origin of a report from a pane that has reported this conversation before.
    fn find(&self, here: &Origin, hints: &Hints) -> Option<&Origin> {
        let from_daemon = self.is_daemons_pane(here);
        match &hints.client {
            Some(client) if from_daemon => {
                self.origins.first().filter(|first| is_same_pane(first, client))
            }
            Some(_) => None,
            None if from_daemon && hints.located => None,
            None if from_daemon => self.origins.first(),
            None => self.origins.iter().find(|known| is_same_pane(known, here)),
        }
    }

    /// Finds the origin for a pane that has not reported this conversation before. Also returns what
    /// the journal must be told first.
    fn join(
        &mut self,
        system: System,
        here: Origin,
        is_single: bool,
        agents: &[Agent],
    ) -> (Origin, Vec<(Origin, Fact)>) {
        if self.origins.is_empty() {
            self.origins = known_origins(system, &here, agents);
        }
        if is_single {
            self.origins.truncate(1);
        }
        if let Some(known) = self.origins.iter().find(|known| is_same_pane(known, &here)) {
            return (known.clone(), Vec::new());
        }
        let Some(first) = self.origins.first_mut() else {
            self.origins.push(here.clone());
            return (here, Vec::new());
        };

        let first_id = first.id(None);
        let main = agents.iter().find(|agent| agent.id == first_id);
        let is_gone = main.is_some_and(|main| main.process.is_some_and(process::is_gone));
        let is_live =
            agents.iter().any(|agent| agent.is_live() && agent.origin.id(None) == first_id);
        // A report must not change the live rows of another pane.
        if !is_single && !is_gone && is_live {
            let home = Home { session: here.session.clone(), pane: here.pane, is_copy: true };
            let home = (here.id(None) == first_id).then_some(home);
            let copy = Origin { home, ..here };
            self.origins.push(copy.clone());
            return (copy, Vec::new());
        }

        *first = first.moved_to(here.session, here.pane);
        let mut facts = Vec::new();
        // An ending that was concluded from the old pane's closing would not hold in the new one.
        if main.is_some_and(|main| main.state.ending().map_or(is_gone, |end| end == Ending::Lost)) {
            let reason = Some("it was resumed in another pane".to_owned());
            facts.push((first.clone(), Fact::End { status: Ending::Lost, reason }));
        }
        facts.push((first.clone(), Fact::Moved));
        (first.clone(), facts)
    }
}

/// The origins that the journal has for a conversation, or else those that the history has.
fn known_origins(system: System, here: &Origin, live: &[Agent]) -> Vec<Origin> {
    let origins = origins_among(live, here);
    if !origins.is_empty() {
        return origins;
    }
    origins_among(&past_agents(system, &here.root).unwrap_or_default(), here)
}

/// The origins of the conversation's local main agents, the latest first.
fn origins_among(agents: &[Agent], here: &Origin) -> Vec<Origin> {
    let mut mains = Vec::new();
    for agent in agents.iter().filter(|agent| agent.is_harness_main() && agent.is_local()) {
        let Origin { harness, root, reports_children_only, .. } = &*agent.origin;
        if *harness == here.harness && *root == here.root && !reports_children_only {
            mains.push(agent);
        }
    }
    mains.sort_by_key(|main| std::cmp::Reverse(main.updated_at));
    mains.into_iter().map(|main| Origin::clone(&main.origin)).collect()
}

fn past_agents(system: System, root: &str) -> Option<Vec<Agent>> {
    let history = HistoryStore::existing(system)?.history;
    let mut agents = history.candidates(root).ok()?;
    agents.extend(history.pruned_agents(root).ok()?);
    Some(agents)
}

fn is_same_pane(one: &Origin, other: &Origin) -> bool {
    (&one.node, &one.session, one.pane) == (&other.node, &other.session, other.pane)
}

fn folder(system: System) -> PathBuf {
    system.paths.journal().join("conversations")
}

pub fn remove_old_files(system: System) {
    files::remove_older(&folder(system), KEPT);
}
