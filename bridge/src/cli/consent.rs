//! Showing a plan, asking, and carrying it out.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};

use crate::setup::{Change, Plan, Receipts};
use crate::system::{System, terminal};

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
        let (mut out, mut code, mut plans) = (io::stdout().lock(), ExitCode::SUCCESS, Vec::new());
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
        // Whoever reads our output may have gone, which must not stop the work half done.
        for plan in plans {
            let applied = plan.changes.iter().try_for_each(|change| {
                if let Some(backup) = change.apply(system, receipts)? {
                    let (file, backup) = (change.path.display(), backup.display());
                    let _ = writeln!(out, "Backed up {file} as {backup}");
                }
                Ok(())
            });
            if let Err(error) = applied {
                terminal::complain(&error);
                code = ExitCode::FAILURE;
            }
        }
        Ok((Outcome::Applied, code))
    }

    fn show(&self, title: &str, plan: &Plan, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "{title}:")?;
        for change in &plan.changes {
            name(change, out)?;
            if self.dry_run || !self.yes {
                change.diff().lines().try_for_each(|line| writeln!(out, "      {line}"))?;
            }
        }
        Ok(())
    }
}

fn name(change: &Change, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "  {:7} {}", change.verb(), change.path.display())
}

fn ask(plans: &[Plan], out: &mut impl Write) -> Result<bool> {
    let changes = || plans.iter().flat_map(|plan| &plan.changes);
    // The diffs can push the files' names off the screen.
    if changes().map(|change| change.diff().lines().count()).sum::<usize>() > SHORT_DIFF {
        writeln!(out, "In all:")?;
        changes().try_for_each(|change| name(change, out))?;
    }
    write!(out, "Make these changes? [y/N] ")?;
    out.flush()?;
    let Some(yes) = terminal::read_yes(false)? else {
        writeln!(out)?;
        bail!("nobody answered, so nothing was changed; pass --yes to go ahead without asking");
    };
    Ok(yes)
}
