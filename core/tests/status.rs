//! What the tree concludes from events, case by case.

use std::sync::Arc;
use std::time::Duration;

use subagents_core::event::*;
use subagents_core::registry::Registry;
use subagents_core::time::Time;
use subagents_core::tree::{self, Agent};

const MAIN: &str = "";

struct Scenario {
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
        ..Question::default()
    })
}

impl Scenario {
    fn with(children: &[&str]) -> Self {
        let from = Origin {
            session: Some("work".into()),
            pane: Some(3),
            harness: "main".into(),
            root: "one".into(),
            ..Origin::default()
        };
        let mut scenario =
            Self { registry: Registry::default(), from, now: Time::from_secs(1_000_000) };
        scenario.report(MAIN, Fact::Status(Status::Running));
        for child in children {
            scenario.report(child, Fact::Start(named(child)));
        }
        scenario
    }

    fn report(&mut self, agent: &str, fact: Fact) -> &mut Self {
        self.now.0 += 1000;
        let agent = if agent == MAIN { None } else { Some(agent.to_owned()) };
        self.registry.apply(&Event::new(self.now, self.from.clone(), agent, fact));
        self
    }

    fn under(&mut self, parent: &str, child: &str) -> &mut Self {
        self.report(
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
        self.report(MAIN, Fact::Start(About { process: pid.map(process), ..named(root) }));
        self.report(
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
            format!("{}{} {}", ">".repeat(agent.depth), agent.name, agent.state.as_str())
        };
        assert_eq!(self.agents().iter().map(row).collect::<Vec<_>>().join(", "), expected);
        self
    }
}

#[test]
fn a_child_that_is_gone_at_the_turns_end_is_lost_unless_its_failure_is_known() {
    let mut scenario = Scenario::with(&["a", "b", "c"]);
    scenario.report("a", end(Ending::Failed)).report(MAIN, Fact::Status(Status::Idle));
    scenario.report(MAIN, Fact::Roster { alive: vec!["c".into()] });
    scenario.shows("main running, >a failed, >b lost, >c running");
    scenario.report("b", end(Ending::Done)).report("c", end(Ending::Done));
    scenario.shows("main idle, >a failed, >b done, >c done");
}

#[test]
fn a_listed_childs_descendants_outlive_the_turn_with_it() {
    let mut scenario = Scenario::with(&["a"]);
    scenario.under("a", "b").report(MAIN, Fact::Roster { alive: vec!["a".into()] });
    scenario.shows("main running, >a running, >>b running");
}

#[test]
fn a_stop_for_a_child_that_never_started_makes_no_row() {
    Scenario::with(&[])
        .report("a", Fact::Describe(named("a")))
        .report("a", end(Ending::Done))
        .shows("main running");
}

#[test]
fn silence_is_shown_and_never_ends_a_child() {
    let mut scenario = Scenario::with(&["a"]);
    assert_eq!(scenario.wait(29).agent("a").silence(scenario.now, tree::SILENT_AFTER), None);
    scenario.wait(86_400).shows("main running, >a running");
    assert_eq!(
        scenario.agent("a").silence(scenario.now, tree::SILENT_AFTER).map(|quiet| quiet.as_secs()),
        Some(86_429)
    );
}

#[test]
fn a_child_whose_call_is_at_work_is_not_silent() {
    let mut scenario = Scenario::with(&["a"]);
    scenario.report("a", call("1", "cargo test")).wait(50);
    assert_eq!(scenario.agent("a").silence(scenario.now, tree::SILENT_AFTER), None);
    scenario.report("a", result("1")).wait(30);
    assert!(scenario.agent("a").silence(scenario.now, tree::SILENT_AFTER).is_some());
}

#[test]
fn an_ending_touches_nobody_else_and_is_kept_five_minutes() {
    let mut scenario = Scenario::with(&["a", "b"]);
    scenario.report("a", end(Ending::Done)).report("a", call("late", "ls"));
    scenario.wait(299).shows("main running, >a done, >b running");
    scenario.wait(2).shows("main running, >b running");
    scenario.report("a", result("late")).shows("main running, >b running");
    scenario.report("a", Fact::Start(named("a"))).shows("main running, >b running, >a running");
}

#[test]
fn only_the_asker_waits_until_its_own_request_is_settled() {
    let mut scenario = Scenario::with(&["a", "b"]);
    scenario
        .report("b", call("0", "ls"))
        .report("b", call("1", "rm"))
        .report("b", request("rm", false));
    scenario.report("a", call("2", "rm")).report("a", result("2")).report("b", result("0"));
    scenario.wait(60).shows("main running, >b waiting, >a running");
    scenario.report("b", result("1")).shows("main running, >a running, >b running");
    scenario.wait(60).shows("main running, >a running, >b running");
}

#[test]
fn the_next_call_shows_that_a_request_was_denied_unless_calls_run_side_by_side() {
    let mut scenario = Scenario::with(&["a", "b"]);
    for (child, concurrent) in [("a", false), ("b", true)] {
        scenario.report(child, call("1", "rm")).report(child, request("rm", concurrent));
        scenario.report(child, call("2", "ls")).report(child, result("2"));
    }
    scenario.shows("main running, >b waiting, >a running");
    assert_eq!((scenario.agent("a").tool, scenario.wait(60).agent("a").tool), (None, None));
}

#[test]
fn an_interrupt_spares_background_children_alone() {
    let mut scenario = Scenario::with(&["a", "b"]);
    scenario.report("b", Fact::Describe(About { background: Some(true), ..About::default() }));
    scenario.report(MAIN, Fact::Interrupted).shows("main running, >a cancelled, >b running");
}

#[test]
fn children_are_lost_with_their_harness_and_do_not_return_with_it() {
    let mut scenario = Scenario::with(&["a"]);
    scenario.report(MAIN, end(Ending::Lost)).shows("main lost, >a lost");
    scenario.report(MAIN, Fact::Start(About::default())).shows("main running, >a lost");
}

#[test]
fn a_closed_pane_or_an_ended_session_loses_its_own_agents_only() {
    let mut scenario = Scenario::with(&["a"]);
    scenario.report(MAIN, Fact::Session { server: process(1) });
    scenario.from.pane = Some(4);
    scenario
        .report(MAIN, Fact::Status(Status::Idle))
        .report(MAIN, Fact::PaneClosed { server: process(1) });
    scenario.shows("main running, >a running, main lost");
    scenario.report(MAIN, Fact::SessionEnd { server: process(1) }).wait(301).shows("");
    scenario
        .report(MAIN, Fact::Session { server: process(2) })
        .report(MAIN, Fact::Status(Status::Idle))
        .shows("main idle");
}

#[test]
fn a_renamed_session_keeps_its_old_panes() {
    let mut scenario = Scenario::with(&["a"]);
    scenario.report(MAIN, Fact::Session { server: process(1) });
    scenario.from.session = Some("renamed".into());
    scenario.report(MAIN, Fact::Session { server: process(1) });
    assert_eq!(
        (scenario.agent("a").session.as_deref(), scenario.agent("a").server),
        (Some("renamed"), Some(process(1)))
    );
}

#[test]
fn an_agent_that_another_starts_does_not_take_over_the_pane() {
    Scenario::with(&[])
        .another_conversation("inner", None, &[])
        .shows("main running, >inner running");
    let mut scenario = Scenario::with(&[]);
    scenario.report(MAIN, Fact::Describe(About { process: Some(process(10)), ..About::default() }));
    scenario
        .another_conversation("inner", Some(12), &[11, 10])
        .shows("main running, >inner running");
    scenario
        .another_conversation("beside", Some(13), &[])
        .shows("main running, >inner running, beside running");
    scenario.another_conversation("cleared", Some(13), &[]);
    scenario.shows("main running, >inner running, beside done, cleared running");
}

#[test]
fn a_shared_daemons_rows_are_unplaced() {
    let mut scenario = Scenario::with(&["a"]);
    scenario.report(MAIN, Fact::Located(Location { shared: true, ..Location::default() }));
    assert_eq!((scenario.agent("main").pane, scenario.agent("a").pane), (None, None));
}

#[test]
fn a_scripts_children_stand_under_the_panes_agent() {
    let mut scenario = Scenario::with(&["a"]);
    let harness = scenario.from.clone();
    scenario.from =
        Origin { harness: "script".into(), reports_children_only: true, ..harness.clone() };
    scenario.report("b", Fact::Start(named("b"))).shows("main running, >a running, >b running");
    scenario.from = harness;
    scenario
        .report(MAIN, Fact::Roster { alive: vec![] })
        .shows("main running, >a lost, >b running");
    scenario.report(MAIN, end(Ending::Lost)).shows("main lost, >a lost, >b lost");
}

#[test]
fn a_scripts_children_never_stand_under_doctors_test() {
    let mut scenario = Scenario::with(&[]);
    let reporter = |harness: &str, root: &str| Origin {
        harness: harness.into(),
        root: root.into(),
        reports_children_only: true,
        pane: Some(9),
        ..scenario.from.clone()
    };
    let doctor = reporter("doctor", Origin::TEST_PREFIX);
    let script = reporter("script", "jobs");
    scenario.from = doctor;
    scenario.report("test", Fact::Start(named("test"))).report("test", end(Ending::Done));
    scenario.from = script;
    scenario.report("b", Fact::Start(named("b")));
    assert_eq!(scenario.agent("b").parent, Some(scenario.from.id(None)));
}

#[test]
fn numbers_stay_put_when_siblings_end_are_named_or_are_forgotten() {
    let mut scenario = Scenario::with(&["Lint", "DEFAULT", " subagent "]);
    scenario.report("x", Fact::Start(About::default())).under("Lint", "Default");
    scenario.shows("main running, >Lint running, >>Subagent 1 running, >Subagent 1 running, >Subagent 2 running, >Subagent 3 running");
    scenario
        .report("DEFAULT", end(Ending::Done))
        .report(" subagent ", Fact::Describe(named("Docs")));
    scenario
        .report("Default", end(Ending::Done))
        .wait(400)
        .report("y", Fact::Start(About::default()));
    scenario.shows(
        "main running, >Lint running, >Docs running, >Subagent 3 running, >Subagent 4 running",
    );
}

#[test]
fn late_comers_past_a_limit_are_refused_and_a_cycle_is_cut() {
    let mut scenario = Scenario::with(&["0"]);
    for n in 1..40 {
        scenario.under(&(n - 1).to_string(), &n.to_string());
    }
    assert_eq!((scenario.agents().last().unwrap().depth, scenario.agent("main").refused), (32, 8));

    let names: Vec<_> = (0..1030).map(|n| n.to_string()).collect();
    let scenario = Scenario::with(&names.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(
        (scenario.agents().last().unwrap().name.as_str(), scenario.agent("main").refused),
        ("1023", 6)
    );

    let mut scenario = Scenario::with(&[]);
    scenario.under("b", "a").under("a", "b");
    assert_eq!(scenario.agents().iter().map(|agent| agent.depth).collect::<Vec<_>>(), [0, 1, 2]);
}

#[test]
fn a_clock_that_is_set_back_disorders_nothing() {
    let mut scenario = Scenario::with(&["a", "b"]);
    scenario
        .report("b", call("1", "old"))
        .report("b", result("1"))
        .wait(100)
        .report(MAIN, Fact::Alive);
    scenario.now.0 -= 3_600_000_000;
    scenario.report(MAIN, Fact::ClockSetBack).report(MAIN, Fact::ClockSetBack);
    scenario.report("a", end(Ending::Done)).report("b", call("2", "new"));
    scenario.shows("main running, >a done, >b running");
    let b = scenario.agent("b");
    assert_eq!(
        (b.duration(scenario.now).as_secs(), b.tool.unwrap().started_at),
        (101, scenario.now)
    );
    scenario.wait(301).shows("main running, >b running");
}

#[test]
fn an_end_before_an_order_is_not_taken_for_a_later_one_after_the_clock_is_set_back() {
    let mut scenario = Scenario::with(&["a"]);
    scenario.wait(3600).report("a", Fact::Alive);
    scenario.now = scenario.now - Duration::from_secs(3000);
    scenario.report(MAIN, Fact::ClockSetBack).report("a", end(Ending::Done));
    scenario.wait(10).report("a", Fact::Start(About::default()));
    let resumed = scenario.agent("a");
    assert!(!scenario.registry.has_ended_since(&resumed.origin, resumed.id, resumed.updated_at));
    scenario.wait(10).report("a", end(Ending::Done));
    assert!(scenario.registry.has_ended_since(&resumed.origin, resumed.id, resumed.updated_at));
}

#[test]
fn a_long_life_takes_no_more_room_than_a_short_one() {
    let size_after = |calls: usize| {
        let mut scenario = Scenario::with(&["a"]);
        for n in 0..calls {
            let id = format!("{n:05}");
            scenario
                .report("a", call(&id, "ls"))
                .report("a", request("ls", false))
                .report("a", result(&id));
            scenario.report(&id, Fact::Start(About::default())).report(&id, end(Ending::Done));
            scenario.report(MAIN, Fact::Roster { alive: vec!["a".into()] }).wait(30);
        }
        assert_eq!((scenario.agent("a").tools, scenario.agent("a").repeats), (calls as u64, calls));
        serde_json::to_string(&scenario.registry).unwrap().len()
    };
    assert!(size_after(900) < size_after(100) + 200);
}

#[test]
fn only_a_main_agent_goes_by_its_sessions_title() {
    let mut scenario = Scenario::with(&["a"]);
    for agent in [MAIN, "a"] {
        scenario
            .report(agent, Fact::Describe(About { title: Some("Fix".into()), ..About::default() }));
    }
    assert_eq!([scenario.agent("main").label(), scenario.agent("a").label()], ["Fix", "a"]);
}

#[test]
fn only_time_at_work_counts_and_it_adds_up_over_runs() {
    let mut scenario = Scenario::with(&["a"]);
    scenario.report(MAIN, Fact::Status(Status::Running));
    // Each event takes a moment too, so the times are in whole minutes.
    let minutes = |scenario: &Scenario| {
        scenario.registry.run_of(&scenario.agent("a"), scenario.now).unwrap().worked.as_secs() / 60
    };
    scenario.wait(600);
    assert_eq!(minutes(&scenario), 10);

    scenario
        .report("a", call("1", "ls"))
        .report("a", call("2", "rm"))
        .report("a", request("rm", false));
    scenario.report("a", result("1")).wait(3600);
    assert_eq!(minutes(&scenario), 10, "it waited for a person");
    scenario.report("a", result("2")).wait(600);
    scenario.report("a", Fact::Status(Status::Idle)).wait(3600);
    assert_eq!(minutes(&scenario), 20, "it was idle");

    scenario.report("a", call("3", "ls")).wait(600);
    scenario.report("a", end(Ending::Done)).wait(3600);
    assert!(scenario.registry.tree().iter().all(|agent| agent.is_top_level()), "it is remembered");
    scenario.report("a", Fact::Start(named("a"))).wait(600);
    assert_eq!(minutes(&scenario), 40, "it had ended");

    scenario.report("a", call("4", "ls")).report(MAIN, Fact::Interrupted).wait(200);
    scenario.report("a", Fact::Start(named("a")));
    assert_eq!(minutes(&scenario), 40, "it had ended with its parent's turn");
}

#[test]
fn an_unseen_failure_loses_its_task_and_its_reason_with_the_content() {
    let mut scenario = Scenario::with(&[]);
    let task = Some("walrus task".to_owned());
    scenario.report("a", Fact::Start(About { name: task.clone(), task, ..About::default() }));
    scenario.report("a", Fact::End { status: Ending::Failed, reason: Some("walrus error".into()) });
    scenario.wait(3600);
    let stored = |scenario: &Scenario| serde_json::to_string(&scenario.registry).unwrap();
    assert_eq!(stored(&scenario).matches("walrus").count(), 2);
    scenario.registry.erase_content();
    assert!(!stored(&scenario).contains("walrus"));
}

#[test]
fn a_child_that_loses_its_task_for_a_name_is_numbered() {
    let mut scenario = Scenario::with(&[]);
    let task = Some("Rename the routes".to_owned());
    scenario.report("a", Fact::Start(About { name: task.clone(), task, ..About::default() }));
    scenario.registry.erase_content();
    assert_eq!(scenario.registry.tree()[1].name, "Subagent 1");
}

#[test]
fn an_ended_child_keeps_its_branch_through_any_number_of_checkouts() {
    let on = |branch: String| {
        Fact::Checkout(Some(Checkout { branch: Some(branch), ..Checkout::default() }))
    };
    let mut scenario = Scenario::with(&["a"]);
    scenario.report(MAIN, on("main".into())).report("a", end(Ending::Done));
    for nth in 0..20 {
        scenario.report(MAIN, on(format!("later-{nth}"))).wait(10);
        assert_eq!(scenario.agent("a").checkout.unwrap().branch.as_deref(), Some("main"));
    }
    scenario.wait(3600);
    assert_eq!(serde_json::to_string(&scenario.registry).unwrap().matches("later-").count(), 1);
}

#[test]
fn children_share_their_main_agents_origin_and_checkout_even_after_a_checkpoint() {
    let mut scenario = Scenario::with(&["a", "b"]);
    scenario.report(MAIN, Fact::Checkout(Some(Checkout::default())));
    let checkpoint = serde_json::to_string(&scenario.registry).unwrap();

    for registry in [scenario.registry, serde_json::from_str(&checkpoint).unwrap()] {
        let [main, a, b] = <[Agent; 3]>::try_from(registry.tree()).unwrap();
        for child in [a, b] {
            assert!(Arc::ptr_eq(&child.origin, &main.origin));
            assert!(Arc::ptr_eq(&child.checkout.unwrap(), main.checkout.as_ref().unwrap()));
        }
    }
}

/// At 2,000 children, each 500 bytes more cost the relay 1 MiB. Box a field that most agents lack.
#[test]
fn an_agent_stays_small() {
    assert!(size_of::<Agent>() <= 1100, "{} bytes", size_of::<Agent>());
}
