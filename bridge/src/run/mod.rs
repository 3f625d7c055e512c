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

use self::group::Group;
use self::row::Row;
use crate::adapters::{self, Adapter};
use crate::door::mailbox::{self, Order};
use crate::tasks::caller::PARENT_VARIABLE;
use crate::{cli, process};

/// Names the harness whose stream is being read, so that its hooks do not tell it all again.
pub const STREAM_VARIABLE: &str = "ZELLIJ_SUBAGENTS_STREAM";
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
    let (flag, terminate) = (cancelled.clone(), group.terminator());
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
