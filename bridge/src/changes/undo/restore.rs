//! What a restore makes of one file.

use anyhow::{Result, bail};
use subagents_core::event::EditKind;

use super::conflict;
use super::file::{Outcome, Task};
use crate::changes::chain::Author;
use crate::changes::discarded::{self, Copies};
use crate::changes::disk::Content;
use crate::changes::lines::{Fates, Losses, SingleHunks};

/// Whose discarding a restore takes back.
#[derive(Clone, Copy, PartialEq)]
pub enum DiscardedBy {
    Others,
    Anybody,
}

impl Task<'_> {
    /// None if nothing of the wanted steps was thrown away.
    pub fn restore(&self, copies: &mut Copies, by: DiscardedBy) -> Result<Option<Outcome>> {
        let mut losses = discarded::to_restore(self.woven, copies, |number| self.wants(number))?;
        losses.retain(|(number, _), discard| {
            let author = self.step(*number).by.agent();
            by == DiscardedBy::Anybody
                || !author.is_some_and(|agent| self.step(*discard).may_be_discard_by(agent))
        });
        let deletions = self.woven.deletions();
        let fates = Fates::of(&self.woven.weave, &deletions);
        let deletion = fates.deletion().map(|number| self.step(number));
        let is_gone_by_choice = deletion.is_none_or(|deletion| {
            losses.keys().all(|(number, _)| self.step(*number).by == deletion.by)
        });
        if losses.is_empty() || self.current.is_none() && is_gone_by_choice {
            return Ok(None);
        }
        if deletion.is_none() && losses.values().any(|step| deletions.contains(step)) {
            self.refuse_another_file()?;
        }

        // Of two tries at the same lines that were both thrown away, the later comes back.
        let recover = |singles: SingleHunks| fates.recover(&singles).map(|found| (found, singles));
        let recovered =
            recover(losses.keys().copied().collect()).or_else(|_| recover(latest(&losses)));
        let ((next, steps), singles) = match recovered {
            Ok(recovered) => recovered,
            Err(found) => bail!(conflict::of_restore(self, &found)?),
        };

        let last = self.births_and_deaths().next().filter(|number| steps.contains(number));
        let is_deleted = last.is_some_and(|last| self.step(last).file.after.is_none());
        if is_deleted && !next.text().is_empty() {
            return Err(self.changed_since("changed", self.woven.steps.last())?);
        }
        let mode = self.or_last_mode(self.current.as_ref().map(|current| current.mode));
        let content = (!is_deleted).then(|| Content { bytes: next.text().to_vec(), mode });
        if content == *self.current {
            return Ok(None);
        }
        let builds_on = steps.into_iter().filter(|number| !self.wants(*number)).collect();
        let path = self.path.to_owned();
        Ok(Some(Outcome { path, content, singles, builds_on, ..Outcome::default() }))
    }

    /// Fails if the file that has taken a deleted file's place is none of that file's own versions.
    fn refuse_another_file(&self) -> Result<()> {
        let steps = &self.woven.steps;
        let Some(number) = steps.iter().rposition(|step| step.file.kind == EditKind::Created)
        else {
            return Ok(());
        };
        let creation = &steps[number];
        let mut earlier = steps[..number].iter().flat_map(|step| step.file.versions());
        if matches!(creation.by, Author::Git | Author::Undo(_))
            || earlier.any(|version| Some(version) == creation.file.after.as_ref())
        {
            return Ok(());
        }
        Err(self.changed_since("created again", Some(creation))?)
    }
}

/// The hunks that the last of the discarding steps threw away.
fn latest(losses: &Losses) -> SingleHunks {
    let last = losses.values().max();
    losses.iter().filter(|(_, step)| Some(*step) == last).map(|(hunk, _)| *hunk).collect()
}
