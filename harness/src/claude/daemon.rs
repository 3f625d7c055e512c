//! Background sessions. Each runs in a process of its own under a daemon, outside any pane, and a
//! terminal program attaches to it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use nix::sys::signal::kill;
use nix::unistd::Pid;
use serde::Deserialize;
use subagents_core::Time;

use super::files::read_small;
use super::session::{self, Session};
use crate::past::list_folder;
use crate::{Attachments, Environment, Served};

pub const ATTACHMENTS: Attachments = Attachments { files, conversation, is_attached };

/// A terminal that attached this lately is the one that a session has just gained.
const JUST_ATTACHED: Duration = Duration::from_secs(3);

/// `daemon/attach-journal/ID.json`, which lasts while a terminal is attached. It names no session.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Attachment {
    gesture_id: String,
    pid: u32,
    started_at_epoch_ms: i64,
}

/// `jobs/ID/state.json`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Job {
    session_id: String,
    moved_from_session_id: Option<String>,
}

fn attachments_folder(home: &Path) -> PathBuf {
    home.join("daemon/attach-journal")
}

fn files(env: &Environment, process: u32) -> Vec<PathBuf> {
    let home = super::home(env);
    vec![session::path(&home, process), attachments_folder(&home)]
}

fn conversation(env: &Environment, process: u32) -> Option<String> {
    let session = background_session(env, process)?;
    if session.spare { None } else { Some(session.session_id) }
}

fn is_attached(env: &Environment, process: u32) -> bool {
    background_session(env, process).is_none_or(|session| !session.unwatched)
}

fn background_session(env: &Environment, process: u32) -> Option<Session> {
    Session::read(&super::home(env), process).filter(|session| session.job_id.is_some())
}

fn session_of_hook(env: &Environment) -> Option<Session> {
    let process = (env.variable)("CLAUDE_PID")?.to_str()?.parse().ok()?;
    background_session(env, process)
}

pub fn is_in_background(env: &Environment) -> bool {
    session_of_hook(env).is_some()
}

/// The daemon starts a session ahead of need. It is nobody's conversation until it has a prompt.
pub fn is_spare(env: &Environment) -> bool {
    session_of_hook(env).is_some_and(|session| session.spare)
}

/// The conversation that was moved to the background, and goes on as this one.
pub fn moved_from(env: &Environment, conversation: &str) -> Option<String> {
    let job = session_of_hook(env)?.job_id?;
    let job: Job = read_small(&super::home(env).join("jobs").join(job).join("state.json"))?;
    if job.session_id == conversation { job.moved_from_session_id } else { None }
}

/// The terminal that is attached to a session. A terminal that has left the session for its list
/// of sessions still counts, until it opens another.
pub fn client_of(env: &Environment, served: Served) -> Result<u32> {
    let home = super::home(env);
    let session = background_session(env, served.process).context("it is not in the background")?;
    let job = session.job_id.as_deref().unwrap_or_default();
    let attachments = attachments(&home);

    let noted = env.notes.read(&[job, "client"]).and_then(|pid| pid.parse().ok());
    let last = noted.or_else(|| terminal_that_moved(&home, job));
    if session.unwatched {
        let is_elsewhere = |pid: &u32| attachments.iter().any(|other| other.pid == *pid);
        return last.filter(|pid| !is_elsewhere(pid)).context("no terminal has it open");
    }

    let Some(attachment) = attachment_of(env, job, &attachments) else {
        return last.context("it is not known which terminal has it open");
    };
    env.notes.leave(&[&attachment.gesture_id, "job"], job);
    env.notes.leave(&[job, "client"], &attachment.pid.to_string());
    Ok(attachment.pid)
}

/// The latest first. A terminal that was killed leaves its file behind.
fn attachments(home: &Path) -> Vec<Attachment> {
    let files = list_folder(attachments_folder(home));
    let mut all: Vec<Attachment> = files.iter().filter_map(|file| read_small(file)).collect();
    all.retain(|attachment| kill(Pid::from_raw(attachment.pid.cast_signed()), None).is_ok());
    all.sort_by_key(|attachment| std::cmp::Reverse(attachment.started_at_epoch_ms));
    all
}

/// Each session notes its attachment as that is made, so a new one is among those not yet noted.
fn attachment_of<'a>(
    env: &Environment,
    job: &str,
    attachments: &'a [Attachment],
) -> Option<&'a Attachment> {
    let mut unclaimed = Vec::new();
    for attachment in attachments {
        match env.notes.read(&[&attachment.gesture_id, "job"]) {
            Some(owner) if owner == job => return Some(attachment),
            Some(_) => {}
            None => unclaimed.push(attachment),
        }
    }
    let latest = unclaimed.first()?;
    let age = env.now().since(Time::from_millis(latest.started_at_epoch_ms));
    (unclaimed.len() == 1 || age < JUST_ATTACHED).then_some(latest)
}

/// The terminal in which a person moved their conversation to the background.
fn terminal_that_moved(home: &Path, job: &str) -> Option<u32> {
    let mut sessions = Session::all(home);
    Some(sessions.find(|session| session.parked_job_id.as_deref() == Some(job))?.pid)
}
