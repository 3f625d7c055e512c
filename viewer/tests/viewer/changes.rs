use ratatui::crossterm::event::KeyCode;
use ratatui::style::Color;
use subagents_viewer::{ChangedFile, Changes, Header, Intent, Offer, Update};

use crate::rig::{Rig, header, reply};

fn file(title: &str, hunks: &str) -> ChangedFile {
    ChangedFile {
        title: title.into(),
        summary: "modified  +1 −1".into(),
        hunks: hunks.into(),
        undo_writes: vec![format!("/src/{title}")],
        ..ChangedFile::default()
    }
}

fn showing(undo: Offer) -> Rig {
    let files = vec![
        file("a.rs", "@@ -7,2 +7,2 @@\n // same\n-fn old() {}\n+fn new() {}\x1b[2J\n"),
        file("b.md", "@@ -0,0 +1 @@\n+# Title\n"),
    ];
    let mut rig = Rig::of([reply("Working")]);
    rig.set(Header { changes: Offer::Available, ..header() });
    rig.press(KeyCode::Char('c'));
    assert_eq!(std::mem::take(&mut rig.intents), [Intent::ShowChanges]);
    rig.update(Update::Changes(Changes { files, undo, ..Changes::default() }));
    rig
}

#[test]
fn one_key_shows_the_files_and_a_diff_in_syntax_colours() {
    let mut rig = showing(Offer::Hidden);
    assert_eq!(rig.body()[3..], ["    7   // same", "      - fn old() {}", "    8 + fn new() {}"]);
    let [keyword, name] = ["fn new", "new()"].map(|text| {
        let place = rig.locate(text);
        rig.draw()[place].fg
    });
    assert!(matches!(keyword, Color::Indexed(_)) && keyword != name);
    rig.click("b.md");
    assert!(rig.shows("+ # Title") && !rig.shows("u undo"));
    rig.press(KeyCode::Esc);
    assert!(rig.shows("Working") && rig.intents.is_empty());
}

#[test]
fn an_undo_lists_its_paths_before_it_asks_and_typed_text_starts_none() {
    let mut rig = showing(Offer::Available);
    rig.burst("run\nUndo\n");
    rig.press(KeyCode::Home);
    rig.click("b.md");
    for key in ['u', 'U'] {
        rig.press(KeyCode::Char(key));
        assert!(rig.shows("/src/b.md") && rig.shows("/src/a.rs") == (key == 'U'));
        rig.press(KeyCode::Enter);
    }
    let undo =
        |paths: &[&str]| Intent::Undo(paths.iter().map(|path| format!("/src/{path}")).collect());
    assert_eq!(rig.intents, [undo(&["b.md"]), undo(&["a.rs", "b.md"])]);
}

#[test]
fn it_draws_at_any_size() {
    let mut rig = showing(Offer::Unavailable("Stop it first".into()));
    rig.press(KeyCode::Char('u'));
    rig.press(KeyCode::End);
    for size in [(3, 1), (8, 4), (20, 7), (44, 20)] {
        rig.size = size;
        rig.draw();
    }
    assert!(rig.shows("+ fn new") && rig.intents.is_empty());
}

#[test]
fn a_conflict_is_looked_for_again_when_an_undo_meets_it() {
    let mut rig = showing(Offer::Available);
    let file =
        ChangedFile { obstacle: Some("line 2 changed since".into()), ..ChangedFile::default() };
    rig.update(Update::Changes(Changes {
        files: vec![file],
        undo: Offer::Available,
        ..Changes::default()
    }));
    rig.press(KeyCode::Char('u'));
    assert!(rig.shows("line 2 changed since"));
    assert_eq!(rig.intents, [Intent::ShowChanges]);
}

#[test]
fn what_to_know_is_shown_before_an_undo_is_confirmed() {
    let mut rig = showing(Offer::Available);
    let file = ChangedFile {
        undo_writes: vec!["/src/a.rs".into()],
        cautions: vec!["It is committed already.".into()],
        ..ChangedFile::default()
    };
    rig.update(Update::Changes(Changes {
        files: vec![file],
        undo: Offer::Available,
        ..Changes::default()
    }));
    assert!(!rig.shows("committed already"));
    rig.press(KeyCode::Char('u'));
    assert!(rig.shows("committed already") && rig.shows("/src/a.rs"));
}
