//! What holds for any events and any text.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use subagents_core::event::*;
use subagents_core::registry::{Changed, GroupId, Registry};
use subagents_core::time::Time;
use subagents_core::tree::Revision;
use subagents_core::{Agent, limits, text, tree};

fn pick(words: &'static [&'static str]) -> impl Strategy<Value = String> {
    proptest::sample::select(words).prop_map(str::to_owned)
}

fn child() -> impl Strategy<Value = String> {
    pick(&["a", "b", "c", "d"])
}

fn id() -> impl Strategy<Value = String> {
    pick(&["1", "2", "3"])
}

fn about() -> impl Strategy<Value = About> {
    use proptest::option::of;
    (
        of(pick(&["", "default", "Lint", "Docs"])),
        of(child()),
        of(any::<bool>()),
        of(proptest::bool::weighted(0.3)),
    )
        .prop_map(|(name, parent, background, group)| About {
            is_group: group,
            name,
            parent: parent.map(Parent::Child),
            background,
            ..About::default()
        })
}

fn tool_fact() -> impl Strategy<Value = Fact> {
    let start = (id(), id())
        .prop_map(|(id, summary)| Fact::ToolStart(ToolStart { id, summary, ..Default::default() }));
    let end = id().prop_map(|id| Fact::ToolEnd(ToolEnd { id, ..Default::default() }));
    let question = (id(), id()).prop_map(|(key, summary)| {
        let tool = Some((String::new(), summary));
        Fact::Question(Question { key, tool, ..Default::default() })
    });
    let over =
        pick(&["1", "2"]).prop_map(|id| Fact::ToolsOver { ids: vec![id.clone()], keys: vec![id] });
    let settled = pick(&["", "1", "2"]).prop_map(|key| Fact::Settled { key });
    prop_oneof![3 => start, 2 => end, 2 => question, 1 => over, 1 => settled]
}

fn edit_fact() -> impl Strategy<Value = Fact> {
    let edited = (id(), proptest::option::of(0..9_u64)).prop_map(|(path, added)| {
        let lines = Lines { added, removed: Some(1) };
        let file = FileEdit { path, lines, ..Default::default() };
        Fact::Edited(Box::new(Edited { files: vec![file], ..Default::default() }))
    });
    let undone = (id(), any::<bool>()).prop_map(|(path, redo)| {
        let edits = [(path, Vec::new())].into();
        Fact::Undone(Box::new(Undone { is_redo: redo, edits, ..Default::default() }))
    });
    let discarded = (id(), any::<bool>()).prop_map(|(path, is_back)| {
        Fact::Discarded(Box::new(Discarded { paths: vec![path], is_back, ..Default::default() }))
    });
    prop_oneof![2 => edited, 1 => undone, 1 => discarded]
}

fn fact() -> impl Strategy<Value = Fact> {
    use proptest::sample::select;
    let server = Process { pid: 1, born: 1, realm: 1 };
    let status = select(vec![Status::Running, Status::Waiting, Status::Idle]);
    let ending = select(vec![Ending::Done, Ending::Failed, Ending::Lost]);
    let of_a_main = select(vec![
        Fact::Seen,
        Fact::Moved,
        Fact::Cleared,
        Fact::Backgrounded,
        Fact::Left,
        Fact::TurnFailed { reason: None },
    ]);
    let of_a_pane = select(vec![
        Fact::Interrupted,
        Fact::Session { server },
        Fact::PaneClosed { server },
        Fact::SessionEnd { server },
    ]);
    prop_oneof![
        4 => about().prop_map(Fact::Start),
        2 => about().prop_map(Fact::Describe),
        2 => status.prop_map(Fact::Status),
        9 => tool_fact(),
        3 => edit_fact(),
        2 => ending.prop_map(|status| Fact::End { status, reason: None }),
        1 => proptest::collection::vec(child(), 0..3).prop_map(|alive| Fact::Roster { alive }),
        1 => (0..9_u64).prop_map(|n| Fact::Usage(Usage { context: Some(n), ..Usage::default() })),
        1 => of_a_main,
        1 => of_a_pane,
    ]
}

