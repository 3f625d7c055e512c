//! `key`: make, list and revoke access keys.

use std::io::{self, Write};

use anyhow::Result;
use subagents_core::text;

use crate::control::access::{self, Access, KEY_VARIABLE};
use crate::control::keys;
use crate::monitor;
use crate::system::{System, clock};

/// Manage the keys that let a command switch the view or act on an agent.
#[derive(clap::Subcommand)]
#[command(
    after_help = "Example:\n  export ZELLIJ_SUBAGENTS_KEY=$(zellij-subagents key add --access view)"
)]
pub enum Key {
    /// Make a key and print it, once. Only a person at a terminal can.
    #[command(after_help = "Example:\n  zellij-subagents key add --access view --name sam")]
    Add {
        #[arg(long, ignore_case = true)]
        access: Access,
        /// What to call it in `key list` and in the record
        #[arg(long)]
        name: Option<String>,
    },
    /// List the keys' names and access.
    #[command(after_help = "Example:\n  zellij-subagents key list")]
    List,
    /// End a key's access at once.
    #[command(after_help = "Example:\n  zellij-subagents key revoke sam")]
    Revoke {
        /// Its name in `key list`
        name: String,
    },
}

impl Key {
    pub fn run(self, system: System) -> Result<()> {
        let mut out = io::stdout();
        match self {
            Self::Add { access, name } => {
                access::require_person(&monitor::agents(system)?)?;
                let keys::NewKey { name, secret } =
                    keys::add(system, name.as_deref().map(text::label), access)?;
                eprintln!("Made `{name}`. Put it in {KEY_VARIABLE}; it cannot be shown again.");
                writeln!(out, "{secret}")?;
            }
            Self::List => {
                let keys = keys::list(system)?;
                if keys.is_empty() {
                    eprintln!("There are no keys.");
                }
                for keys::Key { name, access, created_at, .. } in keys {
                    writeln!(
                        out,
                        "{name:<20} {}  {}",
                        access.as_str(),
                        clock::rfc3339(created_at)
                    )?;
                }
            }
            Self::Revoke { name } => {
                access::refuse_agents(&monitor::agents(system)?)?;
                writeln!(out, "Revoked `{}`.", keys::revoke(system, &name)?.name)?;
            }
        }
        Ok(())
    }
}
