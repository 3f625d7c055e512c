//! What the relay does for an admitted request.

use std::path::Path;
use std::sync::mpsc::Sender;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use subagents_core::AgentId;
use subagents_core::event::{Fact, View};
use subagents_core::tree::{self, Agent, State};
use subagents_core::wire::{self, Order, RelayMessage, Reply, Reviewed, Subject};

use super::{Caller, Relay, rows};
use crate::control::{connection, orders};
use crate::system::files;

impl Relay {
    pub(super) fn answer(&mut self, request: RelayMessage, caller: Caller, replies: Sender<Reply>) {
        if let RelayMessage::Viewing { pane, viewer, agent, review } = request {
            let shown = review.map(Subject::Review).or(agent.map(Subject::Child));
            self.views.viewer_came(pane, viewer, shown, replies);
            return;
        }

        let mut reply =
            self.carry_out(request).unwrap_or_else(|error| Reply::Refused(format!("{error:#}")));
        // A sidebar that is waiting for a reply anyway takes the next swap with it.
        if caller == Caller::Sidebar
            && reply == Reply::Done(None)
            && let Some(swap) = self.views.claim(Instant::now())
        {
            reply = Reply::Swap(swap);
        }
        let _ = replies.send(reply);
    }

    fn carry_out(&mut self, request: RelayMessage) -> Result<Reply> {
        match request {
            RelayMessage::Hello => {
                let state = self.rows.whole(&self.monitor);
                let problem = self.problem.clone();
                let settings = wire::Settings { problem, ..self.rows.config.for_sidebar() };
                return Ok(Reply::Welcome { version: wire::VERSION, state, settings });
            }
            RelayMessage::Collapse { id, collapsed } => {
                if collapsed {
                    self.shared.collapsed.insert(id);
                } else {
                    self.shared.collapsed.remove(&id);
                }
                self.save_shared();
            }
            RelayMessage::Show { list, ended } => {
                self.shared.list = list;
                self.shared.show_ended = ended;
                self.save_shared();
            }
            RelayMessage::Named(name) => self.name_session(name),
            RelayMessage::Closed(panes) => {
                let server = self.rows.server.process;
                for pane in panes {
                    self.record(Some(pane), Fact::PaneClosed { server });
                }
            }
            RelayMessage::Terminals(terminals) => {
                self.terminals.set(terminals);
                self.read_checkouts();
                self.follow_panes();
            }
            RelayMessage::HideAll(hide) => {
                self.shared.hide_all = Some((self.system.now(), hide));
                self.save_shared();
            }
            RelayMessage::Looking { client, plugin, sight, at } => {
                self.holds.report_focus(client, plugin, at, sight.focus.clone());
                let behind = self.rows.outbox.report_sight(client, plugin, sight);
                self.rows.update_groups(behind, &self.monitor);
            }
            RelayMessage::VisitNext(wanted) => {
                let id = self.shared.next_to_visit(&wanted).context(wire::NOBODY_WAITS)?;
                self.visit(id)?;
                return Ok(Reply::GoTo(id));
            }
            RelayMessage::View { id, over } => self.view(id, over)?,
            RelayMessage::Review { id, over } => self.review_agent(id, over)?,
            RelayMessage::ReviewPane { pane, cwd } => self.review(pane, None, cwd)?,
            RelayMessage::Back(pane) => self.back(pane)?,
            RelayMessage::Finished(pane) => self.views.finished(pane),
            RelayMessage::Probe(Some(id)) if !self.rows.outbox.has_sent(id) => {
                bail!("that row has not been sent")
            }
            RelayMessage::Probe(_) if !self.pipe.is_free() => bail!("the pipe is blocked"),
            RelayMessage::Probe(_) | RelayMessage::Claim => {}
            RelayMessage::Viewing { .. }
            | RelayMessage::Inspect(_)
            | RelayMessage::Order { .. }
            | RelayMessage::CancelAll
            | RelayMessage::Hold { .. } => {
                bail!("that is not for the relay")
            }
        }
        Ok(Reply::Done(None))
    }

    /// The agent's ancestors from its main agent down, and then the agent itself.
    fn path(&self, id: AgentId) -> Result<Vec<&Agent>> {
        let group = self.monitor.group_of(id).context("That agent is no longer listed.")?;
        Ok(tree::path(group, id))
    }

