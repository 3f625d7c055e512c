//! Plays one pane's part of the script, through the journal like any other reporter.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result};
use serde::Deserialize;
use subagents_core::event::{
    About, Ending, Fact, Origin, Parent, Plan, Question, Status, ToolEnd, ToolStart,
};
use subagents_core::wire::Order;
use subagents_harness::edits::{Change, Claim, FileCall, Replacement, Stage};

use crate::changes::spool;
use crate::control::open_request::OpenRequest;
use crate::store::Journal;
use crate::system::{System, files, process};
use crate::zellij::pane;

const SCRIPT: &str = include_str!("../../assets/demo.json");
const SESSIONS: [Session; 2] = [
    Session { tab: "api", branch: "fix-login", title: "Audit auth flow" },
    Session { tab: "docs", branch: "main", title: "Update the manual" },
];
const FILE: &str = "src/auth/rotate.rs";
const FILE_TEXT: &str = "use crate::store::{Store, Token};
use std::fmt;

/// Swaps a refresh token for a new one.
pub fn rotate(store: &Store, old: &Token) -> Result<Token> {
    let new = Token::fresh(old.user);
    store.insert(&new)?;
    Ok(new)
}
";
const QUESTION_WAITS: Duration = Duration::from_secs(90);
const BETWEEN_ROUNDS: Duration = Duration::from_secs(3);
/// Narrow enough for the pane beside the sidebar in 80 columns.
const WELCOME: &str = "
  These agents are scripted. No model runs
  and nothing is sent anywhere, but they
  report through the real bridge.

  Click a subagent to see its view here,
  and \"Back to main agent\" to return.
  There, c shows what it changed.
  Click a question to answer it,
  and an arrow to collapse.

  \"? help\" lists the keys. Ctrl+q quits.
";

struct Session {
    tab: &'static str,
    branch: &'static str,
    title: &'static str,
}

/// One tab's part of the script: the steps of each child, by its id.
type Part = BTreeMap<String, Vec<Step>>;
/// A pause in seconds, and what the child does after it.
type Step = (f64, Action);

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Action {
    /// An edit to `FILE`. The file is real, so that its diff and its undo are too.
    Edit {
        old: String,
        new: String,
    },
    Fact(Box<Fact>),
}

/// Each tab's part, by the tab's name.
pub fn script() -> Result<BTreeMap<String, Part>> {
    serde_json::from_str(SCRIPT).context("the demo's script")
}

pub fn play(system: System, tab: &str) -> Result<()> {
    let part = script()?.remove(tab).context("the script has no such tab")?;
    println!("{WELCOME}");
    let session =
        SESSIONS.iter().find(|session| session.tab == tab).context("the tab has no session")?;
    let from = pane::origin("demo", tab);
    let player = Player { system, from, project: system.paths.state.join(tab) };

    player.start(session)?;
    for round in 1.. {
        player.play_round(&part, round)?;
        thread::sleep(BETWEEN_ROUNDS);
    }
    Ok(())
}

struct Player {
    system: System,
    from: Origin,
    /// The folder in which the agents pretend to work.
    project: PathBuf,
}

impl Player {
    /// Makes the project, and reports the main agent.
    fn start(&self, session: &Session) -> Result<()> {
        // The least that git takes for a repository.
        let git = self.project.join(".git");
        files::create_dir(&git.join("objects"))?;
        files::create_dir(&git.join("refs"))?;
        files::replace(
            &git.join("HEAD"),
            format!("ref: refs/heads/{}\n", session.branch).as_bytes(),
        )?;

        let about = About {
            name: Some("scripted agent".into()),
            process: process::myself(),
            cwd: Some(self.cwd()),
            title: Some(session.title.into()),
            ..About::default()
        };
        self.report(None, Fact::Start(about))
    }

    /// One turn of the main agent, in which all its children run at once.
    fn play_round(&self, part: &Part, round: u32) -> Result<()> {
        files::replace(&self.project.join(FILE), FILE_TEXT.as_bytes())?;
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
                Action::Edit { old, new } => {
                    self.edit(&child, old, new)?;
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
                    about.cwd = Some(self.cwd());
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

    /// Edits `FILE`, and reports that as a harness's hooks would.
    fn edit(&self, child: &str, old: &str, new: &str) -> Result<()> {
        let id = self.system.now().0.to_string();
        let start = ToolStart {
            id: id.clone(),
            name: "Edit".into(),
            summary: FILE.into(),
            ..ToolStart::default()
        };
        self.report(Some(child), Fact::ToolStart(start))?;

        let replacement =
            Replacement { old: old.into(), new: new.into(), ..Replacement::default() };
        let call = FileCall {
            agent: Some(child.to_owned()),
            id: id.clone(),
            cwd: Some(self.cwd()),
            claims: vec![Claim::new(FILE, Change::Replace(vec![replacement]))],
            ..FileCall::default()
        };
        spool::calls::start(self.system, &self.from.harness, Some(&self.from), &call);
        let path = self.project.join(FILE);
        fs::write(&path, fs::read_to_string(&path)?.replacen(old, new, 1))?;
        let call = FileCall { stage: Stage::Succeeded, ..call };
        spool::calls::end(self.system, self.system.now(), &self.from, call);

        self.report(Some(child), Fact::ToolEnd(ToolEnd { id, ..ToolEnd::default() }))
    }

    fn cwd(&self) -> String {
        self.project.to_string_lossy().into_owned()
    }

    /// Without a child, the fact is about the main agent.
    fn report(&self, child: Option<&str>, fact: Fact) -> Result<()> {
        Ok(Journal::new(self.system).note(&self.from, child.map(str::to_owned), fact)?)
    }
}
