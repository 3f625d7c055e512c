//! What the tree concludes from events, case by case.

use subagents_core::event::*;
use subagents_core::registry::Registry;
use subagents_core::time::Time;
use subagents_core::tree::{self, Agent};

const MAIN: &str = "";

struct Story {
    registry: Registry,
    from: Origin,
    now: Time,
}

fn process(pid: u32) -> Process {
    Process { pid, born: 1, realm: 1 }
}

fn named(name: &str) -> About {
    About { name: Some(name.into()), ..About::default() }
}

fn end(status: Ending) -> Fact {
    Fact::End { status, reason: None }
}

fn call(id: &str, command: &str) -> Fact {
    Fact::ToolStart(ToolStart {
        id: id.into(),
        name: "Bash".into(),
        summary: command.into(),
        ..Default::default()
    })
}

fn result(id: &str) -> Fact {
    Fact::ToolEnd(ToolEnd { id: id.into(), ..Default::default() })
}

fn request(command: &str, concurrent: bool) -> Fact {
    let tool = Some(("Bash".into(), command.into()));
    Fact::Question(Question {
        key: command.into(),
        text: command.into(),
        tool,
        concurrent,
        answerable: false,
    })
}

impl Story {
    fn with(children: &[&str]) -> Self {
        let (session, pane) = (Some("work".into()), Some(3));
        let from = Origin {
            session,
            pane,
            harness: "main".into(),
            root: "one".into(),
            ..Origin::default()
        };
        let mut story =
            Self { registry: Registry::default(), from, now: Time::from_secs(1_000_000) };
        story.tell(MAIN, Fact::Status(Status::Running));
        children.iter().for_each(|child| _ = story.tell(child, Fact::Start(named(child))));
        story
    }

    fn tell(&mut self, agent: &str, fact: Fact) -> &mut Self {
        self.now.0 += 1000;
        let agent = Some(agent.to_owned()).filter(|agent| agent != MAIN);
        self.registry.apply(&Event::new(self.now, self.from.clone(), agent, fact));
        self
    }

    fn under(&mut self, parent: &str, child: &str) -> &mut Self {
        self.tell(
            child,
            Fact::Start(About { parent: Some(Parent::Child(parent.into())), ..named(child) }),
        )
    }

    /// Time passes, and the registry forgets what it may.
    fn wait(&mut self, seconds: i64) -> &mut Self {
        self.now.0 += seconds * 1_000_000;
        self.registry.forget(self.now);
        self
    }

    fn another_conversation(
        &mut self,
        root: &str,
        pid: Option<u32>,
        ancestors: &[u32],
    ) -> &mut Self {
        self.from.root = root.into();
        self.tell(MAIN, Fact::Start(About { process: pid.map(process), ..named(root) }));
        self.tell(
            MAIN,
            Fact::Located(Location { ancestors: ancestors.into(), ..Location::default() }),
        )
    }

    fn agents(&self) -> Vec<Agent> {
        tree::recent(self.registry.tree(), self.now)
    }

    fn agent(&self, name: &str) -> Agent {
        self.agents().into_iter().find(|agent| agent.name == name).unwrap()
    }

    #[track_caller]
    fn shows(&mut self, expected: &str) -> &mut Self {
        let row = |agent: &Agent| {
            format!("{}{} {}", ">".repeat(agent.depth), agent.name, agent.state.word())
        };
        assert_eq!(self.agents().iter().map(row).collect::<Vec<_>>().join(", "), expected);
        self
    }
}

#[test]
fn a_child_that_is_gone_at_the_turns_end_is_lost_unless_its_failure_is_known() {
    let mut story = Story::with(&["a", "b", "c"]);
    story.tell("a", end(Ending::Failed)).tell(MAIN, Fact::Status(Status::Idle));
    story.tell(MAIN, Fact::Roster { alive: vec!["c".into()] });
    story.shows("main running, >a failed, >b lost, >c running");
    story.tell("b", end(Ending::Done)).tell("c", end(Ending::Done));
    story.shows("main idle, >a failed, >b done, >c done");
}

#[test]
fn a_listed_childs_descendants_outlive_the_turn_with_it() {
    let mut story = Story::with(&["a"]);
    story.under("a", "b").tell(MAIN, Fact::Roster { alive: vec!["a".into()] });
    story.shows("main running, >a running, >>b running");
}

