//! Opening the review, and the line that a finished turn leaves.

use subagents_core::tree::{Missed, State, Unseen};
use subagents_core::wire::{Outcome, Place, RelayMessage, Row, Shared, Site, Turn};
use subagents_plugin::Input;
use subagents_plugin::host::Key;

use crate::rig::{Sidebar, id, row};

const BUSY_TURN: Outcome = Outcome { done: 3, failed: 1, cancelled: 0, files: Some(12) };

fn idle(outcome: Option<Outcome>) -> Row {
    let turn = Turn { outcome, ..Turn::default() };
    Row { state: State::Idle, turn: Some(turn.into()), ..row(0, 0, "Audit") }
}

fn line_under_main(outcome: Outcome, ascii: bool, columns: usize) -> String {
    let mut sidebar = Sidebar::with(vec![idle(Some(outcome))], ascii);
    sidebar.size.1 = columns;
    let (main, _) = sidebar.find("idle");
    sidebar.lines()[main + 1].clone()
}

/// What the sidebar has asked of the relay, without its reports of what is on the screen.
fn requests(sidebar: &mut Sidebar) -> Vec<RelayMessage> {
    let mut told = sidebar.told();
    told.retain(|message| !matches!(message, RelayMessage::Looking { .. }));
    told
}

#[test]
fn the_line_counts_endings_and_files_and_keeps_the_files_when_narrow() {
    let large = Outcome { done: 120, failed: 15, cancelled: 10, files: Some(1000) };
    let alone = Outcome { files: Some(1), ..Outcome::default() };
    for (outcome, ascii, columns, line) in [
        (BUSY_TURN, false, 34, "   3 ✓ 1 ✗ · 12 files      review"),
        (BUSY_TURN, true, 34, "   3 + 1 x, 12 files       review"),
        (BUSY_TURN, false, 20, "   12 files  review"),
        (large, false, 34, "   120 ✓ 15 ✗ 10 − · 1000 files"),
        (alone, false, 34, "   1 file                  review"),
        (Outcome { files: Some(0), ..BUSY_TURN }, false, 34, "   3 ✓ 1 ✗"),
        (Outcome { files: None, ..BUSY_TURN }, false, 34, "   3 ✓ 1 ✗ · ? files       review"),
    ] {
        assert_eq!(line_under_main(outcome, ascii, columns), line);
    }
}

#[test]
fn the_line_comes_and_goes_and_takes_the_place_of_the_unseen_counts() {
    let unseen = |outcome| {
        let missed = Missed { done: 3, failed: 1, ..Missed::default() };
        let turn = Turn { unseen: Some(Unseen::Done), missed, outcome, ..Turn::default() };
        Row { turn: Some(turn.into()), ..idle(None) }
    };
    let mut sidebar = Sidebar::with(vec![unseen(None)], false);
    assert_eq!(sidebar.find("3 ✓ 1 ✗").0, sidebar.find("Audit").0);
    assert!(sidebar.update(vec![unseen(Some(BUSY_TURN))]));
    assert_eq!(sidebar.screen().matches("3 ✓ 1 ✗").count(), 1);
    assert_eq!(sidebar.find("3 ✓ 1 ✗").0, sidebar.find("Audit").0 + 1);
    sidebar.update(vec![idle(None)]);
    assert!(!sidebar.screen().contains("files"));
}

#[test]
fn a_click_or_enter_on_the_line_opens_the_review() {
    let review = [RelayMessage::Review { id: id(0), over: Some(0) }];
    let mut sidebar = Sidebar::with(vec![idle(Some(BUSY_TURN))], false);
    sidebar.hover("12 files");
    sidebar.find("A click opens the review");
    sidebar.click("12 files");
    assert_eq!(requests(&mut sidebar), review);
    sidebar.command("focus");
    sidebar.keys("j\r");
    assert_eq!(requests(&mut sidebar), review);
}

#[test]
fn c_opens_the_review_from_every_kind_of_row() {
    let ended = Row { state: State::Done, ..row(1, 0, "Lint") };
    for (keys, request) in [
        ("c", RelayMessage::Review { id: id(0), over: Some(0) }),
        ("jjc", RelayMessage::Review { id: id(1), over: Some(0) }),
        ("Gc", RelayMessage::ReviewPane { pane: 1, cwd: None }),
    ] {
        let mut sidebar = Sidebar::with(vec![idle(None), ended.clone()], false);
        sidebar.share(Shared { show_ended: true, ..Shared::default() });
        sidebar.command("focus");
        sidebar.keys(keys);
        assert_eq!(requests(&mut sidebar), [request]);
    }
}

#[test]
fn an_agent_on_a_node_offers_no_review_and_the_keyboard_stays() {
    let place = Place { site: Site::Node("far".into()), ..Place::default() };
    let mut sidebar = Sidebar::with(vec![Row { place: Some(place.into()), ..idle(None) }], false);
    sidebar.command("focus");
    sidebar.give(Input::Key(Key::Tab));
    sidebar.keys("G");
    assert!(!sidebar.screen().contains("c review"), "{}", sidebar.screen());
    sidebar.host.calls.clear();
    sidebar.keys("c");
    assert_eq!(sidebar.host.calls, [] as [String; 0]);
    assert!(matches!(sidebar.told().last(), Some(RelayMessage::Review { .. })));
}

#[test]
fn a_pane_in_review_is_marked_and_a_click_goes_back() {
    let mut sidebar = Sidebar::with(vec![idle(None)], false);
    for (pane, agent, name) in [(0, Some(id(0)), "Audit"), (1, None, "zsh")] {
        sidebar.share(Shared { reviews: [(pane, agent)].into(), ..Shared::default() });
        assert_eq!(sidebar.find("in review").0, sidebar.find(name).0);
        sidebar.click(name);
        assert_eq!(requests(&mut sidebar), [RelayMessage::Back(Some(pane))]);
    }
}
