//! The journal under many writers, compaction, damage and a clock that jumps.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use serde_json::json;
use subagents_core::event::{Event, Fact, Origin};
use subagents_core::time::Time;
use zellij_subagents::store::journal::{Cursor, Journal};

use crate::kit::User;

const CURRENT: &str = "state/journal/current.ndjson";

fn hook(user: &User, event: &str, child: &str) {
    user.hook(event, json!({"agent_id": child, "agent_type": child}));
}

#[test]
fn a_reader_misses_nothing_while_writers_race_rotation() {
    let folder = tempfile::tempdir().unwrap();
    let journal = &Journal::in_state(folder.path().into());
    let writing = &AtomicBool::new(true);
    let mut cursor = Cursor::default();
    let mut seen = BTreeSet::new();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            std::thread::scope(|writers| {
                for writer in 0..8_i64 {
                    let event = move |n: i64| {
                        Event::new(Time(writer * 500 + n), Origin::default(), None, Fact::Alive)
                    };
                    writers.spawn(move || {
                        for n in 0..500 {
                            journal.append(&[event(n)]).unwrap();
                        }
                    });
                }
            });
            writing.store(false, Ordering::SeqCst);
        });
        loop {
            // Noted before the read, so that one whole round follows the last write.
            let is_last_round = !writing.load(Ordering::SeqCst);
            journal.rotate_past(2000).unwrap();
            let progress = journal.read(&mut cursor, |event, _| {
                seen.insert(event.at);
                ControlFlow::Continue(())
            });
            assert!(progress.is_ok_and(|progress| !progress.has_gap));
            journal.trim_sparing(cursor, 0).unwrap();
            if is_last_round {
                break;
            }
        }
    });
    assert!(cursor.segment > 0, "the journal was rotated");
    assert_eq!(seen.len(), 4000);
}

#[test]
fn a_torn_line_costs_that_line_alone() {
    let user = User::new();
    hook(&user, "SubagentStart", "before");
    let mut journal = File::options().append(true).open(user.sandbox.path(CURRENT)).unwrap();
    journal
        .write_all(b"\xff\xfe not ours\n{\"v\":2,\"at\":1}\n{\"v\":1,\"at\":12,\"from\":{\"harn")
        .unwrap();
    hook(&user, "SubagentStart", "after");
    assert_eq!(user.tree(), ["claude: running", "  before: running", "  after: running"]);
}

#[test]
fn a_damaged_checkpoint_is_rebuilt_and_a_newer_one_left_alone() {
    let user = User::new();
    hook(&user, "SubagentStart", "a");
    for (checkpoint, replaced) in [("{\"v\": 1, \"regis", true), ("{\"v\": 2}", false)] {
        let path = user.sandbox.write("state/journal/checkpoint.json", checkpoint);
        user.ok(&["compact"]);
        assert_eq!(user.tree(), ["claude: running", "  a: running"]);
        assert_eq!(user.sandbox.read(path) != checkpoint, replaced);
    }
}

#[test]
fn version_1_of_the_checkpoint_opens() {
    let user = User::new();
    // Agents with no process to watch are dropped after a silent week, so these are made recent.
    let written_in_second = "1798192816";
    let a_moment_ago = (jiff::Timestamp::now().as_second() - 2).to_string();
    let sample = include_str!("../samples/checkpoint-v1.json");
    let checkpoint = sample.replace(written_in_second, &a_moment_ago);
    user.sandbox.write("state/journal/checkpoint.json", checkpoint);
    assert_eq!(user.tree(), ["claude: running", "  Asker: waiting", "  Worker: running"]);
    hook(&user, "SubagentStop", "Worker");
    assert_eq!(user.tree(), ["claude: running", "  Asker: waiting", "  Worker: done"]);
}

#[test]
fn a_child_still_ends_after_the_clock_is_set_back() {
    let user = User::new();
    let tomorrow = SystemTime::now() + Duration::from_secs(86_400);
    let from = json!({"session": "work", "pane": 3, "harness": "claude", "root": "s"});
    let start = json!({
        "v": 1, "at": Time::from_system(tomorrow), "from": from, "agent": "a",
        "fact": {"start": {}},
    });
    let path = user.sandbox.write(CURRENT, format!("{start}\n"));
    File::options().append(true).open(path).unwrap().set_modified(tomorrow).unwrap();
    hook(&user, "SubagentStop", "a");
    assert_eq!(user.tree(), ["claude: idle", "  a: done"]);
}

#[test]
fn a_clock_that_jumps_forward_ends_nobody() {
    let user = User::new();
    let yesterday = Time::from_system(SystemTime::now() - Duration::from_secs(86_400));
    let from = json!({"session": "work", "pane": 3, "harness": "claude", "root": "s"});
    let start = |(name, nth): (&str, i64)| {
        let at = yesterday.0 + nth;
        let fact = json!({"start": {"name": name}});
        json!({"v": 1, "at": at, "from": from, "agent": name, "fact": fact}).to_string() + "\n"
    };
    user.sandbox.write(CURRENT, [("a", 0), ("b", 1)].map(start).concat());
    user.ok(&["compact"]);
    hook(&user, "SubagentStop", "a");
    assert_eq!(user.tree(), ["claude: running", "  a: done", "  b: running"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_fails_no_hook_and_reporting_resumes() {
    use std::fs;

    let user = User::new();
    hook(&user, "SubagentStart", "before");
    let current = user.sandbox.path(CURRENT);
    let kept = user.sandbox.path("kept");
    fs::rename(&current, &kept).unwrap();
    std::os::unix::fs::symlink("/dev/full", &current).unwrap();
    hook(&user, "SubagentStart", "during");
    fs::rename(&kept, &current).unwrap();
    hook(&user, "SubagentStart", "after");
    assert_eq!(user.tree(), ["claude: running", "  before: running", "  after: running"]);
    assert!(json!(user.doctor()).to_string().contains("No space left"));
}
