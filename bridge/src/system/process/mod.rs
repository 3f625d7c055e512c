//! What the operating system knows about other processes. A hook reads its own ancestors directly,
//! because `sysinfo` would cost more than the rest of the hook and tells of no terminals.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod platform;
mod recognise;

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::Context;
use subagents_core::event::Process;
use subagents_core::id::fingerprint;
use subagents_files::NAME;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, UpdateKind};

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

    /// Whether it is one of these programs, run directly or as an interpreter's script.
    pub fn runs_any(&self, programs: &[&str]) -> bool {
        if programs.contains(&self.name.as_str()) {
            return true;
        }
        let words = arguments(self.pid);
        let file = platform::running_file(self.pid).unwrap_or_default();
        programs.iter().any(|program| {
            recognise::is_command_of(&words, program) || recognise::is_executable_of(&file, program)
        })
    }
}

/// The variables that a process of the same user was started with.
pub fn environment(pid: u32) -> BTreeMap<String, String> {
    let wanted = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    describe(Some(pid), wanted, variables_of).pop().unwrap_or_default()
}

fn variables_of(process: &sysinfo::Process) -> BTreeMap<String, String> {
    let pairs = process.environ().iter().filter_map(|entry| entry.to_str()?.split_once('='));
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// The user's processes, each with its age.
pub fn of_user() -> Vec<(u32, Duration)> {
    let wanted = ProcessRefreshKind::nothing().with_user(UpdateKind::Always);
    describe(None, wanted, pid_and_age_if_ours).into_iter().flatten().collect()
}

fn pid_and_age_if_ours(process: &sysinfo::Process) -> Option<(u32, Duration)> {
    if **process.user_id()? != nix::unistd::getuid().as_raw() {
        return None;
    }
    Some((process.pid().as_u32(), Duration::from_secs(process.run_time())))
}

/// The processes that a process has started, each with its age.
pub fn children(parent: u32) -> Vec<(u32, Duration)> {
    let children = describe(None, ProcessRefreshKind::nothing(), |process| {
        let is_child = process.parent()?.as_u32() == parent;
        is_child.then(|| (process.pid().as_u32(), Duration::from_secs(process.run_time())))
    });
    children.into_iter().flatten().collect()
}

/// Reads one process, or all of them, from the system's table.
fn describe<T>(
    pid: Option<u32>,
    wanted: ProcessRefreshKind,
    read: impl Fn(&sysinfo::Process) -> T,
) -> Vec<T> {
    let Ok(mut table) = sysinfo::System::new() else { return Vec::new() };
    let pid = pid.map(|pid| [sysinfo::Pid::from_u32(pid)]);
    let which = pid.as_ref().map_or(ProcessesToUpdate::All, |pid| ProcessesToUpdate::Some(pid));
    table.refresh_processes_specifics(which, false, wanted.without_tasks());
    table.processes().values().map(read).collect()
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

/// Where this binary was when first asked; an upgrade may have replaced it since.
pub fn own_program() -> &'static Path {
    static PROGRAM: OnceLock<PathBuf> = OnceLock::new();
    PROGRAM.get_or_init(|| std::env::current_exe().unwrap_or_else(|_| "zellij-subagents".into()))
}

/// This program, by its name on the PATH if it has one: a package manager keeps that name, and
/// moves the file behind it at each upgrade.
pub fn installed_program() -> anyhow::Result<PathBuf> {
    let own = std::env::current_exe().and_then(std::fs::canonicalize);
    let own = own.context("cannot tell where this program is")?;
    let mut on_path = which::which_all(NAME).into_iter().flatten();
    let name = on_path
        .find(|path| path.is_absolute() && path.canonicalize().is_ok_and(|real| real == own));
    Ok(name.unwrap_or(own))
}

/// Tells this binary, as it was when first asked, from any that an upgrade puts in its place.
pub fn own_build() -> &'static str {
    static BUILD: OnceLock<String> = OnceLock::new();
    BUILD.get_or_init(|| {
        let Ok(file) = own_program().metadata() else { return String::new() };
        format!("{}-{}.{}", file.size(), file.mtime(), file.mtime_nsec())
    })
}

/// Starts this program again with no tie to the caller's terminal or pipes.
pub fn spawn_detached(arguments: &[&str]) -> std::io::Result<()> {
    let mut command = Command::new(own_program());
    command.args(arguments).process_group(0);
    let mut child =
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    // A caller that lives on would be left with a zombie.
    std::thread::Builder::new().spawn(move || child.wait()).map(drop)
}

/// For a process that outlives whoever started it. It must not keep that one's pipes or folder open.
pub fn let_go_of_parent() {
    let _ = std::env::set_current_dir("/");
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<i32> =
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2) {
        let _ = nix::unistd::close(descriptor);
    }
}

#[expect(unsafe_code, reason = "nix has no wrapper for this call")]
pub fn lower_priority() {
    // SAFETY: it takes and returns a number.
    unsafe { nix::libc::nice(10) };
}

/// A death by a signal gives 128 plus its number, as in a shell.
pub(crate) fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

/// Tells this pid namespace from others, in which the same pid is another process.
fn realm() -> u32 {
    static REALM: OnceLock<u32> = OnceLock::new();
    *REALM.get_or_init(|| (fingerprint(&[&platform::pid_namespace()]) >> 32) as u32)
}
