//! Which of the changes during an edit tool's call are its own: those that its arguments account for.

use std::path::Path;

use anyhow::Result;
use subagents_core::event::{EditKind, FileEdit};
use subagents_harness::edits::{self, Claim};

use super::Recorder;
use super::calls::Call;
use super::change::Change;
use super::settle::Credit;
use crate::changes::disk::{self, Found};
use crate::changes::lines::diff;
use crate::changes::reported::{self, Copies, Edits};

/// A change, with the part of it that a claim accounts for.
struct Part {
    change: Change,
    /// The file before the change, before the claim's part, after that part, and after the change.
    versions: [Found; 4],
}

/// One change to a claim's file during its call.
struct Candidate<'a> {
    claim: &'a Claim,
    change: &'a Change,
    before: Found,
    after: Found,
    /// No other change was seen during the call.
    is_only_change: bool,
    /// No other write was seen either, even of the same bytes.
    is_only_write: bool,
}

impl Recorder {
    pub(super) fn credit_claims(&mut self, call: &Call, claims: &[Claim]) -> Result<Credit> {
        let mut credit = Credit::default();
        for claim in claims {
            let target = Path::new(claim.moved_to.as_ref().unwrap_or(&claim.path));
            let changes = self.changes_to(target, call, &credit);
            if changes.iter().all(|change| change.is_empty) {
                credit.taken.extend(changes.iter().map(|change| change.position));
                self.credit_unseen(call, claim, &mut credit)?;
                continue;
            }

            let source = self.changes_to(claim.path.as_ref(), call, &credit);
            let removal = source.iter().rfind(|change| change.file.kind == EditKind::Deleted);
            let removal = removal.filter(|removal| removal.path() != target);
            match self.own_part(claim, &changes, removal)? {
                Some(part) => {
                    credit.taken.extend(removal.map(|removal| removal.position));
                    self.split(claim, part, removal, &mut credit)?;
                }
                None => credit.unexplained.push(target.to_owned()),
            }
        }
        Ok(credit)
    }

    fn changes_to(&self, path: &Path, call: &Call, credit: &Credit) -> Vec<Change> {
        let is_open = |change: &&Change| {
            change.path() == path
                && change.has_suspect(call.id)
                && !credit.taken.contains(&change.position)
        };
        self.changes.values().filter(is_open).cloned().collect()
    }

    /// The file was not seen to change, as when the call was announced late. Then its word counts.
    fn credit_unseen(&mut self, call: &Call, claim: &Claim, credit: &mut Credit) -> Result<()> {
        let mut copies = Copies::default();
        for path in reported::paths_of(std::slice::from_ref(claim)) {
            if let Some(state) = call.before.get(&path) {
                copies.before.insert(path.clone(), self.store.found(state)?);
            }
            if let Some(state) = self.store.known.get(&path).map(|known| known.state.clone()) {
                copies.after.insert(path, self.store.found(&state)?);
            }
        }
        let mut edits = Edits::default();
        edits.add_claim(claim, &copies);
        credit.files.extend(edits.files.into_iter().map(|file| (call.roots[0].clone(), file)));
        credit.texts.append(&mut edits.texts);
        Ok(())
    }

    /// `removal` is the change at the old path of a file that the claim moves.
    fn own_part(
        &mut self,
        claim: &Claim,
        changes: &[Change],
        removal: Option<&Change>,
    ) -> Result<Option<Part>> {
        let is_only_write =
            changes.iter().map(|change| change.writes).sum::<Option<u32>>() == Some(1);
        let real: Vec<_> = changes.iter().filter(|change| !change.is_empty).collect();

        let mut parts = Vec::new();
        for &change in &real {
            let (before, after) =
                self.store.ends_of(&removal.unwrap_or(change).file, &change.file)?;
            let is_only_change = real.len() == 1;
            let candidate =
                Candidate { claim, change, before, after, is_only_change, is_only_write };
            if candidate.is_all_own() {
                let Candidate { before, after, .. } = candidate;
                let versions = [before.clone(), before, after.clone(), after];
                return Ok(Some(Part { change: change.clone(), versions }));
            }
            parts.extend(candidate.into_part());
        }
        Ok(parts.into_iter().min_by_key(|(growth, _)| *growth).map(|(_, part)| part))
    }

