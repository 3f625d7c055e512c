//! `answer`, `steer` and `cancel`.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::iter;

use anyhow::{Context, Result, bail, ensure};
use subagents_core::text;
use subagents_core::tree::Agent;
use subagents_core::wire::{Choices, MultipleChoice, Order};

use crate::control::access::{self, Access};
use crate::control::{connection, orders};
use crate::monitor;
use crate::nodes::lease;
use crate::store::requests;
use crate::system::{System, terminal};
use crate::zellij::{Server, pane};

/// Allow or deny what an agent is asking, or choose among its options.
///
/// For a person at a terminal, or with an edit key in ZELLIJ_SUBAGENTS_KEY. Without an answer, it
/// prints the request in full.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  zellij-subagents answer k3f9a2 no 'Use the staging database'")]
pub struct Answer {
    /// The agent, by an id from `ps`
    id: String,
    /// `yes`, `no`, `always`, or an option's number for each question, as in `2` or `2,1`
    #[arg(value_parser = Reply::parse)]
    answer: Option<Reply>,
    /// A message for the agent
    text: Option<String>,
    /// Do nothing unless this is still the open request (`request` in `ps --json`)
    #[arg(long, value_name = "KEY")]
    request: Option<String>,
}

#[derive(Clone, PartialEq)]
enum Reply {
    Yes,
    No,
    Always,
    Options(Vec<usize>),
}

/// Send one agent a message through its harness. Nothing is typed into its pane.
///
/// For a person at a terminal, or with an edit key in ZELLIJ_SUBAGENTS_KEY.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  zellij-subagents steer k3f9a2 'Skip the vendored code'")]
pub struct Steer {
    /// The agent, by an id from `ps`
    id: String,
    text: String,
}

/// Cancel one child and its descendants, all children of a main agent, or all of a session.
///
/// For a person at a terminal, who is asked first, or with an edit key in ZELLIJ_SUBAGENTS_KEY.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  zellij-subagents cancel k3f9a2\n  zellij-subagents cancel --all"
)]
pub struct Cancel {
    /// The child or the main agent, by an id from `ps`
    #[arg(required_unless_present = "all", conflicts_with = "all")]
    id: Option<String>,
    /// Every child of this Zellij session. Main agents keep running
    #[arg(long)]
    all: bool,
    /// With --all, the session to take instead of this one
    #[arg(long, value_name = "NAME", conflicts_with = "id")]
    session: Option<String>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

impl Reply {
    fn parse(word: &str) -> Result<Self> {
        Ok(match word.to_lowercase().as_str() {
            "yes" => Self::Yes,
            "no" => Self::No,
            "always" => Self::Always,
            numbers => {
                let numbers = numbers.split(',').map(|number| number.trim().parse().ok());
                let expected = "expected `yes`, `no`, `always`, or options' numbers such as `2,1`";
                Self::Options(numbers.collect::<Option<_>>().context(expected)?)
            }
        })
    }
}

impl Answer {
    pub fn run(self, system: System) -> Result<()> {
        carry_out(system, &self.id, |family| {
            let Some(answer) = &self.answer else {
                print_request(system, &family[0])?;
                return Ok(None);
            };
            Ok(Some(self.order(system, &family[0], answer)?))
        })
    }

    fn order(&self, system: System, agent: &Agent, answer: &Reply) -> Result<Order> {
        let open_key = agent.question.as_ref().map(|question| question.key.clone());
        let key = self.request.clone().or(open_key).unwrap_or_default();
        let mut chosen = Vec::new();
        if let Reply::Options(numbers) = answer {
            connection::can_answer(agent)?;
            chosen = chosen_options(&requests::choices(system, agent.id, &key), numbers)?;
        }
        Ok(Order::Answer {
            key,
            allow: *answer != Reply::No,
            text: self.text.clone(),
            always: *answer == Reply::Always,
            chosen,
        })
    }
}

fn print_request(system: System, agent: &Agent) -> Result<()> {
    let orders::FullRequest { key, text, choices } = orders::inspect(system, agent)?;
    let how = match connection::can_answer(agent) {
        Ok(()) => list_choices(&choices),
        Err(why) => format!("\n\n{why}"),
    };
    let text = text::printable(&(text + &how));
    Ok(writeln!(io::stdout(), "{text}\n\nrequest: {}", text::label(&key))?)
}

fn list_choices(choices: &Choices) -> String {
    let mut list = String::new();
    if let Some(rule) = &choices.always {
        list += &format!("\n\nalways: {rule}");
    }
    for MultipleChoice { question, options } in &choices.questions {
        list += &format!("\n\n{question}");
        for (number, option) in iter::zip(1.., options) {
            list += &format!("\n  {number}  {option}");
        }
    }
    list
}

/// The text of the chosen option of each question. `numbers` count from 1.
fn chosen_options(choices: &Choices, numbers: &[usize]) -> Result<Vec<String>> {
    let count = choices.questions.len();
    ensure!(
        count > 0,
        "This request has no numbered options. `answer ID` alone shows what it takes."
    );
    ensure!(
        numbers.len() == count,
        "Give a number for each of its {}.",
        text::plural(count, "question")
    );

    let mut chosen = Vec::new();
    for (MultipleChoice { options, .. }, &number) in iter::zip(&choices.questions, numbers) {
        let last = options.len();
        ensure!((1..=last).contains(&number), "It has options 1 to {last}, and no {number}.");
        chosen.push(options[number - 1].clone());
    }
    Ok(chosen)
}

impl Steer {
    pub fn run(self, system: System) -> Result<()> {
        carry_out(system, &self.id, |_| Ok(Some(Order::Steer { text: self.text.clone() })))
    }
}

impl Cancel {
    pub fn run(self, system: System) -> Result<()> {
        let Some(id) = &self.id else { return self.cancel_all(system) };
        carry_out(system, id, |family| {
            connection::can_cancel(family)?;
            let name = &family[0].name;
            let what = if connection::can_stop(&family[0]).is_ok() {
                format!("{name} and its descendants")
            } else {
                format!("every subagent of {name}")
            };
            self.confirm(&what)?;
            Ok(Some(Order::Cancel))
        })
    }

