//! Plays one pane's part of the script, through the journal like any other reporter.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result};
use serde::Deserialize;
use subagents_core::event::{
    About, Ending, Fact, Origin, Parent, Plan, Status, ToolEnd, ToolStart,
};
use subagents_core::wire::Order;
use subagents_harness::edits::{Change, Claim, FileCall, Replacement, Stage};

use crate::changes::spool;
use crate::control::open_request::OpenRequest;
use crate::store::Journal;
use crate::system::{System, files, process};
use crate::zellij::pane;

const SCRIPT: &str = include_str!("../../assets/demo.json");
/// Each tab's branch and title.
const SESSIONS: [(&str, &str, &str); 2] =
    [("api", "fix-login", "Audit auth flow"), ("docs", "main", "Update the manual")];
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

/// Each child's facts, each after a pause in seconds.
type Part = BTreeMap<String, Vec<Step>>;
type Step = (f64, Deed);

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Deed {
    /// To the one file, which is real, so that its diff and its undo are too.
    Edit {
        old: String,
        new: String,
    },
    Fact(Box<Fact>),
}

/// By tab.
pub fn script() -> Result<BTreeMap<String, Part>> {
    serde_json::from_str(SCRIPT).context("the demo's script")
}

pub fn play(system: System, tab: &str) -> Result<()> {
    let part = script()?.remove(tab).context("the script has no such tab")?;
    println!("{WELCOME}");
    let from = pane::origin("demo", tab, false);
    let (name, process) = (Some("scripted agent".into()), process::myself());
    let (_, branch, title) =
        SESSIONS.iter().find(|it| it.0 == tab).context("the tab has no session")?;
    let project = system.paths.state.join(tab);
    let cwd = Some(project.to_string_lossy().into_owned());
    // The least that git takes for a repository.
    ["objects", "refs"]
        .iter()
        .try_for_each(|it| files::create_dir(&project.join(".git").join(it)))?;
    files::replace(&project.join(".git/HEAD"), format!("ref: refs/heads/{branch}\n").as_bytes())?;
    let about = About { name, process, cwd, title: Some((*title).into()), ..About::default() };
    report(system, &from, None, Fact::Start(about))?;
    for round in 1.. {
        files::replace(&project.join(FILE), FILE_TEXT.as_bytes())?;
        report(system, &from, None, Fact::Status(Status::Running))?;
        let total = part.len() as u32;
        let (done, plan) = (AtomicU32::new(0), |done| Fact::Plan(Plan { done, total }));
        report(system, &from, None, plan(0))?;
        let play = |id, steps| {
            play_child(system, &from, id, round, steps)?;
            report(system, &from, None, plan(done.fetch_add(1, Ordering::Relaxed) + 1))
        };
        thread::scope(|scope| {
            let children: Vec<_> =
                part.iter().map(|(id, steps)| scope.spawn(|| play(id, steps))).collect();
            children.into_iter().filter_map(|child| child.join().ok()).collect::<Result<()>>()
        })?;
        report(system, &from, None, Fact::Status(Status::Idle))?;
        thread::sleep(BETWEEN_ROUNDS);
    }
    Ok(())
}

fn play_child(system: System, from: &Origin, id: &str, round: u32, steps: &[Step]) -> Result<()> {
    let agent = Some(format!("{id}-{round}"));
    for (pause, deed) in steps {
        thread::sleep(Duration::from_secs_f64(*pause));
        let fact = match deed {
            Deed::Fact(fact) => *fact.clone(),
            Deed::Edit { old, new } => {
                edit(system, from, agent.as_deref(), old, new)?;
                continue;
            }
        };
        match fact {
            Fact::Question(question) => {
                let request =
                    OpenRequest { system, from: from.clone(), agent: agent.clone(), question };
                let answer = request.wait(Some(QUESTION_WAITS))?;
                if !matches!(answer, Some(Order::Answer { allow: true, .. })) {
                    let (status, reason) = (Ending::Cancelled, Some("not allowed".into()));
                    return report(system, from, agent, Fact::End { status, reason });
                }
            }
            Fact::Start(mut about) => {
                if let Some(Parent::Child(parent)) = &mut about.parent {
                    *parent = format!("{parent}-{round}");
                }
                about.cwd =
                    Some(system.paths.state.join(&from.root).to_string_lossy().into_owned());
                report(system, from, agent.clone(), Fact::Start(about))?;
            }
            fact => report(system, from, agent.clone(), fact)?,
        }
    }
    Ok(())
}

fn edit(system: System, from: &Origin, agent: Option<&str>, old: &str, new: &str) -> Result<()> {
    let (project, id) = (system.paths.state.join(&from.root), system.now().0.to_string());
    let replacement = Replacement { old: old.into(), new: new.into(), ..Replacement::default() };
    let claims = vec![Claim::new(FILE, Change::Replace(vec![replacement]))];
    let (agent, cwd) = (agent.map(str::to_owned), Some(project.to_string_lossy().into_owned()));
    let call =
        FileCall { agent: agent.clone(), id: id.clone(), cwd, claims, ..FileCall::default() };
    let start = ToolStart {
        id: id.clone(),
        name: "Edit".into(),
        summary: FILE.into(),
        ..ToolStart::default()
    };
    report(system, from, agent.clone(), Fact::ToolStart(start))?;
    spool::begin(system, &from.harness, &call);
    let path = project.join(FILE);
    fs::write(&path, fs::read_to_string(&path)?.replacen(old, new, 1))?;
    spool::submit(
        system,
        system.now(),
        [(from.clone(), FileCall { stage: Stage::Succeeded, ..call })],
    );
    report(system, from, agent, Fact::ToolEnd(ToolEnd { id, ..ToolEnd::default() }))
}

fn report(system: System, from: &Origin, agent: Option<String>, fact: Fact) -> Result<()> {
    Ok(Journal::new(system).note(from, agent, fact)?)
}
