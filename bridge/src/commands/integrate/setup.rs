//! `setup` and `uninstall`.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::consent::{Consent, Outcome, Section};
use crate::adapters::{self, Adapter};
use crate::config::Config;
use crate::paths;
use crate::setup::{self, Integration, Part, Plan, Receipts, zellij};

/// Install the sidebar, the layout `subagents`, and each harness's hooks or extension.
///
/// Shows what it will change and asks first. It backs up every file that it edits, and keeps
/// comments, order, links and modes. Run it again after an upgrade, or after moving this program.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  zellij-subagents setup                    Zellij and every harness found
  zellij-subagents setup claude --dry-run   Only show what would change
  zellij-subagents setup --layout default   Also add the sidebar to your layout `default`")]
pub struct Setup {
    /// The harnesses to connect [default: all that are found]
    #[arg(value_name = "HARNESS")]
    harnesses: Vec<String>,
    /// Also add the sidebar to this layout of yours, by name or path
    #[arg(long, value_name = "LAYOUT")]
    layout: Vec<String>,
    #[command(flatten)]
    consent: Consent,
}

/// Undo `setup`.
///
/// A file that you have not changed since gets its very bytes back; from any other, only our
/// entries are taken. History and backups are kept.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  zellij-subagents uninstall --yes")]
pub struct Uninstall {
    #[command(flatten)]
    consent: Consent,
}

impl Setup {
    pub fn run(self) -> Result<ExitCode> {
        let chosen: Vec<_> =
            self.harnesses.iter().map(|name| named(name)).collect::<Result<_>>()?;
        let (bridge, config, mut receipts) = (setup::bridge()?, Config::load()?, Receipts::load());
        for layout in &self.layout {
            receipts.layouts.insert(zellij::own_layout(layout)?);
        }
        let connected: Vec<_> = setup::harnesses()
            .filter(|(adapter, integration)| match chosen.is_empty() {
                true => setup::is_found(adapter, integration),
                false => chosen.iter().any(|wanted| wanted.name == adapter.name),
            })
            .collect();
        let own = zellij::parts(&bridge, &config);
        let layouts = zellij::own_layouts(&bridge, &config, &receipts);
        let plan = |parts| Plan::install(parts, &receipts);
        let sections = sections(own, layouts, &connected, &bridge, plan);

        let (outcome, code) = self.consent.carry_out(sections, &mut receipts)?;
        if outcome == Outcome::Applied {
            print_next_steps(&chosen, &connected, &receipts)?;
        }
        Ok(code)
    }
}

impl Uninstall {
    pub fn run(self) -> Result<ExitCode> {
        let (bridge, config, mut receipts) =
            (setup::bridge()?, Config::default(), Receipts::load());
        let mut own = zellij::parts(&bridge, &config);
        own.extend(zellij::earlier_plugins().into_iter().map(|path| Part::whole(path, [])));
        let layouts = zellij::own_layouts(&bridge, &config, &receipts);
        let harnesses: Vec<_> = setup::harnesses().collect();
        let plan = |parts| Plan::remove(parts, &receipts);
        let mut sections = sections(own, layouts, &harnesses, &bridge, plan);
        sections.retain(|(_, plan)| !plan.as_ref().is_ok_and(|plan| plan.changes.is_empty()));

        let (outcome, code) = self.consent.carry_out(sections, &mut receipts)?;
        if outcome == Outcome::Applied {
            receipts.tidy()?;
            let kept = [paths::state(), paths::data()].into_iter().filter(|folder| folder.exists());
            for folder in kept {
                writeln!(
                    io::stdout(),
                    "Kept {}; delete it if you no longer want it.",
                    folder.display()
                )?;
            }
        }
        Ok(code)
    }
}

fn sections(
    own: Vec<Part>,
    layouts: Vec<Part>,
    harnesses: &[(&Adapter, &Integration)],
    bridge: &Path,
    plan: impl Fn(Vec<Part>) -> Result<Plan>,
) -> Vec<Section> {
    let mut sections = vec![("Zellij", plan(own))];
    sections.extend(layouts.into_iter().map(|part| ("Your layout", plan(vec![part]))));
    for (adapter, integration) in harnesses {
        sections.push((adapter.title, plan((integration.parts)(&integration.home(), bridge))));
    }
    sections
}

fn print_next_steps(
    chosen: &[&Adapter],
    connected: &[(&Adapter, &Integration)],
    receipts: &Receipts,
) -> io::Result<()> {
    let mut out = io::stdout().lock();
    for adapter in chosen.iter().filter(|adapter| adapter.integration.is_none()) {
        writeln!(
            out,
            "{} has nothing to install: start it through `zellij-subagents run`.",
            adapter.title
        )?;
    }
    for (adapter, integration) in connected {
        if let Ok(Some(obstacle)) = (integration.obstacle)(&integration.home()) {
            writeln!(out, "{}: {}. {}", adapter.title, obstacle.what, obstacle.fix)?;
        }
    }
    if let Err(error) = crate::zellij::check_version() {
        writeln!(out, "{error}")?;
    }
    match connected.is_empty() {
        true => {
            writeln!(out, "No harness was connected. Once one is installed, run this again.")?;
        }
        false => writeln!(out, "Restart any harness that is running.")?,
    }
    writeln!(out, "{}", how_to_start(receipts))?;
    writeln!(out, "Check it with `zellij-subagents doctor`.")
}

/// Someone with a default layout of their own expects a plain `zellij` to show the sidebar.
fn how_to_start(receipts: &Receipts) -> String {
    const START: &str = "Start with `zellij-subagents start`, or `zellij --layout subagents`.";
    match zellij::default_layout() {
        Some((_, path)) if receipts.layouts.contains(&path) => {
            "Start with `zellij`: your default layout has the sidebar.".to_owned()
        }
        Some((name, _)) => format!(
            "{START}\nTo have the sidebar in your own default layout, run:\n  \
             zellij-subagents setup --layout {}",
            shlex::try_quote(&name).unwrap_or_default()
        ),
        None => START.to_owned(),
    }
}

fn named(name: &str) -> Result<&'static Adapter> {
    let known: Vec<_> = adapters::ALL.iter().map(|adapter| adapter.name).collect();
    adapters::find(name.trim())
        .with_context(|| format!("no harness is called `{name}`; there are {}", known.join(", ")))
}
