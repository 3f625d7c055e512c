//! Which changes git made, by moving text that already existed.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::Recorder;
use super::calls::Call;
use super::versions::Observed;
use crate::changes::commands::{How, Write};
use crate::changes::disk::Found;
use crate::system::git;

impl Recorder {
    /// Git made a change if it was writing files at that moment, and holds the new text.
    pub(super) fn made_by_git(&self, all: &[Observed]) -> HashSet<PathBuf> {
        let mut by_git = HashSet::new();
        let mut objects: HashMap<&Path, git::Objects> = HashMap::new();
        for observed in
            all.iter().filter(|observed| observed.is_wanted && self.may_be_git(observed))
        {
            let Some(checkout) = self.checkouts.holding(&observed.path) else { continue };
            let Some(repository) = &checkout.repository else { continue };
            if !objects.contains_key(&*checkout.root) {
                objects.extend(
                    repository.git.objects().ok().map(|running| (&*checkout.root, running)),
                );
            }
            let is_gits =
                match (&observed.after, objects.get_mut(&*checkout.root), &repository.base) {
                    (Found::File(content), Some(objects), Some(base)) => {
                        objects.has_text(&content.bytes, base).unwrap_or(false)
                    }
                    (Found::File(_), ..) => false,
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
