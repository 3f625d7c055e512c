//! Screens, as lines of text.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use subagents_core::event::View;
use subagents_core::text;
use subagents_core::wire::{Note, Row};
use subagents_plugin::Input;

use crate::rig::{NOW, Sidebar, asking, row};

pub fn family() -> Vec<Row> {
    let tool = Some(("Grep refresh_token".into(), NOW - Duration::from_secs(2)));
    let tokens = Some(48_200);
    let context = Some((50_000, Some(200_000)));
    vec![
        row(0, 0, "claude"),
        Row { tool, tools: 31, tokens, context, view: View::Viewer, ..row(1, 0, "Explore") },
        row(2, 1, "Subagent 1"),
        Row { updated_at: NOW - Duration::from_secs(46), ..row(3, 0, "Subagent 2") },
        asking(row(4, 0, "Review migration"), "k", "Allow Bash: sqlx migrate run --source db"),
    ]
}

#[test]
fn the_tree_with_a_row_under_the_pointer() {
    let mut sidebar = Sidebar::with(family(), false);
    sidebar.hover("Explore");
    assert_eq!(
        sidebar.screen(),
        " Agents        1 waiting · 4 busy
 api
▌● claude                      2m
 ▾ 4 subagents
 ├ ? Review migration          2m
 │   Allow Bash: sqlx migrate ru…
 ├ ● Explore ▾               2m …
 │ │ › Grep refresh_token 3s
 │ └ ● Subagent 1              2m
 └ ◌ Subagent 2        silent 47s
 · zsh
 ────────────────────────────────
 Explore · running for 2m 10s
 31 tools · 48k tokens
 context 25% of 200k
 A click opens its view
 [Tabs] Agents   Ended     ? help
"
    );
}

#[test]
fn twenty_columns_of_ascii() {
    let mut sidebar = Sidebar::with(family(), true);
    sidebar.size = (24, 20);
    sidebar.hover("Subag.. 1");
    assert_eq!(
        sidebar.screen(),
        " Agents   1 waiting
 api
|* claude        2m
 v 4 subagents
 + ? Review mi.. 2m
 |   Allow Bash:..
 + * Explore v   2m
 | | > Grep re.. 3s
 | ` * Su.. 1 2m ..
 ` ~ Sub.. 2 silent
 . zsh
 ------------------
 Subagent 1
 running for 2m 09s
 No view: it leaves
 no record. Use
 claude's own
 controls.
 [Tabs] Agents    ?
"
    );
}

#[test]
fn a_question_is_marked_on_each_collapsed_ancestor() {
    let mut sidebar = Sidebar::with(family()[..3].into(), false);
    sidebar.click("▾");
    sidebar.update(vec![asking(row(2, 1, "Subagent 1"), "k", "May I?")]);
    assert!(sidebar.screen().contains("▸ 2 subagents        ? 1 waiting\n · zsh"));
    sidebar.click("▸");
    let (line, column) = sidebar.find("Explore");
    sidebar.give(Input::Click { line, column: column + 8 });
    assert!(sidebar.screen().contains("└ ● Explore ▸1 ?"), "{}", sidebar.screen());
}

/// A child with `words` for a name. `kind` chooses what else says those words.
fn child(number: usize, parent: usize, words: &str, kind: u8) -> Row {
    let words = text::label(words);
    let plain = row(number, parent, &words);
    match kind {
        0 => asking(plain, "k", &words),
        1 => Row { tool: Some((words, NOW)), ..plain },
        2 => Row { warning: Some(words), note: Some(Note::SteerPending), ..plain },
        3 => Row { activity: Some(words), updated_at: NOW - Duration::from_secs(99), ..plain },
        _ => plain,
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 100, ..ProptestConfig::default() })]

    #[test]
    fn no_line_is_ever_wider_than_its_pane(
        children in proptest::collection::vec(("(\\PC|漢|👩‍👩‍👧|🇯🇵| |a){0,40}", 0..3_usize, 0..6_u8), 0..40),
        size in (0..50_usize, 0..90_usize),
        keys in "[jjjjhl?sxeG漢\r]{0,8}",
        pointer in (0..50_usize, 0..90_usize),
        ascii: bool,
    ) {
        let mut rows = vec![row(0, 0, "main")];
        for ((words, up, kind), number) in children.iter().zip(1_usize..) {
            rows.push(child(number, number.saturating_sub(up + 1), words, *kind));
        }
        let mut sidebar = Sidebar::with(rows, ascii);
        sidebar.size = size;
        sidebar.command("focus");
        sidebar.keys(&keys);
        sidebar.lines();
        sidebar.give(Input::Hover { line: pointer.0, column: pointer.1 });
        let lines = sidebar.lines();
        prop_assert!(lines.len() <= size.0);
        for line in lines {
            prop_assert!(text::width(&line) <= size.1, "{:?} in {} columns", line, size.1);
        }
    }
}

#[test]
fn a_long_call_shows_its_time_and_is_no_silence() {
    let long_ago = NOW - Duration::from_secs(46);
    let in_call = |number, name: &str, task: &str| Row {
        tool: Some(("Bash make".into(), long_ago)),
        task: Some(task.into()),
        updated_at: long_ago,
        ..row(number, 0, name)
    };
    let rows = vec![
        row(0, 0, "claude"),
        in_call(1, "Plan", "Plan it"),
        in_call(2, "Explore", "Routes"),
        Row { tool: None, ..in_call(3, "Explore", "Tests") },
    ];
    let screen = Sidebar::with(rows, false).screen();
    let expected = " ├ ● Plan                      2m
 │   › Bash make 47s
 ├ ● Explore             tool 47s
 │   Routes › Bash make
 └ ◌ Explore           silent 47s
";
    assert!(screen.contains(expected), "{screen}");
}
