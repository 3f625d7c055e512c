//! What the sidebar asks of Zellij and the relay, and when it does nothing.

use subagents_core::tree::State;
use subagents_core::wire::{Order, RelayMessage, Reply, Row, Update};
use subagents_plugin::Input;
use subagents_plugin::host::{Job, Key, Tab};

use crate::rig::{Sidebar, asking, id, row};
use crate::screens::family;

#[test]
fn with_nothing_active_no_timer_is_set() {
    let mut sidebar = Sidebar::with(vec![Row { state: State::Idle, ..row(0, 0, "claude") }], false);
    sidebar.lines();
    assert_eq!((&sidebar.host.timers, &sidebar.host.jobs), (&vec![], &vec![]));
    sidebar.update(family());
    sidebar.lines();
    assert_eq!(sidebar.host.timers.len(), 1);
}

#[test]
fn a_hidden_tab_keeps_up_without_painting() {
    let mut sidebar = Sidebar::with(family(), false);
    sidebar.lines();
    sidebar.give(Input::Visible(false));
    assert!(!sidebar.update(vec![row(9, 0, "Newcomer")]));
    sidebar.pass(5);
    assert!(sidebar.host.timers.is_empty());
    assert!(sidebar.give(Input::Visible(true)) && sidebar.screen().contains("Newcomer"));
}

#[test]
fn progress_off_the_screen_paints_nothing() {
    let mut sidebar = Sidebar::with((0..100).map(|n| row(n, 0, "child")).collect(), false);
    sidebar.lines();
    assert!(!sidebar.update(vec![Row { tools: 1, ..row(90, 0, "child") }]));
    assert!(sidebar.update(vec![Row { tools: 1, ..row(2, 0, "child") }]));
}

#[test]
fn an_unchanged_list_of_tabs_paints_nothing() {
    let mut sidebar = Sidebar::with(family(), false);
    let named =
        |name: &str| Input::Tabs(vec![Tab { name: name.into(), active: true, ..Tab::default() }]);
    assert!(!sidebar.give(named("api")));
    assert!(sidebar.give(named("web")) && sidebar.screen().contains("web"));
    sidebar.give(Input::Visible(false));
    assert!(sidebar.give(named("web")), "its tab is on the screen again");
}

#[test]
fn a_line_without_the_token_or_out_of_turn_only_prompts_a_greeting() {
    for (token, seq) in [("guess", 1), ("secret", 5)] {
        let mut sidebar = Sidebar::with(family(), false);
        let forged = Update { token: token.into(), seq, gone: vec![id(1)], ..Update::default() };
        for _ in 0..50 {
            assert!(!sidebar.pipe(&forged));
        }
        assert!(sidebar.screen().contains("Explore"));
        assert_eq!(sidebar.told(), [RelayMessage::Hello]);
    }
}

#[test]
fn a_bridge_that_does_not_run_is_named() {
    let mut sidebar = Sidebar::with(vec![], false);
    for _ in 0..3 {
        let job = Job::Tell(RelayMessage::Hello);
        let stderr = "No such file or directory".into();
        sidebar.give(Input::Finished { job, status: Some(2), stdout: vec![], stderr });
    }
    assert!(sidebar.screen().contains("The bridge does not run: No such"));
}

