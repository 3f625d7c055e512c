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

/// Reads a person's reply to a yes-or-no question. None if the input has ended.
pub fn read_yes(by_default: bool) -> io::Result<Option<bool>> {
    let reply = io::stdin().lines().next().transpose()?;
    Ok(reply.map(|reply| match reply.trim().to_lowercase().as_str() {
        "" => by_default,
        word => matches!(word, "y" | "yes"),
    }))
}

/// For a screen whose stdin is something else, as under `xargs`: keys are then read from the
/// terminal that it draws on. The usual way is `/dev/tty`, on which macOS's kqueue cannot wait.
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
        Self(style.into_iter().fold(bar, ProgressBar::with_style))
    }

    pub fn advance(&mut self, count: usize) {
        if self.0.is_hidden() && self.0.elapsed() > QUIET_FOR {
            self.0.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.0.inc(count as u64);
    }
}
