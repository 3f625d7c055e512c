//! The sidebar in a few columns: a mark for each pane, under the number of its tab.

use std::collections::BTreeSet;

use subagents_core::tree::State;
use subagents_core::wire::Row;

use super::{Frame, Ink, Line, Painter};
use crate::host::Key;
use crate::outline::{Item, Target};

/// What a line of the rail shows, which decides whether it stays when the rail is too short.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rank {
    Gap,
    PaneWithoutAgent,
    TabOrOffer,
    Agent,
    AgentThatNeedsPerson,
}

/// The order in which lines are left out.
const DISPENSABLE: [Rank; 4] = [Rank::Gap, Rank::PaneWithoutAgent, Rank::TabOrOffer, Rank::Agent];

impl Painter<'_> {
    pub(super) fn rail(&self, rows: usize, frame: &mut Frame) {
        let app = self.app;
        let room = rows.saturating_sub(1);
        let mut ranked: Vec<_> = app.items.iter().filter_map(|item| self.rail_line(item)).collect();
        leave_out_excess(&mut ranked, room);
        let is_cut = ranked.len() > room;

        frame.agents.extend(app.tree.children(None).map(|main| main.id));
        frame.items_shown = app.items.len();
        frame.mains = Some(BTreeSet::new());
        frame.lines = ranked.into_iter().map(|(_, line)| line).collect();
        frame.lines.resize(room, self.line());

        let last = if is_cut {
            self.indented()
                .on_click_anywhere(Target::Key(Key::Char('w')))
                .put(Ink::Waiting, "?")
                .put(Ink::Faint, self.glyphs.down)
        } else {
            self.indented().on_click_anywhere(Target::Sidebar).put(Ink::Accent, self.glyphs.expand)
        };
        frame.lines.push(last);
    }

    fn rail_line(&self, item: &Item) -> Option<(Rank, Line)> {
        match *item {
            Item::Gap => Some((Rank::Gap, self.line())),
            Item::Pane(pane) => {
                let line = self.gutter(Target::Pane(pane)).put(Ink::Faint, self.glyphs.pane);
                Some((Rank::PaneWithoutAgent, line))
            }
            Item::Resume(pane) => {
                let line = self.gutter(Target::Resume(pane)).put(Ink::Accent, self.glyphs.resume);
                Some((Rank::TabOrOffer, line))
            }
            Item::Tab { position, .. } => {
                let line = self.line().on_click(Target::Tab(position)).put(Ink::Plain, " ");
                let number = (position + 1).to_string();
                Some((Rank::TabOrOffer, line.put(self.tab_ink(position), &number)))
            }
            Item::Main(id) => Some(self.rail_main(self.app.tree.get(id)?)),
            _ => None,
        }
    }

    /// One mark for a main agent and all its descendants, and the number of the live descendants.
    fn rail_main(&self, main: &Row) -> (Rank, Line) {
        let below = self.app.tree.counts_below(Some(main.id));
        let has_unseen_failure = main.unseen().is_some_and(|(_, failures)| failures > 0);
        let (ink, mark) = if below.waiting > 0 {
            self.glyphs.mark(State::Waiting)
        } else if has_unseen_failure && main.state != State::Waiting {
            self.glyphs.mark(State::Failed)
        } else {
            self.mark(main)
        };
        let count = if below.live > 0 { below.live.min(99).to_string() } else { String::new() };

        let line = self.gutter(Target::Main(main.id)).put(ink, mark).put(Ink::Faint, &count);
        match ink {
            Ink::Waiting | Ink::Bad => (Rank::AgentThatNeedsPerson, line),
            _ => (Rank::Agent, line),
        }
    }
}

/// Within a rank, the lines nearest the bottom go first.
fn leave_out_excess(lines: &mut Vec<(Rank, Line)>, room: usize) {
    let mut excess = lines.len().saturating_sub(room);
    lines.reverse();
    for dispensable in DISPENSABLE {
        lines.retain(|(rank, _)| {
            if excess == 0 || *rank != dispensable {
                return true;
            }
            excess -= 1;
            false
        });
    }
    lines.reverse();
}
