//! Looks for the bridge on a node, and puts this very binary there.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use subagents_core::text;

use super::connection::{ANSWER_WITHIN, Connection, FIND_BRIDGE, Greeting};
use crate::system::process;

pub const PLACE: &str = "~/.local/bin/zellij-subagents";
const FINISH_WITHIN: Duration = Duration::from_secs(600);
const READY: &str = "zellij-subagents: ready";
const DONE: &str = "zellij-subagents: done";
const MAX_LINES: usize = 10_000;

pub fn probe(prefix: &[String]) -> Result<Greeting> {
    Connection::to_bridge(prefix)?.greeting(|| false)
}

/// Whether this binary was built for what `uname -sm` printed.
pub fn fits(platform: &str) -> bool {
    let platform = platform
        .to_lowercase()
        .replace("darwin", "macos")
        .replace("arm64", "aarch64")
        .replace("amd64", "x86_64");
    platform == format!("{OS} {ARCH}")
}

/// The node's bridge is replaced only by a whole copy that has been seen to run.
pub fn copy_bridge(prefix: &[String]) -> Result<()> {
    let binary = fs::read(process::own_program()).context("cannot read this program")?;
    let folder = r#""$HOME/.local/bin""#;
    let size = binary.len();
    let script = format!(
        "new=.zellij-subagents.$$; mkdir -p {folder} && cd {folder} && echo && echo {READY} && cat >$new && \
         [ $(wc -c <$new) -eq {size} ] && chmod 755 $new && ./$new --version && \
         mv -f $new zellij-subagents && echo {DONE}; rm -f $new; exit"
    );
    let mut connection = Connection::open(prefix, &script)?;
    read_until(&mut connection, READY, ANSWER_WITHIN)?;
    connection.write(binary)?;
    connection.end_input();
    read_until(&mut connection, DONE, FINISH_WITHIN)?;
    Ok(())
}

/// Runs `setup --yes` on the node, and returns what it printed.
pub fn set_up(prefix: &[String]) -> Result<String> {
    let script =
        format!("{FIND_BRIDGE}; zellij-subagents setup --yes </dev/null && echo {DONE}; exit");
    read_until(&mut Connection::open(prefix, &script)?, DONE, FINISH_WITHIN)
}

/// Returns what the node printed before the line `mark`.
fn read_until(connection: &mut Connection, mark: &str, timeout: Duration) -> Result<String> {
    let deadline = Instant::now() + timeout;
    let mut printed = String::new();
    for _ in 0..MAX_LINES {
        let line = connection.next(deadline)?.unwrap_or_default();
        let line = String::from_utf8_lossy(&line);
        if line.trim() == mark {
            return Ok(printed);
        }
        printed += &text::printable(&text::excerpt(&line, 1024));
    }
    bail!("it prints without end")
}