#[test]
fn a_stop_for_a_child_that_never_started_makes_no_row() {
    Story::with(&[])
        .tell("a", Fact::Describe(named("a")))
        .tell("a", end(Ending::Done))
        .shows("main running");
}

#[test]
fn silence_is_shown_and_never_ends_a_child() {
    let mut story = Story::with(&["a"]);
    assert_eq!(story.wait(29).agent("a").silence(story.now, tree::SILENT_AFTER), None);
    story.wait(86_400).shows("main running, >a running");
    assert_eq!(
        story.agent("a").silence(story.now, tree::SILENT_AFTER).map(|quiet| quiet.as_secs()),
        Some(86_429)
    );
}

#[test]
fn an_ending_touches_nobody_else_and_is_kept_five_minutes() {
    let mut story = Story::with(&["a", "b"]);
    story.tell("a", end(Ending::Done)).tell("a", call("late", "ls"));
    story.wait(299).shows("main running, >a done, >b running");
    story.wait(2).shows("main running, >b running");
    story.tell("a", result("late")).shows("main running, >b running");
    story.tell("a", Fact::Start(named("a"))).shows("main running, >b running, >a running");
}

#[test]
fn only_the_asker_waits_until_its_own_request_is_settled() {
    let mut story = Story::with(&["a", "b"]);
    story.tell("b", call("0", "ls")).tell("b", call("1", "rm")).tell("b", request("rm", false));
    story.tell("a", call("2", "rm")).tell("a", result("2")).tell("b", result("0"));
    story.wait(60).shows("main running, >b waiting, >a running");
    story.tell("b", result("1")).shows("main running, >a running, >b running");
    story.wait(60).shows("main running, >a running, >b running");
}

#[test]
fn the_next_call_shows_that_a_request_was_denied_unless_calls_run_side_by_side() {
    let mut story = Story::with(&["a", "b"]);
    for (child, concurrent) in [("a", false), ("b", true)] {
        story.tell(child, call("1", "rm")).tell(child, request("rm", concurrent));
        story.tell(child, call("2", "ls")).tell(child, result("2"));
    }
    story.shows("main running, >b waiting, >a running");
    assert_eq!((story.agent("a").tool, story.wait(60).agent("a").tool), (None, None));
}

#[test]
fn an_interrupt_spares_background_children_alone() {
    let mut story = Story::with(&["a", "b"]);
    story.tell("b", Fact::Describe(About { background: Some(true), ..About::default() }));
    story.tell(MAIN, Fact::Interrupted).shows("main running, >a cancelled, >b running");
}

#[test]
fn children_are_lost_with_their_harness_and_do_not_return_with_it() {
    let mut story = Story::with(&["a"]);
    story.tell(MAIN, end(Ending::Lost)).shows("main lost, >a lost");
    story.tell(MAIN, Fact::Start(About::default())).shows("main running, >a lost");
}

#[test]
fn a_closed_pane_or_an_ended_session_loses_its_own_agents_only() {
    let mut story = Story::with(&["a"]);
    story.tell(MAIN, Fact::Session { server: process(1) });
    story.from.pane = Some(4);
    story
        .tell(MAIN, Fact::Status(Status::Idle))
        .tell(MAIN, Fact::PaneClosed { server: process(1) });
    story.shows("main running, >a running, main lost");
    story.tell(MAIN, Fact::SessionEnd { server: process(1) }).wait(301).shows("");
    story
        .tell(MAIN, Fact::Session { server: process(2) })
        .tell(MAIN, Fact::Status(Status::Idle))
        .shows("main idle");
}

#[test]
fn a_renamed_session_keeps_its_old_panes() {
    let mut story = Story::with(&["a"]);
    story.tell(MAIN, Fact::Session { server: process(1) });
    story.from.session = Some("renamed".into());
    story.tell(MAIN, Fact::Session { server: process(1) });
    assert_eq!(
        (story.agent("a").session.as_deref(), story.agent("a").server),
        (Some("renamed"), Some(process(1)))
    );
}

