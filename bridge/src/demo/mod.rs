//! The demo: a throwaway Zellij session whose agents follow `bridge/assets/demo.json`.

mod player;
mod project;

use anyhow::Result;

pub use self::player::play;
use crate::config::Config;
use crate::system::System;
use crate::zellij;

pub fn run(system: System, config: &Config) -> Result<()> {
    zellij::demo::run(system, config, player::script()?.keys())?;
    println!("That was scripted. `zellij-subagents setup` connects your own agents.");
    Ok(())
}
