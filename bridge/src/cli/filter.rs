//! The options by which `history`, `usage` and `export` choose agents.

use std::path::Path;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, Zoned};
use subagents_core::Time;
use subagents_core::tree::State;
use subagents_history::Filter;

use crate::changes;

#[derive(clap::Args)]
pub struct Choice {
    /// Agents at work since then: 2h, 3d, today, yesterday, 2026-01-05 or 2026-01-05T10:00
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<Time>,
    /// Agents that started before then
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    until: Option<Time>,
    /// Agents that worked in this folder or below it, in a worktree of it, or in a folder of this name
    #[arg(long, value_name = "FOLDER")]
    project: Option<String>,
    /// Agents that changed this file, or one in this folder, or a file whose path ends so
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// Agents of these harnesses
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    harness: Vec<String>,
    /// Any of running, waiting, idle, done, failed, cancelled and lost
    #[arg(long, value_parser = state, value_delimiter = ',')]
    status: Vec<State>,
}

impl Choice {
    pub fn filter(self, phrases: Vec<String>) -> Filter {
        Filter {
            since: self.since,
            until: self.until,
            project: self.project.map(folder),
            file: self.file.map(file),
            harnesses: self.harness.iter().map(|name| name.trim().to_owned()).collect(),
            states: self.status,
            phrases,
            stand_ins: false,
        }
    }
}

/// `.` and `../api` are paths from here; a bare name is matched anywhere.
fn folder(given: String) -> String {
    let relative = Path::new(&given).starts_with(".") || Path::new(&given).starts_with("..");
    let resolved = relative.then(|| Path::new(&given).canonicalize().ok()).flatten();
    resolved.map_or(given, |path| path.to_string_lossy().into_owned())
}

/// A path that leads nowhere from here may be another repository's, or a deleted file's.
fn file(given: String) -> String {
    let path = Path::new(&given);
    let is_here =
        path.is_absolute() || path.exists() || path.starts_with(".") || path.starts_with("..");
    let absolute = std::path::absolute(path).ok().filter(|_| is_here);
    absolute.map_or(given, |path| changes::real_path(&path).to_string_lossy().into_owned())
}

fn state(word: &str) -> Result<State, &'static str> {
    serde_json::from_value(word.trim().to_lowercase().into())
        .map_err(|_| "a status is running, waiting, idle, done, failed, cancelled or lost")
}

pub fn moment(text: &str) -> Result<Time, &'static str> {
    moment_from(text, &Zoned::now())
        .map(|stamp| Time(stamp.as_microsecond()))
        .ok_or("write a time as 30m, 2h, 3d, 1w, today, yesterday, 2026-01-05 or 2026-01-05T10:00")
}

fn moment_from(text: &str, now: &Zoned) -> Option<Timestamp> {
    let local = |time: DateTime, zone: &TimeZone| zone.to_timestamp(time).ok();
    let zoned = match text.trim().to_lowercase().as_str() {
        "today" => now.start_of_day(),
        "yesterday" => now.yesterday().ok()?.start_of_day(),
        text => match text.parse::<Span>() {
            Ok(span) => now.checked_sub(span.abs()),
            Err(_) => {
                return text.parse().ok().or_else(|| local(text.parse().ok()?, now.time_zone()));
            }
        },
    };
    zoned.ok().map(|zoned| zoned.timestamp())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_people_write_them_in_their_own_zone() {
        let now: Zoned = "2026-01-05T10:00+02:00[+02:00]".parse().unwrap();
        let read = |text| moment_from(text, &now).map(|stamp| stamp.to_string());
        for (text, meant) in [
            ("30m", "2026-01-05T07:30:00Z"),
            ("3 days ago", "2026-01-02T08:00:00Z"),
            ("Yesterday", "2026-01-03T22:00:00Z"),
            ("2026-01-01", "2025-12-31T22:00:00Z"),
            ("2026-01-01 09:30", "2026-01-01T07:30:00Z"),
            ("2026-01-01T09:30:00Z", "2026-01-01T09:30:00Z"),
        ] {
            assert_eq!(read(text).as_deref(), Some(meant), "{text}");
        }
        assert_eq!(read("01/02/2026"), None);
    }
}
