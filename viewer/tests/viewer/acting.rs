use ratatui::crossterm::event::{Event, KeyCode};
use subagents_core::wire::{Choices, MultipleChoice, Order};
use subagents_viewer::{Header, Intent, Offer, OpenRequest};

use crate::rig::{Rig, header, reply};

fn asking(key: &str) -> Header {
    let text = "Allow Bash:\nsqlx migrate run".into();
    let request = Some(OpenRequest { key: key.into(), text, answer: Offer::Available });
    Header { request, steer: Offer::Available, cancel: Offer::Available, ..header() }
}

fn asked() -> Rig {
    let mut rig = Rig::of([reply("Working")]);
    rig.set(asking("k1"));
    rig
}

#[test]
fn back_works_by_click_and_by_key() {
    let mut rig = asked();
    rig.click("Back to main agent");
    rig.press(KeyCode::Esc);
    rig.burst("q");
    assert_eq!(rig.intents, [Intent::Back, Intent::Back, Intent::Back]);
}

#[test]
fn an_answer_carries_the_key_of_the_request_shown() {
    let mut rig = asked();
    assert_eq!(rig.body()[2..], ["│ Waiting for an answer", "│ Allow Bash:", "│ sqlx migrate run"]);
    rig.press(KeyCode::Char('a'));
    rig.press(KeyCode::Char('y'));
    rig.set(asking("k2"));
    for button in ["a Answer", "[n Deny]"] {
        rig.pause();
        rig.click(button);
    }
    let answer = |key: &str, allow| Intent::Answer(Order::answer(key.into(), allow, None));
    assert_eq!(rig.intents, [answer("k1", true), answer("k2", false)]);
}

#[test]
fn a_request_takes_only_the_choices_that_it_offers() {
    let mut rig = asked();
    let open_and_press = |rig: &mut Rig, key| {
        rig.press(KeyCode::Char('a'));
        rig.press(KeyCode::Char(key));
    };
    open_and_press(&mut rig, 'A');
    open_and_press(&mut rig, '1');
    let always = Choices { always: Some("allow sqlx".into()), ..Choices::default() };
    rig.set(Header { choices: always, ..asking("k2") });
    open_and_press(&mut rig, 'A');
    let options = vec!["Redis".into(), "Postgres".into()];
    let questions = vec![MultipleChoice { question: "Store?".into(), options }];
    rig.set(Header { choices: Choices { questions, always: None }, ..asking("k3") });
    rig.press(KeyCode::Char('a'));
    assert!(!rig.shows("y Allow"));
    rig.pause();
    rig.click("Postgres");
    let choose =
        |key: &str, always, chosen| Intent::Answer(Order::choice(key.into(), always, chosen));
    assert_eq!(
        rig.intents,
        [choose("k2", true, vec![]), choose("k3", false, vec!["Postgres".into()])]
    );
}

#[test]
fn typed_ahead_and_pasted_text_does_nothing() {
    let mut rig = asked();
    for text in ["a\n", "any\n", "ay", "add a test\n", "d\n", "x\n", "run the data\n", "see this\n"]
    {
        rig.pause();
        rig.burst(text);
        rig.send(Event::Paste(text.into()));
        rig.press(KeyCode::Enter);
    }
    assert_eq!(rig.intents, []);
}

#[test]
fn a_request_that_has_just_changed_is_not_answered() {
    let mut rig = asked();
    rig.press(KeyCode::Char('a'));
    rig.set(asking("k2"));
    assert!(rig.shows("The request changed"));
    rig.click("a Answer");
    rig.press(KeyCode::Char('y'));
    assert_eq!(rig.intents, []);
}

#[test]
fn steering_keeps_its_draft_and_cancel_asks_first() {
    let mut rig = asked();
    rig.press(KeyCode::Char('s'));
    rig.burst("only src");
    rig.press(KeyCode::Esc);
    rig.press(KeyCode::Char('s'));
    rig.send(Event::Paste("/api\x1b[2J".into()));
    rig.press(KeyCode::Enter);
    for confirmation in [KeyCode::Esc, KeyCode::Enter] {
        rig.press(KeyCode::Char('x'));
        assert!(rig.shows("Cancel Subagent 1?"));
        rig.press(confirmation);
    }
    assert_eq!(rig.intents, [Intent::Steer("only src/api".into()), Intent::Cancel]);
}

#[test]
fn an_unavailable_action_gives_the_hosts_reason() {
    let mut rig = asked();
    rig.set(Header { cancel: Offer::Unavailable("pi cannot cancel a child".into()), ..header() });
    rig.press(KeyCode::Char('x'));
    assert!(rig.shows("pi cannot cancel a child"));
    rig.press(KeyCode::Enter);
    assert_eq!(rig.intents, []);
}
