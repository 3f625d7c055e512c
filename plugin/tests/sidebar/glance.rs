//! A working day's sidebar at 80×24, in each width and style.

use std::time::Duration;

use subagents_core::event::{Plan, RateLimit};
use subagents_core::id::AgentId;
use subagents_core::time::Time;
use subagents_core::tree::{Missed, State, Unseen};
use subagents_core::wire::{Place, RelayMessage, Reply, Resumable, Row, Shared, Turn};
use subagents_plugin::Input;
use subagents_plugin::host::{Key, Pane, PaneId, Tab};
use subagents_plugin::paint::theme::{self, Color, Theme};

use crate::rig::{NOW, Sidebar, asking, id, pane, row};

/// Numbers from 10 on are the main agents of panes 1, 2 and so on.
fn main(number: usize, name: &str, checkout: &str, state: State, turn: Turn) -> Row {
    let place = Place {
        pane: Some(number.saturating_sub(9) as u32),
        harness: "codex".into(),
        ..Place::default()
    };
    Row {
        parent: None,
        place: Some(place.into()),
        turn: Some(turn.into()),
        checkout: Some(checkout.into()),
        state,
        ..row(number, 0, name)
    }
}

fn ago(seconds: u64) -> Option<Time> {
    Some(NOW - Duration::from_secs(seconds))
}

fn with_task(task: &str, row: Row) -> Row {
    Row { task: Some(task.into()), ..row }
}

/// `separator` stands between a repository and its branch.
fn rows_of_the_day(separator: &str) -> Vec<Row> {
    let [api, spike, web, docs] =
        [["api", "fix-login"], ["api", "spike"], ["web", "main"], ["docs", "main"]]
            .map(|parts| parts.join(separator));
    let running = Turn { started_at: ago(40), ..Turn::default() };
    let over = Turn {
        started_at: ago(300),
        ended_at: ago(50),
        unseen: Some(Unseen::Done),
        ..Turn::default()
    };
    let failure = Some((NOW, "Lint".into(), Some("overloaded".into())));
    let missed = Missed {
        done: 2,
        failed: 1,
        since: ago(90),
        failure: failure.map(Box::new),
        ..Missed::default()
    };
    vec![
        Row {
            plan: Some(Plan { done: 3, total: 7 }),
            ..main(0, "Audit auth flow", &api, State::Running, running)
        },
        Row {
            model: Some("opus".into()),
            cost: Some("$0.42".into()),
            context: Some((50_000, Some(200_000))),
            updated_at: NOW - Duration::from_secs(99),
            ..with_task("Map the routes", row(1, 0, "Explore"))
        },
        Row { checkout: Some(spike), ..row(2, 1, "Try it") },
        with_task("Map the tests", row(3, 0, "Explore")),
        main(10, "Frontend cleanup", &web, State::Idle, Turn { missed, ..over.clone() }),
        main(11, "pi", &docs, State::Idle, over),
        Row {
            turn_failed: true,
            activity: Some("Usage limit".into()),
            ..main(12, "codex", &docs, State::Idle, Turn::default())
        },
    ]
}

fn tab(position: usize, name: &str) -> Tab {
    Tab {
        id: position,
        position,
        name: name.into(),
        active: position == 0,
        columns: 80,
        ..Tab::default()
    }
}

fn window(length: &str, used_percent: u8, hours_to_reset: u64) -> RateLimit {
    RateLimit {
        window: length.into(),
        used_percent,
        resets_at: Some(NOW + Duration::from_secs(hours_to_reset * 3600)),
    }
}

fn day(ascii: bool) -> Sidebar {
    let separator = if ascii { ", " } else { " · " };
    let mut sidebar = Sidebar::with(rows_of_the_day(separator), ascii);

    sidebar.give(Input::Tabs(vec![tab(0, "Tab #1"), tab(1, "web"), tab(2, "manual")]));
    let tab_of_each = [0, 1, 2, 2, 2];
    let terminals =
        (0..).zip(tab_of_each).map(|(id, tab)| Pane { tab, ..pane(PaneId::Terminal(id)) });
    sidebar.give(Input::Panes(terminals.chain([pane(PaneId::Plugin(0))]).collect()));

    let offer = Resumable { id: id(99), name: "Old work".into(), command: "pi --session 7".into() };
    sidebar.share(Shared {
        rate_limits: [("codex".into(), vec![window("5h", 100, 2), window("7d", 9, 50)])].into(),
        resumable: [(4, offer)].into(),
        checkouts: [(4, format!("docs{separator}main"))].into(),
        ..Shared::default()
    });
    sidebar
}

