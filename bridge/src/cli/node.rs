//! `node`: other machines and containers.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use subagents_core::event::{Ending, Fact};
use subagents_core::{text, time};

use crate::control::access;
use crate::monitor;
use crate::nodes::state::{LinkState, Phase};
use crate::nodes::{Greeting, enrolled, hold, install, lease, remote, shell, transport};
use crate::store::Journal;
use crate::system::terminal::{self, Answer};
use crate::system::{System, clock};

/// Show the agents of other machines and containers here.
#[derive(clap::Subcommand)]
#[command(
    after_help = "Example:\n  zellij-subagents node add build -- ssh build.example.com\n  zellij-subagents node shell build"
)]
pub enum Node {
    /// Enrol a node, by a command prefix that runs a command there and carries its stdio.
    ///
    /// It checks the bridge there. If that is missing or does not match, it offers to copy this
    /// one and run `setup`. The prefix must work without asking for a password.
    #[command(after_help = "Examples:
  zellij-subagents node add build -- ssh build.example.com
  zellij-subagents node add dev -- docker exec -i devcontainer
  zellij-subagents node add ci -- kubectl exec -i runner-0 --")]
    Add {
        /// What to call it in lists
        name: String,
        /// Install the bridge there if need be, without asking
        #[arg(long, short)]
        yes: bool,
        #[arg(last = true, required = true, value_name = "PREFIX")]
        command: Vec<String>,
    },
    /// List the nodes, each with its state and last error.
    #[command(after_help = "Example:\n  zellij-subagents node list --json")]
    List {
        /// Print one JSON document
        #[arg(long)]
        json: bool,
    },
    /// Stop following a node. Its history here is kept, and nothing on it is changed.
    #[command(after_help = "Example:\n  zellij-subagents node remove build")]
    Remove {
        /// Its name in `node list`
        name: String,
    },
    /// Open a shell on a node. Agents started in it appear under this pane.
    #[command(
        after_help = "Examples:\n  zellij-subagents node shell build\n  zellij-subagents node shell build -- claude"
    )]
    Shell {
        /// Its name in `node list`
        name: String,
        /// Run this instead of the login shell
        #[arg(last = true)]
        command: Vec<String>,
    },
    /// Answer a host's pulls on stdio.
    #[command(hide = true)]
    Serve,
    /// Hold every link. Whatever needs them starts it.
    #[command(hide = true)]
    Hold,
    /// The node's end of `node shell`.
    #[command(hide = true)]
    Enter { name: String, command: String },
    /// Run a prefix with no terminal.
    #[command(hide = true)]
    Carry {
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },
}