/// Stamps are few, so that some are equal.
fn events() -> impl Strategy<Value = Vec<Event>> {
    let event = (0..200_i64, 0..2_u32, 0..3_u8, proptest::option::weighted(0.7, child()), fact());
    let event = event.prop_map(|(at, pane, root, agent, fact)| {
        let from = Origin {
            node: None,
            session: Some("s".into()),
            pane: Some(pane),
            harness: "h".into(),
            root: root.to_string(),
            reports_children_only: root == 0,
            home: None,
        };
        // One conversation is the same agent in both panes.
        let home = Origin { pane: Some(0), ..from.clone() };
        let from = if root == 2 { home.moved_to(from.session, from.pane) } else { from };
        Event::new(Time::from_secs(at), from, agent, fact)
    });
    proptest::collection::vec(event, 0..120)
}

/// One conversation in one pane, in which most events are a child's, and come roughly in order.
fn events_of_one_main() -> impl Strategy<Value = Vec<Event>> {
    let cwd = id().prop_map(|cwd| Fact::Describe(About { cwd: Some(cwd), ..About::default() }));
    let name = pick(&["", "Lint"]);
    let start = name.prop_map(|name| Fact::Start(About { name: Some(name), ..About::default() }));
    let agent = proptest::option::weighted(0.9, pick(&["a", "b", "c", "d", "e", "f", "g"]));
    let event = (0..4_i64, agent, prop_oneof![8 => fact(), 2 => start, 1 => cwd]);
    proptest::collection::vec(event, 0..80).prop_map(|events| {
        let timed = events.into_iter().zip(4..);
        let event = |((late, agent, fact), at): ((i64, _, _), i64)| {
            Event::new(Time::from_secs(at - late), plain_origin(), agent, fact)
        };
        timed.map(event).collect()
    })
}

fn plain_origin() -> Origin {
    let session = Some("s".into());
    Origin { session, pane: Some(0), harness: "h".into(), root: "1".into(), ..Origin::default() }
}

/// Follows one pane as a monitor does, `batch` events at a time, and checks each revised list
/// against the group read anew. Returns how many were checked.
fn revisions_that_agree(events: &[Event], batch: usize) -> usize {
    let group = GroupId::of(&plain_origin());
    let mut registry = Registry::default();
    let mut agents = Vec::new();
    let mut checked = 0;
    for events in events.chunks(batch) {
        let mut is_revised = true;
        for event in events {
            is_revised &= registry.apply(event) == Changed::Group(group) && event.agent.is_some();
        }
        for event in events {
            let old = agents.clone();
            let revision = is_revised.then(|| registry.revise(group, &mut agents, event.id()));
            let Some(Revision { indices, before }) = revision.flatten() else {
                assert_eq!(agents, old);
                is_revised = false;
                continue;
            };
            assert!(before.iter().all(|agent| old.contains(agent)));
            for (index, agent) in agents.iter().enumerate() {
                assert!(indices.contains(&index) || old.contains(agent), "{agent:?}");
            }
        }
        let whole = registry.group(group);
        if is_revised {
            assert_eq!(agents, whole);
            checked += 1;
        }
        agents = whole;
    }
    checked
}

#[test]
fn the_starts_and_ends_of_plain_children_are_revised() {
    let start = || Fact::Start(About::default());
    let end = |status| Fact::End { status, reason: None };
    let facts = [
        (None, start()),
        (None, Fact::Status(Status::Idle)),
        (Some("a"), start()),
        (Some("b"), start()),
        (
            Some("c"),
            Fact::Start(About { parent: Some(Parent::Child("a".into())), ..About::default() }),
        ),
        (Some("b"), Fact::Status(Status::Waiting)),
        (Some("c"), end(Ending::Failed)),
        (Some("b"), end(Ending::Done)),
        (Some("b"), Fact::Usage(Usage::default())),
    ];
    let events: Vec<_> = facts
        .into_iter()
        .zip(1..)
        .map(|((agent, fact), at)| {
            Event::new(Time::from_secs(at), plain_origin(), agent.map(str::to_owned), fact)
        })
        .collect();
    assert_eq!(revisions_that_agree(&events, 1), 7);
}

