//! Plays one pane's part of the script, through the journal like any other reporter.

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use subagents_core::event::{About, Ending, Fact, Origin, Parent, Status};

use crate::door::mailbox::Order;
use crate::door::request::Request;
use crate::journal::Journal;
use crate::{clock, origin, process};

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
type Part = BTreeMap<String, Vec<(f64, Fact)>>;

/// By tab.
pub fn script() -> Result<BTreeMap<String, Part>> {
    serde_json::from_str(SCRIPT).context("the demo's script")
}

pub fn play(tab: &str) -> Result<()> {
    let part = script()?.remove(tab).context("the script has no such tab")?;
    println!("{WELCOME}");
    let from = origin::from_env("demo", tab, false);
    let about = About {
        name: Some("scripted agent".into()),
        process: process::myself(),
        ..About::default()
    };
    report(&from, None, Fact::Start(about))?;
    for round in 1.. {
        report(&from, None, Fact::Status(Status::Running))?;
        thread::scope(|scope| {
            let children: Vec<_> = part
                .iter()
                .map(|(id, steps)| scope.spawn(|| play_child(&from, id, round, steps)))
                .collect();
            children.into_iter().filter_map(|child| child.join().ok()).collect::<Result<()>>()
        })?;
        report(&from, None, Fact::Status(Status::Idle))?;
        thread::sleep(BETWEEN_ROUNDS);
    }
    Ok(())
}

fn play_child(from: &Origin, id: &str, round: u32, steps: &[(f64, Fact)]) -> Result<()> {
    let agent = Some(format!("{id}-{round}"));
    for (pause, fact) in steps {
        thread::sleep(Duration::from_secs_f64(*pause));
        match fact.clone() {
            Fact::Question(question) => {
                let request = Request { from, agent: agent.clone(), question };
                if !matches!(
                    request.wait(Some(QUESTION_WAITS))?,
                    Some(Order::Answer { allow: true, .. })
                ) {
                    let (status, reason) = (Ending::Cancelled, Some("not allowed".into()));
                    return report(from, agent, Fact::End { status, reason });
                }
            }
            Fact::Start(mut about) => {
                if let Some(Parent::Child(parent)) = &mut about.parent {
                    *parent = format!("{parent}-{round}");
                }
                report(from, agent.clone(), Fact::Start(about))?;
            }
            fact => report(from, agent.clone(), fact)?,
        }
    }
    Ok(())
}

fn report(from: &Origin, agent: Option<String>, fact: Fact) -> Result<()> {
    Journal::default().append(&origin::stamp(clock::now(), from, [(agent, fact)]))?;
    Ok(())
}
