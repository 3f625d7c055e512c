//! Which call threw a file's uncommitted work away, if any did.

use std::mem::take;
use std::path::Path;

use subagents_core::AgentId;

use super::Recorder;
use super::calls::Call;
use super::commands::BRIEF;
use super::versions::Observed;
use crate::changes::commands::How;
use crate::changes::discarded::{self, Suspicion};
use crate::changes::disk::Found;
use crate::changes::paths::to_text;
use crate::changes::spool;
use crate::changes::spool::note::{Action, Caller};

impl Recorder {
    /// Notes a change on each running call that says it discards that file. Gives the agents that
    /// do so with git.
    pub(super) fn suspect_discard(
        &mut self,
        observed: &Observed,
        position: i64,
        has_git: bool,
    ) -> Vec<AgentId> {
        let path = &observed.path;
        let is_reset = |call: &&Call| has_git && resets(call, path);
        let says_so =
            |call: &&Call| is_reset(call) || observed.after == Found::Absent && removes(call, path);
        let calls: Vec<_> = self.calls_of(observed).filter(says_so).collect();
        let resetting =
            calls.iter().copied().filter(is_reset).filter_map(|call| call.caller.as_ref());
        let discarders = resetting.map(Caller::id).collect();
        let agents: Vec<_> =
            calls.iter().map(|call| call.caller.as_ref().map(Caller::id)).collect();
        let is_sure = agents.iter().all(|agent| *agent == agents[0]);
        for id in Vec::from_iter(calls.iter().map(|call| call.id)) {
            if let Some(call) = self.calls.get_mut(id) {
                call.discards.push(Suspicion { path: to_text(path), position, is_sure });
            }
        }
        discarders
    }

    /// For a call that has ended. One that was denied has discarded nothing.
    pub(super) fn warn_of_discards(&mut self, call: &mut Call) {
        let mut suspicions = take(&mut call.discards);
        let (Some(caller), Some(end)) = (&call.caller, &call.end) else { return };
        if suspicions.is_empty() || !call.may_be_credited() {
            return;
        }
        // In the middle of a long call, a person may as well have run git.
        for Suspicion { position, is_sure, .. } in &mut suspicions {
            *is_sure &= (*position - call.started_at).min(end.ended_at - *position) < BRIEF;
        }
        let warned = discarded::warn(self.system, self.store.stored(), caller.id(), &suspicions);
        if let Err(error) = warned {
            spool::count_lost(self.system, "Recorder", &error);
        }
    }

    pub(super) fn end_warnings(&mut self) {
        let paths = take(&mut self.paths_read);
        let paths: Vec<_> = paths.iter().map(String::as_str).collect();
        if !paths.is_empty()
            && let Err(error) = discarded::end_warnings(self.system, self.store.stored(), &paths)
        {
            spool::count_lost(self.system, "Recorder", &error);
        }
    }
}

fn resets(call: &Call, path: &Path) -> bool {
    let Action::Command { effects, .. } = &call.action else { return false };
    effects.discards.iter().any(|below| path.starts_with(below))
}

/// A move removes its source too, and loses nothing.
fn removes(call: &Call, path: &Path) -> bool {
    let is_moved = |how: &How| matches!(how, How::MoveFrom(from) if path.starts_with(from));
    call.is_edit() && call.names(path)
        || call.writes_to(path).any(|write| write.how == How::Remove)
            && !call.writes().iter().any(|write| is_moved(&write.how))
}
