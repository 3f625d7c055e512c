//! An `mv` is seen as a removal and a new file. A command is credited with both or with neither, since
//! the new file alone would make it the author of every line.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use subagents_core::event::{EditKind, FileEdit};

use super::calls::Call;
use super::change::Change;
use super::settle::Credit;
use super::store::Store;
use crate::changes::commands::{How, Write};
use crate::changes::disk::{self, Found};
use crate::changes::lines::diff;

/// Each file's changes, in order.
pub type ByPath<'a> = BTreeMap<&'a Path, Vec<&'a Change>>;

/// `seen` has the changes to the files that a command names, and `own` those that seem to be its own.
pub fn keep_whole<'a>(call: &Call, seen: &ByPath<'a>, own: &mut ByPath<'a>) {
    for (&path, changes) in seen {
        if target_of(call, path).is_some_and(|target| !seen.contains_key(&*target))
            && !is_temporary(call, path, changes)
        {
            own.remove(path);
        }

        let Some(source) = source_of(call, path) else { continue };
        let Some((&source, of_source)) = seen.get_key_value(&*source) else {
            if !is_temporary(call, &source, &[]) {
                own.remove(path);
            }
            continue;
        };
        if is_temporary(call, source, of_source) {
            continue;
        }

        let is_own = |path: &Path| own.get(path).is_some_and(|changes| !changes.is_empty());
        let is_also_edited = call.writes_to(source).chain(call.writes_to(path)).count() > 2;
        if is_also_edited && is_own(source) && is_own(path) {
            continue;
        }
        own.remove(source);
        own.remove(path);
        if call.may_be_credited()
            && let Some((removal, arrival)) = with_same_text(of_source, changes)
        {
            own.insert(source, vec![removal]);
            own.insert(path, vec![arrival]);
        }
    }
}

/// Whether the file came only during the call.
fn is_temporary(call: &Call, path: &Path, changes: &[&Change]) -> bool {
    match changes.iter().find(|change| !change.is_empty) {
        Some(first) => first.file.kind == EditKind::Created,
        None => {
            changes.iter().any(|change| change.file.after.is_none())
                || call.writes_to(path).any(Write::replaces_text)
        }
    }
}

/// The source's removal, and the change by which the target got the text that the source had then.
fn with_same_text<'a>(
    of_source: &[&'a Change],
    of_target: &[&'a Change],
) -> Option<(&'a Change, &'a Change)> {
    let removal = of_source.iter().rfind(|change| change.file.kind == EditKind::Deleted)?;
    let has_its_text = |change: &&&Change| match (&removal.file.before, &change.file.after) {
        (Some(moved), Some(arrived)) => moved.sha256 == arrived.sha256,
        // Neither text was kept.
        (None, None) => change.file.kind != EditKind::Deleted,
        _ => false,
    };
    Some((removal, of_target.iter().find(has_its_text)?))
}

fn source_of(call: &Call, target: &Path) -> Option<PathBuf> {
    moves(call).find_map(|(from, to)| rebased(target, to, from))
}

fn target_of(call: &Call, source: &Path) -> Option<PathBuf> {
    moves(call).find_map(|(from, to)| rebased(source, from, to))
}

/// From where to where the command moves a file or a folder.
fn moves(call: &Call) -> impl Iterator<Item = (&Path, &Path)> {
    call.writes().iter().filter_map(|write| match &write.how {
        How::MoveFrom(from) => Some((from.as_path(), write.path.as_path())),
        _ => None,
    })
}

/// A path at or below `old`, as it is at or below `new`.
fn rebased(path: &Path, old: &Path, new: &Path) -> Option<PathBuf> {
    Some(new.iter().chain(path.strip_prefix(old).ok()?).collect())
}

impl Credit {
    /// Makes one rename of the removal and the new file that an `mv` is seen as.
    pub fn join_renames(&mut self, store: &mut Store, call: &Call) -> Result<()> {
        let mut index = 0;
        while let Some((root, target)) = self.files.get(index).cloned() {
            index += 1;
            let is_source = |file: &FileEdit| {
                file.kind == EditKind::Deleted
                    && source_of(call, target.path.as_ref())
                        .is_some_and(|path| path == Path::new(&file.path))
            };
            let Some(at) =
                self.files.iter().position(|(other, file)| *other == root && is_source(file))
            else {
                continue;
            };
            let (moved, after) = store.ends_of(&self.files[at].1, &target)?;
            let (overwritten, _) = store.ends_of(&target, &target)?;
            // A file that is much like the one it replaces is that file's next version.
            if after == Found::Absent || are_alike(&overwritten, &after) {
                continue;
            }

            let path = Path::new(&target.path);
            let rename = disk::describe(path, Some(self.files[at].1.path.as_ref()), &moved, &after);
            self.files[index - 1].1 =
                FileEdit { position: target.position.map(|position| position + 1), ..rename };
            if overwritten == Found::Absent {
                self.files.remove(at);
                index -= usize::from(at < index);
            } else {
                let deletion = disk::describe(path, None, &overwritten, &Found::Absent);
                self.files[at].1 = FileEdit { position: target.position, ..deletion };
            }
        }
        Ok(())
    }
}

/// Whether most lines of one file are still in the other.
fn are_alike(old: &Found, new: &Found) -> bool {
    let lines = diff::lines(old.bytes()).len();
    let removed: usize =
        diff::regions(old.bytes(), new.bytes()).iter().map(|region| region.old.len()).sum();
    2 * removed < lines
}
