use std::time::Duration;

use subagents_core::event::{Ending, Fact};
use subagents_core::time::Time;
use subagents_history::{Filter, Order, Retention};

use crate::rig::{DAY, Rig, end, id, under};

const MONTH: Duration = Duration::from_secs(30 * DAY as u64);

#[test]
fn old_agents_go_but_not_one_above_a_recent_agent() {
    let mut rig = Rig::new(true);
    rig.child("old", 1..2, "walrus").child("lead", 3..5, "Delegate");
    rig.log(4, "late", Fact::Start(under("lead", "late")))
        .log(39 * DAY, "late", end(Ending::Done))
        .flush();
    let now = Time::from_secs(40 * DAY);
    let retention = Retention { age: MONTH, bytes: u64::MAX };
    let planned = rig.history.prune(now, retention, true).unwrap();
    assert_eq!((planned.too_old, rig.search(&["walrus"]).len()), (1, 1));
    assert_eq!(rig.history.prune(now, retention, false).unwrap(), planned);
    assert_eq!(rig.names(&Filter::default(), Order::Start), ["late", "lead", "claude"]);
    assert!(!rig.holds("walrus"));
}

#[test]
fn the_oldest_go_until_the_file_fits() {
    let mut rig = Rig::new(true);
    for n in 0..100 {
        rig.child(&n.to_string(), n * 1000..n * 1000 + 1, &"long prompt ".repeat(2500));
    }
    rig.flush();
    let retention = Retention { age: MONTH, bytes: 1 << 20 };
    let pruned = rig.history.prune(Time::from_secs(2 * DAY), retention, false).unwrap();
    let size = rig.path().metadata().unwrap().len();
    assert!((700_000..1_200_000).contains(&size), "{size} bytes after {pruned:?}");
    let kept = ["0", "99"].map(|name| rig.history.agent(id(name)).unwrap().is_some());
    assert_eq!(kept, [false, true]);
}

#[test]
fn an_upgrade_leaves_no_copy_of_the_content_that_is_then_pruned() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("history.db");
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/../bridge/tests/samples/history-v1.db");
    std::fs::write(&path, std::fs::read(sample).unwrap()).unwrap();
    // Enough to fill the pages that the upgrade's new tables take over.
    let earlier = rusqlite::Connection::open(&path).unwrap();
    earlier.execute_batch("PRAGMA secure_delete = ON").unwrap();
    let fact = serde_json::json!({"reply": {"text": "quokka ".repeat(100)}}).to_string();
    for at in 0..300 {
        let insert = "INSERT INTO events SELECT min(key), ?, 0, ? FROM agents";
        earlier.execute(insert, rusqlite::params![at, fact]).unwrap();
    }
    drop(earlier);

    let mut history = subagents_history::History::open(&path, true).unwrap();
    let nothing = Retention { age: Duration::ZERO, bytes: 0 };
    let far_ahead = Time::from_secs(4_000_000_000);
    assert_eq!(history.prune(far_ahead, nothing, false).unwrap().kept, 0);
    drop(history);
    assert!(!String::from_utf8_lossy(&std::fs::read(&path).unwrap()).contains("quokka"));
}
