//! Which version of a harness is installed, and whether our tests have met it.

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use subagents_core::text;
use subagents_harness::Adapter;

const ANSWER_WITHIN: Duration = Duration::from_secs(20);

/// The version that the harness's program prints.
pub fn installed(adapter: &Adapter) -> Option<String> {
    let mut command = Command::new(adapter.programs.first()?);
    command.arg("--version").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().ok()?;

    let mut stdout = child.stdout.take()?.take(4096);
    let (sender, printed) = mpsc::channel();
    std::thread::spawn(move || {
        let mut text = String::new();
        let _ = stdout.read_to_string(&mut text);
        sender.send(text)
    });
    let printed = printed.recv_timeout(ANSWER_WITHIN);
    let _ = child.kill();
    let _ = child.wait();
    first_version(&printed.ok()?)
}

fn first_version(printed: &str) -> Option<String> {
    printed
        .split_whitespace()
        .map(|word| word.trim_start_matches('v').trim_end_matches('.'))
        .find(|word| word.split_once('.').is_some_and(|(major, _)| major.parse::<u32>().is_ok()))
        .map(text::label)
}

/// Why we cannot vouch for this version. None if the tests run it.
pub fn doubt(installed: Option<&str>, tested: &[&str]) -> Option<String> {
    let known = tested.join(" and ");
    let Some(installed) = installed else {
        return Some(format!("its version could not be read (tested with {known})"));
    };
    if tested.contains(&installed) {
        return None;
    }
    if tested.iter().any(|version| major(version) == major(installed)) {
        return Some(format!("version {installed} is untested (tested with {known})"));
    }
    Some(format!(
        "{installed} is an untested major version, which may not load our files (tested with {known})"
    ))
}

fn major(version: &str) -> &str {
    version.split_once('.').map_or(version, |(major, _)| major)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_found_among_other_words() {
        for printed in
            ["2.1.3 (Claude Code)", "codex-cli 2.1.3", "Copilot CLI 2.1.3.\nRun", "v2.1.3"]
        {
            assert_eq!(first_version(printed).as_deref(), Some("2.1.3"), "{printed}");
        }
        assert_eq!(first_version("See example.com."), None);
    }
}
