//! A relay that an upgrade has left behind cannot read the newer hooks' facts, so it makes way.
//! Every release's relay runs the installed `compact` soon after an event. A newer `compact` ends
//! the old relay, and the sidebar then starts the new relay.

use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::system::process;
use crate::zellij::Server;

/// The build of the relay that runs `compact`. The earliest releases do not set it.
const BUILD_VARIABLE: &str = "ZELLIJ_SUBAGENTS_RELAY_BUILD";

/// Whatever is now at the path by which the sidebar started us. That may be a link that has moved.
pub(super) fn installed_program() -> Command {
    let path = std::env::args_os().next().unwrap_or_else(|| process::own_program().into());
    let mut command = Command::new(path);
    command.env(BUILD_VARIABLE, process::own_build());
    command
}

/// If a relay of another build started this process, ends that relay.
pub fn end_outdated() {
    if std::env::var(BUILD_VARIABLE).is_ok_and(|build| build == process::own_build()) {
        return;
    }
    let parent = std::os::unix::process::parent_id();
    let is_relay = process::arguments(parent).get(1).is_some_and(|command| command == "relay");
    if is_relay && Server::above().is_some_and(|server| server.started_for_plugin(parent)) {
        let _ = kill(Pid::from_raw(parent.cast_signed()), Signal::SIGTERM);
    }
}
