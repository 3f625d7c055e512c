//! What the operating system knows about other processes.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod platform;

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::sync::OnceLock;
use std::time::Duration;

use subagents_core::event::Process;
use subagents_core::id::fingerprint;

pub use self::platform::{arguments, peer_pid, program};

/// No real chain of parents is this long; it guards against a loop from reused pids.
const MOST_ANCESTORS: usize = 64;

#[derive(Debug, Clone)]
pub struct Info {
    pub pid: u32,
    pub parent: u32,
    pub born: u64,
    /// The kernel's short name for it.
    pub name: String,
    pub has_terminal: bool,
}

impl Info {
    /// None if there is no such process, or only its zombie.
    pub fn of(pid: u32) -> Option<Self> {
        platform::info(pid)
    }

    pub fn identity(&self) -> Process {
        Process { pid: self.pid, born: self.born, realm: realm() }
    }

    /// The socket that a Zellij server was started with.
    pub fn zellij_socket(&self) -> Option<String> {
        if self.has_terminal || !self.name.contains("zellij") {
            return None;
        }
        arguments(self.pid).into_iter().skip_while(|argument| argument != "--server").nth(1)
    }

    /// Whether it is `program`, run directly or as an interpreter's script.
    pub fn runs(&self, program: &str) -> bool {
        let is_program = |path: &String| Path::new(path).file_stem().is_some_and(|n| n == program);
        self.name == program || arguments(self.pid).iter().take(2).any(is_program)
    }
}

/// The processes above `pid`, from `pid` itself upwards.
pub fn lineage(pid: u32) -> impl Iterator<Item = Info> {
    std::iter::successors(Info::of(pid), |info| Info::of(info.parent)).take(MOST_ANCESTORS)
}

pub fn ancestors() -> impl Iterator<Item = Info> {
    lineage(std::os::unix::process::parent_id())
}

pub fn myself() -> Option<Process> {
    Info::of(std::process::id()).map(|info| info.identity())
}

/// False for a process that we cannot see, such as one in a container: unseen is not dead.
pub fn is_gone(process: Process) -> bool {
    is_visible(process) && Info::of(process.pid).is_none_or(|info| info.born != process.born)
}

pub fn is_visible(process: Process) -> bool {
    process.realm == realm()
}

/// Blocks until the process has ended, without polling where the system can tell us.
pub fn wait_for_end(process: Process) {
    let mut handle = waitpid_any::WaitHandle::open(process.pid.cast_signed()).ok();
    while !is_gone(process) {
        if handle.take().is_none_or(|mut handle| handle.wait().is_err()) {
            std::thread::sleep(Duration::from_millis(500));
        }
    }
}

/// Starts this program again with no tie to the caller's terminal or pipes.
pub fn spawn_detached(arguments: &[&str]) -> std::io::Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(arguments).process_group(0);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(drop)
}

/// As a shell has it: a signal counts from 128.
pub(crate) fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

fn realm() -> u32 {
    static REALM: OnceLock<u32> = OnceLock::new();
    *REALM.get_or_init(|| (fingerprint(&[&platform::pid_namespace()]) >> 32) as u32)
}
