//! Where rollouts are. A thread has one, and one more for each time that it was rewound:
//! `rollout-TIME-THREAD.jsonl`, and then `rollout-TIME-THREAD_ROLLOUT.jsonl`.

use std::path::{Path, PathBuf};

use crate::past::{Walk, file_name, has_json_lines, plain_name};

const ARCHIVE: &str = "archived_sessions";
const FOLDERS: [&str; 2] = ["sessions", ARCHIVE];

pub fn all(home: &Path) -> Walk {
    Walk::below(FOLDERS.map(|name| home.join(name))).keeping(has_json_lines)
}

pub fn home_of(rollout: &Path) -> Option<&Path> {
    rollout.ancestors().find(|above| FOLDERS.iter().any(|name| above.ends_with(name)))?.parent()
}

/// Where a rollout is once its thread has been archived.
pub fn archived(rollout: &Path) -> Option<PathBuf> {
    Some(home_of(rollout)?.join(ARCHIVE).join(rollout.file_name()?))
}

pub fn is_of_thread(path: &Path, thread: &str) -> bool {
    let after_id = file_name(path).and_then(|name| name.rsplit_once(&format!("-{thread}")));
    after_id.is_some_and(|(_, rest)| rest.starts_with(['.', '_']))
}

/// The id of a rollout that a rewind began. Such ids sort by time, and unlike the time in the name
/// they do not depend on the time zone.
pub fn rewind_id(path: &Path) -> Option<&str> {
    Some(plain_name(path)?.strip_suffix(".jsonl")?.rsplit_once('_')?.1)
}

/// Sorts one thread's rollouts, oldest first. One that is also archived or compressed is kept once.
pub fn in_order(mut rollouts: Vec<PathBuf>) -> Vec<PathBuf> {
    rollouts.sort_by_cached_key(|path| {
        (rewind_id(path).map(str::to_owned), file_name(path).map(str::to_owned))
    });
    rollouts.dedup_by(|later, earlier| plain_name(later) == plain_name(earlier));
    rollouts
}

/// The rollouts of a thread that came before this one.
pub fn before(rollout: &Path, thread: &str) -> Vec<PathBuf> {
    let Some(home) = home_of(rollout) else { return Vec::new() };
    let is_earlier =
        |path: &Path| is_of_thread(path, thread) && rewind_id(path) < rewind_id(rollout);
    in_order(all(home).keeping(is_earlier).files)
}