#[test]
fn a_main_agents_work_lasts_from_the_prompt_until_its_children_rest() {
    let mut registry = Registry::default();
    let mut after = |at, agent: Option<&str>, fact| {
        let agent = agent.map(str::to_owned);
        registry.apply(&Event::new(Time::from_secs(at), plain_origin(), agent, fact));
        registry.forget(Time::from_secs(at));
        let main = registry.tree().remove(0);
        [main.prompted_at, main.rested_at].map(|at| at.map(|at| at.since(Time(0)).as_secs()))
    };
    after(1, None, Fact::Start(About::default()));
    after(10, None, Fact::Prompt { text: "Go".into() });
    after(10, None, Fact::Status(Status::Running));
    after(11, Some("a"), Fact::Start(About::default()));
    assert_eq!(after(12, None, Fact::Status(Status::Idle)), [Some(10), None]);
    // The harness begins a turn of its own.
    assert_eq!(after(20, None, Fact::Status(Status::Running)), [Some(10), None]);
    assert_eq!(after(21, None, Fact::Status(Status::Idle)), [Some(10), None]);
    let end = Fact::End { status: Ending::Done, reason: None };
    assert_eq!(after(30, Some("a"), end), [Some(10), Some(30)]);
    // The child is forgotten by now.
    assert_eq!(after(1000, None, Fact::Seen), [Some(10), Some(30)]);
}

#[test]
fn a_notice_of_ours_is_no_pending_steer() {
    for (by, steering) in
        [(Action::BY_NOTICE, None), ("the sidebar", Some(tree::Steering::Pending))]
    {
        let steer = Fact::Action(Action { verb: Verb::Steer, by: by.into(), text: None });
        let facts = [Fact::Start(About::default()), steer];
        let events = facts.map(|fact| Event::new(Time(1), plain_origin(), None, fact));
        assert_eq!(reduce(&events).tree()[0].steering, steering);
    }
}

#[test]
fn a_checkout_is_detached_only_if_its_head_was_read() {
    let unread = Checkout { folder: "/api".into(), ..Checkout::default() };
    let read = Checkout { head: Some("/api/.git/HEAD".into()), ..unread.clone() };
    assert_eq!([unread.line(", "), read.line(", ")], ["api", "api, detached HEAD"]);
}

fn reduce<'a>(events: impl IntoIterator<Item = &'a Event>) -> Registry {
    let mut registry = Registry::default();
    for event in events {
        registry.apply(event);
    }
    registry
}

/// What a checkpoint must keep of each live agent.
fn live_work(registry: &Registry, now: Time) -> Vec<Agent> {
    let mut live = tree::recent(registry.tree(), now);
    live.retain(|agent| agent.is_live() && !agent.is_stand_in);
    live.sort_by_key(|agent| agent.id);
    live.into_iter()
        .map(|agent| {
            let Agent { id, state, question, tool, tools, events, lines, changed, .. } = agent;
            Agent { id, state, question, tool, tools, events, lines, changed, ..Agent::default() }
        })
        .collect()
}

