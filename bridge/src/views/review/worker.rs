//! Keeps the review up to date, and takes its intents one at a time.

use std::io;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use subagents_core::tree::{self, State};
use subagents_core::{Agent, text};
use subagents_viewer::review::{Act, Intent, Update};
use subagents_viewer::{self as viewer, Program};

use super::acts::{Acts, Prepared};
use super::checkout::{self, Snapshot};
use super::{Outbox, Subject};
use crate::changes::renames;
use crate::changes::review::{Direction, Status};
use crate::control::comments;
use crate::monitor::{self, Mode, Monitor};
use crate::system::git::Git;
use crate::system::{System, editor};

/// No event tells of a person's edit or of their `git add`, so git is asked this often.
const LOOK_EVERY: Duration = Duration::from_millis(500);
/// In a large checkout the pause is this many times as long as the look.
const PAUSE_PER_LOOK: u32 = 5;
/// More files than this are listed before their authors are read.
const FILES_READ_AT_ONCE: usize = 200;

pub enum Job {
    /// With the way back to this worker, for a program that the intent starts.
    Intent(Intent, Sender<Job>),
    /// The person's editor or `git commit` has ended. With what to tell them.
    Ended(Result<Option<String>>),
}

pub struct Worker {
    system: System,
    subject: Subject,
    /// None if the person may only read.
    by: Option<String>,
    outbox: Outbox,
    monitor: Option<Monitor>,
    snapshot: Option<Snapshot>,
    /// What the agents were doing at the last reading.
    doings: String,
    /// What the person is being asked to confirm.
    proposed: Option<(Act, Prepared)>,
}

impl Worker {
    pub fn new(system: System, subject: Subject, by: Option<String>, outbox: Outbox) -> Self {
        let doings = String::new();
        Self { system, subject, by, outbox, monitor: None, snapshot: None, doings, proposed: None }
    }

    /// Returns when the review has closed.
    pub fn run(mut self, jobs: &Receiver<Job>) {
        let mut last_failure = None;
        loop {
            let started = Instant::now();
            let failure = self.look().err().map(|error| format!("{error:#}"));
            if failure != last_failure {
                self.outbox.send(Update::Message(failure.clone().unwrap_or_default()));
                last_failure = failure;
            }

            let outcome =
                match jobs.recv_timeout(LOOK_EVERY.max(started.elapsed() * PAUSE_PER_LOOK)) {
                    Ok(Job::Intent(intent, jobs)) => self.handle(intent, jobs),
                    Ok(Job::Ended(outcome)) => outcome,
                    Err(RecvTimeoutError::Timeout) => continue,
                    Err(RecvTimeoutError::Disconnected) => return,
                };
            // The list shows what was done by the time that the message says so.
            if !matches!(outcome, Ok(None)) {
                let _ = self.look();
            }
            match outcome {
                Ok(Some(text)) => self.outbox.send(Update::Message(text)),
                Ok(None) => {}
                Err(error) => self.outbox.complain(&error),
            }
        }
    }

    /// Reads the checkout again if it has changed, or if an agent has done something.
    fn look(&mut self) -> Result<()> {
        let root = self.subject.root.clone();
        let status = Status::of(&root)?;
        let is_first = self.snapshot.is_none();
        if is_first
            && let Some(differences) = &status.differences
            && differences.len() > FILES_READ_AT_ONCE
        {
            let paths = differences.keys().map(|path| checkout::name(&root, path));
            self.outbox.send(Update::Paths(paths.collect()));
        }

        let agents = self.agents()?;
        let doings = doings(&agents);
        let is_same = |snapshot: &Snapshot| snapshot.status == status && snapshot.is_on_disk();
        if doings == self.doings && self.snapshot.as_ref().is_some_and(is_same) {
            return Ok(());
        }

        let mut stored = monitor::update_history(self.system)?;
        renames::follow_in(&mut stored.history, self.system.now(), &root)?;
        let snapshot = Snapshot::read(&stored.history, status)?;
        let mut shown = snapshot.shown(&stored.history)?;
        shown.question = self.question(&agents);
        let is_listed =
            shown.authors.iter().any(|author| author.kind.agent() == self.subject.agent);
        self.outbox.send(Update::Checkout(Box::new(shown)));
        if is_first
            && !is_listed
            && let Some(id) = self.subject.agent
            && let Some(child) = stored.history.agent(id)?.filter(|agent| !agent.is_top_level())
        {
            self.outbox
                .send(Update::Message(format!("{} has nothing uncommitted here.", child.name)));
        }
        self.snapshot = Some(snapshot);
        self.doings = doings;

        if self.by.is_some() {
            let unread = comments::take_back_unread(self.system, &stored.history, &root)?;
            if !unread.is_empty() {
                let count = text::plural(unread.len(), "comment");
                self.outbox.send(Update::Returned(unread));
                self.outbox
                    .send(Update::Message(format!("{count} came back unread. S sends again.")));
            }
        }
        Ok(())
    }

