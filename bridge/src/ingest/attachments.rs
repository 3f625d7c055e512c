//! A conversation that a daemon runs, while terminals attach to it and leave it. No hook tells of that.

use subagents_harness::{Adapter, Attachments};

use crate::adapters;
use crate::ingest::{hook, locate};
use crate::system::{FileWatcher, System};

/// Keeps the conversation of a harness's process under the pane that has it open. Returns at once
/// if the process is no daemon's.
pub fn follow(system: System, adapter: &'static Adapter, process: u32) {
    let Some(Attachments { files, conversation, .. }) = adapter.attachments else { return };
    if !locate::is_in_daemon(adapter) {
        return;
    }
    let environment = adapters::environment(system);
    let (mut watcher, changes) = FileWatcher::with_channel();
    watcher.watch(files(&environment, process));

    let mut reported = None;
    // The daemon stops before its sessions do.
    while changes.recv().is_ok() && locate::is_in_daemon(adapter) {
        let Some(root) = conversation(&environment, process) else { continue };
        let client =
            locate::daemons_client(system, adapter, &root, process).map(|client| client.pid);
        if reported.replace(client) != Some(client) {
            hook::locate_again(system, adapter, &root);
        }
    }
}

/// Blocks until a terminal is attached to a daemon's process.
pub fn wait_for_terminal(system: System, attachments: Attachments, process: u32) {
    let environment = adapters::environment(system);
    let (mut watcher, changes) = FileWatcher::with_channel();
    watcher.watch((attachments.files)(&environment, process));
    while !(attachments.is_attached)(&environment, process) && changes.recv().is_ok() {}
}