    /// Shows an agent in its main agent's pane, or in the pane `over` if it has none here.
    fn view(&mut self, id: AgentId, over: Option<u32>) -> Result<()> {
        // The viewer finds it in the history.
        if let (None, Some(pane)) = (self.monitor.group_of(id), over) {
            self.views.show(pane, Subject::Child(id), None);
            return Ok(());
        }
        let path = self.path(id)?;
        let main = path[0].clone();
        let agent = path[path.len() - 1].clone();
        let pane = rows::pane_here(&main, &self.rows.server);
        if agent.id == main.id {
            return self.back(Some(pane.context("That agent has no pane in this session.")?));
        }
        match agent.view {
            View::None => {
                let controls = connection::own_controls(&agent);
                bail!("{} leaves no record to view. Use {controls}.", agent.name);
            }
            View::Native if pane.is_some() && agent.is_live() => {
                self.views.back(pane);
                self.navigate(&agent)?;
            }
            View::Native | View::Viewer => {
                let cwd = main.cwd.clone().filter(|cwd| main.is_local() && Path::new(cwd).is_dir());
                let pane = pane.or(over).context("That agent has no pane in this session.")?;
                self.views.show(pane, Subject::Child(id), cwd);
            }
        }
        Ok(())
    }

    /// Opens the review in the agent's main agent's pane, or in the pane `over` if it has none here.
    fn review_agent(&mut self, id: AgentId, over: Option<u32>) -> Result<()> {
        let path = self.path(id)?;
        let agent = path[path.len() - 1];
        if let Some(node) = &agent.origin.node {
            bail!("{} works on node {node}. Review its changes there.", agent.name);
        }
        // A child may not say where it works, and its worktree may have been removed since.
        let local = path.iter().rev().filter(|agent| agent.is_local());
        let folder =
            local.filter_map(|agent| agent.cwd.clone()).find(|cwd| Path::new(cwd).is_dir());
        let own_pane = rows::pane_here(path[0], &self.rows.server);
        // The folder of a borrowed pane says nothing about the agent.
        if own_pane.is_none() && folder.is_none() {
            bail!("The folder that {} works in is not known.", agent.name);
        }
        let pane = own_pane.or(over).context("There is no pane to show the review in.")?;
        self.review(pane, Some(id), folder)
    }

    /// Without a `folder`, the pane's own is reviewed.
    fn review(&mut self, pane: u32, agent: Option<AgentId>, folder: Option<String>) -> Result<()> {
        let folder = folder.or_else(|| self.terminals.all.get(&pane)?.cwd.clone());
        let folder = folder.filter(|folder| Path::new(folder).is_dir());
        if agent.is_none() && folder.is_none() {
            bail!("That pane's folder is not known.");
        }
        self.views.show(pane, Subject::Review(Reviewed { agent, folder: folder.clone() }), folder);
        Ok(())
    }

    /// Returns one pane, or all panes, from a child's view to the main agent.
    fn back(&mut self, pane: Option<u32>) -> Result<()> {
        self.views.back(pane);
        for (shown_in, main) in self.native_views() {
            if pane.is_none_or(|pane| pane == shown_in) {
                self.navigate(main)?;
            }
        }
        Ok(())
    }

    fn navigate(&self, to: &Agent) -> Result<String> {
        orders::send(self.system, std::slice::from_ref(to), to.id, Order::Navigate, "the sidebar")
    }

    /// The main agents whose own screen shows a child, by pane.
    pub(super) fn native_views(&self) -> impl Iterator<Item = (u32, &Agent)> {
        let groups = self.rows.navigating.iter().filter_map(|group| self.monitor.groups.get(group));
        let mains = groups.flatten().filter(|agent| agent.showing.is_some() && agent.is_live());
        mains.filter_map(|main| Some((rows::pane_here(main, &self.rows.server)?, main)))
    }

    /// Prepares for a person who goes to an agent's pane.
    fn visit(&mut self, id: AgentId) -> Result<()> {
        let path = self.path(id)?;
        let pane = rows::pane_here(path[0], &self.rows.server);
        let ancestors: Vec<_> =
            path.iter().map(|agent| agent.id).filter(|other| *other != id).collect();
        if path.last().is_some_and(|agent| agent.state == State::Waiting) {
            self.shared.visited = Some(id);
        }
        self.expect_visit(pane);
        self.shared.collapsed.retain(|collapsed| !ancestors.contains(collapsed));
        // The harness's own dialog is in the pane, so no viewer may stand in front of it.
        if pane.is_some() {
            self.views.back(pane);
        }
        Ok(())
    }

    /// Kept for the next relay of this session, should this one be killed.
    fn save_shared(&mut self) {
        self.shared.collapsed.retain(|id| self.monitor.group_of(*id).is_some());
        let _ = files::write_json(&self.rows.server.file("json"), &self.shared);
    }
}
