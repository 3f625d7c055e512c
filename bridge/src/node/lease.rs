//! Links are up while some process has a lease: a shared lock that ends with that process.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{OnceLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use super::enrolled::{self, Node};
use super::standing::{Phase, Standing};
use super::transport;
use crate::door::access::{AGENT_VARIABLES, KEY_VARIABLE};
use crate::wake::Wake;
use crate::{cli, clock, files, paths};

/// How long a command waits for a link that is coming up.
const PATIENCE: Duration = Duration::from_secs(3);
const RESTART_AFTER: Duration = Duration::from_secs(1);

pub(super) fn leases() -> PathBuf {
    paths::runtime().join("links.leases")
}

/// Locked by the one process that holds the links.
pub(super) fn holder() -> PathBuf {
    paths::runtime().join("links.lock")
}

/// For a command: brings the links up until it exits, and waits briefly for their news.
pub fn catch_up() {
    let mut nodes = enrolled::list().inspect_err(cli::complain).unwrap_or_default();
    if nodes.is_empty() {
        return;
    }
    if let Err(error) = take() {
        return cli::complain(&anyhow::Error::from(error).context("cannot reach the nodes"));
    }
    let is_awaited = |node: &Node| {
        let standing = Standing::of(&node.name);
        let is_new = clock::now().since(standing.since) < PATIENCE;
        standing.phase().is_none_or(|phase| phase == Phase::Connecting && is_new)
    };
    wait_briefly(|| {
        nodes.retain(is_awaited);
        nodes.is_empty()
    });
}

/// Waits for the link to a node that is no longer enrolled to close.
pub fn await_release(name: &str) {
    wait_briefly(|| Standing::of(name).phase().is_none());
}

fn wait_briefly(mut is_done: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_done() && began.elapsed() < PATIENCE {
        thread::sleep(Duration::from_millis(5));
    }
}

/// For a process that stays: also covers nodes that are added later, and a holder that dies.
pub fn keep_links_up() {
    transport::own_program();
    thread::spawn(|| {
        wait_for_a_node();
        loop {
            let _ = take();
            thread::sleep(RESTART_AFTER);
            let _ = files::open_append(&holder()).and_then(|file| file.lock());
        }
    });
}

fn wait_for_a_node() {
    let (ring, rung) = mpsc::sync_channel(1);
    let mut wake = Wake::new(move |_| _ = ring.try_send(()));
    loop {
        wake.watch([paths::door()]);
        if enrolled::list().is_ok_and(|nodes| !nodes.is_empty()) || rung.recv().is_err() {
            return;
        }
    }
}

fn take() -> io::Result<()> {
    static LEASE: OnceLock<File> = OnceLock::new();
    let lease = files::open_append(&leases())?;
    lease.lock_shared()?;
    let _ = LEASE.set(lease);
    if files::try_lock(&holder())?.is_none() {
        return Ok(());
    }
    let mut command = Command::new(transport::own_program());
    command.args(["node", "hold"]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // It serves everyone, whoever happens to start it.
    for variable in AGENT_VARIABLES.iter().chain(&[KEY_VARIABLE]) {
        command.env_remove(variable);
    }
    let mut holder = command.spawn()?;
    thread::spawn(move || holder.wait());
    Ok(())
}