#[test]
fn a_key_that_the_user_has_bound_is_left_alone() {
    let mut sidebar = Sidebar::with(vec![], false);
    assert_eq!(sidebar.host.calls.last().unwrap(), r#"bind([("Alt a", "focus")],)"#);
    assert!(!sidebar.screen().contains("Alt+t"));
}

#[test]
fn a_child_with_no_view_explains_itself_and_moves_nothing() {
    let mut sidebar = Sidebar::with(family(), false);
    sidebar.host.calls.clear();
    sidebar.click("Subagent 2");
    assert!(
        sidebar.screen().contains("No view: it leaves no record.\n Use claude's own controls.")
    );
    assert!(sidebar.told().is_empty() && sidebar.host.calls.is_empty());
}

fn show_request(sidebar: &mut Sidebar, key: &str) {
    let request = Reply::OpenRequest {
        id: id(4),
        key: key.into(),
        text: "rm\x1b[2J -r".into(),
        choices: Default::default(),
    };
    sidebar.reply(RelayMessage::Inspect(id(4)), &request);
}

#[test]
fn an_answer_is_bound_to_the_request_that_was_shown() {
    let mut sidebar = Sidebar::with(family(), false);
    show_request(&mut sidebar, "k");
    assert!(sidebar.screen().contains(" rm -r\n"));
    sidebar.keys("y");
    assert_eq!(sidebar.told(), [], "typed ahead");
    sidebar.pass(1);
    sidebar.update(vec![asking(
        row(4, 0, "Review migration"),
        "next",
        "Allow Bash: something else",
    )]);
    sidebar.keys("y\r");
    assert_eq!(sidebar.told(), [], "settled meanwhile");
    show_request(&mut sidebar, "next");
    sidebar.pass(1);
    sidebar.keys("n");
    let order = Order::answer("next".into(), false, None);
    assert_eq!(sidebar.told(), [RelayMessage::Order { id: id(4), order }]);
}

#[test]
fn the_cursor_stays_on_its_row_when_another_sorts_ahead() {
    let mut sidebar = Sidebar::with(family()[..4].into(), false);
    sidebar.command("focus");
    sidebar.keys("jj");
    sidebar.update(family()[4..].into());
    sidebar.keys("\r");
    assert_eq!(sidebar.told(), [RelayMessage::View { id: id(1), over: Some(0) }]);
}

#[test]
fn a_dialog_opened_by_mouse_takes_the_keyboard_and_gives_it_back() {
    let request = Reply::OpenRequest {
        id: id(4),
        key: "k".into(),
        text: "rm -r".into(),
        choices: Default::default(),
    };
    let openers: [&dyn Fn(&mut Sidebar); 3] = [
        &|sidebar| sidebar.reply(RelayMessage::Inspect(id(4)), &request),
        &|sidebar| sidebar.click("? help"),
        &|sidebar| {
            let (line, _) = sidebar.find("Explore");
            sidebar.give(Input::Click { line, column: 32 });
        },
    ];
    for open in openers {
        let mut sidebar = Sidebar::with(family(), false);
        sidebar.host.calls.clear();
        open(&mut sidebar);
        assert!(sidebar.screen().contains("[Esc Close]"));
        assert_eq!(sidebar.host.calls, ["set_selectable(true,)", "focus(Plugin(0),)"]);
        sidebar.give(Input::Key(Key::Escape));
        assert_eq!(sidebar.host.calls[2..], ["focus(Terminal(0),)", "set_selectable(false,)"]);
    }
}

#[test]
fn a_failed_turn_shows_its_reason() {
    let activity = Some("rate_limit".into());
    let main = Row { state: State::Idle, turn_failed: true, activity, ..row(0, 0, "claude") };
    let screen = Sidebar::with(vec![main], false).screen();
    assert!(screen.contains("▌✗ claude             turn failed\n   rate_limit\n"), "{screen}");
}

#[test]
fn a_menu_offers_only_what_its_agent_can_take_and_keeps_the_keyboard_to_refuse() {
    let steerable = Row { steerable: true, ..row(1, 0, "Explore") };
    let mut sidebar = Sidebar::with(vec![row(0, 0, "claude"), steerable], false);
    let (line, _) = sidebar.find("Explore");
    sidebar.give(Input::Click { line, column: 32 });
    assert!(sidebar.screen().contains("[s Steer]") && !sidebar.screen().contains("[x Cancel]"));
    sidebar.host.calls.clear();
    sidebar.keys("x");
    assert!(sidebar.screen().contains("It cannot be cancelled"), "{}", sidebar.screen());
    assert!(!sidebar.host.calls.iter().any(|call| call.contains("Terminal")));
}
