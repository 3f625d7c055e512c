//! One run of a node's command prefix. Every wait for the node has a deadline.

use std::io::{BufReader, Read, Write};
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender, TrySendError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use subagents_core::text;

use super::protocol::{self, Ask, Hello};
use super::transport;
use crate::system::clock;

pub const ANSWER_WITHIN: Duration = Duration::from_secs(20);
/// A shell without a login has neither of the folders that the bridge is usually in.
pub const FIND_BRIDGE: &str = r#"PATH="$HOME/.local/bin:$PATH:$HOME/.cargo/bin""#;
const PLATFORM: &str = "zellij-subagents platform: ";
const MISSING: &str = "zellij-subagents is missing";
/// A login may print a greeting of its own first.
const GREETING_LINES: usize = 1000;
const UNSENT_LINES: usize = 4096;
const STDERR_BYTES: usize = 1024;

/// What ends a wait on a connection.
enum Incoming {
    Line(Vec<u8>),
    Closed(Option<anyhow::Error>),
    Wake,
}

/// Wakes whoever waits on a connection.
pub struct Waker(SyncSender<Incoming>);

impl Waker {
    pub fn wake(&self) {
        let _ = self.0.try_send(Incoming::Wake);
    }
}

pub struct Connection {
    child: Child,
    /// To the command's stdin. None once that has been closed.
    outgoing: Option<SyncSender<Vec<u8>>>,
    incoming: Receiver<Incoming>,
    wakes: SyncSender<Incoming>,
    /// Ends with the command's last line on stderr.
    stderr_reader: Option<JoinHandle<String>>,
    is_reaped: bool,
}

/// What was found on the node.
pub struct Greeting {
    /// As `uname -sm` prints it.
    pub platform: String,
    /// None if the node has no bridge that can serve a link.
    pub hello: Option<Hello>,
}

impl Greeting {
    pub fn usable(self) -> Result<Hello> {
        let hello =
            self.hello.context("no zellij-subagents that can serve a link is installed there")?;
        ensure!(
            hello.link == protocol::VERSION,
            "zellij-subagents {} there speaks link protocol {}, and this one speaks {}",
            text::label(&hello.version),
            hello.link,
            protocol::VERSION
        );
        Ok(hello)
    }
}

impl Connection {
    /// `script` is one line: a shell may read ahead, and must find nothing more.
    pub fn open(prefix: &[String], script: &str) -> Result<Self> {
        let mut command = transport::unattended_shell(prefix);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().context("cannot start the node's command")?;
        let stdin = child.stdin.take().context("the node's command has no stdio")?;
        let stdout = child.stdout.take().context("the node's command has no stdio")?;
        let stderr = child.stderr.take().context("the node's command has no stdio")?;

        let (outgoing, unsent) = mpsc::sync_channel(UNSENT_LINES);
        thread::spawn(move || write_all(&unsent, stdin));
        let (wakes, incoming) = mpsc::sync_channel(1);
        let lines = wakes.clone();
        thread::spawn(move || read_lines(stdout, &lines));
        let stderr_reader = thread::spawn(|| last_error_line(stderr));

        let connection = Self {
            child,
            outgoing: Some(outgoing),
            incoming,
            wakes,
            stderr_reader: Some(stderr_reader),
            is_reaped: false,
        };
        connection.write(format!("{script}\n").into_bytes())?;
        Ok(connection)
    }

