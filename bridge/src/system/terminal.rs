//! Talking to the person who ran a command.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use nix::libc::O_NOCTTY;

/// Work that ends sooner shows no progress.
const QUIET_FOR: Duration = Duration::from_secs(1);

/// Errors quote files and agents, so they are made safe like any other text.
pub fn complain(error: &anyhow::Error) {
    let message = subagents_core::text::printable(&format!("{error:#}"));
    let _ = writeln!(io::stderr(), "zellij-subagents: {message}");
}

#[derive(PartialEq)]
pub enum Answer {
    Yes,
    No,
    /// The input has ended.
    Missing,
}

/// Reads a person's answer to a yes-or-no question. An empty line gives `by_default`.
pub fn read_answer(by_default: Answer) -> io::Result<Answer> {
    let Some(line) = io::stdin().lines().next() else { return Ok(Answer::Missing) };
    Ok(match line?.trim().to_lowercase().as_str() {
        "" => by_default,
        "y" | "yes" => Answer::Yes,
        _ => Answer::No,
    })
}

/// Reads keys from the terminal that the screen draws on, if stdin is something else, as under
/// `xargs`. The usual way is `/dev/tty`, on which macOS's kqueue cannot wait.
pub fn read_keys_from_screen() {
    // After `su` the terminal is another user's file, and `/dev/tty` is all that is left to try.
    if !io::stdin().is_terminal()
        && let Ok(name) = nix::unistd::ttyname(io::stdout())
        && let Ok(terminal) = File::options().read(true).custom_flags(O_NOCTTY).open(name)
    {
        let _ = nix::unistd::dup2_stdin(terminal);
    }
}

pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(verb: &str, unit: &str, total: Option<usize>) -> Self {
        let total = total.map_or(String::new(), |total| format!(" of {total}"));
        let style = ProgressStyle::with_template(&format!("{verb}: {{pos}}{total} {unit}"));
        let bar = ProgressBar::hidden().with_finish(ProgressFinish::AndClear);
        match style {
            Ok(style) => Self(bar.with_style(style)),
            Err(_) => Self(bar),
        }
    }

    pub fn advance(&mut self, count: usize) {
        if self.0.is_hidden() && self.0.elapsed() > QUIET_FOR {
            self.0.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.0.inc(count as u64);
    }
}
