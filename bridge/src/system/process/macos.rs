#![expect(unsafe_code, reason = "macOS tells a process's terminal only through libproc")]

use std::mem;
use std::os::unix::net::UnixStream;

use nix::libc;
use nix::sys::socket::{getsockopt, sockopt};

use super::Info;

pub fn info(pid: u32) -> Option<Info> {
    let mut info = mem::MaybeUninit::<libc::proc_bsdinfo>::zeroed();
    let size = mem::size_of::<libc::proc_bsdinfo>() as libc::c_int;
    // SAFETY: the buffer has the size that is passed, and all zeroes is a valid value of it.
    let info = unsafe {
        let flavor = libc::PROC_PIDTBSDINFO;
        let written =
            libc::proc_pidinfo(pid.cast_signed(), flavor, 0, info.as_mut_ptr().cast(), size);
        (written == size).then(|| info.assume_init())?
    };
    let name: Vec<u8> = info.pbi_comm.iter().map(|&c| c as u8).take_while(|&c| c != 0).collect();
    (info.pbi_status != libc::SZOMB).then(|| Info {
        pid,
        parent: info.pbi_ppid,
        born: info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec,
        name: String::from_utf8_lossy(&name).into_owned(),
        has_terminal: info.e_tdev != u32::MAX,
    })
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

pub fn peer_pid(stream: &UnixStream) -> Option<u32> {
    getsockopt(stream, sockopt::LocalPeerPid).ok()?.try_into().ok()
}

pub fn program(pid: u32) -> Option<String> {
    arguments(pid).into_iter().next()
}
