#![expect(unsafe_code, reason = "macOS tells a process's terminal only through libproc")]

use std::mem;
use std::os::unix::net::UnixStream;
use std::path::Path;

use nix::libc;
use nix::sys::socket::{getsockopt, sockopt};

use super::Info;

/// From `<sys/proc_info.h>`: the process has a controlling terminal.
const PROC_FLAG_CONTROLT: u32 = 0x80;

pub fn info(pid: u32) -> Option<Info> {
    of_own_user(pid).or_else(|| of_any_user(pid))
}

fn of_own_user(pid: u32) -> Option<Info> {
    // SAFETY: that is this flavor's struct, and it holds only numbers.
    let info: libc::proc_bsdinfo = unsafe { ask(pid, libc::PROC_PIDTBSDINFO) }?;
    if info.pbi_status == libc::SZOMB {
        return None;
    }
    Some(Info {
        pid,
        parent: info.pbi_ppid,
        born: info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec,
        name: name(&info.pbi_comm),
        has_terminal: info.pbi_flags & PROC_FLAG_CONTROLT != 0,
    })
}

/// A chain of parents must go on past `sudo` and `login`, which are root's. libproc does not tell
/// when another user's process started.
fn of_any_user(pid: u32) -> Option<Info> {
    // SAFETY: that is this flavor's struct, and it holds only numbers.
    let info: libc::proc_bsdshortinfo = unsafe { ask(pid, libc::PROC_PIDT_SHORTBSDINFO) }?;
    // The kernel is process 0 and its own parent.
    if pid == 0 || info.pbsi_status == libc::SZOMB {
        return None;
    }
    Some(Info {
        pid,
        parent: info.pbsi_ppid,
        born: 0,
        name: name(&info.pbsi_comm),
        has_terminal: info.pbsi_flags & PROC_FLAG_CONTROLT != 0,
    })
}

/// # Safety
///
/// Any bytes must be a valid `T`.
unsafe fn ask<T>(pid: u32, flavor: libc::c_int) -> Option<T> {
    let mut answer = mem::MaybeUninit::<T>::zeroed();
    let size = mem::size_of::<T>() as libc::c_int;
    // SAFETY: the buffer has the size that is passed.
    unsafe {
        let written =
            libc::proc_pidinfo(pid.cast_signed(), flavor, 0, answer.as_mut_ptr().cast(), size);
        (written == size).then(|| answer.assume_init())
    }
}

fn name(field: &[libc::c_char]) -> String {
    let bytes: Vec<u8> = field.iter().map(|&c| c as u8).take_while(|&c| c != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

pub fn arguments(pid: u32) -> Vec<String> {
    let wanted = sysinfo::ProcessRefreshKind::nothing().with_cmd(sysinfo::UpdateKind::Always);
    let words = super::describe(Some(pid), wanted, |process| process.cmd().to_vec());
    words.concat().iter().map(|word| word.to_string_lossy().into_owned()).collect()
}

/// macOS has one pid namespace, and its host name changes with the network.
pub fn pid_namespace() -> Vec<u8> {
    b"macos".to_vec()
}

/// None once the peer has closed.
pub fn peer_pid(stream: &UnixStream) -> Option<u32> {
    getsockopt(stream, sockopt::LocalPeerPid).ok()?.try_into().ok()
}

/// The very file that the process runs, since an upgrade moves the link that it was started by. If
/// that file has been deleted, only the link is left to run.
pub fn program(pid: u32) -> Option<String> {
    let file = running_file(pid).filter(|file| Path::new(file).exists());
    file.or_else(|| arguments(pid).into_iter().next())
}

pub fn running_file(pid: u32) -> Option<String> {
    let mut buffer = [0_u8; libc::PROC_PIDPATHINFO_MAXSIZE as usize];
    // SAFETY: the buffer has the size that is passed.
    let length = unsafe {
        libc::proc_pidpath(pid.cast_signed(), buffer.as_mut_ptr().cast(), buffer.len() as u32)
    };
    let path = buffer.get(..usize::try_from(length).ok()?)?;
    String::from_utf8(path.to_vec()).ok()
}