    /// Credits a claim's part of a change. What came before and after it stay changes of their own.
    fn split(
        &mut self,
        claim: &Claim,
        part: Part,
        removal: Option<&Change>,
        credit: &mut Credit,
    ) -> Result<()> {
        let Part { change, versions: [before, old, new, after] } = part;
        let path = change.path();
        let room = change.room / 3;
        credit.taken.push(change.position);

        let mut own = disk::describe(path, removal.map(Change::path), &old, &new);
        own.position = Some(change.position + room);
        own.untouched = claim.untouched(old.bytes());
        if own.from.is_some() || old != new || !own.has_versions() {
            credit.files.push((change.root.clone(), own));
            credit.texts.extend([old.bytes().to_vec(), new.bytes().to_vec()]);
        }

        if removal.is_some()
            && let (overwritten, _) = self.store.ends_of(&change.file, &change.file)?
            && overwritten != Found::Absent
        {
            let deletion = disk::describe(path, None, &overwritten, &Found::Absent);
            credit.files.push((
                change.root.clone(),
                FileEdit { position: Some(change.position), ..deletion },
            ));
        }

        let earlier = removal.is_none().then_some((change.position, before, old));
        for (position, from, to) in
            earlier.into_iter().chain([(change.position + 2 * room, new, after)])
        {
            if from != to {
                let writes = change.writes.map(|writes| writes.saturating_sub(1));
                let file = disk::describe(path, None, &from, &to);
                credit.rest.push((
                    Change { position, room, file, writes, ..change.clone() },
                    from,
                    to,
                ));
            }
        }
        Ok(())
    }
}

impl Candidate<'_> {
    fn is_all_own(&self) -> bool {
        let is_opaque = [&self.before, &self.after]
            .iter()
            .any(|found| matches!(found.to_file(), edits::File::Unread(_)));
        self.fits_exactly() && !self.has_unseen_start()
            || self.is_alone() && (self.is_only_write || is_opaque)
    }

    /// The claim's part, and by how much it makes the rest of the change grow. A part that is
    /// really in this change makes the rest shrink.
    fn into_part(self) -> Option<(isize, Part)> {
        // One write of a whole file leaves exactly the text of its claim.
        let is_anothers =
            self.is_for_whole_file() && !self.is_only_change && self.change.writes == Some(1);
        if self.change.writes == Some(0) || is_anothers {
            return None;
        }

        let (old, new) = reported::resolve(self.claim, &self.before, &self.after);
        let is_unknown = [&old, &new].iter().any(|found| matches!(found, Found::Unread(_)));
        // A claim that does not say what it does takes whatever it is shown.
        let is_guess = old == self.before
            && (new == self.after && !self.is_alone() || self.has_unseen_start());
        let growth = distance(&new, &self.after) - distance(&self.before, &self.after);
        let is_here =
            self.is_only_change || old == self.before && new != self.before && growth <= 0;
        if is_unknown || is_guess || !is_here {
            return None;
        }
        let versions = [self.before, old, new, self.after];
        Some((growth, Part { change: self.change.clone(), versions }))
    }

    fn fits_exactly(&self) -> bool {
        self.claim.is_all_of(&self.before.to_file(), &self.after.to_file())
    }

    fn is_for_whole_file(&self) -> bool {
        !matches!(self.claim.change, edits::Change::Replace(_))
    }

    /// Whether nothing shows that anyone else wrote the file during the call.
    fn is_alone(&self) -> bool {
        self.is_only_change && !self.change.is_blurred() && self.after != Found::Absent
    }

    /// A claim for a whole file fits whatever an unseen write put there just before it.
    fn has_unseen_start(&self) -> bool {
        self.is_for_whole_file()
            && self.before != Found::Absent
            && (self.fits_exactly() && self.change.is_blurred() || self.change.writes > Some(2))
    }
}

fn distance(one: &Found, other: &Found) -> isize {
    diff::regions(one.bytes(), other.bytes()).iter().map(|region| region.size().cast_signed()).sum()
}
