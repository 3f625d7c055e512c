//! `view`: switch the shared view with a key.

use anyhow::{Context, Result, bail, ensure};
use subagents_core::tree;
use subagents_core::wire::{Reply, Request};

use crate::door::access::{self, Access};
use crate::present::Present;
use crate::relay::Address;
use crate::{lookup, origin};

/// Show a child's view in its parent's pane, for everyone attached.
///
/// Needs a view or edit key in ZELLIJ_SUBAGENTS_KEY.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  zellij-subagents view k3f9a2\n  zellij-subagents view --back")]
pub struct View {
    /// The child, by an id from `ps`
    #[arg(required_unless_present = "back")]
    id: Option<String>,
    /// Go back to the main agent: in ID's pane, or else in every pane of this session (outside
    /// Zellij, of every session)
    #[arg(long)]
    back: bool,
}

impl View {
    pub fn run(self) -> Result<()> {
        let agents = Present::agents_now()?;
        access::require(Access::View, &agents)?;
        let Some(wanted) = self.id else { return back_everywhere() };
        let agent = lookup::find(&agents, &wanted)?;
        let main = tree::path(&agents, agent.id)[0];
        // A node's agent with no pane here is shown over the caller's.
        let is_homeless = main.origin.node.is_some() && main.server.is_none();
        let over = origin::here().pane.filter(|_| is_homeless);
        let address =
            if is_homeless { Address::above() } else { main.server.and_then(Address::of_process) };
        let address = address.with_context(|| {
            format!(
                "{} is in no session with a sidebar; `zellij-subagents watch` can show it",
                agent.name
            )
        })?;
        if self.back && is_homeless {
            return ask(&address, Request::Back(None));
        }
        ask(&address, Request::View { id: if self.back { main.id } else { agent.id }, over })
    }
}

fn back_everywhere() -> Result<()> {
    let mut sessions = Address::all(&Present::load()?.registry);
    let here = origin::here().session;
    if sessions.iter().any(|(name, _)| Some(name) == here.as_ref()) {
        sessions.retain(|(name, _)| Some(name) == here.as_ref());
    }
    ensure!(!sessions.is_empty(), "no session with a sidebar is running");
    sessions.iter().try_for_each(|(_, address)| ask(address, Request::Back(None)))
}

fn ask(address: &Address, request: Request) -> Result<()> {
    match address
        .ask(request, access::presented_key())
        .context("the session's relay does not answer")?
    {
        Reply::Refused(why) => bail!(why),
        _ => Ok(()),
    }
}
