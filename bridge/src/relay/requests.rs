//! What the relay does for an admitted request.

use std::path::Path;
use std::sync::mpsc::Sender;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use subagents_core::event::{Event, Fact, Origin, View};
use subagents_core::id::AgentId;
use subagents_core::tree::{self, Agent};
use subagents_core::wire::{self, Reply, Request};

use super::{Relay, rows};
use crate::door::mailbox::{self, Order};
use crate::{adapters, clock, files, observe};

impl Relay {
    pub(super) fn answer(&mut self, request: Request, by_sidebar: bool, line: Sender<Reply>) {
        if let Request::Viewing { pane, viewer, agent } = request {
            return self.stages.viewer_came(pane, viewer, agent, line);
        }
        let reply =
            self.reply(request).unwrap_or_else(|error| Reply::Refused(format!("{error:#}")));
        // A sidebar that is waiting for a reply anyway takes the next chore with it.
        let chore =
            (by_sidebar && reply == Reply::Done(None)).then(|| self.stages.claim(Instant::now()));
        let _ = line.send(chore.flatten().map_or(reply, Reply::Chore));
    }

    fn reply(&mut self, request: Request) -> Result<Reply> {
        match request {
            Request::Hello => {
                let settings =
                    wire::Settings { problem: self.problem.clone(), ..self.config.for_sidebar() };
                return Ok(Reply::Welcome {
                    version: wire::VERSION,
                    state: self.feed.whole(),
                    settings,
                });
            }
            Request::Collapse { id, collapsed } => {
                _ = if collapsed {
                    self.shared.collapsed.insert(id)
                } else {
                    self.shared.collapsed.remove(&id)
                };
                self.save_shared();
            }
            Request::Show { list, ended } => {
                (self.shared.list, self.shared.show_ended) = (list, ended);
                self.save_shared();
            }
            Request::Named(name) => self.name_session(name),
            Request::Closed(panes) => {
                let closed = |pane| {
                    let from = Origin { pane: Some(pane), ..Origin::default() };
                    Event::new(
                        clock::now(),
                        from,
                        None,
                        Fact::PaneClosed { server: self.address.server },
                    )
                };
                self.record(&panes.into_iter().map(closed).collect::<Vec<_>>());
            }
            Request::Looking { client, plugin, sight } => self.feed.look(client, plugin, sight),
            Request::Visit(id) => self.visit(id)?,
            Request::View { id, over } => self.view(id, over)?,
            Request::Back(pane) => self.back(pane)?,
            Request::Finished(pane) => self.stages.finished(pane),
            Request::Probe(Some(id)) if !self.feed.has_sent(id) => {
                bail!("that row has not been sent")
            }
            Request::Probe(_) if self.pipe.as_ref().is_none_or(|pipe| pipe.busy) => {
                bail!("the pipe is blocked")
            }
            Request::Probe(_) | Request::Claim => {}
            Request::Viewing { .. } | Request::Inspect(_) | Request::Act { .. } => {
                bail!("that is not for the relay")
            }
        }
        Ok(Reply::Done(None))
    }

    fn path(&self, id: AgentId) -> Result<Vec<&Agent>> {
        let group = self.groups.values().find(|group| group.iter().any(|agent| agent.id == id));
        Ok(tree::path(group.context("That agent is no longer listed.")?, id))
    }

    fn view(&mut self, id: AgentId, over: Option<u32>) -> Result<()> {
        let path = self.path(id)?;
        let (main, agent) = (path[0].clone(), path[path.len() - 1].clone());
        let pane = rows::pane_here(&main, &self.address);
        if agent.id == main.id {
            return self.back(Some(pane.context("That agent has no pane in this session.")?));
        }
        match agent.view {
            View::None => {
                let controls =
                    adapters::find(&agent.origin.harness).map(|adapter| adapter.own_controls);
                bail!(
                    "{} leaves no record to view. Use {}.",
                    agent.name,
                    controls.unwrap_or("its own controls")
                );
            }
            View::Native if pane.is_some() && agent.is_live() => {
                self.stages.back(pane);
                mailbox::post(&agent.origin, agent.source_id.as_deref(), Order::Navigate)?;
            }
            View::Native | View::Viewer => {
                let cwd = main
                    .cwd
                    .clone()
                    .filter(|cwd| observe::is_ours(&main) && Path::new(cwd).is_dir());
                self.stages.show(
                    pane.or(over).context("That agent has no pane in this session.")?,
                    id,
                    cwd,
                );
            }
        }
        Ok(())
    }

    fn back(&mut self, pane: Option<u32>) -> Result<()> {
        self.stages.back(pane);
        for (shown_in, main) in self.native_views() {
            if pane.is_none_or(|pane| pane == shown_in) {
                mailbox::post(&main.origin, None, Order::Navigate)?;
            }
        }
        Ok(())
    }

    /// The main agents whose own screen shows a child, by pane.
    pub(super) fn native_views(&self) -> impl Iterator<Item = (u32, &Agent)> {
        let mains = self
            .navigating
            .iter()
            .filter_map(|group| self.groups.get(group))
            .flatten()
            .filter(|agent| agent.showing.is_some());
        mains
            .filter(|main| main.is_live())
            .filter_map(|main| Some((rows::pane_here(main, &self.address)?, main)))
    }

    /// The harness's own dialog is in the pane, so no viewer may stand in front of it.
    fn visit(&mut self, id: AgentId) -> Result<()> {
        let path = self.path(id)?;
        let pane = rows::pane_here(path[0], &self.address);
        let above: Vec<_> =
            path.iter().map(|agent| agent.id).filter(|above| *above != id).collect();
        self.shared.collapsed.retain(|collapsed| !above.contains(collapsed));
        self.shared.visited = Some(id);
        pane.into_iter().for_each(|pane| self.stages.back(Some(pane)));
        Ok(())
    }

    /// Kept for the next relay of this session, should this one be killed.
    fn save_shared(&mut self) {
        let known = |id: &AgentId| self.groups.values().flatten().any(|agent| agent.id == *id);
        self.shared.collapsed.retain(known);
        let _ = serde_json::to_vec(&self.shared)
            .map(|json| files::replace(&self.address.file("json"), &json));
    }
}
