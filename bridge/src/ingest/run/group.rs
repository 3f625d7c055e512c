//! The command's process group. The command has a group of its own so that it can be cancelled
//! alone. We pass on all that it would have had in ours: signals, the terminal, and a sudden death.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::signal::Signal::{self, *};
use nix::sys::signal::{SigSet, killpg, raise};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, getpgrp, tcgetpgrp, tcsetpgrp};
use signal_hook::iterator::Signals;

const PASSED_ON: [Signal; 10] =
    [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGTSTP, SIGCONT];
const KILL_AFTER: Duration = Duration::from_secs(5);
/// A shell that leads the group, and kills it if we are killed. We never reap it, so the group's id
/// cannot pass to another process while we might signal it.
const KEEPER: &str =
    "trap '' HUP INT QUIT TERM USR1 USR2 ALRM TSTP TTIN TTOU; echo; read -r _ || kill -KILL 0";

pub struct Group {
    keeper: Child,
    id: Pid,
    command: Pid,
}

pub struct Exit {
    pub status: ExitStatus,
    /// Whether the command's group had the terminal when the command ended.
    pub had_terminal: bool,
}

impl Group {
    pub fn spawn(mut command: Command) -> io::Result<(Self, ChildStdout)> {
        // If our caller ignores this signal, the command's status would be thrown away.
        signal_hook::flag::register(SIGCHLD as i32, Default::default())?;
        let keeper = spawn_keeper()?;
        let id = Pid::from_raw(keeper.id().cast_signed());
        let mut child = command.process_group(id.as_raw()).spawn()?;

        // Only now, so that the command inherits what our caller ignores, as under `nohup`.
        let mut signals = Signals::new(PASSED_ON.map(|signal| signal as i32))?;
        std::thread::spawn(move || {
            for signal in signals.forever() {
                let _ = killpg(id, Signal::try_from(signal).ok());
            }
        });

        let stdout =
            child.stdout.take().ok_or_else(|| io::Error::other("the output is not piped"))?;
        Ok((Self { keeper, id, command: Pid::from_raw(child.id().cast_signed()) }, stdout))
    }

    /// Returns a function that asks the group to end, and kills the group if it will not.
    pub fn terminator(&self, signal: Signal) -> impl Fn() + Send + use<> {
        let id = self.id;
        move || {
            let _ = killpg(id, signal);
            let _ = killpg(id, SIGCONT);
            std::thread::sleep(KILL_AFTER);
            let _ = killpg(id, SIGKILL);
        }
    }

    /// Waits for the command. What it leaves running is let be, unless it was `cancelled`.
    pub fn wait(mut self, cancelled: &AtomicBool) -> io::Result<Exit> {
        let status = loop {
            match waitpid(self.command, Some(WaitPidFlag::WUNTRACED)) {
                Ok(WaitStatus::Exited(_, code)) => break ExitStatus::from_raw(code << 8),
                Ok(WaitStatus::Signaled(_, signal, _)) => {
                    break ExitStatus::from_raw(signal as i32);
                }
                Ok(WaitStatus::Stopped(_, SIGTTIN | SIGTTOU))
                    if pass_terminal(getpgrp(), self.id) =>
                {
                    _ = killpg(self.id, SIGCONT);
                }
                // Job control: a shell must see us stop too. Our SIGCONT is passed on.
                Ok(WaitStatus::Stopped(_, SIGTSTP | SIGTTIN | SIGTTOU)) => {
                    pass_terminal(self.id, getpgrp());
                    let _ = raise(SIGSTOP);
                }
                Ok(_) | Err(Errno::EINTR) => {}
                Err(error) => return Err(error.into()),
            }
        };

        let had_terminal = pass_terminal(self.id, getpgrp());
        // If its input closes without a line, the keeper kills the group.
        if let Some(mut keeper) = self.keeper.stdin.take()
            && !cancelled.load(Ordering::Relaxed)
        {
            let _ = keeper.write_all(b"\n");
        }
        Ok(Exit { status, had_terminal })
    }
}

fn spawn_keeper() -> io::Result<Child> {
    let mut keeper = Command::new("/bin/sh")
        .args(["-c", KEEPER])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()?;
    // The keeper prints a line once its traps are set.
    if let Some(mut ready) = keeper.stdout.take() {
        let _count = ready.read(&mut [0])?;
    }
    Ok(keeper)
}

/// Moves the terminal's foreground, if `from` has it. Returns whether it was moved.
fn pass_terminal(from: Pid, to: Pid) -> bool {
    let Ok(terminal) = File::open("/dev/tty") else { return false };
    // Taking it back from the background would otherwise stop us.
    let _ = SigSet::from(SIGTTOU).thread_block();
    tcgetpgrp(&terminal) == Ok(from) && tcsetpgrp(&terminal, to).is_ok()
}
