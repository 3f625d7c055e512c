//! Screens, as lines of text.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use subagents_core::event::{Lines, View};
use subagents_core::text;
use subagents_core::tree::State;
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
    sidebar.hover("Subagent 1");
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
 ├ ● Explore                   2m
 │   Routes
 │   › Bash make 47s
 └ ◌ Explore           silent 47s
";
    assert!(screen.contains(expected), "{screen}");
}

/// The lines of these children of one main agent, without their connectors.
fn lines_of(children: impl IntoIterator<Item = Row>) -> Vec<String> {
    let rows = [row(0, 0, "claude")].into_iter().chain(children).collect();
    children_on(&mut Sidebar::with(rows, false))
}

fn children_on(sidebar: &mut Sidebar) -> Vec<String> {
    let lines = sidebar.lines().into_iter().skip_while(|line| !line.contains("subagent")).skip(1);
    let lines = lines.take_while(|line| !line.contains("zsh"));
    lines.map(|line| line.chars().skip(5).collect()).collect()
}

#[test]
fn counters_give_way_before_a_name_is_cut() {
    let lines = Some(Lines { added: Some(4), removed: Some(4) });
    let silent = |number, name| Row {
        lines,
        updated_at: NOW - Duration::from_secs(44),
        ..row(number, 0, name)
    };
    let children = [
        silent(1, "Lint"),
        silent(2, "Rename refresh"),
        silent(3, "Update the changelog"),
        Row { lines, ..row(4, 0, "Move the tokens to the store") },
    ];
    let expected = [
        "Lint       +4 −4  silent 45s",
        "Rename refresh    silent 45s",
        "Update the changelog  silent",
        "Move the tokens to the store",
    ];
    assert_eq!(lines_of(children), expected);
}

#[test]
fn a_warning_and_a_task_leave_the_tool_its_own_line() {
    let explore = |number, task: &str| Row { task: Some(task.into()), ..row(number, 0, "Explore") };
    let busy = Row {
        warning: Some("Lint also edits rotate.rs".into()),
        tool: Some(("Bash make".into(), NOW)),
        ..explore(1, "Routes")
    };
    let lines = lines_of([busy, asking(explore(2, "Tests"), "k", "May I?")]);
    assert_eq!(lines[1..3], ["May I?", "Tests"]);
    assert_eq!(lines[4..], ["Routes", "! Lint also edits rotate.rs", "› Bash make 1s"]);
}

#[test]
fn names_and_tasks_that_differ_only_past_the_cut_show_where_they_differ() {
    let long = |end: &str| format!("Review the error handling of the {end}");
    let explore = |number, end| Row { task: Some(long(end)), ..row(number, 0, "Explore") };
    let lines = lines_of([
        row(1, 0, &long("parser")),
        row(2, 0, &long("printer")),
        explore(3, "server"),
        explore(4, "client"),
    ]);
    assert_eq!(lines[..2], ["Review the error h…parser 2m", "Review the error…printer  2m"]);
    assert_eq!(
        [&lines[3], &lines[5]],
        ["Review the error hand…server", "Review the error hand…client"]
    );
}

#[test]
fn children_with_nothing_to_tell_them_apart_get_numbers_that_stay() {
    let rows = (0..4).map(|number| row(number, 0, "Explore")).collect();
    let mut sidebar = Sidebar::with(rows, false);
    sidebar.update(vec![Row { state: State::Done, ..row(1, 0, "Explore") }]);
    let lines = children_on(&mut sidebar);
    assert!(
        lines[0].starts_with("Explore #2 ") && lines[1].starts_with("Explore #3 "),
        "{lines:?}"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 200, ..ProptestConfig::default() })]

    #[test]
    fn live_siblings_never_look_the_same(
        names in proptest::collection::vec("Check( the handlers of| a| b|s|漢){0,6}", 2..9),
        columns in 20..44_usize,
    ) {
        let children = names.iter().zip(1..).map(|(name, number)| row(number, 0, name));
        let mut sidebar = Sidebar::with([row(0, 0, "claude")].into_iter().chain(children).collect(), false);
        sidebar.size = (30, columns);
        let lines = children_on(&mut sidebar);
        let distinct: std::collections::BTreeSet<_> = lines.iter().collect();
        prop_assert_eq!(distinct.len(), names.len(), "{:#?}", lines);
    }
}

#[test]
fn the_selected_row_stays_on_the_screen_as_the_screen_shrinks() {
    let mut sidebar = Sidebar::with(family(), false);
    sidebar.command("focus");
    sidebar.keys("Gk");
    assert!(sidebar.screen().contains("›└ ◌ Subagent 2"), "{}", sidebar.screen());
    sidebar.size.0 = 10;
    assert!(sidebar.screen().contains("›└ ◌ Subagent 2"), "{}", sidebar.screen());
}

#[test]
fn a_warning_that_does_not_fit_is_brief_on_the_row_and_whole_in_the_details() {
    let warned = |number, name: &str, other: &str| Row {
        warning: Some(format!("{other} also edits a.rs")),
        brief_warning: Some("Collision in a.rs".into()),
        ..row(number, 0, name)
    };
    let rows = vec![
        row(0, 0, "claude"),
        warned(1, "Lint", "Write the docs"),
        warned(2, "Write the docs", "Lint"),
    ];
    let mut sidebar = Sidebar::with(rows, false);
    sidebar.hover("● Lint");
    let screen = sidebar.screen();
    for text in
        ["! Collision in a.rs", "! Lint also edits a.rs", "\n Write the docs also edits a.rs"]
    {
        assert!(screen.contains(text), "{screen}");
    }
}

#[test]
fn a_failure_in_the_active_pane_is_said_as_its_row_leaves() {
    let mut sidebar = Sidebar::with(family(), false);
    let reason = Some("overloaded".into());
    sidebar.update(vec![Row { state: State::Failed, activity: reason, ..row(3, 0, "Lint") }]);
    assert!(sidebar.screen().contains("Lint failed: overloaded"), "{}", sidebar.screen());
}

#[test]
fn names_that_begin_alike_differ_once_ended_and_in_a_dialogs_title() {
    let named =
        |number, end: &str| row(number, 0, &format!("Refactor the authentication for {end}"));
    let ended = Row { state: State::Done, ..named(1, "tokens") };
    let live = Row { steerable: true, ..named(2, "keys") };
    let mut sidebar = Sidebar::with(vec![row(0, 0, "claude"), ended, live], false);
    sidebar.command("focus");
    sidebar.keys("eGk");
    assert!(sidebar.screen().contains("…tokens"), "{}", sidebar.screen());
    sidebar.keys("s");
    assert!(sidebar.screen().contains("authentication for keys"), "{}", sidebar.screen());
}
