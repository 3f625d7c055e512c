//! Finding and signalling the processes that a test started, and running one as a person.

use std::io::{self, Write};
use std::process::{Command, Output, Stdio};

struct Process {
    pid: u32,
    parent: u32,
    command_line: String,
}

impl Process {
    /// Parses a row of `ps`. A zombie has ended, so it gives `None`.
    fn parse(row: &str) -> Option<Self> {
        let mut words = row.split_whitespace();
        let pid = words.next()?.parse().ok()?;
        let parent = words.next()?.parse().ok()?;
        let state = words.next()?;
        if state.starts_with('Z') {
            return None;
        }
        Some(Self { pid, parent, command_line: words.collect::<Vec<_>>().join(" ") })
    }
}

fn live_processes() -> Vec<Process> {
    let output =
        Command::new("ps").args(["-axww", "-o", "pid=,ppid=,stat=,args="]).output().expect("ps");
    String::from_utf8_lossy(&output.stdout).lines().filter_map(Process::parse).collect()
}

/// The pids of the processes whose command line contains `text`.
pub fn matching(text: &str) -> Vec<u32> {
    live_processes()
        .into_iter()
        .filter(|process| process.command_line.contains(text))
        .map(|process| process.pid)
        .collect()
}

/// Each child's pid and command line.
pub fn children(of: u32) -> Vec<(u32, String)> {
    live_processes()
        .into_iter()
        .filter(|process| process.parent == of)
        .map(|process| (process.pid, process.command_line))
        .collect()
}

/// The pids below a process, with parents before their children.
pub fn descendants(of: u32) -> Vec<u32> {
    let processes = live_processes();
    let mut found = vec![of];
    let mut next = 0;
    while let Some(&parent) = found.get(next) {
        let children = processes.iter().filter(|process| process.parent == parent);
        found.extend(children.map(|child| child.pid));
        next += 1;
    }
    found.split_off(1)
}

/// The command lines of a process's descendants, each indented below its parent's.
pub fn tree(of: u32) -> String {
    let mut text = String::new();
    for (pid, command_line) in children(of) {
        text += &format!("{command_line:.120}\n");
        for line in tree(pid).lines() {
            text += &format!("  {line}\n");
        }
    }
    text
}

/// A process's arguments, joined by spaces. Empty once the process has ended.
pub fn command_line(pid: u32) -> String {
    let process = live_processes().into_iter().find(|process| process.pid == pid);
    process.map(|process| process.command_line).unwrap_or_default()
}

pub fn is_alive(pid: u32) -> bool {
    live_processes().iter().any(|process| process.pid == pid)
}

/// Sends a signal, such as `KILL`. It is not an error if the process has already ended.
pub fn signal(pid: u32, name: &str) {
    let mut kill = Command::new("kill");
    kill.args([&format!("-{name}"), &pid.to_string()]).stderr(Stdio::null());
    kill.status().expect("kill");
}

/// Runs a command with `input` on its stdin, and panics unless the command takes all of it.
pub fn feed(command: &mut Command, input: impl AsRef<[u8]>) -> Output {
    let (written, output) = run_with(command, input.as_ref());
    written.expect("the command to read all its input");
    output
}

/// As `feed`, for a command that may end without reading.
pub fn offer(command: &mut Command, input: impl AsRef<[u8]>) -> Output {
    let (_written, output) = run_with(command, input.as_ref());
    output
}

fn run_with(command: &mut Command, input: &[u8]) -> (io::Result<()>, Output) {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().expect("the command to start");
    let written = child.stdin.take().expect("its stdin").write_all(input);
    (written, child.wait_with_output().expect("its output"))
}

/// Runs a command with no parent, since whoever runs the tests may be an agent. `stdin` is a
/// path; `/dev/ptmx` is a terminal. Gives its stdout, or its stderr if it failed.
pub fn as_person(command: &Command, stdin: &str) -> Result<String, String> {
    // The background job waits until this shell has gone, runs the command and prints its status.
    let script = r#"in=$1; shift; (while kill -0 $$ 2>/dev/null; do sleep 0.01; done; "$@" 0<>"$in"; echo "$?") &"#;
    let mut shell = Command::new("sh");
    shell.args(["-c", script, "sh", stdin]).arg(command.get_program()).args(command.get_args());
    shell.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    if let Some(folder) = command.get_current_dir() {
        shell.current_dir(folder);
    }

    let mut child = shell.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("sh");
    child.wait().expect("sh to leave");
    let output = child.wait_with_output().expect("its output");

    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    let (printed, status) = stdout.trim_end().rsplit_once('\n').unwrap_or(("", stdout.trim_end()));
    if status == "0" { Ok(printed.to_owned()) } else { Err(stderr) }
}
