//! The dialogs whose approval nobody reports. They are looked at until they have been answered.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use subagents_core::event::{Event, Fact};
use subagents_core::registry::GroupId;
use subagents_core::tree::{self, Asked};
use subagents_core::{Agent, AgentId, Time};
use subagents_harness::dialogs::{Asker, Command, Dialog, LookAtDialog};

use crate::system::{System, process};

const LOOK_EVERY: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Dialogs {
    /// The groups in which some agent waits at such a dialog.
    groups: BTreeSet<GroupId>,
    /// Each dialog that was open at an earlier look, by its agent and its question's key.
    seen_open: BTreeSet<(AgentId, String)>,
    looked_at: Option<Instant>,
}

impl Dialogs {
    /// Follows the dialogs of these agents, in place of the group's earlier ones.
    pub fn follow<'a>(&mut self, group: GroupId, mut agents: impl Iterator<Item = &'a Agent>) {
        if agents.any(|agent| dialog_of(agent).is_some()) {
            self.groups.insert(group);
        } else {
            self.groups.remove(&group);
        }
        if self.groups.is_empty() {
            self.seen_open.clear();
        }
    }

    /// How long until the next look. None while no such dialog waits.
    pub fn due_in(&self) -> Option<Duration> {
        if self.groups.is_empty() {
            return None;
        }
        Some(self.looked_at.map_or(Duration::ZERO, |at| LOOK_EVERY.saturating_sub(at.elapsed())))
    }

    /// If a look is due, settles each question whose dialog has been answered.
    pub fn look(&mut self, system: System, groups: &BTreeMap<GroupId, Vec<Agent>>) -> Vec<Event> {
        if self.due_in() != Some(Duration::ZERO) {
            return Vec::new();
        }
        let mut events = Vec::new();
        for pane in self.groups.iter().filter_map(|group| groups.get(group)) {
            for agent in pane {
                let Some((question, look)) = dialog_of(agent) else { continue };
                let at = system.now();
                let commands = || commands_of_harness(agent, pane, at);
                let asker = Asker { agent, question, pane, commands: &commands };
                let dialog = (agent.id, question.key.clone());
                let is_answered = match look(&asker) {
                    Dialog::Answered => true,
                    Dialog::NotOpen => self.seen_open.remove(&dialog),
                    Dialog::Open => {
                        self.seen_open.insert(dialog);
                        false
                    }
                    Dialog::Unknown => false,
                };
                if is_answered {
                    events.push(agent.event(at, Fact::Settled { key: question.key.clone() }));
                }
            }
        }
        self.looked_at = Some(Instant::now());
        events
    }
}

/// The question that an agent asks in such a dialog, and how to look at that.
fn dialog_of(agent: &Agent) -> Option<(&Asked, LookAtDialog)> {
    let question = agent.question.as_ref()?;
    if question.answerable || question.is_own() || !agent.is_local() {
        return None;
    }
    Some((question, subagents_harness::find(&agent.origin.harness)?.dialog?))
}

fn commands_of_harness(agent: &Agent, pane: &[Agent], now: Time) -> Vec<Command> {
    let main = tree::harness_main(pane, agent);
    let Some(harness) = main.and_then(|main| main.process) else { return Vec::new() };
    if !process::is_visible(harness) {
        return Vec::new();
    }
    let mut commands = Vec::new();
    for (pid, age) in process::children(harness.pid) {
        commands.push(Command {
            started_at: now - age,
            arguments: process::arguments(pid),
            variables: process::environment(pid),
        });
    }
    commands
}
