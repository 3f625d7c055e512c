//! One past session, from the harness's files to what the history stores.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use subagents_core::Time;
use subagents_core::event::{Event, Fact, Origin};
use subagents_core::text::plural;
use subagents_harness::check_id;
use subagents_harness::edits::{FileCall, StatedDiff};
use subagents_harness::past::gaps::Gap;
use subagents_harness::past::{Past, PastAgent, Place};
use subagents_history::Imported;

use super::Found;
use super::checkouts::Checkouts;
use crate::changes::reported::{Copies, EndedCall};

pub struct Read {
    /// None if nothing was ever said in the session.
    pub converted: Option<Converted>,
    pub damage: Vec<anyhow::Error>,
    pub gaps: BTreeSet<Gap>,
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
    past.agents.retain(|id, agent| {
        let checked = id.as_deref().map_or(Ok(()), check_id);
        if checked.is_err() && agent.span().is_some() {
            damage.push(anyhow!("{}: skipped a child with an unusable id", session.path.display()));
        }
        checked.is_ok()
    });
    let mut gaps = std::mem::take(&mut past.gaps);
    gaps.extend(session.gap);
    let Some((began, ended)) = span(&past) else {
        return Ok(Read { converted: None, damage, gaps });
    };

    let from =
        Origin { harness: adapter.name.to_owned(), root: session.id.clone(), ..Origin::default() };
    let mut checkouts = Checkouts::new(home, ended);
    let mains_checkouts = checkouts.changes(&main_places(&mut past, began));
    let main_cwd = past.agent(None).cwd.clone();
    let mut gone = BTreeSet::new();
    let mut events = Vec::new();
    let mut transcripts = Vec::new();
    let mut edits = Vec::new();
    for (agent, mut past_agent) in past.agents {
        let own_cwd = past_agent.cwd.clone().or(main_cwd.clone());
        let mut latest = Time(0);
        for (at, mut call) in std::mem::take(&mut past_agent.file_calls) {
            let Some(cwd) = call.cwd.clone().or(own_cwd.clone()) else { continue };
            for claim in call.claims.iter_mut().filter(|claim| claim.stated.is_none()) {
                claim.stated = StatedDiff::of_replacement(claim);
            }
            // An edit's time is part of its id.
            latest = at.max(latest.just_after());
            let call = FileCall { agent: agent.clone(), ..call };
            let call = EndedCall { at: latest, from: from.clone(), cwd, call };
            edits.push(call.to_event(home, &Copies::default()));
        }

        let changes = match agent {
            None if matches!(mains_checkouts[..], [(_, None)]) => Vec::new(),
            None => mains_checkouts.clone(),
            Some(_) if own_cwd == main_cwd && past_agent.branch.is_none() => Vec::new(),
            Some(_) => checkouts.changes(&past_agent.places(began)),
        };
        // A child with no checkout of its own has its parent's.
        let is_inherited = agent.is_some() && changes == mains_checkouts;
        if past_agent.is_gone {
            gone.insert(from.id(agent.as_deref()));
        }

        let (mut facts, entries) = past_agent.finish(agent.is_none(), (began, ended));
        if !is_inherited {
            facts.extend(changes.into_iter().map(|(at, checkout)| (at, Fact::Checkout(checkout))));
        }
        transcripts.push((from.id(agent.as_deref()), entries));
        events.extend(
            facts.into_iter().map(|(at, fact)| Event::new(at, from.clone(), agent.clone(), fact)),
        );
    }

    let mut session =
        Imported::new(session.written_at, events, transcripts.into_iter(), edits, content)?;
    session.gone = gone;
    Ok(Read { converted: Some(Converted { session, ended }), damage, gaps })
}

/// A main agent whose files do not say where it worked takes the first place of a child's.
fn main_places(past: &mut Past, began: Time) -> Vec<Place> {
    if past.agent(None).cwd.is_none()
        && let Some(place) = past.agents.values().flat_map(|child| child.places(began)).next()
    {
        past.agent(None).work_in(began, &place.cwd, place.branch.as_deref());
    }
    past.agent(None).places(began)
}

/// When any of the session's agents was first and last at work.
fn span(past: &Past) -> Option<(Time, Time)> {
    let spans = past.agents.values().filter_map(PastAgent::span);
    let first = spans.clone().map(|(first, _)| first).min()?;
    let last = spans.map(|(_, last)| last).max()?;
    Some((first, last))
}
