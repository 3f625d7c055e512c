//! A running `watch`: it gives the sidebar its rows, and does what the sidebar asks.

mod requests;
mod waiting;

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use subagents_core::tree::{self, ENDINGS_KEPT};
use subagents_core::wire::{self, List, RelayMessage, Reply, Row, Settings, Shared};
use subagents_core::{Agent, AgentId, Time};
use subagents_history::Prices;
use subagents_plugin::paint::Frame;
use subagents_plugin::{App, Input};
use subagents_viewer::{Intent, Side, Sidebar, Sight};

use super::holds::Holds;
use super::host::TerminalHost;
use super::list::{self, SentRows};
use super::past::{self, Found};
use super::{Signal, Signals};
use crate::relay::alerts::Alerts;
use crate::relay::note_rate_limits;
use crate::relay::outcomes::{FinishedTurns, Outcomes, TurnId};
use crate::store;
use crate::system::{System, tmux};
use crate::views::updater::Updater;
use crate::views::{Actor, Scope, controls};

/// Tmux tells of no change, so it is asked at a key or an event, but not more often than this.
const PANES_STAY: Duration = Duration::from_secs(2);

pub struct Session {
    system: System,
    scope: Scope,
    actor: Actor,
    prices: Option<Prices>,
    app: App,
    host: TerminalHost,
    updater: Updater,
    signals: Signals,
    inbox: Receiver<Signal>,
    shared: Shared,
    sent: SentRows,
    /// The rows must be made again.
    is_stale: bool,
    /// When an ended agent next leaves the list.
    leaving: Option<Time>,
    /// None until they have been read.
    agents: Option<Vec<Agent>>,
    rate_limits_at: HashMap<String, Time>,
    turns: FinishedTurns,
    outcomes: Outcomes,
    searches: Sender<String>,
    /// The words that were last looked for, while the history is listed.
    search: Option<String>,
    found: Found,
    panes: Option<(Instant, Vec<tmux::Pane>)>,
    viewed: Option<AgentId>,
    /// The last agent whose view failed to open. It is not tried again at every key.
    unviewable: Option<AgentId>,
    alerts: Alerts,
    holds: Holds,
}

impl Session {
    pub fn new(
        system: System,
        scope: Scope,
        actor: Actor,
        updater: Updater,
        signals: Signals,
        inbox: Receiver<Signal>,
    ) -> Self {
        let problem = actor.by().err().map(|why| format!("{why:#}"));
        let settings =
            Settings { keys: [].into(), track_focus: false, problem, ..scope.config.for_sidebar() };
        let shared = Shared { list: List::Agents, show_ended: true, ..Shared::default() };
        let counted = signals.clone();
        Self {
            system,
            scope,
            actor,
            prices: store::prices(system).ok(),
            app: App::standalone(settings, shared.clone()),
            host: TerminalHost { system, timers: [].into(), requests: Vec::new(), has_quit: false },
            updater,
            inbox,
            shared,
            sent: SentRows::default(),
            is_stale: true,
            leaving: None,
            agents: None,
            rate_limits_at: HashMap::new(),
            turns: FinishedTurns::new(system, move |outcomes| {
                counted.send(Signal::Counted(outcomes));
            }),
            outcomes: Outcomes::new(),
            searches: past::start(system, signals.clone()),
            search: None,
            found: Found::default(),
            panes: None,
            viewed: None,
            unviewable: None,
            alerts: Alerts::default(),
            holds: Holds::start(system),
            signals,
        }
    }

    /// Begins with this agent's view, in place of the list.
    pub fn open(&mut self, id: AgentId) {
        self.host.requests.push(RelayMessage::View { id, over: None });
    }

    fn give(&mut self, input: Input) {
        self.app.handle(input, &mut self.host);
    }

    fn say(&mut self, text: String) {
        self.give(Input::Replied(RelayMessage::Probe(None), Reply::Done(Some(text))));
    }

    fn take(&mut self, signal: Signal) {
        match signal {
            Signal::Agents(agents) => self.take_agents(self.scope.of(&agents)),
            Signal::Counted(outcomes) => self.outcomes = outcomes,
            Signal::Found(words, _) if Some(&words) != self.search.as_ref() => return,
            Signal::Found(_, Ok(found)) => {
                if found.has_more {
                    self.say("There are more. / searches them all.".into());
                }
                self.found = found;
            }
            Signal::Found(_, Err(why)) => self.say(format!("{why:#}")),
            Signal::Replied(request, reply) => return self.give(Input::Replied(request, *reply)),
        }
        self.is_stale = true;
    }

