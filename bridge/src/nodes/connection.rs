//! One run of a node's prefix. Every wait for the node has a deadline.

use std::io::{self, BufReader, Read, Write};
use std::process::{Child, ChildStderr, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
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

enum Input {
    Line(Vec<u8>),
    Closed(Option<anyhow::Error>),
    Wake,
}

/// Wakes whoever waits on a connection.
pub struct Waker(SyncSender<Input>);

impl Waker {
    pub fn wake(&self) {
        let _ = self.0.try_send(Input::Wake);
    }
}

pub struct Connection {
    child: Child,
    input: Option<SyncSender<Vec<u8>>>,
    heard: Receiver<Input>,
    wakes: SyncSender<Input>,
    errors: Option<JoinHandle<String>>,
    is_reaped: bool,
}

/// What was found on the other side.
pub struct Greeting {
    /// As `uname -sm` prints it.
    pub platform: String,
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
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((mut stdin, stdout), stderr) = pipes.context("the node's command has no stdio")?;

        let (input, unsent) = mpsc::sync_channel::<Vec<u8>>(UNSENT_LINES);
        thread::spawn(move || unsent.iter().try_for_each(|bytes| stdin.write_all(&bytes)));
        let (wakes, heard) = mpsc::sync_channel(1);
        let (tell, mut stdout) = (wakes.clone(), BufReader::new(stdout));
        thread::spawn(move || {
            loop {
                match protocol::read_line(&mut stdout) {
                    Ok(Some(line)) => tell.send(Input::Line(line))?,
                    end => return tell.send(Input::Closed(end.err())),
                }
            }
        });
        let errors = Some(thread::spawn(|| last_error_line(stderr)));
        let connection = Self { child, input: Some(input), heard, wakes, errors, is_reaped: false };
        connection.write(format!("{script}\n").into_bytes())?;
        Ok(connection)
    }

    /// Starts the bridge there, if there is one.
    pub fn to_bridge(prefix: &[String]) -> Result<Self> {
        let check = "zellij-subagents node serve --help >/dev/null 2>&1";
        let serve = format!("{check} && exec zellij-subagents node serve; echo {MISSING}; exit");
        let script = format!(r#"{FIND_BRIDGE}; echo; echo "{PLATFORM}$(uname -sm)"; {serve}"#);
        Self::open(prefix, &script)
    }

    /// `given_up` is asked after each wake.
    pub fn greeting(&mut self, given_up: impl Fn() -> bool) -> Result<Greeting> {
        let (deadline, mut platform) = (Instant::now() + ANSWER_WITHIN, String::new());
        for _ in 0..GREETING_LINES {
            ensure!(!given_up(), "the link is no longer wanted");
            let Some(line) = self.next(deadline)? else { continue };
            let (hello, line) =
                (serde_json::from_slice(&line).ok(), String::from_utf8_lossy(&line));
            if hello.is_some() || line.trim() == MISSING {
                return Ok(Greeting { platform, hello });
            }
            platform = line.strip_prefix(PLATFORM).map_or(platform, text::label);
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
        match self.input.as_ref().map(|input| input.try_send(bytes)) {
            Some(Err(mpsc::TrySendError::Full(_))) => bail!("it has stopped reading"),
            // Why it went away is for `next` to tell.
            _ => Ok(()),
        }
    }

    pub fn end_input(&mut self) {
        self.input = None;
    }

    /// The next line, or none after a wake.
    pub fn next(&mut self, deadline: Instant) -> Result<Option<Vec<u8>>> {
        let left = deadline.saturating_duration_since(Instant::now());
        let failure = match self.heard.recv_timeout(left) {
            Ok(Input::Line(line)) => return Ok(Some(line)),
            Ok(Input::Wake) => return Ok(None),
            Ok(Input::Closed(Some(error))) => return Err(error),
            Ok(Input::Closed(None)) | Err(RecvTimeoutError::Disconnected) => {
                "its command ended; the prefix must run a command there and carry its stdin and stdout"
            }
            Err(RecvTimeoutError::Timeout) => "it does not answer",
        };
        Err(match self.close() {
            said if said.is_empty() => anyhow!(failure),
            said if Instant::now() < deadline => anyhow!(said),
            said => anyhow!("{failure}; it last said: {said}"),
        })
    }

    /// Ends the command and all that it started, and gives its last line on stderr.
    fn close(&mut self) -> String {
        self.end_input();
        // What it started may have left its group and kept the pipe, so the wait has an end.
        let errors = self.errors.take();
        let is_quiet = || errors.as_ref().is_none_or(JoinHandle::is_finished);
        clock::wait_until(Duration::from_millis(200), is_quiet);
        if !std::mem::replace(&mut self.is_reaped, true) {
            let _ = killpg(Pid::from_raw(self.child.id().cast_signed()), Signal::SIGKILL);
            // A command that changed its user cannot be signalled, and is not waited for.
            let _ = self.child.kill().and_then(|()| self.child.wait());
        }
        clock::wait_until(Duration::from_millis(200), is_quiet);
        errors.filter(JoinHandle::is_finished).and_then(|it| it.join().ok()).unwrap_or_default()
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.close();
    }
}

fn last_error_line(mut stderr: ChildStderr) -> String {
    let (mut kept, mut buffer) = (Vec::new(), [0; STDERR_BYTES]);
    while let io::Result::Ok(count @ 1..) = stderr.read(&mut buffer) {
        kept.drain(..kept.len().saturating_sub(STDERR_BYTES));
        kept.extend(&buffer[..count]);
        // So that a flood here costs us nothing.
        thread::sleep(Duration::from_millis(10));
    }
    let said = String::from_utf8_lossy(&kept);
    let last = said.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
    text::label(last.trim_start_matches("zellij-subagents: "))
}
