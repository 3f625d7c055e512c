use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;

use nix::sys::socket::{getsockopt, sockopt};

use super::Info;

pub fn info(pid: u32) -> Option<Info> {
    let mut buffer = [0; 1024];
    let length = fs::File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut buffer).ok()?;
    let stat = String::from_utf8_lossy(&buffer[..length]);
    // The name may itself hold spaces and brackets.
    let (head, tail) = stat.rsplit_once(") ")?;
    let fields: Vec<&str> = tail.split(' ').take(20).collect();
    let [state, parent, _, _, terminal, .., born] = fields[..] else { return None };
    let is_dead = state == "Z" || state == "X";
    if is_dead {
        return None;
    }
    Some(Info {
        pid,
        parent: parent.parse().ok()?,
        born: born.parse().ok()?,
        name: head.split_once('(')?.1.to_owned(),
        has_terminal: terminal != "0",
    })
}

pub fn arguments(pid: u32) -> Vec<String> {
    let line = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&line).split_terminator('\0').map(str::to_owned).collect()
}

/// Includes the host's name, because a home folder can be shared between machines.
pub fn pid_namespace() -> Vec<u8> {
    let namespace = fs::read_link("/proc/self/ns/pid").unwrap_or_default().into_os_string();
    [namespace.into_vec(), nix::unistd::gethostname().unwrap_or_default().into_vec()].concat()
}

pub fn peer_pid(stream: &UnixStream) -> Option<u32> {
    getsockopt(stream, sockopt::PeerCredentials).ok()?.pid().try_into().ok()
}

/// A path to the process's program. It stays runnable even after an upgrade has replaced the file.
pub fn program(pid: u32) -> Option<String> {
    let link = format!("/proc/{pid}/exe");
    let path = fs::read_link(&link).ok()?;
    Some(if path.exists() { path.to_string_lossy().into_owned() } else { link })
}

/// Where the file that the process runs is, or was until an upgrade removed it.
pub fn running_file(pid: u32) -> Option<String> {
    let path = fs::read_link(format!("/proc/{pid}/exe")).ok()?;
    Some(path.to_str()?.trim_end_matches(" (deleted)").to_owned())
}
