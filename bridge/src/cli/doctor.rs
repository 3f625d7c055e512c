//! `doctor`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use subagents_core::text;

use crate::config::Config;
use crate::setup::doctor::{self, Verdict};
use crate::system::System;

/// Check the whole chain, from each harness to the sidebar, and name the fix for each fault.
///
/// Exits 1 if anything is at fault. Run it inside Zellij to test the sidebar too.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  zellij-subagents doctor --json | jq '.checks[] | select(.fix)'"
)]
pub struct Doctor {
    /// Print JSON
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
        } else {
            for check in &checks {
                let verdict = format!("{:?}", check.status).to_lowercase();
                writeln!(out, "{verdict:6} {}: {}", check.name, text::printable(&check.detail))?;
                if let Some(fix) = &check.fix {
                    writeln!(out, "       Fix: {}", text::printable(fix))?;
                }
            }
        }
        Ok(if healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
