//! The answers that a request offers, and stopping many children at once.

use subagents_core::wire::{Choices, MultipleChoice, Order, RelayMessage, Reply, Row};

use crate::rig::{Sidebar, id, row};
use crate::screens::family;

fn showing(text: &str, choices: Choices) -> Sidebar {
    let mut sidebar = Sidebar::with(family(), false);
    let request = Reply::OpenRequest { id: id(4), key: "k".into(), text: text.into(), choices };
    sidebar.reply(RelayMessage::Inspect(id(4)), &request);
    sidebar.pass(1);
    sidebar
}

fn orders(sidebar: &mut Sidebar) -> Vec<RelayMessage> {
    sidebar
        .told()
        .into_iter()
        .filter(|request| !matches!(request, RelayMessage::Looking { .. }))
        .collect()
}

#[test]
fn always_is_offered_only_with_what_it_allows() {
    let mut sidebar = showing("rm x", Choices::default());
    sidebar.keys("A");
    assert!(!sidebar.screen().contains("Always") && orders(&mut sidebar).is_empty());

    let mut sidebar =
        showing("rm x", Choices { always: Some("allow rm".into()), ..Choices::default() });
    assert!(sidebar.screen().contains("Always: allow rm"));
    sidebar.click("[A Always]");
    let order = Order::choice("k".into(), true, Vec::new());
    assert_eq!(orders(&mut sidebar), [RelayMessage::Order { id: id(4), order }]);
}

#[test]
fn each_question_takes_one_of_its_options_and_never_a_bare_yes() {
    let ask = |question: &str, options: [&str; 2]| MultipleChoice {
        question: question.into(),
        options: options.map(Into::into).into(),
    };
    let questions = vec![ask("Store?", ["Redis", "Postgres"]), ask("Port?", ["Low", "High"])];
    let mut sidebar = showing("", Choices { questions, always: None });
    sidebar.keys("y9");
    sidebar.pass(1);
    assert!(sidebar.screen().contains("1 of 2") && !sidebar.screen().contains("Allow"));
    sidebar.click("[2] Postgres");
    sidebar.keys("2");
    assert_eq!(orders(&mut sidebar), [], "a double press must not answer the next question");
    sidebar.pass(1);
    sidebar.keys("1");
    let order = Order::choice("k".into(), false, vec!["Postgres".into(), "Low".into()]);
    assert_eq!(orders(&mut sidebar), [RelayMessage::Order { id: id(4), order }]);
}

#[test]
fn one_confirmation_stops_the_children_of_a_main_agent_or_of_the_session() {
    let rows = [row(0, 0, "claude"), row(1, 0, "Explore"), row(2, 0, "Plan")];
    let cancel_main = RelayMessage::Order { id: id(0), order: Order::Cancel };
    for (key, question, request) in [
        ("x", "Cancel the 2 subagents of", cancel_main),
        ("X", "Cancel all", RelayMessage::CancelAll),
    ] {
        let mut sidebar =
            Sidebar::with(rows.clone().map(|row| Row { cancellable: true, ..row }).into(), false);
        sidebar.command("focus");
        sidebar.keys(key);
        assert!(sidebar.screen().contains(question), "{}", sidebar.screen());
        sidebar.pass(1);
        sidebar.keys("y");
        assert_eq!(orders(&mut sidebar), [request]);
    }
}

#[test]
fn a_cancel_names_the_task_of_one_of_two_children_with_one_name() {
    let worker = |number, task: &str| Row {
        activity: Some(task.into()),
        cancellable: true,
        ..row(number, 0, "worker")
    };
    let rows = vec![row(0, 0, "pi"), worker(1, "Map the routes"), worker(2, "Check the tests")];
    let mut sidebar = Sidebar::with(rows, false);
    sidebar.command("focus");
    sidebar.keys("jjjx");
    let screen = sidebar.screen();
    assert!(screen.contains("Cancel worker?") && screen.contains("Check the tests"), "{screen}");
    assert!(!screen.contains("Map the routes"), "{screen}");
}
