//! `start`: Zellij with the sidebar, from files of our own.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::config::Config;
use crate::zellij::{self, grant, sidebar};
use crate::{cli, files, paths};

/// Start Zellij with the sidebar, changing none of your own files.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  zellij-subagents start -- --session work")]
pub struct Start {
    /// Grant the sidebar its permissions without asking
    #[arg(short, long)]
    yes: bool,
    /// Passed on to Zellij
    #[arg(last = true, value_name = "ZELLIJ_ARGS")]
    arguments: Vec<OsString>,
}

impl Start {
    pub fn run(self) -> Result<()> {
        zellij::check_version()?;
        if !self.arguments.iter().any(|word| word == "--create-background" || word == "-b") {
            zellij::check_terminal()?;
        }
        let (config, plugin) = (Config::load()?, sidebar::install_plugin()?);
        let layout = paths::data().join("subagents.kdl");
        files::replace(&layout, sidebar::layout(&plugin, &env::current_exe()?, &config).as_bytes())
            .with_context(|| format!("cannot write {}", layout.display()))?;
        self.grant(&plugin)?;
        let error = Command::new("zellij")
            .arg("--new-session-with-layout")
            .arg(layout)
            .args(self.arguments)
            .exec();
        Err(error).context("cannot run zellij")
    }

    /// If the person declines, Zellij asks in its own way.
    fn grant(&self, plugin: &Path) -> Result<()> {
        let path = grant::path();
        let existing = files::if_present(fs::read_to_string(&path))?.unwrap_or_default();
        if grant::is_granted(&existing, plugin) || !(self.yes || ask(&path)?) {
            return Ok(());
        }
        files::replace(&path, grant::with_grant(&existing, plugin).as_bytes())
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

fn ask(cache: &Path) -> Result<bool> {
    if !io::stdin().is_terminal() {
        return Ok(false);
    }
    eprint!(
        "The sidebar needs Zellij's permission to list and switch panes, run this program\n\
         and bind its keys. Zellij remembers that in\n  {}\nAllow? [Y/n] ",
        cache.display()
    );
    Ok(cli::read_yes(true)? == Some(true))
}
