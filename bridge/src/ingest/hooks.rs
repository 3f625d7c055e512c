//! `hooks`: one process for many hooks, which an extension keeps running beside a harness's own.
//!
//! Each payload is a line on stdin, and is answered in turn by `{"reply": …}`: what `hook` would
//! print, or null. Each cancel is a line on stdout, and the extension answers `true` if the child
//! has stopped. Any other cancel stays in the mailbox, for a hook's reply.

use std::io;
use std::sync::mpsc;

use anyhow::{Context, Result};
use serde_json::json;
use subagents_core::event::Process;
use subagents_core::registry::GroupId;
use subagents_core::wire::Order;
use subagents_harness::payload;

use crate::control::mailbox::{self, Envelope, Receipt};
use crate::control::stops;
use crate::store::{Journal, Present};
use crate::system::{FileWatcher, System, files, process};

pub fn run(system: System, harness: &str) -> Result<()> {
    let adapter = subagents_harness::find(harness).context("no harness has that name")?;
    let own = process::ancestors().take(2).find(|info| info.is_harness(adapter));
    let own = own.context("only the harness's extension starts this")?.identity();
    let (sender, answers) = mpsc::channel();
    std::thread::spawn(move || {
        while let Ok(Some(line)) = payload::read_line(&mut io::stdin().lock()) {
            match line.as_deref().map(<[u8]>::trim_ascii) {
                Ok(answer @ (b"true" | b"false")) => _ = sender.send(answer == b"true"),
                _ => {
                    let reply = super::hook::take(system, adapter.name, system.now(), line);
                    let _ = files::write_json_line(io::stdout().lock(), &json!({"reply": reply}));
                }
            }
        }
        std::process::exit(0);
    });
    files::create_dir(&mailbox::folder(system))?;
    let (mut watcher, woken) = FileWatcher::with_channel();
    watcher.watch([mailbox::folder(system)]);
    let mut offered = Vec::new();
    loop {
        let mut cancels = mailbox::waiting(system);
        cancels.retain(|it| it.order == Order::Cancel && it.to.harness == adapter.name);
        for cancel in cancels.iter().filter(|it| !offered.contains(*it)) {
            if !is_due(system, cancel, own) {
                continue;
            }
            files::write_json_line(io::stdout().lock(), cancel)?;
            if answers.recv()? {
                mailbox::settle(system, None, |it| it == cancel, &Receipt::Delivered);
                let ending = stops::ending();
                let _ = Journal::new(system).note(&cancel.to, cancel.agent.clone(), ending);
            }
        }
        offered = cancels;
        woken.recv()?;
    }
}

/// Whether it is for this run of a child in the harness's process.
fn is_due(system: System, cancel: &Envelope, harness: Process) -> bool {
    let present = Present::load(system);
    let agents = present.map(|it| it.registry.group(GroupId::of(&cancel.to))).unwrap_or_default();
    let find = |agent| agents.iter().find(|it| it.id == cancel.to.id(agent));
    find(None).is_some_and(|main| main.process == Some(harness))
        && cancel.agent.is_some()
        && find(cancel.agent.as_deref()).is_some_and(|child| child.cancelling)
}
