//! Which changes git made, by moving text that already existed.

use std::collections::HashSet;
use std::path::PathBuf;

use super::Recorder;
use super::calls::Call;
use super::versions::Observed;
use crate::changes::commands::{How, Write};
use crate::changes::disk::Found;

impl Recorder {
    /// Git made a change if it was writing files at that moment, and holds the new text.
    pub(super) fn made_by_git(&mut self, all: &[Observed]) -> HashSet<PathBuf> {
        let mut by_git = HashSet::new();
        for observed in all {
            if !observed.is_wanted || !self.may_be_git(observed) {
                continue;
            }
            let Some(repository) = self.checkouts.repository_of(&observed.path) else { continue };
            let is_gits = match (&observed.after, &repository.base) {
                (Found::File(content), Some(base)) => {
                    repository.objects.has_text(&content.bytes, base).unwrap_or(false)
                }
                (Found::File(_), None) => false,
                _ => true,
            };
            if is_gits {
                by_git.insert(observed.path.clone());
            }
        }
        by_git
    }

    fn may_be_git(&self, observed: &Observed) -> bool {
        let Observed { path, trace, after, .. } = observed;
        let is_removal = *after == Found::Absent;
        // `git mv` and `git rm` are the agent's own edits.
        let may_be_this = |write: &Write| match write.how {
            How::Remove => is_removal,
            How::MoveFrom(_) => !is_removal,
            _ => trace.is_timed && !is_removal,
        };
        let is_named = self.calls_of(observed).any(|call| call.writes_to(path).any(may_be_this));
        // `git clean` takes no lock, and a scan sees none.
        let is_gits_command =
            (is_removal || trace.is_timed) && self.calls_of(observed).any(Call::moves_git);
        !is_named && (trace.has_event_by_git && !trace.has_other_event || is_gits_command)
    }
}
