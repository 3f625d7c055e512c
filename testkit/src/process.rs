//! Finding and signalling the processes that a test started, and running one as a person.

use std::io::{self, Write};
use std::process::{Command, Output, Stdio};

/// Each live process's pid, parent and command line.
fn table() -> Vec<(u32, u32, String)> {
    let output =
        Command::new("ps").args(["-axww", "-o", "pid=,ppid=,stat=,args="]).output().expect("ps");
    let row = |line: &str| {
        let mut words = line.split_whitespace();
        let (pid, parent) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        (!words.next()?.starts_with('Z'))
            .then(|| (pid, parent, words.collect::<Vec<_>>().join(" ")))
    };
    String::from_utf8_lossy(&output.stdout).lines().filter_map(row).collect()
}

pub fn matching(text: &str) -> Vec<u32> {
    table().into_iter().filter(|(.., line)| line.contains(text)).map(|(pid, ..)| pid).collect()
}

pub fn children(of: u32) -> Vec<(u32, String)> {
    table()
        .into_iter()
        .filter(|(_, parent, _)| *parent == of)
        .map(|(pid, _, line)| (pid, line))
        .collect()
}

pub fn descendants(of: u32) -> Vec<u32> {
    let (table, mut found, mut next) = (table(), vec![of], 0);
    while let Some(&above) = found.get(next) {
        found.extend(table.iter().filter(|(_, parent, _)| *parent == above).map(|(pid, ..)| *pid));
        next += 1;
    }
    found.split_off(1)
}

/// The command lines of a process's descendants, each indented below its parent's.
pub fn tree(of: u32) -> String {
    let branch = |(pid, line): (u32, String)| {
        tree(pid).lines().fold(format!("{line:.120}\n"), |all, below| all + "  " + below + "\n")
    };
    children(of).into_iter().map(branch).collect()
}

/// Its words, joined by spaces. Empty once it has ended.
pub fn command_line(pid: u32) -> String {
    table().into_iter().find(|(live, ..)| *live == pid).map(|(.., line)| line).unwrap_or_default()
}

pub fn is_alive(pid: u32) -> bool {
    table().iter().any(|(live, ..)| *live == pid)
}

/// A process that has gone already is no fault.
pub fn signal(pid: u32, name: &str) {
    let mut kill = Command::new("kill");
    kill.args([&format!("-{name}"), &pid.to_string()]).stderr(Stdio::null());
    kill.status().expect("kill");
}

/// Runs a command with `input` on its stdin, all of which it must take.
pub fn feed(command: &mut Command, input: impl AsRef<[u8]>) -> Output {
    let (written, output) = run_with(command, input.as_ref());
    written.expect("it to read all its input");
    output
}

/// As `feed`, for a command that may end without reading.
pub fn offer(command: &mut Command, input: impl AsRef<[u8]>) -> Output {
    run_with(command, input.as_ref()).1
}

fn run_with(command: &mut Command, input: &[u8]) -> (io::Result<()>, Output) {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().expect("it to start");
    let written = child.stdin.take().expect("its stdin").write_all(input);
    (written, child.wait_with_output().expect("its output"))
}

/// Runs a command with no parent, since whoever runs the tests may be an agent. `stdin` is a
/// path; `/dev/ptmx` is a terminal. Gives its stdout, or its stderr if it failed.
pub fn as_person(command: &Command, stdin: &str) -> Result<String, String> {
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
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let (printed, status) = stdout.trim_end().rsplit_once('\n').unwrap_or(("", stdout.trim_end()));
    if status == "0" { Ok(printed.to_owned()) } else { Err(stderr) }
}