    fn cancel_all(&self, system: System) -> Result<()> {
        let (agents, by) = admit(system)?;
        let session = self.session(&agents)?;
        if let Some(name) = &self.session {
            let is_known = agents.iter().any(|agent| agent.session == session);
            ensure!(
                is_known,
                "no agent is in a session named `{}`; `zellij-subagents ps` lists them",
                text::label(name)
            );
        }

        let what = match &session {
            Some(name) => format!("every subagent of the session {}", text::label(name)),
            None => "every subagent outside Zellij".to_owned(),
        };
        self.confirm(&what)?;

        let is_wanted =
            |main: &Agent| main.session == session && (main.is_local() || main.server.is_some());
        let outcome = orders::cancel_all(system, &monitor::agents(system)?, is_wanted, &by)?;
        Ok(writeln!(io::stdout(), "{outcome}")?)
    }

    /// The session whose children `--all` cancels: the named session, or else the caller's, or else
    /// the only session that has children at work. None means the agents outside Zellij.
    fn session(&self, agents: &[Agent]) -> Result<Option<String>> {
        if let Some(name) = self.session.clone().or_else(|| own_session(agents)) {
            return Ok(Some(name));
        }

        let mut sessions: BTreeSet<_> = agents
            .iter()
            .filter(|agent| agent.depth > 0 && agent.is_live() && agent.is_local())
            .map(|child| child.session.clone())
            .collect();
        if sessions.len() > 1 {
            let names: Vec<_> = sessions.iter().flatten().map(|name| text::label(name)).collect();
            bail!(
                "subagents are at work in several places. Name a session with --session: {}",
                names.join(", ")
            );
        }
        Ok(sessions.pop_first().flatten())
    }

    fn confirm(&self, what: &str) -> Result<()> {
        if !self.yes && io::stdin().is_terminal() {
            eprint!("Cancel {what}? [y/N] ");
            let answer = terminal::read_answer(terminal::Answer::No)?;
            ensure!(answer == terminal::Answer::Yes, "nothing was cancelled");
        }
        Ok(())
    }
}

/// The present name of the caller's session. A pane's environment is the last resort, because it
/// keeps the name that the session had when the pane opened.
fn own_session(agents: &[Agent]) -> Option<String> {
    if let Some(server) = Server::above()
        && let Some(agent) = agents.iter().find(|agent| agent.server == Some(server.process))
        && agent.session.is_some()
    {
        return agent.session.clone();
    }
    pane::here().session
}

/// Checks that the caller may act. Returns the agents, and the caller's name for the journal.
fn admit(system: System) -> Result<(Vec<Agent>, String)> {
    lease::catch_up(system);
    let agents = monitor::agents(system)?;
    let by = access::require(system, Access::Edit, &agents)?;
    Ok((agents, by))
}

/// Sends the order that `decide` makes, if any. `decide` is given the agent and its descendants.
fn carry_out(
    system: System,
    wanted: &str,
    decide: impl FnOnce(&[Agent]) -> Result<Option<Order>>,
) -> Result<()> {
    let (agents, by) = admit(system)?;
    let family = super::family(system, &agents, wanted)?;
    let Agent { id, name, state, .. } = &family[0];
    let is_listed = agents.iter().any(|agent| agent.id == *id);
    ensure!(is_listed, "{name} has already ended ({}); nothing was done.", state.as_str());
    if let Some(order) = decide(&family)? {
        // The tree may have moved on while a person was deciding.
        let outcome = orders::send(system, &monitor::agents(system)?, *id, order, &by)?;
        writeln!(io::stdout(), "{outcome}")?;
    }
    Ok(())
}
