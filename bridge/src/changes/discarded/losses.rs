//! Which of the agents' hunks in one file were thrown away, and are not safe in git.

use std::collections::BTreeSet;

use anyhow::Result;
use subagents_core::{AgentId, Time};
use subagents_history::STEP_ROOM;

use super::copies::{Copies, Holder};
use crate::changes::chain::{Step, Woven, hash_of};
use crate::changes::disk::{Content, Found};
use crate::changes::lines::{Fates, Losses, NextVersion, StepNumber};

/// What `restore` brings back of the wanted steps. A commit that was reset away counts as thrown away.
/// A stash that has only a part of what one step threw out does not hold that part back.
pub fn to_restore(
    woven: &Woven,
    copies: &mut Copies,
    is_wanted: impl Fn(StepNumber) -> bool,
) -> Result<Losses> {
    let unstashed = find(woven, copies, &is_wanted, |holder| holder != Holder::ResetCommit)?;
    let discards: BTreeSet<_> = unstashed.into_values().collect();
    let mut losses = find(woven, copies, &is_wanted, |holder| holder == Holder::Commit)?;
    losses.retain(|_, step| discards.contains(step));
    Ok(losses)
}

/// Each agent of which git has no copy of some work that others threw away, with the step that did.
pub fn to_warn_of<'w>(woven: &'w Woven, copies: &mut Copies) -> Result<Vec<(AgentId, &'w Step)>> {
    let author = |number: StepNumber| woven.steps[number].by.agent();
    let mut losses = find(woven, copies, |number| author(number).is_some(), |_| true)?;
    // An agent's work can be back as part of a line that another's restore brought.
    let deletions = woven.deletions();
    let fates = Fates::of(&woven.weave, &deletions);
    for agent in BTreeSet::from_iter(losses.keys().map(|(step, _)| author(*step))) {
        let own = losses.keys().copied().filter(|(step, _)| author(*step) == agent).collect();
        if fates.recover(&own).is_ok_and(|(next, _)| next.text() == woven.weave.text()) {
            losses.retain(|(step, _), _| author(*step) != agent);
        }
    }
    let pairs: BTreeSet<_> =
        losses.into_iter().filter_map(|((step, _), by)| Some((author(step)?, by))).collect();
    let pairs = pairs.into_iter().map(|(agent, by)| (agent, &woven.steps[by]));
    Ok(pairs.filter(|(agent, step)| !step.may_be_discard_by(*agent)).collect())
}

fn find(
    woven: &Woven,
    copies: &mut Copies,
    is_wanted: impl Fn(StepNumber) -> bool,
    counts: impl Fn(Holder) -> bool,
) -> Result<Losses> {
    let deletions = woven.deletions();
    let fates = Fates::of(&woven.weave, &deletions);
    // An agent's own deletion of a file is an edit like any other.
    let of_wanted = |mut losses: Losses| {
        losses.retain(|(step, _), by| {
            is_wanted(*step) && woven.steps[*step].by != woven.steps[*by].by
        });
        losses
    };
    let Some(((first, _), _)) = of_wanted(fates.losses([])).pop_first() else {
        return Ok(Losses::new());
    };

    let since = Time(woven.steps[first].position / STEP_ROOM);
    let Some(mut copies) = copies.of(&woven.steps, since)? else { return Ok(Losses::new()) };
    copies.retain(|(holder, _)| counts(*holder));
    let written = woven.weave.written_by(&is_wanted);
    let has_returns = written.iter().any(|line| line.ends_with(b"\r\n"));
    let files =
        copies.into_iter().map(|(_, found)| if has_returns { with_returns(found) } else { found });
    let files: Vec<_> = files.map(|found| (found.content().map(Content::version), found)).collect();
    let texts = files
        .iter()
        .map(|(version, found)| NextVersion::new(found.bytes().to_vec(), hash_of(version)));
    Ok(of_wanted(fates.losses(texts)))
}

/// Git may store a file without the carriage returns that it has on the disk.
fn with_returns(found: Found) -> Found {
    match found {
        Found::File(Content { bytes, mode }) if !bytes.contains(&b'\r') => {
            let lines: Vec<_> = bytes.split(|byte| *byte == b'\n').collect();
            Found::File(Content { bytes: lines.join(&b"\r\n"[..]), mode })
        }
        other => other,
    }
}
