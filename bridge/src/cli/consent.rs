//! Showing a plan, asking, and carrying it out.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};

use crate::setup::{Change, Plan, Receipts};
use crate::system::System;
use crate::system::terminal::{self, Answer};

/// More lines of diffs than this can push the files' names off the screen.
const SHORT_DIFF: usize = 10;

#[derive(clap::Args)]
pub struct Consent {
    /// Do not ask
    #[arg(long, short)]
    pub yes: bool,
    /// Show the changes and make none
    #[arg(long)]
    dry_run: bool,
}

/// The plan for Zellij or one harness, or why it has none.
pub type Section = (&'static str, Result<Plan>);

#[derive(PartialEq)]
pub enum Outcome {
    Applied,
    Shown,
    Declined,
}

impl Consent {
    /// One section's fault does not hold up the others.
    pub fn carry_out(
        &self,
        system: System,
        sections: Vec<Section>,
        receipts: &mut Receipts,
    ) -> Result<(Outcome, ExitCode)> {
        let mut out = io::stdout().lock();
        let mut code = ExitCode::SUCCESS;
        let mut plans = Vec::new();
        for (title, plan) in sections {
            match plan {
                Ok(plan) if plan.changes.is_empty() => writeln!(out, "{title}: up to date")?,
                Ok(plan) => {
                    self.show(title, &plan, &mut out)?;
                    plans.push(plan);
                }
                Err(error) => {
                    terminal::complain(&error.context(format!("{title} was left untouched")));
                    code = ExitCode::FAILURE;
                }
            }
        }

        if self.dry_run {
            writeln!(out, "Dry run: nothing was changed.")?;
            return Ok((Outcome::Shown, code));
        }
        if plans.is_empty() {
            writeln!(out, "There is nothing to change.")?;
        } else if !self.yes && !ask(&plans, &mut out)? {
            writeln!(out, "Nothing was changed.")?;
            return Ok((Outcome::Declined, ExitCode::FAILURE));
        }

        for plan in plans {
            if let Err(error) = apply(system, &plan, receipts, &mut out) {
                terminal::complain(&error);
                code = ExitCode::FAILURE;
            }
        }
        Ok((Outcome::Applied, code))
    }

    fn show(&self, title: &str, plan: &Plan, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "{title}:")?;
        for change in &plan.changes {
            print_name(change, out)?;
            if self.dry_run || !self.yes {
                for line in change.diff().lines() {
                    writeln!(out, "      {line}")?;
                }
            }
        }
        Ok(())
    }
}

fn apply(system: System, plan: &Plan, receipts: &mut Receipts, out: &mut impl Write) -> Result<()> {
    for change in &plan.changes {
        if let Some(backup) = change.apply(system, receipts)? {
            // Whoever reads our output may have gone, which must not stop the work half done.
            let _ = writeln!(out, "Backed up {} as {}", change.path.display(), backup.display());
        }
    }
    Ok(())
}

fn print_name(change: &Change, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "  {:7} {}", change.verb(), change.path.display())
}

fn ask(plans: &[Plan], out: &mut impl Write) -> Result<bool> {
    let changes: Vec<_> = plans.iter().flat_map(|plan| &plan.changes).collect();
    let diff_lines: usize = changes.iter().map(|change| change.diff().lines().count()).sum();
    if diff_lines > SHORT_DIFF {
        writeln!(out, "In all:")?;
        for change in changes {
            print_name(change, out)?;
        }
    }

    write!(out, "Make these changes? [y/N] ")?;
    out.flush()?;
    let answer = terminal::read_answer(Answer::No)?;
    if answer == Answer::Missing {
        writeln!(out)?;
        bail!("nobody answered, so nothing was changed; pass --yes to go ahead without asking");
    }
    Ok(answer == Answer::Yes)
}
