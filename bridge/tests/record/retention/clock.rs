//! A wrong clock erases nothing.

use std::time::Duration;

use serde_json::json;
use subagents_core::Time;
use subagents_history::History;
use zellij_subagents::config::Config;
use zellij_subagents::monitor;
use zellij_subagents::system::{Paths, System, clock};

use super::DAY;
use crate::rig::Rig;

/// Compacts as the relay does after activity, on the default settings, with the clock `DAYS` ahead.
pub fn compact_ahead<const DAYS: u64>(rig: &Rig) {
    fn ahead<const DAYS: u64>() -> Time {
        clock::now() + Duration::from_secs(DAYS * DAY)
    }
    let config_home = rig.sandbox.path("home/.config");
    let paths = Paths { state: rig.sandbox.state(), config_home, ..Paths::default() };
    let system = System { clock: ahead::<DAYS>, ..System::at(paths) };
    monitor::compact(system, Ok(Config::default().history.retention())).unwrap();
}

#[test]
fn a_clock_that_is_a_year_ahead_for_a_while_erases_nothing() {
    let rig = Rig::with_run();
    let before = rig.run("export");
    compact_ahead::<365>(&rig);
    compact_ahead::<366>(&rig);
    rig.run("prune");
    assert_eq!(rig.run("export"), before);

    // The first leap, a week behind this one, does not vouch for it.
    compact_ahead::<380>(&rig);
    assert_eq!(rig.run("export"), before);
}

#[test]
fn a_wrong_clock_at_the_historys_first_use_erases_nothing() {
    let rig = Rig::with_run();
    compact_ahead::<365>(&rig);
    assert_eq!(rig.names("history middleware"), ["Explore"]);
}

#[test]
fn events_with_the_wrong_time_erase_nothing_then_or_when_the_clock_comes_back() {
    let rig = Rig::with_run();
    let before = rig.run("trace main --json");
    let next_year = (365 * DAY) as f64;
    rig.log([
        (next_year, "ahead", json!({"start": {"name": "Ahead"}})),
        (next_year + 1.0, "ahead", json!({"end": {"status": "done"}})),
    ]);
    compact_ahead::<365>(&rig);
    rig.log([(59.0, "", json!("clock_set_back"))]);
    assert!(rig.run("prune").starts_with("Removed 0 agents"));
    assert_eq!(rig.names("history").len(), 5);
    assert!(before.contains("middleware") && rig.run("trace main --json").contains("middleware"));
}

#[test]
fn a_long_absence_counts_once_the_clock_has_run_on_for_a_week() {
    let rig = Rig::with_run();
    rig.run("history");
    compact_ahead::<365>(&rig);
    let path = rig.sandbox.state().join("history.db");
    let listed = || History::open(&path, true).unwrap().candidates("explore").unwrap().len();
    assert_eq!(listed(), 1);
    compact_ahead::<373>(&rig);
    assert_eq!(listed(), 0);
}

#[test]
fn prune_says_what_it_spared_and_still_removes_what_is_old_by_any_clock() {
    let rig = Rig::starting(200 * DAY);
    rig.log_run();
    let then = rig.start + Duration::from_secs(60);
    let path = rig.sandbox.state().join("history.db");
    History::open(&path, true).unwrap().note_time(then).unwrap();
    let said = rig.run("prune");
    assert!(said.contains("Spared 4 older agents"), "{said}");
    assert!(rig.run("prune --max-age-days 0").starts_with("Removed 4 agents"));
}
