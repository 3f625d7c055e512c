//! The options by which `history`, `usage` and `export` choose agents.

use std::path::Path;

use jiff::civil::DateTime;
use jiff::{Span, Timestamp, ZonedDateTime};
use subagents_core::Time;
use subagents_core::tree::State;
use subagents_history::Filter;

use crate::changes;

#[derive(clap::Args)]
pub struct Choice {
    /// Agents at work since then: 2h, 3d, today, yesterday, 2026-01-05 or 2026-01-05T10:00
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    since: Option<Time>,
    /// Agents that started before then
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    until: Option<Time>,
    /// Agents that worked in this folder or below it, in a worktree of it, or in a folder of this name
    #[arg(long, value_name = "FOLDER")]
    project: Option<String>,
    /// Agents that changed this file, or one in this folder, wherever that is
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// Agents of these harnesses
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    harness: Vec<String>,
    /// Any of running, waiting, idle, done, failed, cancelled and lost
    #[arg(long, value_parser = parse_state, value_delimiter = ',')]
    status: Vec<State>,
}

impl Choice {
    pub fn filter(self, phrases: Vec<String>) -> Filter {
        Filter {
            since: self.since,
            until: self.until,
            projects: self.project.map(paths_of_folder).unwrap_or_default(),
            file: self.file.map(resolve_file),
            harnesses: self.harness.iter().map(|name| name.trim().to_owned()).collect(),
            states: self.status,
            phrases,
            includes_stand_ins: false,
        }
    }
}

/// A bare name is matched anywhere. A folder that is reached through a link may be on record under
/// either path.
fn paths_of_folder(given: String) -> Vec<String> {
    let path = Path::new(&given);
    let mut paths = Vec::new();
    if (path.is_absolute() || starts_with_dots(path))
        && let Ok(resolved) = path.canonicalize()
    {
        paths.push(resolved.to_string_lossy().into_owned());
    }
    paths.push(given);
    paths
}

/// A path that leads nowhere from the current folder stays as it is, since it may be another
/// repository's, or a deleted file's.
fn resolve_file(given: String) -> String {
    let path = Path::new(&given);
    let is_here = path.is_absolute() || path.exists() || starts_with_dots(path);
    if is_here && let Ok(absolute) = std::path::absolute(path) {
        return changes::real_path(&absolute).to_string_lossy().into_owned();
    }
    given
}

fn starts_with_dots(path: &Path) -> bool {
    path.starts_with(".") || path.starts_with("..")
}

fn parse_state(word: &str) -> Result<State, &'static str> {
    serde_json::from_value(word.trim().to_lowercase().into())
        .map_err(|_| "a status is running, waiting, idle, done, failed, cancelled or lost")
}

pub fn parse_time(text: &str) -> Result<Time, &'static str> {
    parse_time_at(text, &ZonedDateTime::now())
        .map(|stamp| Time(stamp.as_microsecond()))
        .ok_or("write a time as 30m, 2h, 3d, 1w, today, yesterday, 2026-01-05 or 2026-01-05T10:00")
}

fn parse_time_at(text: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let text = text.trim().to_lowercase();
    if text == "today" {
        return Some(now.start_of_day().ok()?.timestamp());
    }
    if text == "yesterday" {
        return Some(now.yesterday().ok()?.start_of_day().ok()?.timestamp());
    }
    if let Ok(ago) = text.parse::<Span>() {
        return Some(now.checked_sub(ago.abs()).ok()?.timestamp());
    }
    if let Ok(with_offset) = text.parse::<Timestamp>() {
        return Some(with_offset);
    }
    let local: DateTime = text.parse().ok()?;
    now.time_zone().to_timestamp(local).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_people_write_them_in_their_own_zone() {
        let now: ZonedDateTime = "2026-01-05T10:00+02:00[+02:00]".parse().unwrap();
        let read = |text| parse_time_at(text, &now).map(|stamp| stamp.to_string());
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
