//! Unix sockets that behave the same on every system.

use std::io;
use std::os::unix::net::UnixStream;
use std::time::Duration;

/// macOS refuses every option once the peer has closed. That is no failure: what the peer sent can
/// still be read, and no read can block any more.
pub fn set_read_timeout(stream: &UnixStream, timeout: Option<Duration>) -> io::Result<()> {
    match stream.set_read_timeout(timeout) {
        Err(error) if error.raw_os_error() == Some(nix::libc::EINVAL) => Ok(()),
        outcome => outcome,
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_reply_is_read_after_its_sender_has_closed() {
        let (ours, mut theirs) = UnixStream::pair().unwrap();
        theirs.write_all(b"reply").unwrap();
        drop(theirs);

        set_read_timeout(&ours, Some(Duration::from_secs(10))).unwrap();
        set_read_timeout(&ours, None).unwrap();
        assert_eq!(io::read_to_string(ours).unwrap(), "reply");
    }
}