    fn agents(&mut self) -> Result<Vec<Agent>> {
        let monitor = match &mut self.monitor {
            Some(monitor) => monitor,
            None => self.monitor.insert(Monitor::new(self.system, Mode::Read)?),
        };
        monitor.refresh(|_| {})?;
        Ok(monitor.agents())
    }

    /// The review may hide the pane in which an agent asks.
    fn question(&self, agents: &[Agent]) -> Option<String> {
        let main = *tree::path(agents, self.subject.agent?).first()?;
        let family = tree::subtree(agents, main.id);
        let asking = family.iter().find(|agent| agent.state == State::Waiting)?;
        let question = asking.question.as_ref().map_or("it needs you", |asked| &asked.text);
        Some(format!("{} is asking: {question}", asking.name))
    }

    /// Returns what to tell the person.
    fn handle(&mut self, intent: Intent, jobs: Sender<Job>) -> Result<Option<String>> {
        // What the person was shown is held against the checkout as it is now.
        self.look()?;
        let agents = self.agents()?;
        let acts = Acts {
            system: self.system,
            snapshot: self.snapshot.as_ref().context("the checkout has not been read")?,
            agents: &agents,
            by: self.by.as_deref().context("this review only reads")?,
            outbox: &self.outbox,
        };
        let root = self.subject.root.clone();
        match intent {
            Intent::Stage(picks) => acts.stage(&picks, Direction::Stage)?,
            Intent::Unstage(picks) => acts.stage(&picks, Direction::Unstage)?,
            Intent::Propose(act) => {
                let (proposal, prepared) = acts.propose(act.clone())?;
                self.proposed = Some((act, prepared));
                self.outbox.send(Update::Proposal(proposal));
            }
            Intent::Confirm(act) => {
                let proposed = self.proposed.take().filter(|(proposed, _)| *proposed == act);
                let (_, prepared) = proposed.context("nothing was done. Try again")?;
                return acts.carry_out(prepared).map(Some);
            }
            Intent::Edit { path, line } => {
                let mut command = editor::at_line(&acts.existing_file(&path)?, line);
                command.current_dir(root);
                self.lend_terminal(command, jobs, |status| {
                    status.context("cannot run your editor")?;
                    Ok(None)
                });
            }
            Intent::Commit => {
                let git = Git::at(&root);
                self.lend_terminal(git.commit(&acts.draft()?), jobs, move |status| {
                    if !status.context("cannot run git")?.success() {
                        return Ok(Some("Nothing was committed.".to_owned()));
                    }
                    Ok(Some(format!("Committed {}", git.head_in_words()?)))
                });
            }
            Intent::Keep(_) | Intent::Seen(_) => {}
        }
        Ok(None)
    }

    fn lend_terminal(
        &self,
        command: Command,
        jobs: Sender<Job>,
        outcome: impl FnOnce(io::Result<ExitStatus>) -> Result<Option<String>> + Send + 'static,
    ) {
        let on_end = Box::new(move |status| _ = jobs.send(Job::Ended(outcome(status))));
        self.outbox.screen.send(viewer::Update::Run(Program { command, on_end }));
    }
}

/// Differs once an agent has done something that the review may show.
fn doings(agents: &[Agent]) -> String {
    let each = agents.iter().filter(|agent| agent.is_local()).map(|agent| {
        let call = agent.tool.as_ref().map(|tool| &tool.id);
        (
            agent.id,
            agent.state,
            agent.lines,
            agent.tools,
            call,
            &agent.discarded,
            &agent.steering,
            agent.turn_started_at,
        )
    });
    format!("{:?}", Vec::from_iter(each))
}
