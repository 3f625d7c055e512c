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
use crate::system::{System, process, tmux};
use crate::zellij::{self, install};

/// Install the sidebar, the layout `subagents`, and each harness's hooks or extension.
///
/// Says what it will add and asks first. It backs up every file that it edits, and keeps
/// comments, order, links and modes. Run it again after an upgrade, or after moving this program.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  zellij-subagents setup                    Zellij and every harness found
  zellij-subagents setup claude --dry-run   Only show the files and their diffs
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

        let mut groups = zellij_groups(
            install::parts(system, &bridge, &config),
            install::own_layouts(system, &bridge, &config, &receipts.layouts),
        );
        for (adapter, integration) in &connected {
            let parts =
                setup::parts_to_install(system, adapter, integration, &bridge, &mut receipts);
            groups.push(Group { title: adapter.title, adds: integration.adds.to_owned(), parts });
        }
        let mut sections = Vec::new();
        for Group { title, adds, parts } in groups {
            sections.push(Section {
                title,
                adds: Some(adds),
                plan: Plan::install(parts, &receipts),
            });
        }
        let needs_restart = sections
            .iter()
            .any(|section| section.plan.as_ref().is_ok_and(|plan| !plan.changes.is_empty()));

        let (outcome, code) = self.consent.carry_out(system, sections, &mut receipts)?;
        if outcome == Outcome::Applied {
            let adapters = if chosen.is_empty() { subagents_harness::ALL } else { &chosen };
            super::import::offer(system, adapters, !self.consent.yes)?;
            print_notes(system, &chosen, &connected, &receipts, needs_restart)?;
            let next = if code != ExitCode::SUCCESS {
                "put right the file that is named above, and run this again.".to_owned()
            } else if connected.is_empty() && chosen.is_empty() {
                let known: Vec<_> = setup::harnesses().map(|(adapter, _)| adapter.title).collect();
                format!("install one of {}, and run this again.", known.join(", "))
            } else {
                how_to_start(system, &receipts)
            };
            writeln!(io::stdout(), "\nNext: {next}")?;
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
        let mut groups = zellij_groups(zellij_parts, layouts);
        for (adapter, integration) in setup::harnesses() {
            let parts = setup::parts(system, integration, &bridge, None);
            groups.push(Group { title: adapter.title, adds: integration.adds.to_owned(), parts });
        }
        let mut sections = Vec::new();
        for Group { title, parts, .. } in groups {
            let plan = Plan::remove(parts, &receipts);
            if !plan.as_ref().is_ok_and(|plan| plan.changes.is_empty()) {
                sections.push(Section { title, adds: None, plan });
            }
        }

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

/// Files that are changed together or not at all.
struct Group {
    title: &'static str,
    adds: String,
    parts: Vec<Part>,
}

fn zellij_groups(zellij_parts: Vec<Part>, layouts: Vec<Part>) -> Vec<Group> {
    let adds = "the sidebar, its permissions and a layout, to list your agents".to_owned();
    let mut groups = vec![Group { title: "Zellij", adds, parts: zellij_parts }];
    for part in layouts {
        let file = part.path.file_name().unwrap_or_default().display();
        let adds = format!("the sidebar to {file}, beside your panes");
        groups.push(Group { title: "Your layout", adds, parts: vec![part] });
    }
    groups
}

fn print_notes(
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
            writeln!(out, "{}: {}.\n  {}", adapter.title, obstacle.what, obstacle.fix)?;
        }
    }
    if let Err(error) = zellij::check_version() {
        writeln!(out, "{error}")?;
    }
    if needs_restart && !connected.is_empty() {
        writeln!(out, "Restart any harness that is running.")?;
    }
    if let Some(command) = install::unusual_start_command(system) {
        writeln!(out, "The layout is outside Zellij's folder. To open it: {command}")?;
    }
    // Someone with a default layout of their own expects a plain `zellij` to show the sidebar.
    if let Some((name, path)) = install::default_layout(system)
        && !receipts.layouts.contains(&path)
    {
        let name = shlex::try_quote(&name).unwrap_or_default();
        writeln!(out, "Your own default layout has no sidebar. This adds it:")?;
        writeln!(out, "  zellij-subagents setup --layout {name}")?;
    }
    Ok(())
}

fn how_to_start(system: System, receipts: &Receipts) -> String {
    if zellij::check_version().is_err() || (tmux::is_inside() && !zellij::pane::is_inside()) {
        return "start your agent, and run `zellij-subagents watch` in another terminal."
            .to_owned();
    }
    let is_in_default =
        install::default_layout(system).is_some_and(|(_, path)| receipts.layouts.contains(&path));
    let command = if is_in_default { zellij::PROGRAM } else { "zellij-subagents start" };
    let place = if zellij::pane::is_inside() { " outside Zellij" } else { "" };
    format!("run `{command}`{place}, and start your agent in it.")
}

pub fn find_adapters(names: &[String]) -> Result<Vec<&'static Adapter>> {
    names.iter().map(|name| find_adapter(name)).collect()
}

fn find_adapter(name: &str) -> Result<&'static Adapter> {
    let known: Vec<_> = subagents_harness::ALL.iter().map(|adapter| adapter.name).collect();
    subagents_harness::find(name.trim())
        .with_context(|| format!("no harness is called `{name}`; there are {}", known.join(", ")))
}
