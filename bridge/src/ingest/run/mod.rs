//! `run`: a command as an agent. Nothing that goes wrong with the reporting reaches the command.

mod group;
mod output;
mod row;

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{ChildStdout, Command, ExitCode, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::getpgrp;
use subagents_core::AgentId;
use subagents_core::event::{About, Fact, Parent};
use subagents_core::wire::Order;
use subagents_harness::{Adapter, AgentFact};

use self::group::{Exit, Group};
use self::row::Row;
use crate::control::{access, mailbox};
use crate::system::process::{self, Info};
use crate::system::{System, clock, terminal};

/// Names the harness whose stream is being read, so that its hooks do not report it a second time.
const STREAM_VARIABLE: &str = "ZELLIJ_SUBAGENTS_STREAM";
const SERVER_STOPS_WITHIN: Duration = Duration::from_secs(20);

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
    let streamed = adapter.filter(|adapter| adapter.stream.is_some() && wants_json);
    // A harness that writes no stream reports each call through its own hooks.
    if adapter.is_none() || streamed.is_some() {
        row.watch_files();
    }
    let launch = Launch { arguments, row: row.id(), streamed };
    let (group, stdout) = match launch.start(program) {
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

    let signal = adapter.map_or(Signal::SIGTERM, |adapter| adapter.cancel_signal);
    let cancelled = obey_cancel(system, row.id(), group.terminator(signal));
    let (ended, ending) = io::pipe()?;
    let copying = std::thread::spawn(move || {
        let copied = output::copy(stdout, &ended, &mut row);
        (copied, row)
    });
    let mut exit = group.wait(&cancelled)?;
    drop(ending);

    if let Ok((copied, row)) = copying.join() {
        if let Err(error) = copied {
            terminal::complain(&anyhow!("cannot write the command's output: {}", error.desc()));
            if exit.status.success() || exit.status.signal() == Some(Signal::SIGPIPE as i32) {
                exit.status = ExitStatus::from_raw(1 << 8);
            }
        }
        let was_cancelled = cancelled.load(Ordering::Relaxed);
        if was_cancelled {
            stop_server_turn(adapter, words, &row);
        }
        row.finish(exit.status, was_cancelled);
    }
    Ok(exit_like(&exit))
}

/// Stops a turn that the harness's server may still be running, if we know its conversation.
fn stop_server_turn(adapter: Option<&Adapter>, words: &[OsString], row: &Row) {
    if let Some(stop_command) = adapter.and_then(|adapter| adapter.stop_command)
        && let Some(conversation) = &row.conversation
        && let Some([program, arguments @ ..]) = stop_command(words, conversation).as_deref()
    {
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let Ok(mut stopper) = command.spawn() else { return };
        clock::wait_until(SERVER_STOPS_WITHIN, || !matches!(stopper.try_wait(), Ok(None)));
        let _ = stopper.kill();
        let _ = stopper.wait();
    }
}

struct Launch<'a> {
    arguments: &'a [OsString],
    row: AgentId,
    /// The harness whose stream the command writes.
    streamed: Option<&'a Adapter>,
}

impl Launch<'_> {
    fn start(&self, program: &OsStr) -> io::Result<(Group, ChildStdout)> {
        match self.spawn(Command::new(program)) {
            // A shell also runs a script that has no `#!` line.
            Err(error) if error.raw_os_error() == Some(nix::libc::ENOEXEC) => {
                let mut shell = Command::new("/bin/sh");
                shell.args(["-c", r#"exec "$0" "$@""#]).arg(program);
                self.spawn(shell)
            }
            outcome => outcome,
        }
    }

    fn spawn(&self, mut command: Command) -> io::Result<(Group, ChildStdout)> {
        command.args(self.arguments).stdout(Stdio::piped());
        command.env(access::PARENT_VARIABLE, self.row.to_string());
        match self.streamed {
            Some(adapter) => command.env(STREAM_VARIABLE, adapter.name),
            None => command.env_remove(STREAM_VARIABLE),
        };
        Group::spawn(command)
    }
}

/// Calls `terminate` when the row is cancelled. Returns a flag that is set just before that.
fn obey_cancel(
    system: System,
    row: AgentId,
    terminate: impl Fn() + Send + 'static,
) -> Arc<AtomicBool> {
    let cancelled = Arc::new(AtomicBool::new(false));
    let flag = cancelled.clone();
    mailbox::on_each(system, Some(row), is_cancel_of_main, move |envelope| {
        // The agent that ran the command reads this with its output.
        if let Some(notice) = envelope.notice {
            let _ = writeln!(io::stderr(), "{notice}");
        }
        flag.store(true, Ordering::Relaxed);
        terminate();
    });
    cancelled
}

fn is_cancel_of_main(envelope: &mailbox::Envelope) -> bool {
    envelope.agent.is_none() && envelope.order == Order::Cancel
}

/// Dies of the signal that killed the command, or else returns the command's exit code.
fn exit_like(exit: &Exit) -> ExitCode {
    if let Some(number) = exit.status.signal() {
        // While the command had the terminal, a key's signal reached it alone, and not the script
        // that runs us.
        if exit.had_terminal
            && let Ok(signal @ (Signal::SIGINT | Signal::SIGQUIT)) = Signal::try_from(number)
        {
            let _ = killpg(getpgrp(), signal);
        }
        let _ = signal_hook::low_level::emulate_default_handler(number);
    }
    process::exit_code(exit.status)
}

/// Whether the harness that runs this hook is the one whose stream `run` reads. A harness that it
/// starts inherits the variable, but is parted from it by a tool's shell or its process session.
pub fn is_streamed(adapter: &Adapter) -> bool {
    if std::env::var_os(STREAM_VARIABLE).is_none_or(|name| name != adapter.name) {
        return false;
    }

    // Neighbouring processes of the harness, in one process session, are one instance of it.
    let mut instances = 0;
    let mut previous_session = None;
    for info in process::ancestors().take_while(|info| !is_run(info)) {
        let session = info.runs_any(adapter.programs).then(|| process::session_of(info.pid));
        if session.is_some() && session != previous_session {
            instances += 1;
        }
        previous_session = session;
    }
    instances <= 1
}

fn is_run(info: &Info) -> bool {
    process::arguments(info.pid).get(1).is_some_and(|word| word == "run")
        && info.name.starts_with("zellij-subagent")
}

/// Puts a main agent beneath the row of the `run` that it descends from.
pub fn as_parent() -> Option<AgentFact> {
    let parent = Parent::Agent(std::env::var(access::PARENT_VARIABLE).ok()?.parse().ok()?);
    Some((None, Fact::Describe(About { parent: Some(parent), ..About::default() })))
}

/// Finds the harness by the program's name, or by the next word, as after `npx` or `node`.
fn recognise(words: &[OsString]) -> Option<&'static Adapter> {
    let mut program = program_name(words.first()?)?;
    if ["npx", "bunx", "node", "env"].contains(&program) {
        program = program_name(words.get(1)?)?;
    }
    subagents_harness::ALL.iter().copied().find(|adapter| adapter.programs.contains(&program))
}

fn program_name(word: &OsStr) -> Option<&str> {
    Path::new(word).file_stem()?.to_str()
}

fn is_json_option(word: &str) -> bool {
    matches!(word.rsplit('=').next(), Some("json" | "stream-json" | "--json"))
}
