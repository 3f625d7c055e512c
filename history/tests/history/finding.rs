use subagents_core::event::{About, Ending, Fact};
use subagents_core::time::Time;
use subagents_core::tree::State;
use subagents_history::{Filter, Order, Prices};

use crate::rig::{Rig, end, id, under, used};

fn working_in(cwd: &str, model: &str) -> Fact {
    Fact::Describe(About { cwd: Some(cwd.into()), model: Some(model.into()), ..About::default() })
}

fn three_children() -> Rig {
    let mut rig = Rig::new(true);
    rig.child("a", 10..100, "Find refresh_token in \"auth\"");
    rig.log(11, "a", working_in("/src/api", "claude-opus-4-5"));
    rig.child("b", 20..25, "データベースを移行する");
    rig.log(21, "b", working_in("/src/api-docs", "mystery"));
    rig.log(200, "c", Fact::Start(under("a", "c"))).log(230, "c", end(Ending::Failed)).flush();

    rig.log(12, "a", used(1_000_000, None));
    rig.log(22, "b", used(9, None));
    rig.log(201, "c", used(5, Some(7.0)));
    rig.log(99, "a", Fact::Reply { text: "It is in the Middleware".into() }).flush();
    rig
}

#[test]
fn filters_narrow_the_list() {
    let rig = three_children();
    let any = Filter::default;
    let since = Some(Time::from_secs(50));
    let until = Some(Time::from_secs(150));
    for (filter, names) in [
        (Filter { since, until, ..any() }, &["a", "claude"][..]),
        (Filter { projects: vec!["/src/api/".into()], ..any() }, &["a"]),
        (Filter { projects: vec!["api-docs".into()], ..any() }, &["b"]),
        (Filter { states: vec![State::Failed, State::Lost], ..any() }, &["c"]),
        (Filter { harnesses: vec!["pi".into()], ..any() }, &[]),
    ] {
        let mut found = rig.names(&filter, Order::Start);
        found.sort();
        assert_eq!(found, names, "{filter:?}");
    }
}

#[test]
fn words_match_across_an_agents_texts_and_are_never_syntax() {
    let rig = three_children();
    assert_eq!(rig.search(&["refresh_token", "middlew"]), ["a"]);
    assert_eq!(rig.search(&["in \"auth"]), ["a"]);
    assert_eq!(rig.search(&["移行"]), ["b"]);
    for phrase in ["token refresh", "a OR b", "'; DROP TABLE agents; --", "\"", "NEAR(", "*", ""] {
        assert_eq!(rig.search(&[phrase]), [""; 0], "{phrase}");
    }
}

#[test]
fn the_list_sorts_by_cost_and_by_duration() {
    let rig = three_children();
    let children = Filter { states: vec![State::Done, State::Failed], ..Filter::default() };
    assert_eq!(rig.names(&children, Order::Cost), ["c", "a", "b"]);
    assert_eq!(rig.names(&children, Order::Duration), ["a", "c", "b"]);
}

#[test]
fn a_subtrees_cost_says_how_well_it_is_known() {
    let rig = three_children();
    let agents = rig.history.subtree(id("main")).unwrap();
    let costs = rig.history.costs(&agents, &Prices::new("").unwrap()).unwrap();
    let shown = agents
        .iter()
        .zip(costs)
        .map(|(agent, costs)| format!("{} {} {}", agent.name, costs.own, costs.subtree));
    assert_eq!(
        shown.collect::<Vec<_>>(),
        ["claude - ~$12.00+", "a ~$5.00 ~$12.00", "c $7.00 $7.00", "b - -"]
    );
}
