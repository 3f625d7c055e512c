//! `completions`: a script that teaches a shell our commands.

use std::io::{self, Write};

use anyhow::Result;
use clap_complete::Shell;

/// Print a shell's completion script.
#[derive(clap::Args)]
#[command(after_help = "Example:
  zellij-subagents completions fish > ~/.config/fish/completions/zellij-subagents.fish")]
pub struct Completions {
    /// The shell to complete for
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        // The generator panics on a closed pipe, so it writes to memory.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::public(), "zellij-subagents", &mut script);
        Ok(io::stdout().write_all(&script)?)
    }
}
