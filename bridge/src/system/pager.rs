//! Long text for a terminal, through the pager that git would use.

use std::env;
use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;

pub fn show(text: &str) -> io::Result<()> {
    let Some(pager) = chosen().filter(|it| !text.is_empty() && !it.is_empty()) else {
        return io::stdout().write_all(text.as_bytes());
    };
    let mut command = Command::new("sh");
    command.args(["-c", &pager]).stdin(Stdio::piped());
    // Colours pass, and a text that fits the screen is just printed.
    command.env("LESS", env::var_os("LESS").unwrap_or("FRX".into()));
    let mut child = command.spawn()?;
    // Ctrl-C is the pager's, which must not outlive us with the terminal in its hands.
    signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::default())?;
    // A pager that is closed early is no error.
    let _ = child.stdin.take().map(|mut input| input.write_all(text.as_bytes()));
    child.wait().map(drop)
}

fn chosen() -> Option<String> {
    let configured = || {
        let git = Command::new("git").args(["config", "--global", "core.pager"]).output().ok()?;
        git.status.success().then(|| String::from_utf8_lossy(&git.stdout).trim().to_owned())
    };
    (env::var("GIT_PAGER").ok())
        .or_else(configured)
        .or_else(|| env::var("PAGER").ok())
        .or_else(|| which::which("less").ok().map(|_| "less".to_owned()))
}
