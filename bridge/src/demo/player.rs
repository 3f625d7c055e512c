//! Plays one pane's part of the script, through the journal like any other reporter.

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use subagents_core::event::{About, Ending, Fact, Origin, Parent, Status};
use subagents_core::wire::Order;

use crate::control::request::Request;
use crate::store::Journal;
use crate::system::{System, process};
use crate::zellij::pane;

const SCRIPT: &str = include_str!("../../assets/demo.json");
const QUESTION_WAITS: Duration = Duration::from_secs(90);
const BETWEEN_ROUNDS: Duration = Duration::from_secs(3);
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

/// Each child's facts, each after a pause in seconds.
type Part = BTreeMap<String, Vec<Step>>;
type Step = (f64, Fact);

/// By tab.
pub fn script() -> Result<BTreeMap<String, Part>> {
    serde_json::from_str(SCRIPT).context("the demo's script")
}

pub fn play(system: System, tab: &str) -> Result<()> {
    let part = script()?.remove(tab).context("the script has no such tab")?;
    println!("{WELCOME}");
    let from = pane::origin("demo", tab, false);
    let (name, process) = (Some("scripted agent".into()), process::myself());
    let about = About { name, process, ..About::default() };
    report(system, &from, None, Fact::Start(about))?;
    for round in 1.. {
        report(system, &from, None, Fact::Status(Status::Running))?;
        thread::scope(|scope| {
            let children: Vec<_> = part
                .iter()
                .map(|(id, steps)| scope.spawn(|| play_child(system, &from, id, round, steps)))
                .collect();
            children.into_iter().filter_map(|child| child.join().ok()).collect::<Result<()>>()
        })?;
        report(system, &from, None, Fact::Status(Status::Idle))?;
        thread::sleep(BETWEEN_ROUNDS);
    }
    Ok(())
}

fn play_child(system: System, from: &Origin, id: &str, round: u32, steps: &[Step]) -> Result<()> {
    let agent = Some(format!("{id}-{round}"));
    for (pause, fact) in steps {
        thread::sleep(Duration::from_secs_f64(*pause));
        match fact.clone() {
            Fact::Question(question) => {
                let request =
                    Request { system, from: from.clone(), agent: agent.clone(), question };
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
                report(system, from, agent.clone(), Fact::Start(about))?;
            }
            fact => report(system, from, agent.clone(), fact)?,
        }
    }
    Ok(())
}

fn report(system: System, from: &Origin, agent: Option<String>, fact: Fact) -> Result<()> {
    Ok(Journal::new(system).note(from, agent, fact)?)
}
