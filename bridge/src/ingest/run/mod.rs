//! `run`: a command as an agent. Nothing that goes wrong with the reporting reaches the command.

mod group;
mod output;
mod row;

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::getpgrp;
use subagents_core::event::{About, Fact, Parent};
use subagents_core::wire::Order;
use subagents_harness::{Adapter, AgentFact};

use self::group::Group;
use self::row::Row;
use crate::control::{access, mailbox};
use crate::system::process::{self, Info};
use crate::system::{System, terminal};

/// Names the harness whose stream is being read, so that its hooks do not report it a second time.
const STREAM_VARIABLE: &str = "ZELLIJ_SUBAGENTS_STREAM";

pub fn run(
    system: System,
    harness: Option<&str>,
    name: Option<&str>,
    words: &[OsString],
) -> Result<ExitCode> {
    let (program, arguments) = words.split_first().context("no command was given")?;
    let adapter = harness.map_or_else(|| recognise(words), subagents_harness::find);
    let own_name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
    let harness = adapter.map(|adapter| adapter.name).or(harness);
    let name = name.or(harness).unwrap_or(&own_name);
    let mut row = Row::start(system, harness.unwrap_or("run"), name, adapter);

    let wants_json = arguments.iter().any(|word| is_json_option(&word.to_string_lossy()));
    let spawn = |mut command: Command| {
        command.args(arguments).stdout(Stdio::piped());
        command.env(access::PARENT_VARIABLE, row.id().to_string());
        match adapter.filter(|adapter| adapter.stream.is_some() && wants_json) {
            Some(adapter) => command.env(STREAM_VARIABLE, adapter.name),
            None => command.env_remove(STREAM_VARIABLE),
        };
        Group::spawn(command)
    };
    // A shell also runs a script that has no `#!` line.
    let by_shell = |error: io::Error| {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", r#"exec "$0" "$@""#]).arg(program);
        if error.raw_os_error() == Some(nix::libc::ENOEXEC) { spawn(shell) } else { Err(error) }
    };
    let (group, stdout) = match spawn(Command::new(program)).or_else(by_shell) {
        Ok(started) => started,
        Err(error) => {
            // The statuses that a shell gives.
            let code = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
            let error = anyhow!("cannot run `{}`: {error}", program.display());
            row.fail_to_start(&error.to_string());
            terminal::complain(&error);
            return Ok(ExitCode::from(code));
        }
    };

    let cancelled = Arc::new(AtomicBool::new(false));
    let signal = adapter.map_or(Signal::SIGTERM, |adapter| adapter.cancel_signal);
    let (flag, terminate) = (cancelled.clone(), group.terminator(signal));
    let is_cancel = |it: &mailbox::Envelope| it.agent.is_none() && it.order == Order::Cancel;
    mailbox::on_each(system, Some(row.id()), is_cancel, move |envelope| {
        // The agent that ran the command reads this with its output.
        if let Some(notice) = envelope.notice {
            let _ = writeln!(io::stderr(), "{notice}");
        }
        flag.store(true, Ordering::Relaxed);
        terminate();
    });
    let (ended, ending) = io::pipe()?;
    let copying = std::thread::spawn(move || (output::copy(stdout, &ended, &mut row), row));
    let (mut status, had_terminal) = group.wait(&cancelled)?;
    drop(ending);
    if let Ok((copied, row)) = copying.join() {
        if let Err(error) = copied {
            terminal::complain(&anyhow!("cannot write the command's output: {}", error.desc()));
            if status.success() || status.signal() == Some(Signal::SIGPIPE as i32) {
                status = ExitStatus::from_raw(1 << 8);
            }
        }
        row.finish(status, cancelled.load(Ordering::Relaxed));
    }
    // While it had the terminal, a key's signal reached it alone, and not the script that runs us.
    let by_key = [Signal::SIGINT, Signal::SIGQUIT]
        .into_iter()
        .find(|it| status.signal() == Some(*it as i32));
    if had_terminal && by_key.is_some() {
        let _ = killpg(getpgrp(), by_key);
    }
    if let Some(signal) = status.signal() {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    Ok(process::exit_code(status))
}

/// Whether the harness that runs this hook is the one whose stream `run` reads. A harness that it
/// starts inherits the variable, but is parted from it by a tool's shell or its process session.
pub fn is_streamed(adapter: &Adapter) -> bool {
    if std::env::var_os(STREAM_VARIABLE).is_none_or(|name| name != adapter.name) {
        return false;
    }
    let is_run = |info: &Info| {
        process::arguments(info.pid).get(1).is_some_and(|word| word == "run")
            && info.name.starts_with("zellij-subagent")
    };
    let below_run = process::ancestors().take_while(|info| !is_run(info));
    let sessions: Vec<_> = below_run
        .map(|info| info.runs_any(adapter.programs).then(|| process::session_of(info.pid)))
        .collect();
    sessions.chunk_by(PartialEq::eq).filter(|same| same[0].is_some()).count() <= 1
}

/// Puts a main agent beneath the row of the `run` that it descends from.
pub fn as_parent() -> Option<AgentFact> {
    let parent = Parent::Agent(std::env::var(access::PARENT_VARIABLE).ok()?.parse().ok()?);
    Some((None, Fact::Describe(About { parent: Some(parent), ..About::default() })))
}

/// By the program's name, or by the next word, as after `npx` or `node`.
fn recognise(words: &[OsString]) -> Option<&'static Adapter> {
    let stem = |word: &OsString| {
        Path::new(word).file_stem().and_then(|stem| stem.to_str()).map(str::to_owned)
    };
    let launched = stem(words.first()?)
        .is_some_and(|first| ["npx", "bunx", "node", "env"].contains(&first.as_str()));
    let program = stem(words.get(usize::from(launched))?)?;
    subagents_harness::ALL.iter().copied().find(|it| it.programs.contains(&program.as_str()))
}

fn is_json_option(word: &str) -> bool {
    matches!(word.rsplit('=').next(), Some("json" | "stream-json" | "--json"))
}
