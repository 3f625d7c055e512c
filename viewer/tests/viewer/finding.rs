use ratatui::crossterm::event::KeyCode;
use ratatui::style::Modifier;

use crate::rig::{Rig, call, reply, result};

/// The row that holds the current match.
fn current(rig: &mut Rig) -> String {
    let marked = |cell: &ratatui::buffer::Cell| cell.modifier.contains(Modifier::UNDERLINED);
    let cell = rig.draw().content.iter().position(marked).expect("no match is marked");
    let row = cell / usize::from(rig.size.0);
    rig.lines()[row].split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn search_covers_the_whole_file_in_both_directions_and_opens_folds() {
    let filler = || (0..1500).map(|n| reply(&format!("filler {n}")));
    let early =
        [reply("an Éclair here"), call("t", "grep éclair"), result("t", "no\néclair inside")];
    let mut rig =
        Rig::of(early.into_iter().chain(filler()).chain([reply("late ÉCLAIR")]).chain(filler()));
    rig.burst("/éclair\n");
    let rows = [
        "an Éclair here",
        "▾ Bash grep éclair 2 lines",
        "│ grep éclair",
        "│ éclair inside",
        "late ÉCLAIR",
    ];
    for row in rows {
        assert_eq!(current(&mut rig), row);
        rig.burst("n");
    }
    assert_eq!(current(&mut rig), rows[0]);
    for row in rows.iter().rev() {
        rig.burst("N");
        assert_eq!(current(&mut rig), *row);
    }
}

#[test]
fn a_match_is_found_in_the_part_of_a_long_text_that_is_left_out() {
    let padding = "padding\n".repeat(20_000);
    let mut rig =
        Rig::of([call("t", "cat"), result("t", &format!("{padding}the needle\n{padding}"))]);
    rig.burst("/needle\n");
    assert_eq!(current(&mut rig), "│ the needle");
}

#[test]
fn a_miss_says_so_and_escape_ends_the_search_before_it_goes_back() {
    let mut rig = Rig::of([reply("hay")]);
    rig.burst("/needle\n");
    assert!(rig.shows("No match for needle"));
    rig.press(KeyCode::Esc);
    assert_eq!(rig.intents, []);
    assert!(rig.shows("Esc back"));
}
