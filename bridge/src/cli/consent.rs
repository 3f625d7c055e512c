//! Showing a plan, asking, and carrying it out.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use subagents_core::text::plural;

use crate::setup::{self, Change, Plan, Receipts};
use crate::system::{System, pager, terminal};

#[derive(clap::Args)]
pub struct Consent {
    /// Do not ask
    #[arg(long, short)]
    pub yes: bool,
    /// Show each file and its diff, and change nothing
    #[arg(long)]
    dry_run: bool,
}

/// What is to change for Zellij, a layout or one harness.
pub struct Section {
    pub title: &'static str,
    /// What is added and why, in words. Without it the files are counted.
    pub adds: Option<String>,
    pub plan: Result<Plan>,
}

/// A section whose files were all understood.
struct Entry {
    title: &'static str,
    summary: String,
    changes: Vec<Change>,
}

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
        let mut entries = Vec::new();
        for Section { title, adds, plan } in sections {
            match plan {
                Ok(Plan { changes }) => {
                    entries.push(Entry {
                        title,
                        summary: summary(adds, &changes, receipts),
                        changes,
                    });
                }
                Err(error) => {
                    terminal::complain(&error.context(format!("{title} was left untouched")));
                    code = ExitCode::FAILURE;
                }
            }
        }

        if self.dry_run {
            print_diffs(&entries, &mut out)?;
        }
        print_summary(&entries, &mut out)?;
        if self.dry_run {
            writeln!(out, "Dry run: nothing was changed.")?;
            return Ok((Outcome::Shown, code));
        }
        if entries.iter().all(|entry| entry.changes.is_empty()) {
            writeln!(out, "There is nothing to change.")?;
        } else if !self.yes && !ask(&entries, &mut out)? {
            writeln!(out, "Nothing was changed.")?;
            return Ok((Outcome::Declined, ExitCode::FAILURE));
        }

        let mut backups = Vec::new();
        for entry in entries {
            let applied = entry.changes.iter().try_for_each(|change| {
                change.apply(system, receipts).map(|backup| backups.extend(backup))
            });
            if let Err(error) = applied {
                terminal::complain(&error);
                code = ExitCode::FAILURE;
            }
        }
        if !backups.is_empty() {
            let folder = setup::backup_folder(system);
            writeln!(out, "Backed up {} in {}", plural(backups.len(), "file"), folder.display())?;
        }
        Ok((Outcome::Applied, code))
    }
}

fn summary(adds: Option<String>, changes: &[Change], receipts: &Receipts) -> String {
    let was_set_up = changes.iter().any(|change| receipts.get(&change.path).is_some());
    match adds {
        _ if changes.is_empty() => "up to date".to_owned(),
        Some(_) if was_set_up => format!("update what was set up before: {}", count_files(changes)),
        Some(adds) => format!("add {adds}"),
        None => count_files(changes),
    }
}

/// Such as `edit 1 file, remove 3 files`.
fn count_files(changes: &[Change]) -> String {
    let mut verbs: Vec<_> = changes.iter().map(Change::verb).collect();
    verbs.sort_unstable();
    let counts = verbs.chunk_by(PartialEq::eq);
    let counts = counts.map(|same| format!("{} {}", same[0], plural(same.len(), "file")));
    counts.collect::<Vec<_>>().join(", ")
}

fn print_summary(entries: &[Entry], out: &mut impl Write) -> io::Result<()> {
    let width = entries.iter().map(|entry| entry.title.len()).max().unwrap_or_default();
    for Entry { title, summary, .. } in entries {
        writeln!(out, "{title:width$}  {summary}")?;
    }
    if entries.is_empty() { Ok(()) } else { writeln!(out) }
}

fn print_diffs(entries: &[Entry], out: &mut impl Write) -> io::Result<()> {
    for entry in entries.iter().filter(|entry| !entry.changes.is_empty()) {
        writeln!(out, "{}:", entry.title)?;
        for change in &entry.changes {
            writeln!(out, "  {:7} {}", change.verb(), change.path.display())?;
            for line in change.diff().lines() {
                writeln!(out, "      {line}")?;
            }
        }
        writeln!(out)?;
    }
    Ok(())
}

fn ask(entries: &[Entry], out: &mut impl Write) -> Result<bool> {
    loop {
        write!(out, "Make these changes? d shows the files and their diffs. [y/N/d] ")?;
        out.flush()?;
        let Some(answer) = io::stdin().lines().next() else {
            writeln!(out)?;
            bail!("nobody answered, so nothing was changed; pass --yes to go ahead without asking");
        };
        match answer?.trim().to_lowercase().as_str() {
            "y" | "yes" => return Ok(true),
            "d" | "diff" => {
                let mut diffs = Vec::new();
                print_diffs(entries, &mut diffs)?;
                if io::stdout().is_terminal() {
                    pager::show(&String::from_utf8_lossy(&diffs))?;
                } else {
                    out.write_all(&diffs)?;
                }
                print_summary(entries, out)?;
            }
            _ => return Ok(false),
        }
    }
}