fn screen(ascii: bool, columns: usize) -> String {
    let mut sidebar = day(ascii);
    sidebar.size.1 = columns;
    sidebar.screen()
}

#[test]
fn at_34_columns() {
    assert_eq!(
        screen(false, 34),
        " Agents         1 failed · 4 busy
 5h 100% →02:16  7d 9% →Sat
 api · fix-login
▌● Audit auth flow            41s
 ▾ 3 subagents                3/7
 ├ ● Explore ▾                 2m
 │ │ Map the routes
 │ └ ● Try it                  2m
 │     on spike
 └ ● Explore                   2m
     Map the tests
 web · main
 ✗ Frontend cleanup   2 ✓ 1 ✗  4m
   Lint: overloaded
 manual               docs · main
 ✓ pi                          4m
 ✗ codex              until 02:16
   Usage limit
 ─────────────────────── ↓ 2 more
 [Tabs] Agents   Ended     ? help
"
    );
}

#[test]
fn at_20_columns() {
    assert_eq!(
        screen(false, 20),
        " Agents    1 failed
 5h 100% →02:16
 api · fix-login
▌● Audit auth…  41s
 ▾ 3 subagents  3/7
 ├ ● Explore ▾   2m
 │ │ Map the routes
 │ └ ● Try it    2m
 │     on spike
 └ ● Explore     2m
     Map the tests
 web · main
 ✗ Frontend cle… 4m
   Lint: overloaded
 manual
 docs · main
 ✓ pi            4m
 ───────── ↓ 3 more
 [Tabs] Agents    ?
"
    );
}

#[test]
fn as_the_rail() {
    assert_eq!(screen(false, 5), " 1\n▌●3\n 2\n ✗\n 3\n ✓\n ✗\n ·\n ▸\n ≡\n");
    assert_eq!(screen(true, 5), " 1\n|*3\n 2\n x\n 3\n +\n x\n .\n >\n =\n");
}

#[test]
fn ascii_has_no_other_character() {
    for columns in [34, 20] {
        let screen = screen(true, columns);
        assert!(
            screen.is_ascii() && screen.contains("x Fro") && screen.contains("+ pi"),
            "{screen}"
        );
    }
}

/// A theme whose colours are numbered from `base` on.
fn numbered_theme(base: u8) -> Theme {
    let [accent, busy, waiting, bad, selected_text, selected_background] =
        [0, 1, 2, 3, 4, 5].map(|n| Color::Indexed(base + n));
    Theme { accent, busy, waiting, bad, selected_text, selected_background }
}

#[test]
fn every_colour_is_the_themes_and_none_is_a_background() {
    let dark = 150;
    let light = 20;
    for (base, columns) in
        [dark, light].into_iter().flat_map(|base| [34, 20, 5].map(|columns| (base, columns)))
    {
        let mut sidebar = day(false);
        let frame = sidebar.app.paint(22, columns, &mut sidebar.host);
        let picture = theme::ansi(frame, Some(&numbered_theme(base)));
        let colours: Vec<u8> = picture
            .split("38;5;")
            .skip(1)
            .map(|rest| rest[..rest.find('m').unwrap()].parse().unwrap())
            .collect();
        assert!(colours.iter().all(|colour| (base..base + 4).contains(colour)));
        assert!(!picture.contains("48;"));
        assert!(
            picture.contains(&format!("{}m✗", base + 3))
                && picture.contains(&format!("{}m✓", base + 1))
        );
    }
}

#[test]
fn the_details_give_the_task_model_cost_and_context() {
    let mut sidebar = day(false);
    sidebar.hover("Explore");
    assert!(
        sidebar.screen().contains(" Map the routes\n opus · $0.42\n context 25% of 200k\n"),
        "{}",
        sidebar.screen()
    );
}

#[test]
fn a_waiting_row_off_the_screen_is_marked_on_the_rule_and_above_it() {
    let mut rows: Vec<_> = (0..30).map(|n| row(n, 0, "child")).collect();
    rows.push(asking(row(30, 29, "deep"), "k", "May I?"));
    let mut sidebar = Sidebar::with(rows, false);
    let lines = sidebar.lines();
    assert!(lines[3].contains("● child ?") && lines[4].ends_with("? 1 waiting"), "{lines:#?}");
    assert!(lines[20].contains("? 1 waiting ↓") && lines[19].contains("child"), "{lines:#?}");
    sidebar.size.1 = 5;
    assert!(sidebar.screen().contains("▌?30"));
}