fn subject_of(event: &Event, registry: &Registry) -> Option<Agent> {
    registry.group(GroupId::of(&event.from)).into_iter().find(|agent| agent.id == event.id())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 128, ..ProptestConfig::default() })]

    #[test]
    fn shuffled_and_duplicated_events_give_the_same_tree(
        (events, jumbled) in events().prop_flat_map(|events| {
            let repeated = [&events[..], &events[..events.len() / 2]].concat();
            (Just(events), Just(repeated).prop_shuffle())
        })
    ) {
        prop_assert_eq!(reduce(&events).tree(), reduce(&jumbled).tree());
    }

    #[test]
    fn a_checkpoint_shows_what_the_whole_journal_does(events in events(), now in 200..500_i64) {
        let whole = reduce(&events);
        let now = Time::from_secs(now);
        let mut compacted = whole.clone();
        compacted.forget(now);
        let restored: Registry = serde_json::from_str(&serde_json::to_string(&compacted).unwrap()).unwrap();
        prop_assert_eq!(live_work(&restored, now), live_work(&whole, now));
    }

    #[test]
    fn advancing_one_child_agrees_with_reading_its_whole_group(mut events in events()) {
        events.truncate(60);
        events.sort_by_key(|event| event.at);
        // A pane of its own, where the short way must be taken.
        let from = Origin { pane: Some(9), harness: "h".into(), root: "plain".into(), ..Origin::default() };
        let plain = |at, fact| Event::new(Time(at), from.clone(), Some("a".into()), fact);
        events.extend([plain(300, Fact::Start(About::default())), plain(301, Fact::ToolStart(ToolStart::default()))]);
        let mut registry = Registry::default();
        let mut was_advanced = false;
        for event in &events {
            let was = if event.is_progress() { subject_of(event, &registry) } else { None };
            registry.apply(event);
            let advanced = was.and_then(|was| registry.advance(&was));
            was_advanced = advanced.is_some();
            if was_advanced {
                prop_assert_eq!(advanced, subject_of(event, &registry));
            }
        }
        prop_assert!(was_advanced);
    }

    #[test]
    fn revising_the_children_of_some_events_agrees_with_reading_their_whole_group(
        events in prop_oneof![events(), events_of_one_main()],
        batch in 1..4_usize,
    ) {
        revisions_that_agree(&events, batch);
    }

    #[test]
    fn a_restatement_changes_no_agent(events in prop_oneof![events(), events_of_one_main()]) {
        let mut registry = Registry::default();
        for event in &events {
            let before = registry.is_restatement(event).then(|| registry.tree());
            let has_moved = matches!(registry.apply(event), Changed::Moved { .. });
            prop_assert!(has_moved || before.is_none_or(|before| before == registry.tree()));
        }
    }

    #[test]
    fn every_agent_follows_its_parent_in_the_same_pane(events in events()) {
        let agents = reduce(&events).tree();
        for (at, agent) in agents.iter().enumerate() {
            let above = agents[..at].iter().rfind(|above| above.depth < agent.depth);
            prop_assert_eq!(agent.parent, above.map(|above| above.id));
            prop_assert!(above.is_none_or(|above| above.pane == agent.pane && above.depth + 1 == agent.depth));
            prop_assert!(!agent.name.is_empty());
        }
    }

    #[test]
    fn a_label_is_one_short_safe_line(raw in "(\\PC|[\\x00-\\x1f\\x7f-\\x9f\u{202e}\u{2066}]|token=|://|\"|\u{1b}\\[31m){0,300}") {
        let label = text::label(&raw);
        prop_assert!(label.chars().count() <= limits::LABEL_CHARS);
        prop_assert!(!label.chars().any(|c| c.is_control() || "\u{202e}\u{2066}".contains(c)), "{:?}", label);
    }

    #[test]
    fn fitted_and_wrapped_text_is_never_too_wide(raw in "(\\PC|漢|👩‍👩‍👧| ){0,60}", columns in 0..40_usize) {
        prop_assert!(text::width(&text::fit(&raw, columns, "…")) <= columns);
        prop_assert!(text::wrap(&raw, columns).iter().all(|line| text::width(line) <= columns));
    }
}

#[test]
fn escape_sequences_go_whole_and_a_cut_keeps_graphemes_whole() {
    assert_eq!(text::label("\x1b[1;31mred\x1b[0m \x1b]0;title\x07a\u{202e}b\r\n c"), "red ab c");
    assert_eq!(text::label(&"e\u{301}".repeat(100)), "e\u{301}".repeat(79) + "…");
}
