//! `doctor`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use crate::config::Config;
use crate::setup::doctor::{self, Verdict, report};
use crate::system::System;

/// Check the whole chain, from each harness to the sidebar, and say what to do.
///
/// Exits 1 if anything is at fault. Run it inside Zellij to test the sidebar too.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  zellij-subagents doctor --json | jq '.checks[] | select(.fix)'"
)]
pub struct Doctor {
    /// List every check, and the notes that ask nothing of you
    #[arg(long)]
    all: bool,
    /// Print every check as JSON
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub fn run(self, system: System) -> Result<ExitCode> {
        let checks = doctor::examine(system, Config::load(system))?;
        let healthy = checks.iter().all(|check| check.status != Verdict::Fault);
        let mut out = io::stdout().lock();
        if self.json {
            writeln!(out, "{:#}", json!({"ok": healthy, "checks": checks}))?;
        } else if self.all {
            write!(out, "{}", report::full(&checks))?;
        } else {
            write!(out, "{}", report::short(&checks))?;
        }
        Ok(if healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
