//! Does what the sidebar asks, as the relay does in Zellij.

use std::collections::HashSet;

use anyhow::{Context, Result};
use subagents_core::wire::{self, RelayMessage, Reply};
use subagents_core::{AgentId, tree};
use subagents_viewer::Update;

use super::Session;
use crate::control::sidebar;
use crate::views::watch::Signal;

impl Session {
    pub(super) fn carry_out(&mut self, request: RelayMessage) -> Result<()> {
        match request {
            RelayMessage::Collapse { id, collapsed: true } => _ = self.shared.collapsed.insert(id),
            RelayMessage::Collapse { id, .. } => _ = self.shared.collapsed.remove(&id),
            RelayMessage::Show { list, ended } => {
                self.shared.list = list;
                self.shared.show_ended = ended;
            }
            RelayMessage::VisitNext(ref wanted) => {
                let id = self.shared.next_to_visit(wanted).context(wire::NOBODY_WAITS)?;
                self.shared.visited = Some(id);
                for above in tree::path(self.agents.as_deref().unwrap_or_default(), id) {
                    self.shared.collapsed.remove(&above.id);
                }
                // The reply is taken after the update that uncovers the row.
                self.signals.send(Signal::Replied(request, Box::new(Reply::GoTo(id))));
            }
            RelayMessage::View { id, .. } => {
                self.view(id)?;
                self.signals.screen.send(Update::Focus);
            }
            RelayMessage::Review { id, .. } => {
                self.view(id)?;
                self.signals.screen.send(Update::Review(self.updater.review(self.actor.clone())?));
            }
            RelayMessage::Inspect(_) | RelayMessage::Order { .. } | RelayMessage::CancelAll => {
                self.act(request);
            }
            _ => return Ok(()),
        }
        self.is_stale = true;
        Ok(())
    }

    /// An answer waits for its receipt, so this takes a thread.
    fn act(&self, request: RelayMessage) {
        let system = self.system;
        let actor = self.actor.clone();
        let signals = self.signals.clone();
        let listed: HashSet<_> = self.agents.iter().flatten().map(|agent| agent.id).collect();
        std::thread::spawn(move || {
            let reply = match &request {
                RelayMessage::Inspect(id) => sidebar::inspect(system, *id),
                RelayMessage::Order { id, order } => {
                    actor.by().and_then(|by| sidebar::send(system, *id, order.clone(), by))
                }
                _ => actor.by().and_then(|by| {
                    sidebar::cancel_all(system, |main| listed.contains(&main.id), by)
                }),
            };
            let reply = reply.unwrap_or_else(|why| Reply::Refused(format!("{why:#}")));
            signals.send(Signal::Replied(request, Box::new(reply)));
        });
    }

    fn view(&mut self, id: AgentId) -> Result<()> {
        if self.viewed == Some(id) {
            return Ok(());
        }
        if let Err(why) = self.updater.switch(id) {
            self.close_view();
            self.unviewable = Some(id);
            return Err(why.context("It cannot be shown"));
        }
        self.viewed = Some(id);
        Ok(())
    }

    pub(super) fn view_selected(&mut self) {
        let selected = self.app.selected().filter(|id| Some(*id) != self.unviewable);
        let Some(id) = selected else { return self.close_view() };
        if let Err(why) = self.view(id) {
            self.say(format!("{why:#}"));
        }
    }

    pub(super) fn close_view(&mut self) {
        if self.viewed.take().is_some() {
            self.updater.close();
            self.signals.screen.send(Update::Clear);
        }
    }
}
