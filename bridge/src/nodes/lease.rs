//! Links are up while some process has a lease: a shared lock that ends with that process.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use super::enrolled::{self, Node};
use super::state::{LinkState, Phase};
use crate::control::access;
use crate::system::{FileWatcher, System, clock, files, process, terminal};

/// How long a command waits for a link that is coming up.
const WAIT_FOR_LINK: Duration = Duration::from_secs(3);
const RESTART_AFTER: Duration = Duration::from_secs(1);

/// Each lease is a shared lock on this file.
pub(super) fn leases(system: System) -> PathBuf {
    system.paths.runtime().join("links.leases")
}

/// Locked by the one process that holds the links.
pub(super) fn holder(system: System) -> PathBuf {
    system.paths.runtime().join("links.lock")
}

/// Brings the links up until this command exits, and waits briefly for their news.
pub fn catch_up(system: System) {
    let mut nodes = enrolled::list(system).inspect_err(terminal::complain).unwrap_or_default();
    if nodes.is_empty() {
        return;
    }
    if let Err(error) = take(system) {
        terminal::complain(&anyhow::Error::from(error).context("cannot reach the nodes"));
        return;
    }
    clock::wait_until(WAIT_FOR_LINK, || {
        nodes.retain(|node| is_coming_up(system, node));
        nodes.is_empty()
    });
}

/// Whether the node's link has no holder yet, or has only just begun to connect.
fn is_coming_up(system: System, node: &Node) -> bool {
    let state = LinkState::of(system, &node.name);
    match state.phase() {
        None => true,
        Some(Phase::Connecting) => system.now().since(state.since) < WAIT_FOR_LINK,
        Some(Phase::Online | Phase::Offline) => false,
    }
}

/// Waits for the link to a node that is no longer enrolled to close.
pub fn await_release(system: System, name: &str) {
    clock::wait_until(WAIT_FOR_LINK, || LinkState::of(system, name).phase().is_none());
}

/// Keeps the links up while this process runs, even if nodes are added or a holder dies.
pub fn keep_links_up(system: System) {
    // The path is remembered from this first call, before an upgrade can replace the program.
    process::own_program();
    thread::spawn(move || {
        wait_for_a_node(system);
        loop {
            let _ = take(system);
            thread::sleep(RESTART_AFTER);
            // This blocks for as long as the holder lives.
            let _ = files::open_append(&holder(system)).and_then(|file| file.lock());
        }
    });
}

fn wait_for_a_node(system: System) {
    let (mut watcher, woken) = FileWatcher::with_channel();
    watcher.watch([system.paths.control()]);
    loop {
        let has_node = enrolled::list(system).is_ok_and(|nodes| !nodes.is_empty());
        if has_node || woken.recv().is_err() {
            return;
        }
    }
}

/// Takes a lease for the rest of this process's life, and starts a holder if there is none.
fn take(system: System) -> io::Result<()> {
    static LEASE: OnceLock<File> = OnceLock::new();
    let lease = files::open_append(&leases(system))?;
    lease.lock_shared()?;
    let _ = LEASE.set(lease);

    let has_holder = files::try_lock(&holder(system))?.is_none();
    if has_holder {
        return Ok(());
    }

    let mut command = Command::new(process::own_program());
    command.args(["node", "hold"]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // The holder serves all commands, so it must not inherit an agent's variables or a key.
    for variable in access::agent_variables().chain([access::KEY_VARIABLE]) {
        command.env_remove(variable);
    }
    let mut holder = command.spawn()?;
    thread::spawn(move || holder.wait());
    Ok(())
}