    fn take_agents(&mut self, agents: Vec<Agent>) {
        if let Some(before) = &self.agents {
            let before: HashMap<_, _> = before.iter().map(|agent| (agent.id, agent)).collect();
            for agent in &agents {
                self.alerts.compare(before.get(&agent.id).copied(), agent, Instant::now());
            }
            if list::families(&agents).any(|family| !before.contains_key(&family[0].id)) {
                self.panes = None;
            }
        }
        for agent in &agents {
            note_rate_limits(agent, &mut self.rate_limits_at, &mut self.shared);
        }
        let mains = agents.iter().filter(|agent| agent.is_top_level() && agent.is_local());
        self.turns.follow(mains.filter_map(TurnId::finished_by).collect());
        self.agents = Some(agents);
    }

    fn next_leaving(&self) -> Option<Time> {
        let ends = self.agents.iter().flatten().filter_map(|agent| agent.ended_at);
        let leavings = ends.map(|ended| (ended + ENDINGS_KEPT).just_after());
        leavings.filter(|at| *at > self.system.now()).min()
    }

    fn rows(&mut self) -> Vec<Row> {
        self.panes.take_if(|(at, _)| at.elapsed() > PANES_STAY);
        let (_, panes) = self.panes.get_or_insert_with(|| (Instant::now(), tmux::panes()));
        let mut agents = self.agents.clone().unwrap_or_default();
        if self.scope.ids.is_empty() {
            agents = tree::recent(agents, self.system.now());
        }
        let families = match self.search {
            Some(_) => past::sections(&self.found.agents),
            None => list::live_sections(&agents, panes),
        };
        let mut rows =
            list::rows(families, &self.scope.config, self.prices.as_ref(), &self.outcomes);
        if self.actor.by().is_err() {
            for row in &mut rows {
                row.steerable = false;
                row.cancellable = false;
                if let Some(question) = &mut row.question {
                    question.answerable = false;
                }
            }
        }
        rows
    }
}

impl Sidebar for Session {
    fn input(&mut self, input: Input) {
        self.give(input);
        self.is_stale |= self.panes.as_ref().is_some_and(|(at, _)| at.elapsed() > PANES_STAY);
    }

    fn intent(&mut self, intent: Intent) {
        match intent {
            Intent::Back => self.close_view(),
            intent => controls::carry_out(self.system, &self.updater, &self.actor, intent),
        }
    }

    fn attended(&mut self, is_attended: bool) {
        self.holds.attended(is_attended);
    }

    fn work(&mut self, sight: Sight) -> bool {
        while let Ok(signal) = self.inbox.try_recv() {
            self.take(signal);
        }
        let now = self.system.now();
        while self.host.timers.first().is_some_and(|at| *at <= now) {
            self.host.timers.pop_first();
            self.give(Input::Timer);
        }
        for request in std::mem::take(&mut self.host.requests) {
            if let Err(why) = self.carry_out(request) {
                self.say(format!("{why:#}"));
            }
        }

        if self.app.search() != self.search.as_deref() {
            self.search = self.app.search().map(str::to_owned);
            self.is_stale = true;
            if let Some(words) = &self.search {
                let _ = self.searches.send(words.clone());
            }
        }
        let has_left = self.leaving.is_some_and(|at| at <= now);
        if std::mem::take(&mut self.is_stale) || has_left {
            self.leaving = self.next_leaving();
            let rows = self.rows();
            let update =
                wire::Update { shared: Some(self.shared.clone()), ..self.sent.replace(rows) };
            self.give(Input::Update(update));
            if let Some(best) = self.found.best.take() {
                self.app.put_cursor_on(best);
            }
        }

        self.app.lend_keyboard(sight == Sight::Both { keyboard: Side::Page });
        if sight == (Sight::Both { keyboard: Side::List }) {
            self.view_selected();
        }
        self.holds.show(self.shown());
        if !self.alerts.take_due(Instant::now()).is_empty() && self.scope.config.notify.bell {
            let _ = io::stdout().write_all(b"\x07");
        }
        !self.host.has_quit
    }

    fn waiting_out_of_sight(&self, sight: Sight) -> Option<&str> {
        self.first_waiting_out_of_sight(sight).map(Agent::label)
    }

    fn visit_waiting(&mut self, sight: Sight) {
        let wanted = match self.first_waiting_out_of_sight(sight) {
            Some(agent) => vec![agent.id],
            None => self.waiting().iter().map(|agent| agent.id).collect(),
        };
        if wanted.is_empty() {
            return self.say(wire::NOBODY_WAITS.into());
        }
        self.app.visit_next(wanted, &mut self.host);
    }

    fn paint(&mut self, rows: usize, columns: usize) -> &Frame {
        self.app.paint(rows, columns, &mut self.host)
    }

    fn timeout(&self) -> Option<Duration> {
        let now = self.system.now();
        let times = self.host.timers.first().into_iter().chain(&self.leaving);
        let alert = self.alerts.deadline().map(|at| at.saturating_duration_since(Instant::now()));
        times.map(|at| at.since(now)).chain(alert).min()
    }
}
