//! The tree of agents, from which a person picks one to view.

use std::ops::ControlFlow;
use std::time::Duration;

use ratatui::buffer::Buffer;
use ratatui::crossterm::event::{Event, KeyCode, KeyModifiers, MouseButton, MouseEventKind};
use subagents_core::id::AgentId;
use subagents_core::time::Time;
use subagents_core::tree::Agent;

use crate::host::Options;
use crate::render::rows::{self, piece};
use crate::render::tree::Layout;
use crate::theme::{self, ACCENT, FAINT, Marks};

/// Past this, the figures would be too far from the names.
const WIDEST: usize = 110;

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
        let (agents, selected, scroll, targets) = Default::default();
        Self { options, silent_after, agents, selected, scroll, targets }
    }

    /// The agents must be in display order.
    pub fn show(&mut self, agents: Vec<Agent>) {
        let place = self.place();
        self.agents = agents;
        if self.place().is_none() {
            self.select(place.unwrap_or(0));
        }
    }

    pub fn has_clocks(&self) -> bool {
        self.agents.iter().any(Agent::is_live)
    }

    /// One whole frame as plain text.
    pub fn text(&self, columns: usize, now: Time) -> String {
        let layout = self.layout(columns, now);
        let rows = layout.rows(&self.agents).into_iter().map(|(_, row)| row);
        let line = |row: rows::Row| rows::joined(&row.spans).trim_end().to_owned() + "\n";
        [layout.title(&self.agents)].into_iter().chain(rows).map(line).collect()
    }

    /// Breaks with the agent to open, or none to quit.
    pub fn input(&mut self, event: &Event) -> ControlFlow<Option<AgentId>> {
        let (at, page) = (self.place().unwrap_or(0), self.targets.len() / 2);
        match event {
            Event::Key(key) => match key.code {
                KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => {
                    return ControlFlow::Break(None);
                }
                KeyCode::Char('q') => return ControlFlow::Break(None),
                KeyCode::Enter if self.selected.is_some() => {
                    return ControlFlow::Break(self.selected);
                }
                KeyCode::Up | KeyCode::Char('k') => self.select(at.saturating_sub(1)),
                KeyCode::Down | KeyCode::Char('j') => self.select(at + 1),
                KeyCode::PageUp => self.select(at.saturating_sub(page)),
                KeyCode::PageDown => self.select(at + page),
                KeyCode::Home | KeyCode::Char('g') => self.select(0),
                KeyCode::End | KeyCode::Char('G') => self.select(usize::MAX),
                _ => {}
            },
            Event::Mouse(mouse) => match (mouse.kind, self.targets.get(usize::from(mouse.row))) {
                (MouseEventKind::Down(MouseButton::Left), Some(&Some(id))) => {
                    self.selected = Some(id);
                    return ControlFlow::Break(self.selected);
                }
                (MouseEventKind::ScrollUp, _) => self.select(at.saturating_sub(1)),
                (MouseEventKind::ScrollDown, _) => self.select(at + 1),
                _ => {}
            },
            _ => {}
        }
        ControlFlow::Continue(())
    }

    pub fn draw(&mut self, buffer: &mut Buffer, now: Time) {
        let (columns, height) = (buffer.area.width.saturating_sub(3), buffer.area.height);
        if columns == 0 || height < 3 {
            return;
        }
        let layout = self.layout(columns.into(), now);
        let (rows, room) = (layout.rows(&self.agents), usize::from(height - 2));
        let last =
            rows.iter().rposition(|(id, _)| id.is_some() && *id == self.selected).unwrap_or(0);
        let first = last - usize::from(last > 0 && rows[last - 1].0 == self.selected);
        let highest = if self.place() == Some(0) { 0 } else { first };
        self.scroll = self.scroll.min(highest).min(rows.len().saturating_sub(room));
        self.scroll = self.scroll.max((last + 1).saturating_sub(room));

        buffer.set_line(2, 0, &layout.title(&self.agents), columns);
        self.targets = vec![None];
        for (y, (index, (id, row))) in
            (1..).zip(rows.iter().enumerate().skip(self.scroll).take(room))
        {
            if index == first && id.is_some() {
                buffer.set_span(0, y, &piece(">", ACCENT.bold()), 1);
            }
            buffer.set_line(2, y, row, columns);
            self.targets.push(*id);
        }
        buffer.set_span(
            2,
            height - 1,
            &piece("Up Down select  Enter view  q quit", FAINT),
            columns,
        );
        if !self.options.color {
            theme::drop_colors(buffer);
        }
    }

    fn layout(&self, columns: usize, now: Time) -> Layout {
        let (silent_after, marks) = (self.silent_after, Marks::new(self.options.ascii));
        Layout { columns: columns.min(WIDEST), now, silent_after, marks }
    }

    fn place(&self) -> Option<usize> {
        self.agents.iter().position(|agent| Some(agent.id) == self.selected)
    }

    fn select(&mut self, place: usize) {
        self.selected = self.agents.get(place).or(self.agents.last()).map(|agent| agent.id);
    }
}
