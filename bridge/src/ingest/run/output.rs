//! Copies the command's output to ours, byte for byte and at once, and shows it to the row.

use std::io::{self, ErrorKind, PipeReader, Read};
use std::os::fd::AsFd;
use std::process::{ChildStdout, Command};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::select::{FdSet, select};

use super::row::Row;

/// More than any pipe holds, so all that the command wrote before it ended.
const LEFT_IN_PIPE: usize = 1 << 20;

/// `ended` closes once the command has ended. An error is a failure to write to our own output,
/// which the command never saw.
pub fn copy(mut output: ChildStdout, ended: &PipeReader, row: &mut Row) -> nix::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    let mut bytes_since_end = 0;
    loop {
        let mut watched =
            [output.as_fd(), ended.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        let patience = row.due_in().and_then(|wait| PollTimeout::try_from(wait).ok());
        let _ = poll(&mut watched, patience.unwrap_or(PollTimeout::NONE));
        let [readable, has_ended] = watched.map(|fd| fd.any().unwrap_or(false));
        if has_ended && (!readable || bytes_since_end > LEFT_IN_PIPE) {
            // A process that the command left running still has the pipe, and must not lose its output.
            drop(Command::new("cat").stdin(output).spawn());
            return Ok(());
        }
        if readable {
            match output.read(&mut buffer) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Ok(count @ 1..) => {
                    match write_all(&buffer[..count]) {
                        // Our reader has gone, and closing the pipe tells the command so in the usual way.
                        Err(Errno::EPIPE) => return Ok(()),
                        written => written?,
                    }
                    if has_ended {
                        bytes_since_end += count;
                    }
                    row.read(&buffer[..count]);
                }
                _ => return Ok(()),
            }
        }
        row.flush_if_due();
    }
}

/// Without a buffer, and patient with a caller that made our output non-blocking.
fn write_all(mut bytes: &[u8]) -> nix::Result<()> {
    let out = io::stdout();
    while !bytes.is_empty() {
        match nix::unistd::write(&out, bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::EAGAIN | Errno::EINTR) => {
                // Our output may be a terminal, and macOS's `poll` does not support devices.
                let mut writable = FdSet::new();
                writable.insert(out.as_fd());
                let _ = select(None, None, &mut writable, None, None);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
