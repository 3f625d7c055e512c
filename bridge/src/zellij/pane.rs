//! Which pane a process is in, by its environment.

use std::env;
use std::process::Command;

use subagents_core::event::Origin;

use crate::system::process;

const SESSION: &str = "ZELLIJ_SESSION_NAME";
const PANE: &str = "ZELLIJ_PANE_ID";

/// The session and pane of this process, with no reporter.
pub fn here() -> Origin {
    from_variables(|name| env::var(name).ok())
}

/// A reporter in this pane.
pub fn origin(harness: &str, root: &str) -> Origin {
    Origin { harness: harness.to_owned(), root: root.to_owned(), ..here() }
}

/// The origin of a reporter in this pane that is not the harness itself, such as a script.
pub fn children_only_origin(harness: &str, root: &str) -> Origin {
    Origin { reports_children_only: true, ..origin(harness, root) }
}

/// None for a process that is exiting, whose variables can no longer be read.
pub fn of_process(pid: u32) -> Option<Origin> {
    let variables = process::environment(pid);
    if variables.is_empty() {
        return None;
    }
    Some(from_variables(|name| variables.get(name).cloned()))
}

fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Origin {
    let Some(session) = variable(SESSION).filter(|name| !name.is_empty()) else {
        return Origin::default();
    };
    let pane = variable(PANE).and_then(|id| id.trim().trim_start_matches("terminal_").parse().ok());
    Origin { session: Some(session), pane, ..Origin::default() }
}

pub fn is_inside() -> bool {
    env::var_os("ZELLIJ").is_some()
}

/// Has a command run as if in a session's first pane.
pub fn assign<'a>(command: &'a mut Command, session: &str) -> &'a mut Command {
    command.env(SESSION, session).env(PANE, "0")
}
