use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use subagents_core::event::Origin;
use subagents_core::tree::State;

use super::*;

const CHILDREN: usize = 3;

fn id(child: Option<usize>) -> AgentId {
    Origin::default().id(child.map(|n| n.to_string()).as_deref())
}

fn child(n: usize, state: State, tools: u64) -> Row {
    Row { id: id(Some(n)), parent: Some(id(None)), state, tools, ..Row::default() }
}

/// One pane's children, an outbox, and the rows of each sidebar that has been welcomed.
#[derive(Default)]
struct Session {
    children: BTreeMap<usize, Row>,
    outbox: Outbox,
    sidebars: Vec<BTreeMap<AgentId, Row>>,
}

impl Session {
    fn rows(&self) -> Vec<Row> {
        let main = Row { id: id(None), ..Row::default() };
        [main].into_iter().chain(self.children.values().cloned()).collect()
    }

    fn offer_all(&mut self) {
        self.outbox.set(GroupId::of(&Origin::default()), self.rows());
    }

    fn change(&mut self, n: usize, row: Option<Row>) {
        match row {
            Some(row) => self.children.insert(n, row),
            None => self.children.remove(&n),
        };
        self.offer_all();
    }

    fn welcome(&mut self) {
        self.offer_all();
        let whole = self.outbox.whole(self.rows());
        self.sidebars.push(by_id(whole.rows));
    }

    fn scroll(&mut self, is_on_screen: bool) {
        let mains = Some(BTreeSet::from_iter(is_on_screen.then(|| id(None))));
        let sight = Sight { mains, visible: true, ..Sight::default() };
        if !self.outbox.report_sight(0, 0, sight).is_empty() {
            self.offer_all();
        }
    }

    fn send(&mut self) -> Update {
        let update = self.outbox.next(&Shared::default());
        for sidebar in &mut self.sidebars {
            sidebar.retain(|id, _| !update.gone.contains(id));
            sidebar.extend(by_id(update.rows.clone()));
        }
        update
    }
}

fn by_id(rows: Vec<Row>) -> BTreeMap<AgentId, Row> {
    rows.into_iter().map(|row| (row.id, row)).collect()
}

#[test]
fn a_row_is_sent_once_and_again_only_when_it_changes() {
    let mut session = Session::default();
    session.change(0, Some(child(0, State::Running, 0)));
    assert!(!session.outbox.has_sent(id(Some(0))));
    assert_eq!(session.send().rows.len(), 2);
    assert!(session.outbox.has_sent(id(Some(0))));

    session.welcome();
    assert!(!session.outbox.has_news(&Shared::default()));
    session.change(0, Some(child(0, State::Running, 1)));
    assert_eq!(session.send().rows, [child(0, State::Running, 1)]);
}

#[test]
fn off_the_screen_progress_waits_and_a_change_of_state_does_not() {
    let mut session = Session::default();
    session.change(0, Some(child(0, State::Running, 0)));
    session.send();
    session.scroll(false);

    session.change(0, Some(child(0, State::Running, 1)));
    assert!(!session.outbox.has_news(&Shared::default()));
    session.change(0, Some(child(0, State::Waiting, 1)));
    assert_eq!(session.send().rows, [child(0, State::Waiting, 1)]);
}

#[test]
fn rows_that_come_and_go_while_the_pipe_is_blocked_leave_nothing_to_send() {
    let mut session = Session::default();
    session.offer_all();
    session.send();
    for n in 0..10 {
        session.change(n, Some(child(n, State::Running, 0)));
        session.change(n, None);
    }
    assert!(!session.outbox.has_news(&Shared::default()));
}

#[derive(Debug, Clone)]
enum Step {
    /// With the child's state and its count of calls, or none if it has gone.
    Change(usize, Option<(State, u64)>),
    Welcome,
    Scroll(bool),
    Send,
}

fn any_step() -> impl Strategy<Value = Step> {
    // With so few values, a row often goes back to what it was.
    let state = prop::sample::select(vec![State::Running, State::Waiting]);
    let row = prop::option::weighted(0.8, (state, 0..2_u64));
    prop_oneof![
        4 => (0..CHILDREN, row).prop_map(|(n, row)| Step::Change(n, row)),
        1 => Just(Step::Welcome),
        1 => any::<bool>().prop_map(Step::Scroll),
        2 => Just(Step::Send),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000, rng_seed: RngSeed::Fixed(29), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn every_sidebar_ends_with_the_true_rows_whenever_it_was_welcomed(
        steps in prop::collection::vec(any_step(), 1..40),
    ) {
        let mut session = Session::default();
        for step in steps {
            match step {
                Step::Change(n, row) => {
                    session.change(n, row.map(|(state, tools)| child(n, state, tools)));
                }
                Step::Welcome => session.welcome(),
                Step::Scroll(is_on_screen) => session.scroll(is_on_screen),
                Step::Send => _ = session.send(),
            }
        }
        session.scroll(true);
        session.send();

        for sidebar in &session.sidebars {
            prop_assert_eq!(sidebar, &by_id(session.rows()));
        }
    }
}
