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
        let mut best: Option<(isize, Part)> = None;
        for &change in &real {
            let (before, after) =
                self.store.ends_of(&removal.unwrap_or(change).file, &change.file)?;
            // A removal is not counted as a write.
            let is_alone = real.len() == 1 && change.writes <= Some(1) && after != Found::Absent;
            let is_opaque = [&before, &after]
                .iter()
                .any(|found| matches!(found.to_file(), edits::File::Unread(_)));
            let is_whole = claim.is_all_of(&before.to_file(), &after.to_file());
            // A claim for a whole file fits whatever an unseen write put there just before it.
            let is_for_whole_file = !matches!(claim.change, edits::Change::Replace(_));
            let has_unseen_start = is_for_whole_file
                && before != Found::Absent
                && (is_whole && change.is_blurred() || change.writes > Some(2));
            if is_whole && !has_unseen_start || is_alone && (is_only_write || is_opaque) {
                let versions = [before.clone(), before, after.clone(), after];
                return Ok(Some(Part { change: change.clone(), versions }));
            }
            // One write of a whole file leaves exactly the text of its claim.
            let is_anothers = is_for_whole_file && real.len() > 1 && change.writes == Some(1);
            if change.writes == Some(0) || is_anothers {
                continue;
            }

            let (old, new) = reported::resolve(claim, &before, &after);
            let is_unknown = [&old, &new].iter().any(|found| matches!(found, Found::Unread(_)));
            // A claim that does not say what it does takes whatever it is shown.
            let is_guess = old == before && (new == after && !is_alone || has_unseen_start);
            let distance_gained = distance(&new, &after) - distance(&before, &after);
            let is_here = real.len() == 1 || old == before && new != before && distance_gained <= 0;
            if !is_unknown
                && !is_guess
                && is_here
                && best.as_ref().is_none_or(|(least, _)| distance_gained < *least)
            {
                best = Some((
                    distance_gained,
                    Part { change: change.clone(), versions: [before, old, new, after] },
                ));
            }
        }
        Ok(best.map(|(_, part)| part))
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

        let (overwritten, _) = self.store.ends_of(&change.file, &change.file)?;
        if removal.is_some() && overwritten != Found::Absent {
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

fn distance(one: &Found, other: &Found) -> isize {
    diff::regions(one.bytes(), other.bytes()).iter().map(|region| region.size().cast_signed()).sum()
}
