//! The sidebar in a few columns: a mark for each pane, under the number of its tab.

use subagents_core::tree::State;

use super::{Frame, Ink, Line, Painter};
use crate::host::Key;
use crate::outline::{Item, Target};

impl Painter<'_> {
    pub(super) fn rail(&self, rows: usize, frame: &mut Frame) {
        let (app, room) = (self.app, rows.saturating_sub(1));
        let mut marks: Vec<_> = app.items.iter().filter_map(|item| self.rail_line(item)).collect();
        // Gaps go first, then panes with no agent, then tabs' numbers, then agents that need nobody.
        for rank in 0..4 {
            let mut excess = marks.len().saturating_sub(room);
            let leaves = |(own, _): &mut (u8, Line)| {
                let leaves = excess > 0 && *own == rank;
                excess -= usize::from(leaves);
                leaves
            };
            marks.reverse();
            marks.extract_if(.., leaves).for_each(drop);
            marks.reverse();
        }
        frame.agents.extend(app.roster.children(None).map(|main| main.id));
        (frame.items_shown, frame.mains) = (app.items.len(), Some(Default::default()));
        frame.lines = marks.into_iter().map(|(_, line)| line).collect();
        let is_cut = frame.lines.len() > room;
        frame.lines.resize(room, self.line());
        let last = self.indented().aim_last(usize::MAX, Target::Sidebar);
        frame.lines.push(match is_cut {
            true => last
                .aim_last(usize::MAX, Target::Key(Key::Char('w')))
                .put(Ink::Waiting, "?")
                .put(Ink::Faint, self.glyphs.down),
            false => last.put(Ink::Accent, self.glyphs.expand),
        });
    }

    /// With its rank: the lowest are left out first.
    fn rail_line(&self, item: &Item) -> Option<(u8, Line)> {
        let (app, glyphs) = (self.app, self.glyphs);
        let gutter = |pane: Option<u32>| {
            self.gutter(item.target(), pane.is_some() && pane == app.workspace.active)
        };
        Some(match item {
            Item::Gap => (0, self.line()),
            Item::Pane(pane) => (1, gutter(Some(*pane)).put(Ink::Faint, glyphs.pane)),
            Item::Resume(_) => (2, gutter(None).put(Ink::Accent, glyphs.resume)),
            Item::Tab { position, .. } => {
                let line = self.line().aim(Target::Tab(*position)).put(Ink::Plain, " ");
                (2, line.put(self.tab_ink(*position), &(position + 1).to_string()))
            }
            Item::Main(id) => {
                let (row, below) = (app.roster.get(*id)?, app.roster.below(Some(*id)));
                let (ink, mark) = match row.unseen() {
                    _ if below.waiting > 0 => glyphs.mark(State::Waiting, false),
                    Some((_, 1..)) if row.state != State::Waiting => {
                        glyphs.mark(State::Failed, false)
                    }
                    _ => self.mark(row, false),
                };
                let count =
                    if below.live > 0 { below.live.min(99).to_string() } else { String::new() };
                let line = gutter(app.pane_of(*id)).put(ink, mark).put(Ink::Faint, &count);
                (if matches!(ink, Ink::Waiting | Ink::Bad) { 4 } else { 3 }, line)
            }
            _ => return None,
        })
    }
}