impl Node {
    pub fn run(self, system: System) -> Result<ExitCode> {
        match self {
            Self::Add { name, yes, command } => add(system, enrolled::Node { name, command }, yes)?,
            Self::List { json } => list(system, json)?,
            Self::Remove { name } => remove(system, &name)?,
            Self::Shell { name, command } => {
                return shell::open(system, &enrolled::find(system, &name)?, &command);
            }
            Self::Serve => remote::serve(system)?,
            Self::Hold => hold::run(system)?,
            Self::Enter { name, command } => shell::enter(&name, &command)?,
            Self::Carry { command } => transport::carry(&command)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn add(system: System, mut node: enrolled::Node, yes: bool) -> Result<()> {
    access::refuse_agents(&monitor::agents(system)?)?;
    enrolled::check_name(&node.name)?;
    enrolled::check_free(&node.name, &enrolled::list(system)?)?;
    // The link is started later, from some other folder, so a relative path would not do.
    if let Some(program) = node.command.first_mut().filter(|program| program.contains('/')) {
        *program = std::path::absolute(&*program)?.to_string_lossy().into_owned();
    }

    let name = node.name.clone();
    let greeting = probe(&node)?;
    let platform = greeting.platform.clone();
    let hello = greeting.usable().or_else(|why| {
        offer_to_install(&node, &platform, &why.to_string(), yes)?;
        probe(&node)?.usable()
    });
    let hello = hello.with_context(|| format!("`{name}` was not added"))?;
    enrolled::add(system, node)?;

    let version = text::label(&hello.version);
    writeln!(io::stdout(), "Added `{name}`: zellij-subagents {version} on {platform}.")?;
    Ok(writeln!(io::stdout(), "`zellij-subagents node shell {name}` opens a shell there.")?)
}

fn probe(node: &enrolled::Node) -> Result<Greeting> {
    install::probe(&node.command).with_context(|| format!("cannot reach `{}`", node.name))
}

fn offer_to_install(node: &enrolled::Node, platform: &str, why: &str, yes: bool) -> Result<()> {
    let version = env!("CARGO_PKG_VERSION");
    ensure!(
        install::fits(platform),
        "{why}. This binary is not built for {platform}, so install version {version} there yourself"
    );
    let offer = format!("copy this one to {} there and run `setup`", install::PLACE);
    if !yes {
        ensure!(io::stdin().is_terminal(), "{why}. With --yes, this will {offer}");
        eprint!("{}: {why}.\nShall I {offer}? [y/N] ", node.name);
        ensure!(terminal::read_answer(Answer::No)? == Answer::Yes, "nothing was installed");
    }

    eprintln!("Copying zellij-subagents {version} to {}…", node.name);
    install::copy_bridge(&node.command).context("cannot install the bridge there")?;
    let unfinished = "the bridge is installed, but run `setup` there yourself";
    match install::set_up(&node.command) {
        Ok(printed) => write!(io::stdout(), "{printed}")?,
        Err(error) => terminal::complain(&error.context(unfinished)),
    }
    Ok(())
}

fn list(system: System, as_json: bool) -> Result<()> {
    let nodes = enrolled::list(system)?;
    lease::catch_up(system);
    let mut out = io::stdout();
    if as_json {
        let listed: Vec<_> = nodes.iter().map(|node| describe(system, node)).collect();
        return Ok(writeln!(out, "{}", json!({"nodes": listed}))?);
    }
    if nodes.is_empty() {
        eprintln!("There are no nodes. `zellij-subagents node add NAME -- ssh HOST` adds one.");
    }

    let widest = nodes.iter().map(|node| node.name.chars().count()).max().unwrap_or(0);
    for enrolled::Node { name, command } in &nodes {
        let state = LinkState::of(system, name);
        let prefix = shlex::try_join(command.iter().map(String::as_str))?;
        writeln!(out, "{name:<widest$}  {:<10}  {}", phase(&state), text::label(&prefix))?;
        if let Some((at, error)) = state.last_error {
            let ago = time::brief(system.now().since(at));
            writeln!(out, "{:widest$}  last error, {ago} ago: {error}", "")?;
        }
    }
    Ok(())
}

fn describe(system: System, node: &enrolled::Node) -> Value {
    let state = LinkState::of(system, &node.name);
    let error = state.last_error.as_ref();
    json!({
        "name": node.name,
        "command": node.command,
        "state": phase(&state),
        "version": state.version,
        "last_error": error.map(|(_, text)| text),
        "last_error_at": error.map(|(at, _)| clock::rfc3339(*at)),
        "clock_ahead_ms": state.version.is_some().then(|| state.clock_ahead_millis()),
        "refused_events": state.refused,
    })
}

fn phase(state: &LinkState) -> &'static str {
    state.phase().unwrap_or(Phase::Offline).as_str()
}

fn remove(system: System, name: &str) -> Result<()> {
    access::refuse_agents(&monitor::agents(system)?)?;
    enrolled::remove(system, name)?;
    lease::await_release(system, name);

    // Nothing more will be heard of the node's agents, and they must not read offline for ever.
    let mut ends = Vec::new();
    for agent in monitor::agents(system)?.into_iter().rev() {
        if agent.is_live() && agent.origin.node.as_deref() == Some(name) {
            let reason = Some("its node was removed".into());
            let at = system.now().max(agent.updated_at);
            ends.push(agent.event(at, Fact::End { status: Ending::Lost, reason }));
        }
    }
    Journal::new(system).append(&ends).context("cannot write the journal")?;
    Ok(writeln!(io::stdout(), "Removed `{name}`.")?)
}
