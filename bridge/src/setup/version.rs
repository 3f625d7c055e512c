//! Which version of a harness is installed, and whether our tests have met it.

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use subagents_core::text;
use subagents_harness::Adapter;

const PATIENCE: Duration = Duration::from_secs(20);

/// What its program says that it is.
pub fn installed(adapter: &Adapter) -> Option<String> {
    let mut command = Command::new(adapter.programs.first()?);
    command.arg("--version").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().ok()?;
    let (mut stdout, (sender, printed)) = (child.stdout.take()?.take(4096), mpsc::channel());
    std::thread::spawn(move || {
        let mut text = String::new();
        let _ = stdout.read_to_string(&mut text);
        sender.send(text)
    });
    let printed = printed.recv_timeout(PATIENCE);
    let _ = child.kill();
    let _ = child.wait();
    first_version(&printed.ok()?)
}

fn first_version(printed: &str) -> Option<String> {
    let words =
        printed.split_whitespace().map(|it| it.trim_start_matches('v').trim_end_matches('.'));
    let is_version =
        |word: &&str| word.split_once('.').is_some_and(|it| it.0.parse::<u32>().is_ok());
    words.into_iter().find(is_version).map(text::label)
}

/// Why we cannot vouch for this version; none if the tests run it.
pub fn doubt(installed: Option<&str>, tested: &[&str]) -> Option<String> {
    let known = tested.join(" and ");
    let Some(installed) = installed else {
        return Some(format!("its version could not be read (tested with {known})"));
    };
    let shares_major = |version: &&str| version.split('.').next() == installed.split('.').next();
    match (tested.contains(&installed), tested.iter().any(shares_major)) {
        (true, _) => None,
        (_, true) => Some(format!("version {installed} is untested (tested with {known})")),
        _ => Some(format!(
            "{installed} is an untested major version, which may not load our files (tested with {known})"
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_found_among_other_words() {
        let printed =
            ["2.1.3 (Claude Code)", "codex-cli 2.1.3", "Copilot CLI 2.1.3.\nRun", "v2.1.3"];
        assert_eq!(printed.map(first_version), [(); 4].map(|()| Some("2.1.3".to_owned())));
        assert_eq!(first_version("See example.com."), None);
    }
}
