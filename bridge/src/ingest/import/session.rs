//! One past session, from the harness's files to what the history stores.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use subagents_core::Time;
use subagents_core::event::{Checkout, Event, Fact, Origin};
use subagents_core::text::plural;
use subagents_harness::check_id;
use subagents_harness::edits::FileCall;
use subagents_harness::past::{Past, PastAgent};
use subagents_history::Imported;

use super::Found;
use crate::changes::reported::{Copies, EndedCall};
use crate::system::git;

pub struct Read {
    /// None if nothing was ever said in the session.
    pub converted: Option<Converted>,
    pub damage: Vec<anyhow::Error>,
}

pub struct Converted {
    pub session: Imported,
    pub ended: Time,
}

pub fn read(found: &Found, home: &Path, content: bool) -> Result<Read> {
    let Found { adapter, importer, session } = found;
    check_id(&session.id).with_context(|| session.path.display().to_string())?;
    let mut past = Past::default();
    (importer.read)(session, &mut past)
        .with_context(|| format!("{} session {}", adapter.title, session.id))?;

    let mut damage = Vec::new();
    for (path, &lines) in &past.damaged {
        damage.push(anyhow!("{}: skipped {}", path.display(), plural(lines, "damaged line")));
    }
    past.agents.retain(|id, _| id.as_deref().is_none_or(|id| check_id(id).is_ok()));
    let Some((began, ended)) = span(&past) else { return Ok(Read { converted: None, damage }) };

    let from =
        Origin { harness: adapter.name.to_owned(), root: session.id.clone(), ..Origin::default() };
    let main_cwd = past.agent(None).cwd.clone();
    let mut events = Vec::new();
    let mut transcripts = Vec::new();
    let mut edits = Vec::new();
    for (agent, mut past_agent) in past.agents {
        let own_cwd = past_agent.cwd.clone().or(main_cwd.clone());
        let mut latest = Time(0);
        for (at, call) in std::mem::take(&mut past_agent.file_calls) {
            let Some(cwd) = call.cwd.clone().or(own_cwd.clone()) else { continue };
            // An edit's time is part of its id.
            latest = at.max(latest.just_after());
            let call = FileCall { agent: agent.clone(), ..call };
            let call = EndedCall { at: latest, from: from.clone(), cwd, call };
            edits.push(call.to_event(home, &Copies::default()));
        }

        let branch = past_agent.branch.take();
        let (mut facts, entries) = past_agent.finish(agent.is_none(), (began, ended));
        let has_own_folder = agent.is_none() || own_cwd != main_cwd;
        if has_own_folder && let Some(checkout) = own_cwd.and_then(|cwd| checkout(cwd, branch)) {
            facts.push((began, Fact::Checkout(Some(checkout))));
        }
        transcripts.push((from.id(agent.as_deref()), entries));
        events.extend(
            facts.into_iter().map(|(at, fact)| Event::new(at, from.clone(), agent.clone(), fact)),
        );
    }

    let session =
        Imported::new(session.written_at, events, transcripts.into_iter(), edits, content)?;
    Ok(Read { converted: Some(Converted { session, ended }), damage })
}

/// When any of the session's agents was first and last at work.
fn span(past: &Past) -> Option<(Time, Time)> {
    let spans = past.agents.values().filter_map(PastAgent::span);
    let first = spans.clone().map(|(first, _)| first).min()?;
    let last = spans.map(|(_, last)| last).max()?;
    Some((first, last))
}

/// Today's branch says nothing of that day's, so only the branch that the harness noted counts.
fn checkout(cwd: String, branch: Option<String>) -> Option<Checkout> {
    match git::checkout(Path::new(&cwd)) {
        Some(found) => Some(Checkout { branch, head: None, ..found }),
        // The repository has gone since.
        None if branch.is_some() => Some(Checkout { folder: cwd, branch, ..Checkout::default() }),
        None => None,
    }
}
