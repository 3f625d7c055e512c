//! `restore`.

use std::path::PathBuf;

use anyhow::Result;

use super::changes::{Whose, readings_of};
use super::undo::Consent;
use crate::changes::Scope;
use crate::control::undo::Wanted;
use crate::system::System;

/// Bring back an agent's work that a git command or a deletion threw away.
///
/// What was written since stays. On a conflict nothing is written. For a person at a terminal, or with
/// an edit key in ZELLIJ_SUBAGENTS_KEY.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  zellij-subagents restore k3f9a2
  zellij-subagents restore k3f9a2 src/routes.rs --dry-run")]
pub struct Restore {
    #[command(flatten)]
    whose: Whose,
    /// Only these files or folders
    paths: Vec<PathBuf>,
    #[command(flatten)]
    consent: Consent,
}

impl Restore {
    pub fn run(self, system: System) -> Result<()> {
        let scope = Scope { paths: readings_of(&self.paths)?, ..Scope::default() };
        self.consent.run(system, &self.whose, &Wanted::Restore(scope))
    }
}
