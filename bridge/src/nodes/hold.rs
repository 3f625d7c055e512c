//! The one process that holds every node's link, however many sessions and commands are open.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::link::{Handle, Pending};
use super::{enrolled, lease, mirror};
use crate::control::mailbox;
use crate::store::LiveRegistry;
use crate::system::{FileWatcher, System, files, process};

/// Commands that follow one another this closely share one connection.
const LINGER: Duration = Duration::from_secs(1);

enum Wake {
    FileChanged,
    /// The last lease has ended. While this file stays open, nobody can take a new lease.
    LeasesEnded(io::Result<File>),
}

/// Ends at once if there is a holder already, and otherwise after the last lease has ended.
pub fn run(system: System) -> Result<()> {
    let _ = nix::unistd::setsid();
    let Some(holder_lock) = files::try_lock(&lease::holder(system))? else { return Ok(()) };
    // The path is remembered from this first call, before an upgrade can replace the program.
    process::own_program();

    // The folders are made first, so that no watch falls back on a busy folder above them.
    files::create_dir(&mailbox::folder(system))?;
    files::create_dir(&mirror::folder(system))?;
    let (wake, woken) = mpsc::sync_channel(1);
    let leases = files::open_append(&lease::leases(system))?;
    let leases_ended = wake.clone();
    thread::spawn(move || leases_ended.send(Wake::LeasesEnded(wait_for_last_lease(leases))));
    let mut watcher = FileWatcher::new(move |_| _ = wake.try_send(Wake::FileChanged));
    watcher.watch([system.paths.control(), mailbox::folder(system), mirror::folder(system)]);

    let mut links = HashMap::new();
    let leases_lock = loop {
        // A list that cannot be read leaves the links as they are; commands name the cause.
        let _ = follow_list(system, &mut links);
        assign_pending(system, &links);
        if let Wake::LeasesEnded(lock) = woken.recv()? {
            break lock;
        }
    };

    for link in links.values() {
        link.stop();
    }
    for link in links.into_values() {
        link.join();
    }
    // In this order, so that whoever gets the next lease finds no holder.
    drop(holder_lock);
    drop(leases_lock?);
    Ok(())
}

/// Returns once there has been no lease for a moment, with new leases locked out.
fn wait_for_last_lease(leases: File) -> io::Result<File> {
    loop {
        leases.lock()?;
        leases.unlock()?;
        thread::sleep(LINGER);
        if leases.try_lock().is_ok() {
            return Ok(leases);
        }
    }
}

/// Stops the links of removed nodes, and starts those of new nodes.
fn follow_list(system: System, links: &mut HashMap<String, Handle>) -> Result<()> {
    let mut nodes = enrolled::list(system)?;
    for (_, removed) in links.extract_if(|_, link| !nodes.contains(&link.node)) {
        removed.stop();
        removed.join();
    }
    nodes.retain(|node| !links.contains_key(&node.name));
    if !nodes.is_empty() {
        let registry = LiveRegistry::load(system)?.registry;
        for node in nodes {
            links.insert(node.name.clone(), Handle::start(system, node, &registry));
        }
    }
    Ok(())
}

fn assign_pending(system: System, links: &HashMap<String, Handle>) {
    // An order stays in the mailbox until its node has it, which is how a sender can tell.
    let envelopes = mailbox::waiting(system);
    let views = mirror::wanted(system);
    for (name, link) in links {
        link.assign(Pending {
            envelopes: envelopes
                .iter()
                .filter(|envelope| envelope.to.node.as_ref() == Some(name))
                .cloned()
                .collect(),
            views: views.iter().filter(|view| view.node == *name).cloned().collect(),
        });
    }
}
