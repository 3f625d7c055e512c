//! When a checkout went from one branch to another, by the log that git keeps of its `HEAD`.

use std::io::{BufRead, BufReader};
use std::path::Path;

use subagents_core::Time;

use super::{branch_and_its_file, work_tree};

pub struct Switch {
    /// The start of the second in which it happened.
    pub at: Time,
    /// The branch that was left, or a commit's id.
    pub from: String,
    /// None for a detached `HEAD`, and where the log does not show that it is a branch.
    pub to: Option<String>,
}

/// Oldest first. git keeps them for 90 days by default.
pub fn switches(folder: &Path) -> Vec<Switch> {
    let repository = folder.canonicalize().ok().and_then(|folder| work_tree(&folder));
    let Some(git_dir) = repository.map(|repository| repository.git_dir) else { return Vec::new() };
    let Ok(log) = subagents_files::open_regular(&git_dir.join("logs/HEAD")) else {
        return Vec::new();
    };
    let lines = BufReader::new(log).split(b'\n').map_while(Result::ok);
    let mut switches: Vec<_> =
        lines.filter_map(|line| parse(&String::from_utf8_lossy(&line))).collect();

    // The log quotes what was asked for, which may be a tag. The next switch names what it was.
    let (mut left_next, _) = branch_and_its_file(&git_dir);
    for switch in switches.iter_mut().rev() {
        if switch.to != left_next {
            switch.to = None;
        }
        left_next = Some(switch.from.clone());
    }
    switches
}

/// `OLD NEW NAME <EMAIL> SECONDS ZONE`, a tab, and `checkout: moving from A to B`.
fn parse(line: &str) -> Option<Switch> {
    let (who_and_when, message) = line.split_once('\t')?;
    let (from, to) = message.strip_prefix("checkout: moving from ")?.split_once(" to ")?;
    let seconds: i64 = who_and_when.rsplit(' ').nth(1)?.parse().ok()?;
    let at = Time::from_millis(seconds.checked_mul(1000)?);
    Some(Switch { at, from: from.to_owned(), to: Some(to.to_owned()) })
}
