//! What may leave the machine. `export` and `replay` take agents and their events only from here.

pub mod bare;
mod calls;
pub mod diffs;
mod key_bodies;
mod reasons;
mod secret_files;
mod secrets;
mod values;

use std::cell::RefCell;
use std::collections::HashMap;

use anyhow::Result;
use subagents_core::event::Fact;
use subagents_core::{Agent, AgentId};
use subagents_history::{History, Recorded};

pub use self::secrets::Secrets;
use crate::store::HistoryStore;
use crate::system::System;

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    /// Prompts, replies, arguments, results and diffs, with secrets masked.
    Masked,
    /// `content = false` is set. What was recorded before that stays behind too.
    NotKept,
    /// Only what `bare` lists.
    LeftOut,
}

pub struct Sharing<'a> {
    pub history: &'a History,
    pub content: Content,
    pub secrets: Secrets,
    /// By node and path, the lines that a person may have written, for the files shared so far.
    private_lines: RefCell<HashMap<(Option<String>, String), diffs::PrivateLines>>,
}

/// One agent, as it may be shared.
pub struct Shared {
    pub agent: Agent,
    pub recorded: Recorded,
}

impl<'a> Sharing<'a> {
    /// `agents` are all that will be shared.
    pub fn new(
        system: System,
        stored: &'a HistoryStore,
        agents: &[AgentId],
        wanted: Content,
    ) -> Result<Self> {
        let history = &stored.history;
        let content = match wanted {
            Content::Masked if !stored.keeps_content => Content::NotKept,
            other => other,
        };
        let secrets = match content {
            Content::Masked => Secrets::gather(history, &system.paths.home, agents)?,
            Content::NotKept | Content::LeftOut => Secrets::default(),
        };
        Ok(Self { history, content, secrets, private_lines: RefCell::default() })
    }

    pub fn share(&self, agent: &Agent) -> Result<Shared> {
        let recorded = self.history.recorded(agent.id)?;
        match self.content {
            Content::Masked => {
                let mut shared = Shared { agent: agent.clone(), recorded };
                calls::withhold_secret_files(&mut shared, &self.secrets);
                self.mask(&mut shared);
                Ok(shared)
            }
            Content::NotKept => {
                // Where the agent worked is no content, and nobody asked to leave that out.
                let mut shared = bare::share(agent, &recorded);
                shared.agent.cwd = agent.cwd.clone();
                shared.agent.checkout = agent.checkout.clone();
                Ok(shared)
            }
            Content::LeftOut => Ok(bare::share(agent, &recorded)),
        }
    }

    fn mask(&self, Shared { agent, recorded }: &mut Shared) {
        let mut texts = agent.content();
        for event in &mut recorded.events {
            if let Fact::ToolStart(call) = &mut event.fact {
                // The digest is of the unmasked arguments, and would let a short secret be guessed.
                call.digest = None;
            }
            texts.extend(event.fact.content_and_labels());
        }
        for entry in &mut recorded.entries {
            texts.extend(entry.body.texts());
        }
        for text in texts {
            *text = self.secrets.mask(text);
        }
    }
}
