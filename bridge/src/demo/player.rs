//! Plays one pane's part of the script, through the journal like any other reporter.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use std::{env, io, thread};

use anyhow::{Context, Result};
use serde::Deserialize;
use subagents_core::event::{
    About, Ending, Fact, Origin, Parent, Plan, Question, Status, ToolEnd, ToolStart,
};
use subagents_core::wire::Order;
use subagents_harness::edits::{Change, Claim, FileCall, Replacement, ShellCommand, Stage};

use super::project::{Edit, Project};
use crate::changes::spool;
use crate::control::open_request::OpenRequest;
use crate::store::Journal;
use crate::system::{System, process};
use crate::zellij::pane;

const SCRIPT: &str = include_str!("../../assets/demo.json");
const SESSIONS: [Session; 2] = [
    Session {
        tab: "api",
        branch: "fix-login",
        title: "Audit auth flow",
        own_edit: Some(("README.md", "    cargo run\n", "    cargo run -- --port 8080\n")),
    },
    Session { tab: "docs", branch: "main", title: "Update the manual", own_edit: None },
];
const QUESTION_WAITS: Duration = Duration::from_secs(60);
/// How long a script runs before it writes, and again after.
const SCRIPT_PAUSE: Duration = Duration::from_secs(1);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";
/// Narrow enough for the pane beside the sidebar in 80 columns.
const WELCOME: &str = "
  These agents are scripted. No model runs
  and nothing is sent anywhere, but they
  report through the real bridge.

  Click a subagent to see its view here,
  and \"Back to main agent\" to return.
  Click a question to answer it,
  and an arrow to collapse.

  \"? help\" lists the keys. Ctrl+q quits.
";
const TURN_OVER: &str = "  The turn is over. Click the line under
  the main agent to review its changes.
  Enter plays it again, in a fresh copy.";

struct Session {
    tab: &'static str,
    branch: &'static str,
    title: &'static str,
    /// What the person had changed before the turn: a path, the old text and the new.
    own_edit: Option<(&'static str, &'static str, &'static str)>,
}

/// One tab's part of the script: the steps of each child, by its id.
type Part = BTreeMap<String, Vec<Step>>;
/// A pause in seconds, and what the child does after it.
type Step = (f64, Action);

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Action {
    Edit(Edit),
    /// A command that does not name the file that it changes, so the change is a `maybe`.
    Script {
        command: String,
        changes: Edit,
    },
    Fact(Box<Fact>),
}

/// Each tab's part, by the tab's name.
pub fn script() -> Result<BTreeMap<String, Part>> {
    serde_json::from_str(SCRIPT).context("the demo's script")
}

pub fn play(system: System, tab: &str) -> Result<()> {
    let part = script()?.remove(tab).context("the script has no such tab")?;
    let session =
        SESSIONS.iter().find(|session| session.tab == tab).context("the tab has no session")?;
    let from = pane::origin("demo", tab);
    // The demo starts its panes in its own temporary folder, and removes that.
    let parent = env::current_dir()?;

    for round in 1.. {
        println!("{CLEAR_SCREEN}{WELCOME}");
        let project = Project::create(&parent, tab, session.branch)?;
        if let Some((path, old, new)) = session.own_edit {
            project.apply(&Edit { path: path.into(), old: old.into(), new: new.into() })?;
        }
        // A pane that the person opens from this one then starts in the repository.
        env::set_current_dir(&project.folder)?;
        let player = Player { system, from: from.clone(), project };
        player.start(session, round)?;
        player.play_round(&part, round)?;

        println!("{TURN_OVER}");
        if io::stdin().read_line(&mut String::new())? == 0 {
            break;
        }
    }
    Ok(())
}

struct Player {
    system: System,
    from: Origin,
    project: Project,
}

impl Player {
    /// Reports the main agent, and the person's prompt.
    fn start(&self, session: &Session, round: u32) -> Result<()> {
        let about = About {
            name: Some("scripted agent".into()),
            process: process::myself(),
            cwd: Some(self.project.cwd()),
            title: Some(session.title.into()),
            ..About::default()
        };
        self.report(None, if round == 1 { Fact::Start(about) } else { Fact::Describe(about) })?;
        self.report(None, Fact::Prompt { text: session.title.into() })
    }

