//! `run`: a command as an agent. Nothing that goes wrong with the reporting reaches the command.

mod group;
mod output;
mod row;

use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow};
use nix::sys::signal::Signal;
use subagents_core::event::{About, Fact, Parent};

use self::group::Group;
use self::row::Row;
use crate::adapters::{self, Adapter};
use crate::cli;
use crate::door::mailbox::{self, Order};
use crate::origin::{self, Told};
use crate::process::{self, Info};
use crate::tasks::caller::PARENT_VARIABLE;

/// Names the harness whose stream is being read, so that its hooks do not tell it all again.
const STREAM_VARIABLE: &str = "ZELLIJ_SUBAGENTS_STREAM";
/// How the `root` of a command's origin begins.
pub(crate) const ROOT_PREFIX: &str = "run:";

pub fn run(harness: Option<&str>, name: Option<&str>, words: &[OsString]) -> Result<ExitCode> {
    let (program, arguments) = words.split_first().context("no command was given")?;
    let adapter = harness.map_or_else(|| recognise(words), adapters::find);
    let own_name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
    let harness = adapter.map(|adapter| adapter.name).or(harness);
    let mut row =
        Row::start(harness.unwrap_or("run"), name.or(harness).unwrap_or(&own_name), adapter);

    let mut command = Command::new(program);
    command.args(arguments).stdout(Stdio::piped()).env(PARENT_VARIABLE, row.id().to_string());
    let wants_json = arguments.iter().any(|word| is_json_option(&word.to_string_lossy()));
    match adapter.filter(|adapter| adapter.stream.is_some() && wants_json) {
        Some(adapter) => command.env(STREAM_VARIABLE, adapter.name),
        None => command.env_remove(STREAM_VARIABLE),
    };
    let (group, stdout) = match Group::spawn(command) {
        Ok(started) => started,
        Err(error) => {
            // As a shell has it.
            let code = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
            let error = anyhow!("cannot run `{}`: {error}", program.display());
            row.fail_to_start(&error.to_string());
            cli::complain(&error);
            return Ok(ExitCode::from(code));
        }
    };

    let cancelled = Arc::new(AtomicBool::new(false));
    let signal = adapter.map_or(Signal::SIGTERM, |adapter| adapter.cancel_signal);
    let (flag, terminate) = (cancelled.clone(), group.terminator(signal));
    mailbox::on_each(
        row.id(),
        |letter| letter.agent.is_none() && letter.order == Order::Cancel,
        move |_| {
            flag.store(true, Ordering::Relaxed);
            terminate();
        },
    );
    let (ended, ending) = io::pipe()?;
    let copying = std::thread::spawn(move || {
        output::copy(stdout, &ended, &mut row);
        row
    });
    let status = group.wait(&cancelled)?;
    drop(ending);
    if let Ok(row) = copying.join() {
        row.finish(status, cancelled.load(Ordering::Relaxed));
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
        .map(|info| origin::is_harness(&info, adapter).then(|| process::session_of(info.pid)))
        .collect();
    sessions.chunk_by(PartialEq::eq).filter(|same| same[0].is_some()).count() <= 1
}

/// Puts a main agent beneath the row of the `run` that it descends from.
pub fn as_parent() -> Option<Told> {
    let parent = Parent::Agent(std::env::var(PARENT_VARIABLE).ok()?.parse().ok()?);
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
    adapters::ALL.iter().copied().find(|adapter| adapter.programs.contains(&program.as_str()))
}

fn is_json_option(word: &str) -> bool {
    matches!(word.rsplit('=').next(), Some("json" | "stream-json" | "--json"))
}
