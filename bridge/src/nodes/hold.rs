//! The one process that holds every node's link, however many sessions and commands are open.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::link::{Handle, Pending};
use super::{enrolled, lease, mirror};
use crate::control::mailbox;
use crate::store::Present;
use crate::system::{FileWatcher, System, files, process};

/// Commands that follow one another this closely share one connection.
const LINGER: Duration = Duration::from_secs(1);

/// Ends at once if there is a holder already, and else when the last lease has.
pub fn run(system: System) -> Result<()> {
    let _ = nix::unistd::setsid();
    let Some(only_holder) = files::try_lock(&lease::holder(system))? else { return Ok(()) };
    process::own_program();
    // Made first, so that no watch falls back on a busy folder above.
    files::create_dir(&mailbox::folder(system))?;
    files::create_dir(&mirror::folder(system))?;
    let (wake, woken) = mpsc::sync_channel(1);
    let (leases, last_lease_ended) = (files::open_append(&lease::leases(system))?, wake.clone());
    thread::spawn(move || last_lease_ended.send(Some(outlast(leases))));
    let mut watcher = FileWatcher::new(move |_| _ = wake.try_send(None));
    watcher.watch([system.paths.control(), mailbox::folder(system), mirror::folder(system)]);

    let mut links = BTreeMap::new();
    let no_new_leases = loop {
        // A list that cannot be read leaves the links as they are; commands name the cause.
        let _ = follow_list(system, &mut links);
        assign_pending(system, &links);
        if let Some(leases) = woken.recv()? {
            break leases;
        }
    };
    links.values().for_each(Handle::stop);
    links.into_values().for_each(Handle::join);
    // In this order, so that whoever gets the next lease finds no holder.
    drop(only_holder);
    Ok(no_new_leases.map(drop)?)
}

/// Returns once there has been no lease for a moment, with new ones locked out.
fn outlast(leases: File) -> io::Result<File> {
    loop {
        leases.lock()?;
        leases.unlock()?;
        thread::sleep(LINGER);
        if leases.try_lock().is_ok() {
            return Ok(leases);
        }
    }
}

fn follow_list(system: System, links: &mut BTreeMap<String, Handle>) -> Result<()> {
    let mut nodes = enrolled::list(system)?;
    for (_, removed) in links.extract_if(.., |_, link| !nodes.contains(&link.node)) {
        removed.stop();
        removed.join();
    }
    nodes.retain(|node| !links.contains_key(&node.name));
    if !nodes.is_empty() {
        let registry = Present::load(system)?.registry;
        let start =
            |node: enrolled::Node| (node.name.clone(), Handle::start(system, node, &registry));
        links.extend(nodes.into_iter().map(start));
    }
    Ok(())
}

fn assign_pending(system: System, links: &BTreeMap<String, Handle>) {
    // An order stays in the mailbox until its node has it, which is how a sender can tell.
    let (envelopes, views) = (mailbox::waiting(system), mirror::wanted(system));
    for (name, link) in links {
        let envelopes = envelopes.iter().filter(|it| it.to.node.as_ref() == Some(name)).cloned();
        let views = views.iter().filter(|view| view.node == *name).cloned().collect();
        link.assign(Pending { envelopes: envelopes.collect(), views });
    }
}