    /// One turn of the main agent, in which all its children run at once.
    fn play_round(&self, part: &Part, round: u32) -> Result<()> {
        self.report(None, Fact::Status(Status::Running))?;
        let total = part.len() as u32;
        self.report(None, Fact::Plan(Plan { done: 0, total }))?;

        let finished = &AtomicU32::new(0);
        thread::scope(|scope| {
            let mut children = Vec::new();
            for (id, steps) in part {
                children.push(scope.spawn(move || {
                    self.play_child(id, round, steps)?;
                    let done = finished.fetch_add(1, Ordering::Relaxed) + 1;
                    self.report(None, Fact::Plan(Plan { done, total }))
                }));
            }
            children.into_iter().filter_map(|child| child.join().ok()).collect::<Result<()>>()
        })?;

        self.report(None, Fact::Status(Status::Idle))
    }

    fn play_child(&self, id: &str, round: u32, steps: &[Step]) -> Result<()> {
        let child = format!("{id}-{round}");
        for (pause, action) in steps {
            thread::sleep(Duration::from_secs_f64(*pause));
            let fact = match action {
                Action::Fact(fact) => *fact.clone(),
                Action::Edit(edit) => {
                    self.edit(&child, edit)?;
                    continue;
                }
                Action::Script { command, changes } => {
                    self.run_script(&child, command, changes)?;
                    continue;
                }
            };
            match fact {
                Fact::Question(question) => {
                    if !self.is_allowed(&child, question)? {
                        let reason = Some("not allowed".into());
                        let end = Fact::End { status: Ending::Cancelled, reason };
                        return self.report(Some(&child), end);
                    }
                }
                Fact::Start(mut about) => {
                    if let Some(Parent::Child(parent)) = &mut about.parent {
                        *parent = format!("{parent}-{round}");
                    }
                    about.cwd = Some(self.project.cwd());
                    self.report(Some(&child), Fact::Start(about))?;
                }
                fact => self.report(Some(&child), fact)?,
            }
        }
        Ok(())
    }

    /// Asks the person, and waits for the answer.
    fn is_allowed(&self, child: &str, question: Question) -> Result<bool> {
        let request = OpenRequest {
            system: self.system,
            from: self.from.clone(),
            agent: Some(child.to_owned()),
            question,
        };
        let answer = request.wait(Some(QUESTION_WAITS))?;
        Ok(matches!(answer, Some(Order::Answer { allow: true, .. })))
    }

    fn edit(&self, child: &str, edit: &Edit) -> Result<()> {
        let replacement =
            Replacement { old: edit.old.clone(), new: edit.new.clone(), ..Replacement::default() };
        let claims = vec![Claim::new(&edit.path, Change::Replace(vec![replacement]))];
        let call = FileCall { tool: "Edit".into(), claims, ..FileCall::default() };
        self.call(child, call, &edit.path, || self.project.apply(edit))
    }

    fn run_script(&self, child: &str, line: &str, changes: &Edit) -> Result<()> {
        let command = Some(ShellCommand { line: line.into(), ..ShellCommand::default() });
        let call = FileCall { tool: "Bash".into(), command, ..FileCall::default() };
        self.call(child, call, line, || {
            thread::sleep(SCRIPT_PAUSE);
            let has_written = self.project.apply(changes);
            thread::sleep(SCRIPT_PAUSE);
            has_written
        })
    }

    /// Reports a call around `work` as a harness's hooks would. `work` says whether it succeeded.
    fn call(
        &self,
        child: &str,
        call: FileCall,
        summary: &str,
        work: impl FnOnce() -> Result<bool>,
    ) -> Result<()> {
        let id = format!("{child}-{}", self.system.now().0);
        let start = ToolStart {
            id: id.clone(),
            name: call.tool.clone(),
            summary: summary.into(),
            ..ToolStart::default()
        };
        self.report(Some(child), Fact::ToolStart(start))?;

        let cwd = Some(self.project.cwd());
        let call = FileCall { agent: Some(child.to_owned()), id: id.clone(), cwd, ..call };
        spool::calls::start(self.system, &self.from.harness, Some(&self.from), &call);
        let failed = !work()?;
        let call = FileCall { stage: Stage::after(failed), ..call };
        spool::calls::end(self.system, self.system.now(), &self.from, call);

        self.report(Some(child), Fact::ToolEnd(ToolEnd { id, failed, ..ToolEnd::default() }))
    }

    /// Without a child, the fact is about the main agent.
    fn report(&self, child: Option<&str>, fact: Fact) -> Result<()> {
        Ok(Journal::new(self.system).note(&self.from, child.map(str::to_owned), fact)?)
    }
}
