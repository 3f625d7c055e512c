use std::ops::ControlFlow;

use ratatui::buffer::Buffer;
use ratatui::crossterm::event::{Event, KeyCode};
use ratatui::layout::Rect;
use subagents_core::time::Time;
use subagents_core::tree::{Agent, Asked, SILENT_AFTER, State, Tool};
use subagents_viewer::{Board, Options};

const NOW: Time = Time(100_000_000);

fn agent(number: usize, depth: usize, name: &str, state: State) -> Agent {
    Agent {
        id: format!("{number:06}000000").parse().unwrap(),
        parent: (depth > 0).then(Default::default),
        depth,
        name: name.into(),
        state,
        session: Some("work".into()),
        pane: Some(3),
        updated_at: NOW,
        events: 7,
        ..Agent::default()
    }
}

fn board(agents: Vec<Agent>) -> Board {
    let mut board = Board::new(Options::default(), SILENT_AFTER);
    board.show(agents);
    board
}

#[test]
fn a_whole_frame() {
    let at = Time::from_secs(97);
    let question = Asked { key: "k".into(), text: "Allow Bash: rm".into(), at, ..Asked::default() };
    let tool = Tool {
        id: "t".into(),
        name: "Grep".into(),
        summary: "token".into(),
        description: None,
        started_at: at,
    };
    let board = board(vec![
        agent(0, 0, "claude", State::Running),
        Agent {
            question: Some(question),
            waiting_since: Some(at),
            ..agent(1, 1, "Review", State::Waiting)
        },
        Agent { tool: Some(tool), files_changed: 2, ..agent(2, 1, "探索", State::Running) },
        Agent { updated_at: Time::from_secs(53), ..agent(3, 2, "Subagent 1", State::Running) },
        Agent {
            reason: Some("overloaded".into()),
            ended_at: Some(Time::from_secs(9)),
            ..agent(4, 1, "Plan", State::Failed)
        },
    ]);
    assert_eq!(
        board.text(66, NOW).lines().collect::<Vec<_>>(),
        [
            "Agents  1 waiting · 3 running · 1 ended",
            "",
            "Waiting for you",
            "000001  Review  ? Allow Bash: rm 3s",
            "",
            "work, pane 3              status       time  events  files  tokens",
            "000000  claude            ● running      1m       7      0       -",
            "000001  ├ Review          ? waiting      1m       7      0       -",
            "        │   ? Allow Bash: rm 3s",
            "000002  ├ 探索            ● running      1m       7      2       -",
            "        │ │ ▸ Grep token 3s",
            "000003  │ └ Subagent 1    ~ silent 47s   1m       7      0       -",
            "000004  └ Plan            ✗ failed       9s       7      0       -",
            "            overloaded",
        ]
    );
}

#[test]
fn the_selection_stays_on_its_agent_and_in_view() {
    let agents: Vec<_> =
        (0..40).map(|n| agent(n, n.min(1), &format!("agent {n}"), State::Idle)).collect();
    let mut board = board(agents.clone());
    assert!(board.input(&Event::Key(KeyCode::End.into())).is_continue());
    board.show(agents[5..].to_vec());
    let mut buffer = Buffer::empty(Rect::new(0, 0, 60, 8));
    board.draw(&mut buffer, NOW);
    let screen: String = buffer.content.iter().map(|cell| cell.symbol()).collect();
    assert!(screen.contains("> 000039"), "{screen}");
    assert_eq!(
        board.input(&Event::Key(KeyCode::Enter.into())),
        ControlFlow::Break(Some(agents[39].id))
    );
    assert_eq!(board.input(&Event::Key(KeyCode::Char('q').into())), ControlFlow::Break(None));
}
