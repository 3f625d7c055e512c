//! What the operating system knows about other processes.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod platform;

use std::collections::BTreeMap;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::sync::OnceLock;
use std::time::Duration;

use subagents_core::event::Process;
use subagents_core::id::fingerprint;

pub use self::platform::{arguments, peer_pid, program};

/// No real chain of parents is this long; it guards against a loop from reused pids.
const MOST_ANCESTORS: usize = 64;
const INTERPRETERS: [&str; 7] = ["node", "nodejs", "bun", "python", "sh", "bash", "dash"];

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
        self.name == program || is_command_of(&arguments(self.pid), program)
    }
}

/// `su pi` and a script `claude.sh` only have a harness's name among their words.
fn is_command_of(words: &[String], program: &str) -> bool {
    let mut files = (words.iter().filter(|word| !word.starts_with("--")))
        .map(|word| word.rsplit('/').next().unwrap_or(word));
    let first = files.next().unwrap_or_default();
    let language = first.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let script = files.next().filter(|_| INTERPRETERS.contains(&language.to_lowercase().as_str()));
    let suffixes = [Some(first), script].into_iter().filter_map(|file| file?.strip_prefix(program));
    suffixes.into_iter().any(|suffix| ["", ".exe", ".js", ".mjs", ".cjs"].contains(&suffix))
}

/// The variables that a process of the same user was started with.
pub fn environment(pid: u32) -> BTreeMap<String, String> {
    let Ok(mut system) = sysinfo::System::new() else { return BTreeMap::new() };
    let pid = sysinfo::Pid::from_u32(pid);
    let wanted = sysinfo::ProcessRefreshKind::nothing().with_environ(sysinfo::UpdateKind::Always);
    system.refresh_processes_specifics(sysinfo::ProcessesToUpdate::Some(&[pid]), false, wanted);
    let entries = system.process(pid).into_iter().flat_map(sysinfo::Process::environ);
    let pairs = entries.filter_map(|entry| entry.to_str()?.split_once('='));
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// The processes above `pid`, from `pid` itself upwards.
pub fn lineage(pid: u32) -> impl Iterator<Item = Info> {
    std::iter::successors(Info::of(pid), |info| Info::of(info.parent)).take(MOST_ANCESTORS)
}

pub fn ancestors() -> impl Iterator<Item = Info> {
    lineage(std::os::unix::process::parent_id())
}

/// The id of its process session.
pub fn session_of(pid: u32) -> Option<nix::unistd::Pid> {
    nix::unistd::getsid(Some(nix::unistd::Pid::from_raw(pid.cast_signed()))).ok()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_harness_is_the_program_or_an_interpreters_script_and_no_other_word() {
        let is_pi = |line: &str| {
            is_command_of(&line.split(' ').map(str::to_owned).collect::<Vec<_>>(), "pi")
        };
        let harnesses = ["pi", "/opt/pi.exe -p", "node --trace /bin/pi", "python3.11 /venv/bin/pi"];
        assert_eq!(harnesses.map(is_pi), [true; 4]);
        let others =
            ["su pi", "ssh pi", "bash pi.sh", "./pi.sh", "vim pi.js", "python pi.py", "pip"];
        assert_eq!(others.map(is_pi), [false; 7]);
    }
}
