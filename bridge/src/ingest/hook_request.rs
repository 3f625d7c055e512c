//! A request for permission that a hook tells of, and may hold until a person answers.

use std::time::Duration;

use anyhow::Result;
use subagents_core::event::{Fact, Question};
use subagents_core::registry::GroupId;
use subagents_core::wire::{Order, ShownIn};
use subagents_core::{Agent, tree};
use subagents_harness::{Adapter, Hold};

use crate::adapters;
use crate::config::Config;
use crate::control::client;
use crate::control::open_request::OpenRequest;
use crate::control::watchers::{self, HoldRequest};
use crate::ingest::attachments;
use crate::store::{LiveRegistry, requests};
use crate::zellij::Server;

/// A pane that never has the focus.
const NO_PANE: u32 = u32::MAX;

enum Outcome {
    Answered(Order),
    /// The hook waited, and nobody answered through us.
    LetGo,
    NotHeld,
}

/// Records the question, and returns a person's answer if one comes while the hook may wait.
pub fn ask(mut request: OpenRequest, adapter: &Adapter, hold: Hold) -> Result<Option<Order>> {
    // If anything but the harness ran the hook, no agent waits for an answer.
    let is_awaited = adapters::calling_harness(adapter).is_some();
    if is_awaited && hold == Hold::UntilSettled {
        return request.wait(None);
    }

    let for_dialog = request.question.clone();
    // Nothing else can answer while we hold the request, so the agent's other calls do not settle it.
    request.question.concurrent = true;
    let outcome = if is_awaited { wait(&request, adapter, hold)? } else { Outcome::NotHeld };
    match outcome {
        Outcome::Answered(answer) => {
            if matches!(answer, Order::Answer { allow: false, .. }) {
                close_denied_call(&request);
            }
            return Ok(Some(answer));
        }
        // The harness has not asked yet, and will report its own dialog if it does.
        Outcome::LetGo | Outcome::NotHeld if hold == Hold::Foreseen => {
            let Question { key, .. } = for_dialog;
            requests::discard(request.system, request.id(), &key);
            if matches!(outcome, Outcome::LetGo) {
                request.record(Fact::Settled { key })?;
            }
        }
        Outcome::LetGo if !request.is_open()? => {}
        // From here on, only the harness's own dialog can answer it.
        Outcome::LetGo | Outcome::NotHeld => request.record(Fact::Question(for_dialog))?,
    }
    Ok(None)
}

fn wait(request: &OpenRequest, adapter: &Adapter, hold: Hold) -> Result<Outcome> {
    let config = Config::load(request.system).ok();
    let hold_seconds = config.and_then(|config| config.harnesses.get(adapter.name)?.hold_seconds);
    let answer = match (hold, hold_seconds) {
        (Hold::No, _) | (_, Some(0)) => return Ok(Outcome::NotHeld),
        (_, Some(seconds)) => request.wait(Some(Duration::from_secs(seconds)))?,
        (Hold::WhileUnfocused | Hold::Foreseen, None) => {
            let Some(while_unfocused) = ask_screens(request, adapter) else {
                return Ok(Outcome::NotHeld);
            };
            request.wait_while(None, Some(while_unfocused))?
        }
        (Hold::Configured | Hold::UntilSettled, None) => return Ok(Outcome::NotHeld),
    };
    Ok(answer.map_or(Outcome::LetGo, Outcome::Answered))
}

/// No hook tells of the end of a call that we denied.
fn close_denied_call(request: &OpenRequest) {
    let Some((_, summary)) = &request.question.tool else { return };
    let asker = agents_in_pane(request).into_iter().find(|agent| agent.id == request.id());
    if let Some(call) = asker.and_then(|agent| agent.tool)
        && call.summary == *summary
    {
        let _ = request.record(Fact::ToolsOver { ids: vec![call.id], keys: Vec::new() });
    }
}

fn agents_in_pane(request: &OpenRequest) -> Vec<Agent> {
    match LiveRegistry::load(request.system) {
        Ok(live) => live.registry.group(GroupId::of(&request.from)),
        Err(_) => Vec::new(),
    }
}

/// Asks the sidebar's relay, and if no sidebar would show the request, each `watch`.
fn ask_screens(request: &OpenRequest, adapter: &Adapter) -> Option<client::Hold> {
    let agents = agents_in_pane(request);
    let main = *tree::path(&agents, request.id()).first()?;
    ask_relay(request, adapter, main).or_else(|| ask_watchers(request, main))
}

fn ask_watchers(request: &OpenRequest, main: &Agent) -> Option<client::Hold> {
    let asked = HoldRequest { agent: request.id(), terminal: main.terminal() };
    let hold = watchers::hold(request.system, &asked)?;
    // Only a relay learns that somebody has attached, and looks at the agent's pane.
    let server = main.server.and_then(Server::of_process);
    if let Some(server) = server.filter(|server| client::relay_pid(server).is_some()) {
        let while_unfocused = client::Hold::ask(&server, main.pane?, ShownIn::Watch)?;
        hold.end_after(move || while_unfocused.wait_for_end()).ok()?;
    }
    Some(hold)
}

/// Asks the relay to say when somebody looks at the pane. That is the main agent's pane, since a
/// daemon's environment may name another.
fn ask_relay(request: &OpenRequest, adapter: &Adapter, main: &Agent) -> Option<client::Hold> {
    if let Some(pane) = main.pane {
        return client::Hold::ask(&Server::of_process(main.server?)?, pane, ShownIn::Sidebar);
    }

    // A conversation in the background has no pane until a terminal attaches to it.
    let attachments = adapter.attachments?;
    let process = main.process?.pid;
    let system = request.system;
    // Its daemon need not descend from the server of the session that shows it.
    let servers = Server::all(&LiveRegistry::load(system).ok()?.registry);
    let (_, server) = servers.iter().find(|(name, _)| main.session.as_ref() == Some(name))?;
    let hold = client::Hold::ask(server, NO_PANE, ShownIn::Sidebar)?;
    hold.end_after(move || attachments::wait_for_terminal(system, attachments, process)).ok()?;
    Some(hold)
}
