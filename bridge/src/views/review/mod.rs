//! The host of the review screen. A thread of its own reads the checkout and carries out what the
//! person asks, so that the screen never waits for git.

mod acts;
mod authors;
mod checkout;
mod worker;

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};

use anyhow::{Context, Result};
use subagents_core::{Agent, AgentId};
use subagents_viewer::review::{Intent, Link, Opening, Update};
use subagents_viewer::{self as viewer, Updates};

pub use self::acts::wait_for_writes;
use self::worker::{Job, Worker};
use super::Actor;
use crate::changes::root_of;
use crate::control::undo;
use crate::store::reviews::{self, Kept};
use crate::system::System;

#[derive(Clone)]
pub struct Subject {
    pub root: PathBuf,
    /// The agent to begin with.
    pub agent: Option<AgentId>,
}

/// The way to the review on the screen.
#[derive(Clone)]
struct Outbox {
    review: Sender<Update>,
    screen: Updates,
}

impl Subject {
    /// A child may not say where it works, and its worktree may have been removed since. If no
    /// folder of the family is left, the current one is reviewed.
    pub fn of_agent(agent: &Agent, ancestors: &[Agent]) -> Result<Self> {
        undo::check_is_here(agent)?;
        let family = ancestors.iter().chain([agent]).filter(|member| member.is_local());
        let mut folders = family.filter_map(|member| member.cwd.as_deref().map(Path::new));
        let folder = folders.rfind(|folder| folder.is_dir());
        let folder = folder.map_or_else(std::env::current_dir, |folder| Ok(folder.to_owned()))?;
        Ok(Self { root: root_of(&folder), agent: Some(agent.id) })
    }
}

impl Outbox {
    fn send(&self, update: Update) {
        let _ = self.review.send(update);
        self.screen.send(viewer::Update::Wake);
    }

    fn complain(&self, error: &anyhow::Error) {
        let mut words = format!("{error:#}");
        // The same errors follow a program's name on a command line.
        if words.starts_with("nothing ") || words.starts_with("found ") {
            words[..1].make_ascii_uppercase();
        }
        self.send(Update::Message(words));
    }
}

pub fn open(system: System, subject: Subject, actor: Actor, screen: Updates) -> Link {
    let (review, updates) = mpsc::channel();
    let outbox = Outbox { review, screen };
    let root = subject.root.clone();
    let kept = reviews::read(system, &root).unwrap_or_else(|error| {
        outbox.complain(&error);
        Kept::default()
    });
    let (by, refusal) = match actor {
        Actor::Acts { by } => (Some(by), None),
        Actor::Reads { why } => (None, Some(why)),
    };
    let opening = Opening {
        title: checkout::title(&root),
        agent: subject.agent,
        refusal,
        comments: kept.drafts,
        seen: kept.seen,
    };

    let may_act = by.is_some();
    let (jobs, inbox) = mpsc::channel();
    let worker = Worker::new(system, subject, by, outbox.clone());
    std::thread::spawn(move || worker.run(&inbox));

    // What is to be kept does not wait for the worker, since the screen may close at any time.
    let on_intent = move |intent| {
        let kept = match intent {
            _ if !may_act => Ok(()),
            Intent::Keep(comments) => reviews::change(system, &root, |kept| kept.keep(comments)),
            Intent::Seen(marks) => reviews::change(system, &root, |kept| kept.seen.extend(marks)),
            intent => {
                jobs.send(Job::Intent(intent, jobs.clone())).context("the review has stopped")
            }
        };
        if let Err(error) = kept {
            outbox.complain(&error);
        }
    };
    Link { opening, updates, on_intent: Box::new(on_intent) }
}