    /// Starts the bridge on the node, if it has one.
    pub fn to_bridge(prefix: &[String]) -> Result<Self> {
        let check = "zellij-subagents node serve --help >/dev/null 2>&1";
        let serve = format!("{check} && exec zellij-subagents node serve; echo {MISSING}; exit");
        let script = format!(r#"{FIND_BRIDGE}; echo; echo "{PLATFORM}$(uname -sm)"; {serve}"#);
        Self::open(prefix, &script)
    }

    /// Waits for the node's first words. `given_up` is asked after each wake.
    pub fn greeting(&mut self, given_up: impl Fn() -> bool) -> Result<Greeting> {
        let deadline = Instant::now() + ANSWER_WITHIN;
        let mut platform = String::new();
        for _ in 0..GREETING_LINES {
            ensure!(!given_up(), "the link is no longer wanted");
            let Some(line) = self.next(deadline)? else { continue };
            let line = String::from_utf8_lossy(&line);
            let hello = serde_json::from_str(&line).ok();
            if hello.is_some() || line.trim() == MISSING {
                return Ok(Greeting { platform, hello });
            }
            if let Some(name) = line.strip_prefix(PLATFORM) {
                platform = text::label(name);
            }
        }
        bail!("its command prints something other than a link")
    }

    pub fn waker(&self) -> Waker {
        Waker(self.wakes.clone())
    }

    pub fn ask(&self, ask: &Ask) -> Result<()> {
        self.write([serde_json::to_vec(ask)?, vec![b'\n']].concat())
    }

    pub fn write(&self, bytes: Vec<u8>) -> Result<()> {
        let Some(outgoing) = &self.outgoing else { return Ok(()) };
        match outgoing.try_send(bytes) {
            Err(TrySendError::Full(_)) => bail!("it has stopped reading"),
            // If the command has gone, `next` tells why.
            Ok(()) | Err(TrySendError::Disconnected(_)) => Ok(()),
        }
    }

    pub fn end_input(&mut self) {
        self.outgoing = None;
    }

    /// The next line, or None after a wake.
    pub fn next(&mut self, deadline: Instant) -> Result<Option<Vec<u8>>> {
        let left = deadline.saturating_duration_since(Instant::now());
        let failure = match self.incoming.recv_timeout(left) {
            Ok(Incoming::Line(line)) => return Ok(Some(line)),
            Ok(Incoming::Wake) => return Ok(None),
            Ok(Incoming::Closed(Some(error))) => return Err(error),
            Ok(Incoming::Closed(None)) | Err(RecvTimeoutError::Disconnected) => {
                "its command ended; the prefix must run a command there and carry its stdin and stdout"
            }
            Err(RecvTimeoutError::Timeout) => "it does not answer",
        };

        let last_error = self.close();
        if last_error.is_empty() {
            bail!(failure);
        }
        // A command that ended by itself gives the best reason.
        if Instant::now() < deadline {
            bail!(last_error);
        }
        bail!("{failure}; it last said: {last_error}")
    }

    /// Ends the command and all that it started, and returns its last line on stderr.
    fn close(&mut self) -> String {
        self.end_input();
        self.wait_for_stderr();
        if !self.is_reaped {
            self.is_reaped = true;
            let _ = killpg(Pid::from_raw(self.child.id().cast_signed()), Signal::SIGKILL);
            // A command that changed its user cannot be signalled, and is not waited for.
            if self.child.kill().is_ok() {
                let _ = self.child.wait();
            }
        }
        self.wait_for_stderr();

        match self.stderr_reader.take() {
            Some(reader) if reader.is_finished() => reader.join().unwrap_or_default(),
            _ => String::new(),
        }
    }

    /// The wait is short, because a process that left the command's group may keep stderr open.
    fn wait_for_stderr(&self) {
        clock::wait_until(Duration::from_millis(200), || {
            self.stderr_reader.as_ref().is_none_or(JoinHandle::is_finished)
        });
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.close();
    }
}

fn write_all(unsent: &Receiver<Vec<u8>>, mut stdin: ChildStdin) {
    for bytes in unsent {
        if stdin.write_all(&bytes).is_err() {
            return;
        }
    }
}

fn read_lines(stdout: ChildStdout, incoming: &SyncSender<Incoming>) {
    let mut stdout = BufReader::new(stdout);
    let error = loop {
        match protocol::read_line(&mut stdout) {
            Ok(Some(line)) => {
                if incoming.send(Incoming::Line(line)).is_err() {
                    return;
                }
            }
            Ok(None) => break None,
            Err(error) => break Some(error),
        }
    };
    let _ = incoming.send(Incoming::Closed(error));
}

fn last_error_line(mut stderr: ChildStderr) -> String {
    let mut kept = Vec::new();
    let mut buffer = [0; STDERR_BYTES];
    while let Ok(count @ 1..) = stderr.read(&mut buffer) {
        kept.drain(..kept.len().saturating_sub(STDERR_BYTES));
        kept.extend(&buffer[..count]);
        // Reading slowly keeps a flood on stderr from costing us anything.
        thread::sleep(Duration::from_millis(10));
    }
    let said = String::from_utf8_lossy(&kept);
    let last = said.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
    text::label(last.trim_start_matches("zellij-subagents: "))
}
