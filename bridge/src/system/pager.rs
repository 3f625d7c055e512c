//! Long text for a terminal, through the pager that git would use.

use std::env;
use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;

pub fn show(text: &str) -> io::Result<()> {
    let pager = chosen().unwrap_or_default();
    if pager.is_empty() || text.is_empty() {
        return io::stdout().write_all(text.as_bytes());
    }

    let mut command = Command::new("sh");
    command.args(["-c", &pager]).stdin(Stdio::piped());
    // Colours pass, and a text that fits the screen is just printed.
    command.env("LESS", env::var_os("LESS").unwrap_or("FRX".into()));
    let mut child = command.spawn()?;
    // Ctrl-C is the pager's, which must not outlive us with the terminal in its hands.
    signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::default())?;
    if let Some(mut input) = child.stdin.take() {
        // A pager that is closed early is no error.
        let _ = input.write_all(text.as_bytes());
    }
    child.wait()?;
    Ok(())
}

fn chosen() -> Option<String> {
    env::var("GIT_PAGER")
        .ok()
        .or_else(in_git_config)
        .or_else(|| env::var("PAGER").ok())
        .or_else(|| which::which("less").ok().map(|_| "less".to_owned()))
}

fn in_git_config() -> Option<String> {
    let git = Command::new("git").args(["config", "--global", "core.pager"]).output().ok()?;
    if !git.status.success() {
        return None;
    }
    Some(String::from_utf8_lossy(&git.stdout).trim().to_owned())
}
