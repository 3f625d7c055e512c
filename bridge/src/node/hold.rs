//! The one process that holds every node's link, however many sessions and commands are open.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::link::{Errands, Handle};
use super::{enrolled, lease, mirror, transport};
use crate::door::mailbox;
use crate::present::Present;
use crate::wake::Wake;
use crate::{files, paths};

/// Commands that follow one another this closely share one connection.
const LINGER: Duration = Duration::from_secs(1);

/// Ends at once if there is a holder already, and else when the last lease has.
pub fn run() -> Result<()> {
    let _ = nix::unistd::setsid();
    let Some(only_holder) = files::try_lock(&lease::holder())? else { return Ok(()) };
    transport::own_program();
    // Made first, so that no watch falls back on a busy folder above.
    [mailbox::folder(), mirror::folder()]
        .iter()
        .try_for_each(|folder| files::create_dir(folder))?;
    let (ring, rung) = mpsc::sync_channel(1);
    let (leases, last_lease_ended) = (files::open_append(&lease::leases())?, ring.clone());
    thread::spawn(move || last_lease_ended.send(Some(outlast(leases))));
    let mut wake = Wake::new(move |_| _ = ring.try_send(None));

    let mut links = BTreeMap::new();
    let no_new_leases = loop {
        wake.watch([paths::door(), mailbox::folder(), mirror::folder()]);
        // A list that cannot be read leaves the links as they are; commands name the cause.
        let _ = follow_list(&mut links);
        hand_out_errands(&links);
        if let Some(leases) = rung.recv()? {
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

fn follow_list(links: &mut BTreeMap<String, Handle>) -> Result<()> {
    let mut nodes = enrolled::list()?;
    for (_, removed) in links.extract_if(.., |_, link| !nodes.contains(&link.node)) {
        removed.stop();
        removed.join();
    }
    nodes.retain(|node| !links.contains_key(&node.name));
    if !nodes.is_empty() {
        let registry = Present::load()?.registry;
        links.extend(
            nodes.into_iter().map(|node| (node.name.clone(), Handle::start(node, &registry))),
        );
    }
    Ok(())
}

fn hand_out_errands(links: &BTreeMap<String, Handle>) {
    // A letter stays in the mailbox until its node has it, which is how a sender can tell.
    let (letters, views) = (mailbox::waiting(), mirror::wanted());
    for (name, link) in links {
        link.assign(Errands {
            letters: letters
                .iter()
                .filter(|letter| letter.to.node.as_ref() == Some(name))
                .cloned()
                .collect(),
            views: views.iter().filter(|view| view.node == *name).cloned().collect(),
        });
    }
}