#[test]
fn an_agent_that_another_starts_does_not_take_over_the_pane() {
    Story::with(&[]).another_conversation("inner", None, &[]).shows("main running, >inner running");
    let mut story = Story::with(&[]);
    story.tell(MAIN, Fact::Describe(About { process: Some(process(10)), ..About::default() }));
    story.another_conversation("inner", Some(12), &[11, 10]).shows("main running, >inner running");
    story
        .another_conversation("beside", Some(13), &[])
        .shows("main running, >inner running, beside running");
    story.another_conversation("cleared", Some(13), &[]);
    story.shows("main running, >inner running, beside done, cleared running");
}

#[test]
fn a_shared_daemons_rows_are_unplaced() {
    let mut story = Story::with(&["a"]);
    story.tell(MAIN, Fact::Located(Location { shared: true, ..Location::default() }));
    assert_eq!((story.agent("main").pane, story.agent("a").pane), (None, None));
}

#[test]
fn a_scripts_children_stand_under_the_panes_agent() {
    let mut story = Story::with(&["a"]);
    let harness = story.from.clone();
    story.from = Origin { harness: "script".into(), proxy: true, ..harness.clone() };
    story.tell("b", Fact::Start(named("b"))).shows("main running, >a running, >b running");
    story.from = harness;
    story.tell(MAIN, Fact::Roster { alive: vec![] }).shows("main running, >a lost, >b running");
    story.tell(MAIN, end(Ending::Lost)).shows("main lost, >a lost, >b lost");
}

#[test]
fn a_scripts_children_never_stand_under_doctors_test() {
    let mut story = Story::with(&[]);
    let reporter = |harness: &str, root: &str| Origin {
        harness: harness.into(),
        root: root.into(),
        proxy: true,
        pane: Some(9),
        ..story.from.clone()
    };
    let (doctor, script) = (reporter("doctor", Origin::TEST_PREFIX), reporter("script", "jobs"));
    story.from = doctor;
    story.tell("test", Fact::Start(named("test"))).tell("test", end(Ending::Done));
    story.from = script;
    story.tell("b", Fact::Start(named("b")));
    assert_eq!(story.agent("b").parent, Some(story.from.id(None)));
}

#[test]
fn numbers_stay_put_when_siblings_end_are_named_or_are_forgotten() {
    let mut story = Story::with(&["Lint", "DEFAULT", " subagent "]);
    story.tell("x", Fact::Start(About::default())).under("Lint", "Default");
    story.shows("main running, >Lint running, >>Subagent 1 running, >Subagent 1 running, >Subagent 2 running, >Subagent 3 running");
    story.tell("DEFAULT", end(Ending::Done)).tell(" subagent ", Fact::Describe(named("Docs")));
    story.tell("Default", end(Ending::Done)).wait(400).tell("y", Fact::Start(About::default()));
    story.shows(
        "main running, >Lint running, >Docs running, >Subagent 3 running, >Subagent 4 running",
    );
}

