//! The tree of agents, from which a person picks an agent to view.

use std::ops::{ControlFlow, Range};
use std::time::Duration;

use ratatui::buffer::Buffer;
use ratatui::crossterm::event::{
    Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use subagents_core::id::AgentId;
use subagents_core::time::Time;
use subagents_core::tree::Agent;

use crate::host::Options;
use crate::render::rows::{self, piece};
use crate::render::tree::{Layout, TreeRow};
use crate::theme::{self, ACCENT, FAINT, Marks};

/// Past this, the figures would be too far from the names.
const WIDEST: usize = 110;
const HINTS: &str = "Up Down select  Enter view  q quit";

pub struct Board {
    options: Options,
    silent_after: Duration,
    agents: Vec<Agent>,
    selected: Option<AgentId>,
    scroll: usize,
    /// The agent on each row of the screen, as last drawn.
    targets: Vec<Option<AgentId>>,
}

impl Board {
    pub fn new(options: Options, silent_after: Duration) -> Self {
        Self {
            options,
            silent_after,
            agents: Vec::new(),
            selected: None,
            scroll: 0,
            targets: Vec::new(),
        }
    }

    /// The agents must be in display order.
    pub fn show(&mut self, agents: Vec<Agent>) {
        let index_before = self.selected_index();
        self.agents = agents;
        if self.selected_index().is_none() {
            self.select(index_before.unwrap_or(0));
        }
    }

    pub fn has_clocks(&self) -> bool {
        self.agents.iter().any(Agent::is_live)
    }

    /// One whole frame as plain text.
    pub fn text(&self, columns: usize, now: Time) -> String {
        let layout = self.layout(columns, now);
        let tree = layout.rows(&self.agents).into_iter().map(|tree_row| tree_row.row);
        let mut text = String::new();
        for row in [layout.title(&self.agents)].into_iter().chain(tree) {
            text += rows::joined(&row.spans).trim_end();
            text.push('\n');
        }
        text
    }

    /// Breaks with the agent to open, or with none to quit.
    pub fn input(&mut self, event: &Event) -> ControlFlow<Option<AgentId>> {
        match event {
            Event::Key(key) => self.key(key),
            Event::Mouse(mouse) => self.mouse(mouse),
            _ => ControlFlow::Continue(()),
        }
    }

    fn key(&mut self, key: &KeyEvent) -> ControlFlow<Option<AgentId>> {
        let page = (self.targets.len() / 2).cast_signed();
        match key.code {
            KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => {
                return ControlFlow::Break(None);
            }
            KeyCode::Char('q') => return ControlFlow::Break(None),
            KeyCode::Enter if self.selected.is_some() => return ControlFlow::Break(self.selected),
            KeyCode::Up | KeyCode::Char('k') => self.move_selection(-1),
            KeyCode::Down | KeyCode::Char('j') => self.move_selection(1),
            KeyCode::PageUp => self.move_selection(-page),
            KeyCode::PageDown => self.move_selection(page),
            KeyCode::Home | KeyCode::Char('g') => self.select(0),
            KeyCode::End | KeyCode::Char('G') => self.select(usize::MAX),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn mouse(&mut self, mouse: &MouseEvent) -> ControlFlow<Option<AgentId>> {
        let pointed = self.targets.get(usize::from(mouse.row)).copied().flatten();
        match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) if pointed.is_some() => {
                self.selected = pointed;
                return ControlFlow::Break(pointed);
            }
            MouseEventKind::ScrollUp => self.move_selection(-1),
            MouseEventKind::ScrollDown => self.move_selection(1),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    pub fn draw(&mut self, buffer: &mut Buffer, now: Time) {
        let columns = buffer.area.width.saturating_sub(3);
        let height = buffer.area.height;
        if columns == 0 || height < 3 {
            return;
        }
        let layout = self.layout(columns.into(), now);
        let rows = layout.rows(&self.agents);
        let room = usize::from(height - 2);
        let selection = self.selected_rows(&rows);
        self.scroll_to(&selection, rows.len(), room);

        buffer.set_line(2, 0, &layout.title(&self.agents), columns);
        self.targets = vec![None];
        let on_screen = rows.iter().enumerate().skip(self.scroll).take(room);
        for (y, (index, TreeRow { agent, row })) in (1..).zip(on_screen) {
            if index == selection.start && agent.is_some() {
                buffer.set_span(0, y, &piece(">", ACCENT.bold()), 1);
            }
            buffer.set_line(2, y, row, columns);
            self.targets.push(*agent);
        }
        buffer.set_span(2, height - 1, &piece(HINTS, FAINT), columns);
        if !self.options.color {
            theme::drop_colors(buffer);
        }
    }

    /// The selected agent's one or two rows in the tree, which come after any row for its question.
    fn selected_rows(&self, rows: &[TreeRow]) -> Range<usize> {
        let last = rows
            .iter()
            .rposition(|row| row.agent.is_some() && row.agent == self.selected)
            .unwrap_or(0);
        let has_two_rows = last > 0 && rows[last - 1].agent == self.selected;
        let first = if has_two_rows { last - 1 } else { last };
        first..last + 1
    }

    fn scroll_to(&mut self, selection: &Range<usize>, row_count: usize, room: usize) {
        // With the first agent selected, the headings above it come into view too.
        let top_wanted = if self.selected_index() == Some(0) { 0 } else { selection.start };
        self.scroll = self.scroll.min(top_wanted).min(row_count.saturating_sub(room));
        self.scroll = self.scroll.max(selection.end.saturating_sub(room));
    }

    fn layout(&self, columns: usize, now: Time) -> Layout {
        Layout {
            columns: columns.min(WIDEST),
            now,
            silent_after: self.silent_after,
            marks: Marks::new(self.options.ascii),
        }
    }

    fn move_selection(&mut self, by: isize) {
        self.select(self.selected_index().unwrap_or(0).saturating_add_signed(by));
    }

    fn selected_index(&self) -> Option<usize> {
        self.agents.iter().position(|agent| Some(agent.id) == self.selected)
    }

    fn select(&mut self, index: usize) {
        self.selected = self.agents.get(index).or(self.agents.last()).map(|agent| agent.id);
    }
}
