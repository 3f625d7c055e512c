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
use crate::changes::{self, spool::Ended};
use crate::system::git;

pub struct Read {
    /// None if nothing was ever said in it.
    pub imported: Option<(Imported, Time)>,
    pub damage: Vec<anyhow::Error>,
}

pub fn read(found: &Found, home: &Path, content: bool) -> Result<Read> {
    let (Found { adapter, importer, session }, mut past) = (found, Past::default());
    check_id(&session.id).with_context(|| session.path.display().to_string())?;
    (importer.read)(session, &mut past)
        .with_context(|| format!("{} session {}", adapter.title, session.id))?;
    let damaged = |(path, lines): (std::path::PathBuf, _)| {
        anyhow!("{}: skipped {}", path.display(), plural(lines, "damaged line"))
    };
    let damage = std::mem::take(&mut past.damaged).into_iter().map(damaged).collect();
    past.agents.retain(|id, _| id.iter().all(|id| check_id(id).is_ok()));
    let spans = past.agents.values().filter_map(PastAgent::span);
    let Some(span) = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) else {
        return Ok(Read { imported: None, damage });
    };

    let from =
        Origin { harness: adapter.name.to_owned(), root: session.id.clone(), ..Origin::default() };
    let main_cwd = past.agent(None).cwd.clone();
    let (mut events, mut transcripts, mut edits) = (Vec::new(), Vec::new(), Vec::new());
    for (agent, mut past_agent) in past.agents {
        let (own_cwd, mut latest) = (past_agent.cwd.clone().or(main_cwd.clone()), Time(0));
        for (at, call) in std::mem::take(&mut past_agent.file_calls) {
            let Some(cwd) = call.cwd.clone().or(own_cwd.clone()) else { continue };
            // An edit's time is part of its id.
            latest = at.max(latest.just_after());
            let call = FileCall { agent: agent.clone(), ..call };
            edits.push(changes::edit_from_transcript(
                home,
                &Ended { at: latest, from: from.clone(), cwd, call },
            ));
        }
        let has_own_folder = agent.is_none() || own_cwd != main_cwd;
        let checkout = own_cwd
            .filter(|_| has_own_folder)
            .and_then(|cwd| checkout(cwd, past_agent.branch.take()));
        let (mut facts, entries) = past_agent.finish(agent.is_none(), span);
        facts.extend(checkout.map(|it| (span.0, Fact::Checkout(Some(it)))));
        transcripts.push((from.id(agent.as_deref()), entries));
        events.extend(
            facts.into_iter().map(|(at, fact)| Event::new(at, from.clone(), agent.clone(), fact)),
        );
    }
    let imported =
        Imported::new(session.written_at, events, transcripts.into_iter(), edits, content)?;
    Ok(Read { imported: Some((imported, span.1)), damage })
}

/// Today's branch says nothing of that day's, so only the harness's note of it counts.
fn checkout(cwd: String, branch: Option<String>) -> Option<Checkout> {
    let gone = || branch.is_some().then(|| Checkout { folder: cwd.clone(), ..Checkout::default() });
    let found = git::checkout(Path::new(&cwd)).or_else(gone)?;
    Some(Checkout { branch, head: None, ..found })
}