#[test]
fn late_comers_past_a_limit_are_refused_and_a_cycle_is_cut() {
    let mut story = Story::with(&["0"]);
    (1..40).for_each(|n| _ = story.under(&(n - 1).to_string(), &n.to_string()));
    assert_eq!((story.agents().last().unwrap().depth, story.agent("main").refused), (32, 8));

    let names: Vec<_> = (0..1030).map(|n| n.to_string()).collect();
    let story = Story::with(&names.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(
        (story.agents().last().unwrap().name.as_str(), story.agent("main").refused),
        ("1023", 6)
    );

    let mut story = Story::with(&[]);
    story.under("b", "a").under("a", "b");
    assert_eq!(story.agents().iter().map(|agent| agent.depth).collect::<Vec<_>>(), [0, 1, 2]);
}

#[test]
fn a_clock_that_is_set_back_disorders_nothing() {
    let mut story = Story::with(&["a", "b"]);
    story.tell("b", call("1", "old")).tell("b", result("1")).wait(100).tell(MAIN, Fact::Alive);
    story.now.0 -= 3_600_000_000;
    story.tell(MAIN, Fact::ClockSetBack).tell(MAIN, Fact::ClockSetBack);
    story.tell("a", end(Ending::Done)).tell("b", call("2", "new"));
    story.shows("main running, >a done, >b running");
    let b = story.agent("b");
    assert_eq!((b.duration(story.now).as_secs(), b.tool.unwrap().started_at), (101, story.now));
    story.wait(301).shows("main running, >b running");
}

#[test]
fn a_long_life_takes_no_more_room_than_a_short_one() {
    let size_after = |calls: usize| {
        let mut story = Story::with(&["a"]);
        for n in 0..calls {
            let id = format!("{n:05}");
            story.tell("a", call(&id, "ls")).tell("a", request("ls", false)).tell("a", result(&id));
            story.tell(&id, Fact::Start(About::default())).tell(&id, end(Ending::Done));
            story.tell(MAIN, Fact::Roster { alive: vec!["a".into()] }).wait(30);
        }
        assert_eq!((story.agent("a").tools, story.agent("a").repeats), (calls as u64, calls));
        serde_json::to_string(&story.registry).unwrap().len()
    };
    assert!(size_after(900) < size_after(100) + 200);
}

#[test]
fn only_a_main_agent_goes_by_its_sessions_title() {
    let mut story = Story::with(&["a"]);
    for agent in [MAIN, "a"] {
        story.tell(agent, Fact::Describe(About { title: Some("Fix".into()), ..About::default() }));
    }
    assert_eq!([story.agent("main").label(), story.agent("a").label()], ["Fix", "a"]);
}

#[test]
fn only_time_at_work_counts_and_it_adds_up_over_runs() {
    let mut story = Story::with(&["a"]);
    story.tell(MAIN, Fact::Status(Status::Running));
    // Each event takes a moment too, so the times are in whole minutes.
    let minutes = |story: &Story| {
        story.registry.run_of(&story.agent("a"), story.now).unwrap().worked.as_secs() / 60
    };
    story.wait(600);
    assert_eq!(minutes(&story), 10);

    story.tell("a", call("1", "ls")).tell("a", call("2", "rm")).tell("a", request("rm", false));
    story.tell("a", result("1")).wait(3600);
    assert_eq!(minutes(&story), 10, "it waited for a person");
    story.tell("a", result("2")).wait(600);
    story.tell("a", Fact::Status(Status::Idle)).wait(3600);
    assert_eq!(minutes(&story), 20, "it was idle");

    story.tell("a", call("3", "ls")).wait(600);
    story.tell("a", end(Ending::Done)).wait(3600);
    assert!(story.registry.tree().iter().all(|agent| agent.parent.is_none()), "it is remembered");
    story.tell("a", Fact::Start(named("a"))).wait(600);
    assert_eq!(minutes(&story), 40, "it had ended");

    story.tell("a", call("4", "ls")).tell(MAIN, Fact::Interrupted).wait(200);
    story.tell("a", Fact::Start(named("a")));
    assert_eq!(minutes(&story), 40, "it had ended with its parent's turn");
}

#[test]
fn an_unseen_failure_loses_its_task_and_its_reason_with_the_content() {
    let mut story = Story::with(&[]);
    let task = Some("walrus task".to_owned());
    story.tell("a", Fact::Start(About { name: task.clone(), task, ..About::default() }));
    story.tell("a", Fact::End { status: Ending::Failed, reason: Some("walrus error".into()) });
    story.wait(3600);
    let stored = |story: &Story| serde_json::to_string(&story.registry).unwrap();
    assert_eq!(stored(&story).matches("walrus").count(), 2);
    story.registry.erase_content();
    assert!(!stored(&story).contains("walrus"));
}

#[test]
fn a_child_that_loses_its_task_for_a_name_is_numbered() {
    let mut story = Story::with(&[]);
    let task = Some("Rename the routes".to_owned());
    story.tell("a", Fact::Start(About { name: task.clone(), task, ..About::default() }));
    story.registry.erase_content();
    assert_eq!(story.registry.tree()[1].name, "Subagent 1");
}

#[test]
fn an_ended_child_keeps_its_branch_through_any_number_of_checkouts() {
    let on = |branch: String| {
        Fact::Checkout(Some(Checkout { branch: Some(branch), ..Checkout::default() }))
    };
    let mut story = Story::with(&["a"]);
    story.tell(MAIN, on("main".into())).tell("a", end(Ending::Done));
    for nth in 0..20 {
        story.tell(MAIN, on(format!("later-{nth}"))).wait(10);
        assert_eq!(story.agent("a").checkout.unwrap().branch.unwrap(), "main");
    }
    story.wait(3600);
    assert_eq!(serde_json::to_string(&story.registry).unwrap().matches("later-").count(), 1);
}
