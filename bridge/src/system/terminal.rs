//! Talking to the person who ran a command.

use std::io::{self, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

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
