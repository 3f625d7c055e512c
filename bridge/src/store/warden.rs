//! Starts the warden when agents begin to work, if the user has set limits or notifications.

use std::path::PathBuf;

use subagents_core::event::{Event, Fact, Status};

use crate::config::{Config, Stop};
use crate::system::{System, files, process};

pub fn lock_path(system: System) -> PathBuf {
    system.paths.runtime().join("warden.lock")
}

pub fn is_wanted(config: &Config) -> bool {
    config.stop != Stop::default() || config.notify.is_on()
}

/// Call it once the events are in the journal. A warden that is ending reads that once more.
pub(super) fn summon(system: System, events: &[Event]) {
    let begins_work = |event: &&Event| {
        matches!(
            event.fact,
            Fact::Start(_)
                | Fact::Prompt { .. }
                | Fact::Status(Status::Running)
                | Fact::Question(_)
        )
    };
    if let Some(event) = events.iter().find(begins_work)
        && !event.from.is_test()
        && !files::is_locked(&lock_path(system))
        && Config::load(system).is_ok_and(|config| is_wanted(&config))
    {
        let _ = process::spawn_detached(&["warden", "--since", &event.at.0.to_string()]);
    }
}
