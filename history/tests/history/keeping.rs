use std::fs;
use std::os::unix::fs::PermissionsExt;

use subagents_core::event::{About, Ending, Fact, ToolStart};
use subagents_core::time::Time;
use subagents_core::transcript::{Body, Entry, LineParser};
use subagents_core::tree::State;
use subagents_history::{Filter, History, transcript};

use crate::rig::{DAY, Rig, end, id, named, under};

fn tool(id: &str, input: &str) -> Fact {
    Fact::ToolStart(ToolStart {
        id: id.into(),
        name: "Bash".into(),
        summary: input.into(),
        input: Some(input.into()),
        ..ToolStart::default()
    })
}

fn replies(_harness: &str) -> Option<LineParser> {
    Some(|line| {
        vec![Entry { at: None, body: Body::Reply { text: String::from_utf8_lossy(line).into() } }]
    })
}

#[test]
fn a_repeated_line_counts_once_and_events_come_back_as_they_were() {
    let mut rig = Rig::new(true);
    rig.log(1, "main", Fact::Start(About::default())).child("a", 2..3, "Look").flush();
    let once = rig.journal.clone();
    rig.journal.extend(once.clone());
    rig.flush();
    assert_eq!([id("main"), id("a")].map(|id| rig.history.events(id).unwrap()).concat(), once);
}

#[test]
fn an_ending_that_was_only_concluded_is_recorded() {
    let mut rig = Rig::new(true);
    rig.log(1, "a", Fact::Start(named("a"))).flush();
    rig.history = History::open(&rig.path(), true).unwrap();
    rig.log(5, "main", Fact::Roster { alive: Vec::new() }).flush();
    let child = rig.history.agent(id("a")).unwrap().unwrap();
    assert_eq!((child.state, child.ended_at), (State::Lost, Some(Time::from_secs(5))));
}

#[test]
fn an_agent_resumed_a_day_later_is_still_one_agent() {
    let mut rig = Rig::new(true);
    rig.child("a", 1..9, "Lead").log(2, "b", Fact::Start(under("a", "Review")));
    rig.log(3, "b", tool("1", "ls"))
        .log(4, "b", end(Ending::Done))
        .log(DAY, "main", Fact::Alive)
        .flush();
    rig.log(DAY + 1, "b", Fact::Start(About::default()))
        .log(DAY + 2, "b", tool("2", "pwd"))
        .flush();
    let child = rig.history.agent(id("b")).unwrap().unwrap();
    assert_eq!((child.name.as_str(), child.parent, child.tools), ("Review", Some(id("a")), 2));
    assert_eq!((child.state, child.started_at), (State::Running, Time::from_secs(2)));
}

#[test]
fn a_transcript_outlives_its_file_with_late_lines_and_without_secrets() {
    let mut rig = Rig::new(true);
    let file = rig.folder.path().join("agent.jsonl");
    let about = About { transcript: Some(file.to_string_lossy().into()), ..named("a") };
    rig.log(1, "a", Fact::Start(about)).log(2, "a", tool("1", "TOKEN=hunter1 run"));
    rig.log(3, "a", end(Ending::Done)).flush();
    for (seconds, lines) in [(3, "early\n"), (60, "early\nlate password=hunter2\n")] {
        fs::write(&file, lines).unwrap();
        rig.history.archive(Time::from_secs(seconds), replies).unwrap();
    }
    fs::remove_file(file).unwrap();
    rig.history.archive(Time::from_secs(99), replies).unwrap();
    assert_eq!(
        transcript::reply(&rig.history.recorded(id("a")).unwrap().entries),
        Some("late password=***")
    );
    assert_eq!(rig.search(&["late"]), ["a"]);
    assert!(!rig.holds("hunter"));
}

#[test]
fn without_content_only_what_happened_is_kept() {
    for erased_later in [false, true] {
        let mut rig = Rig::new(erased_later);
        let about = About { activity: Some("zebra task".into()), ..About::default() };
        rig.child("a", 1..5, "zebra prompt").log(2, "a", tool("1", "cat zebra"));
        rig.log(2, "a", Fact::Describe(about)).log(400, "main", Fact::Alive);
        rig.log(400, "still live", tool("2", "grep zebra")).flush();
        assert_eq!(rig.holds("zebra"), erased_later);
        if erased_later {
            rig.history.erase_content().unwrap();
        }
        assert!(!rig.holds("zebra"));
        assert_eq!(rig.history.agent(id("a")).unwrap().unwrap().tools, 1);
    }
}

#[test]
fn its_files_are_private() {
    let mut rig = Rig::new(true);
    rig.child("a", 1..2, "Look").flush();
    let files = fs::read_dir(rig.folder.path()).unwrap();
    let modes: Vec<_> =
        files.map(|file| file.unwrap().metadata().unwrap().permissions().mode() & 0o777).collect();
    assert_eq!(modes, [0o600; 3]);
}

#[test]
fn a_damaged_newer_or_foreign_file_is_left_as_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("history.db");
    drop(History::open(&path, true).unwrap());
    let sound = fs::read(&path).unwrap();
    let patched = |at: usize, byte| [&sound[..at], &[byte], &sound[at + 1..]].concat();
    // The header has the format's version at bytes 60 to 63, and the application's id from 68.
    for (bytes, why) in [
        (b"not a database, though long enough to be read as one".repeat(9), "damaged"),
        (sound[..sound.len() / 2].to_vec(), "damaged"),
        (patched(63, 99), "has format 99"),
        (patched(68, b'x'), "another program's"),
    ] {
        fs::write(&path, &bytes).unwrap();
        let error = History::open(&path, true).err().expect(why).to_string();
        assert!(error.contains(why), "{error}");
        assert!(fs::read(&path).unwrap() == bytes, "{why}: the file changed");
    }
}

#[test]
fn an_upgrade_divides_what_was_counted_under_the_last_branch() {
    let mut rig = Rig::new(true);
    rig.log(1, "main", Fact::Start(named("main")));
    for (second, branch) in [(2, "feature"), (4, "main")] {
        let checkout = serde_json::json!({"checkout": {"folder": "/api", "branch": branch}});
        let request = serde_json::json!({"request": {"id": branch, "tokens": {"input": second}}});
        rig.log(second, "main", serde_json::from_value(checkout).unwrap());
        rig.log(second + 1, "main", serde_json::from_value(request).unwrap());
    }
    rig.flush();
    let as_of_step_7 = "DROP TABLE moves; DROP TABLE checkouts;
        ALTER TABLE spending DROP checkout; DELETE FROM spending WHERE nth > 0;
        UPDATE spending SET input = 6; PRAGMA user_version = 7";
    rusqlite::Connection::open(rig.path()).unwrap().execute_batch(as_of_step_7).unwrap();

    let mut by_branch = Vec::new();
    let upgraded = History::open(&rig.path(), true).unwrap();
    upgraded
        .spending(&Filter::default(), false, |_, spending| {
            for (place, spent) in spending {
                by_branch.push((place.branch.clone().unwrap(), spent.charge.tokens.total()));
            }
        })
        .unwrap();
    assert_eq!(by_branch, [("feature".to_owned(), 2), ("main".to_owned(), 4)]);
}
