//! `setup` and `uninstall`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use subagents_files::Part;
use subagents_harness::Adapter;
use subagents_harness::settings::Integration;

use super::consent::{Consent, Outcome, Section};
use crate::config::Config;
use crate::setup::{self, Plan, Receipts};
use crate::system::{System, process};
use crate::zellij::{self, install};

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
    pub fn run(self, system: System) -> Result<ExitCode> {
        let chosen = find_adapters(&self.harnesses)?;
        let bridge = process::installed_program()?;
        let config = Config::load(system)?;
        let mut receipts = Receipts::load(system);
        for layout in &self.layout {
            receipts.layouts.insert(install::own_layout(system, layout)?);
        }

        let mut connected: Vec<_> = setup::harnesses().collect();
        if chosen.is_empty() {
            connected
                .retain(|(adapter, integration)| setup::is_found(system, adapter, integration));
        } else {
            connected
                .retain(|(adapter, _)| chosen.iter().any(|wanted| wanted.name == adapter.name));
        }

        let zellij_parts = install::parts(system, &bridge, &config);
        let layouts = install::own_layouts(system, &bridge, &config, &receipts.layouts);
        let mut harnesses = Vec::new();
        for (adapter, integration) in &connected {
            let parts =
                setup::parts_to_install(system, adapter, integration, &bridge, &mut receipts);
            harnesses.push((adapter.title, parts));
        }
        let sections =
            sections(zellij_parts, layouts, harnesses, |parts| Plan::install(parts, &receipts));
        let needs_restart = sections
            .iter()
            .any(|(_, plan)| plan.as_ref().is_ok_and(|plan| !plan.changes.is_empty()));

        let (outcome, code) = self.consent.carry_out(system, sections, &mut receipts)?;
        if outcome == Outcome::Applied {
            print_next_steps(system, &chosen, &connected, &receipts, needs_restart)?;
            let adapters = if chosen.is_empty() { subagents_harness::ALL } else { &chosen };
            super::import::offer(system, adapters, !self.consent.yes)?;
        }
        Ok(code)
    }
}

impl Uninstall {
    pub fn run(self, system: System) -> Result<ExitCode> {
        let bridge = process::installed_program()?;
        let config = Config::default();
        let mut receipts = Receipts::load(system);

        let mut zellij_parts = install::parts(system, &bridge, &config);
        for path in install::earlier_plugins(system) {
            zellij_parts.push(Part::whole(path, []));
        }
        let layouts = install::own_layouts(system, &bridge, &config, &receipts.layouts);
        let mut harnesses = Vec::new();
        for (adapter, integration) in setup::harnesses() {
            harnesses.push((adapter.title, setup::parts(system, integration, &bridge, None)));
        }
        let mut sections =
            sections(zellij_parts, layouts, harnesses, |parts| Plan::remove(parts, &receipts));
        sections.retain(|(_, plan)| !plan.as_ref().is_ok_and(|plan| plan.changes.is_empty()));

        let (outcome, code) = self.consent.carry_out(system, sections, &mut receipts)?;
        if outcome == Outcome::Applied {
            receipts.tidy(system)?;
            writeln!(
                io::stdout(),
                "Restart Zellij and any harness that is running: a new tab would still ask for the sidebar."
            )?;
            for folder in [&system.paths.state, &system.paths.data] {
                if folder.exists() {
                    let folder = folder.display();
                    writeln!(io::stdout(), "Kept {folder}; delete it if you no longer want it.")?;
                }
            }
        }
        Ok(code)
    }
}

fn sections(
    zellij_parts: Vec<Part>,
    layouts: Vec<Part>,
    harnesses: Vec<(&'static str, Vec<Part>)>,
    plan: impl Fn(Vec<Part>) -> Result<Plan>,
) -> Vec<Section> {
    let mut sections = vec![("Zellij", plan(zellij_parts))];
    sections.extend(layouts.into_iter().map(|part| ("Your layout", plan(vec![part]))));
    for (title, parts) in harnesses {
        sections.push((title, plan(parts)));
    }
    sections
}

fn print_next_steps(
    system: System,
    chosen: &[&Adapter],
    connected: &[(&Adapter, &Integration)],
    receipts: &Receipts,
    needs_restart: bool,
) -> io::Result<()> {
    let mut out = io::stdout().lock();
    for Adapter { title, .. } in chosen.iter().filter(|adapter| adapter.integration.is_none()) {
        writeln!(out, "{title} has nothing to install: start it through `zellij-subagents run`.")?;
    }
    for (adapter, integration) in connected {
        if let Ok(Some(obstacle)) = setup::obstacle(system, integration, receipts) {
            writeln!(out, "{}: {}. {}", adapter.title, obstacle.what, obstacle.fix)?;
        }
    }
    if let Err(error) = zellij::check_version() {
        writeln!(out, "{error}")?;
    }
    if connected.is_empty() {
        writeln!(out, "No harness was connected. Once one is installed, run this again.")?;
    } else if needs_restart {
        writeln!(out, "Restart any harness that is running.")?;
    }
    writeln!(out, "{}", how_to_start(system, receipts))?;
    writeln!(out, "Check it with `zellij-subagents doctor`.")
}

/// Someone with a default layout of their own expects a plain `zellij` to show the sidebar.
fn how_to_start(system: System, receipts: &Receipts) -> String {
    let start =
        format!("Start with `zellij-subagents start`, or `{}`.", install::start_command(system));
    match install::default_layout(system) {
        Some((_, path)) if receipts.layouts.contains(&path) => {
            "Start with `zellij`: your default layout has the sidebar.".to_owned()
        }
        Some((name, _)) => format!(
            "{start}\nTo have the sidebar in your own default layout, run:\n  \
             zellij-subagents setup --layout {}",
            shlex::try_quote(&name).unwrap_or_default()
        ),
        None => start,
    }
}

pub fn find_adapters(names: &[String]) -> Result<Vec<&'static Adapter>> {
    names.iter().map(|name| find_adapter(name)).collect()
}

fn find_adapter(name: &str) -> Result<&'static Adapter> {
    let known: Vec<_> = subagents_harness::ALL.iter().map(|adapter| adapter.name).collect();
    subagents_harness::find(name.trim())
        .with_context(|| format!("no harness is called `{name}`; there are {}", known.join(", ")))
}