#[test]
fn the_key_goes_to_questions_then_failures_then_finished_turns() {
    let mut sidebar = day(false);
    sidebar.update(vec![asking(row(3, 0, "Explore"), "k", "May I?")]);
    assert_eq!(visit_next(&mut sidebar, None), Some(id(3)));
    let question = Some(id(3));
    assert_eq!(visit_next(&mut sidebar, question), Some(id(10)));
    mark_seen(&mut sidebar, 10);
    assert_eq!(visit_next(&mut sidebar, question), Some(id(11)));
    mark_seen(&mut sidebar, 11);
    assert_eq!(visit_next(&mut sidebar, question), Some(id(3)));
}

/// Presses the key, and answers as a relay does that last sent a person to `visited`.
fn visit_next(sidebar: &mut Sidebar, visited: Option<AgentId>) -> Option<AgentId> {
    sidebar.command("next-waiting");
    let wanted = sidebar.told().into_iter().find_map(|request| match request {
        RelayMessage::VisitNext(wanted) => Some(wanted),
        _ => None,
    })?;
    let next = Shared { visited, ..Shared::default() }.next_to_visit(&wanted)?;
    sidebar.reply(RelayMessage::VisitNext(wanted), &Reply::GoTo(next));
    Some(next)
}

fn mark_seen(sidebar: &mut Sidebar, number: usize) {
    sidebar.update(vec![main(number, "seen", "web", State::Idle, Turn::default())]);
}

#[test]
fn the_sidebar_that_a_press_has_led_to_does_not_act_on_it_again() {
    let mut sidebar = day(false);
    sidebar.give(Input::Visible(false));
    assert_eq!(visit_next(&mut sidebar, None), None);
    sidebar.give(Input::Visible(true));
    assert_eq!(visit_next(&mut sidebar, None), Some(id(10)));
}

#[test]
fn the_key_says_how_to_answer_a_question_that_has_no_dialog_in_the_pane() {
    for (key, has_hint) in [("ask-1", true), ("toolu_1", false)] {
        let mut sidebar = day(false);
        sidebar.update(vec![asking(row(3, 0, "Explore"), key, "May I?")]);
        visit_next(&mut sidebar, None);
        let screen = sidebar.screen();
        assert!(screen.contains("Explore is waiting for you."), "{screen}");
        assert_eq!(screen.contains("Click the question to answer."), has_hint, "{screen}");
    }
}

/// A main agent with more children than fit on the screen, scrolled away from the one that asks.
fn crowd_with_a_question() -> Sidebar {
    let mut rows: Vec<_> = (0..40).map(|number| row(number, 0, "Worker")).collect();
    rows.push(asking(row(40, 0, "Asker"), "k", "May I?"));
    let mut sidebar = Sidebar::with(rows, false);
    sidebar.lines();
    sidebar.give(Input::Scroll(40));
    sidebar
}

#[test]
fn the_key_scrolls_to_the_question_in_whichever_sidebar_it_was_pressed() {
    let mut here = crowd_with_a_question();
    let mut elsewhere = crowd_with_a_question();
    assert!(!here.screen().contains("May I?"), "{}", here.screen());

    visit_next(&mut here, None);
    elsewhere.share(Shared { visited: Some(id(40)), ..Shared::default() });
    for mut sidebar in [here, elsewhere] {
        assert!(sidebar.screen().contains("May I?"), "{}", sidebar.screen());
    }
}

#[test]
fn the_menu_of_a_main_agent_says_whom_a_cancel_stops() {
    let main = Row { cancellable: true, ..row(0, 0, "Build") };
    let alone = vec![main.clone()];
    let with_child = vec![main, row(1, 0, "Lint")];
    for (rows, button) in [(alone, "[x Cancel]"), (with_child, "[x Cancel its subagents]")] {
        let mut sidebar = Sidebar::with(rows, false);
        sidebar.hover("Build");
        sidebar.click("…");
        assert!(sidebar.screen().contains(button), "{}", sidebar.screen());
    }
}

#[test]
fn the_filter_takes_names_repositories_and_statuses() {
    for (typed, kept, gone) in [
        ("try", "Try it", "Map the tests"),
        ("DOCS", "pi", "Audit"),
        ("failed", "Frontend", " pi"),
        ("api running", "Explore", "codex "),
    ] {
        let mut sidebar = day(false);
        sidebar.share(Shared::default());
        sidebar.command("focus");
        sidebar.keys(&format!("/{typed}"));
        let list = sidebar.screen().split('─').next().unwrap().to_owned();
        assert!(list.contains(kept) && !list.contains(gone), "{typed}:\n{list}");
        sidebar.give(Input::Key(Key::Escape));
        sidebar.size.0 = 40;
        assert!(sidebar.screen().contains(gone));
    }
}
