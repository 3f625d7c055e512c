//! The sidebar and a page on one screen. They are side by side where there is room, and elsewhere
//! the one that has the keyboard fills the screen.

use std::time::Duration;

use ratatui::buffer::Buffer;
use ratatui::crossterm::event::{Event, KeyCode, KeyModifiers, MouseEvent, MouseEventKind};
use ratatui::layout::Rect;
use subagents_core::{Time, text};
use subagents_plugin::Input;
use subagents_plugin::paint::Frame;

use crate::host::{Intent, Options, Update};
use crate::pages::Pages;
use crate::render::rows::one_line;
use crate::sidebar;
use crate::theme::{self, ATTENTION, FAINT, Marks};

const SIDE_BY_SIDE_FROM: u16 = 100;
const NARROWEST_LIST: u16 = 40;
const WIDEST_LIST: u16 = 56;
const WAITS: &str = " is waiting: Alt+Shift+w ";

/// The sidebar with its host.
pub trait Sidebar {
    fn input(&mut self, input: Input);
    /// What a person asked for on the page. `Back` comes only if the page leaves the screen.
    fn intent(&mut self, intent: Intent);
    /// A person is at this terminal, or has gone to another window.
    fn attended(&mut self, is_attended: bool);
    /// Takes in what is new. Returns false once the person has quit.
    fn work(&mut self, sight: Sight) -> bool;
    /// The name of whoever has waited longest, of those that `sight` does not show.
    fn waiting_out_of_sight(&self, sight: Sight) -> Option<&str>;
    /// Lists the agents, with that one selected.
    fn visit_waiting(&mut self, sight: Sight);
    fn paint(&mut self, rows: usize, columns: usize) -> &Frame;
    /// How soon it must work again, even if nothing happens.
    fn timeout(&self) -> Option<Duration>;
}

/// What is on the screen.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Sight {
    List,
    Both { keyboard: Side },
    Agent,
    Review,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Side {
    List,
    Page,
}

pub struct Split<'a> {
    sidebar: &'a mut dyn Sidebar,
    options: Options,
    pages: Pages,
    keyboard: Side,
    /// As last drawn.
    width: u16,
    /// The screen's last line, while that names an agent that waits out of sight.
    waiting_line: Option<u16>,
}

impl<'a> Split<'a> {
    pub fn new(sidebar: &'a mut dyn Sidebar, options: Options) -> Self {
        Self {
            sidebar,
            pages: Pages::empty(options.clone()),
            options,
            keyboard: Side::List,
            width: 0,
            waiting_line: None,
        }
    }

    fn sight(&self) -> Sight {
        match self.keyboard {
            _ if self.pages.has_review() => Sight::Review,
            keyboard if self.width >= SIDE_BY_SIDE_FROM => Sight::Both { keyboard },
            Side::List => Sight::List,
            Side::Page => Sight::Agent,
        }
    }

    fn list_columns(&self) -> u16 {
        match self.sight() {
            Sight::List => self.width,
            Sight::Both { .. } => (self.width / 3).clamp(NARROWEST_LIST, WIDEST_LIST),
            Sight::Agent | Sight::Review => 0,
        }
    }

    /// The page's first column, which is past the divider if there is one.
    fn page_start(&self) -> u16 {
        self.list_columns() + u16::from(matches!(self.sight(), Sight::Both { .. }))
    }

    pub fn update(&mut self, update: Update) {
        match update {
            Update::Focus => self.keyboard = Side::Page,
            Update::Clear => {
                self.keyboard = Side::List;
                self.pages.update(update);
            }
            update => self.pages.update(update),
        }
    }

    /// Returns false once the person has quit.
    pub fn work(&mut self, width: u16) -> bool {
        self.width = width;
        self.sidebar.work(self.sight())
    }

    /// Returns how soon it must be drawn again, even if nothing happens.
    pub fn draw(&mut self, buffer: &mut Buffer, now: Time) -> Option<Duration> {
        let width = buffer.area.width;
        self.width = width;
        self.waiting_line = self.draw_waiting(buffer);
        let height = self.waiting_line.unwrap_or(buffer.area.height);
        let columns = self.list_columns();
        if columns > 0 {
            let frame = self.sidebar.paint(height.into(), columns.into());
            for (y, line) in (0..height).zip(&frame.lines) {
                buffer.set_line(0, y, &sidebar::row(line), columns);
            }
        }

        let start = self.page_start();
        let mut timeout = None;
        if start < width {
            let mut page = Buffer::empty(Rect::new(0, 0, width - start, height));
            self.pages.set_has_keyboard(self.keyboard == Side::Page);
            timeout = self.pages.draw(&mut page, now);
            page.area.x = start;
            buffer.merge(&page);
        }
        if start > columns {
            let divider = Marks::new(self.options.ascii).bar.trim_end();
            for y in 0..height {
                buffer.set_string(columns, y, divider, FAINT);
            }
        }
        if !self.options.color {
            theme::drop_colors(buffer);
        }
        timeout.into_iter().chain(self.sidebar.timeout()).min()
    }

    /// Returns the line that it took, if anybody waits out of sight.
    fn draw_waiting(&self, buffer: &mut Buffer) -> Option<u16> {
        let name = self.sidebar.waiting_out_of_sight(self.sight())?;
        let line = buffer.area.height.checked_sub(1)?;
        let ellipsis = Marks::new(self.options.ascii).ellipsis;
        let room = usize::from(self.width).saturating_sub(" ? ".len() + WAITS.len());
        let name = text::fit(&one_line(name), room, ellipsis);
        buffer.set_string(0, line, format!(" ? {name}{WAITS}"), ATTENTION.reversed());
        Some(line)
    }

    fn asks_for_waiting(&self, event: &Event) -> bool {
        match event {
            Event::Key(key) => {
                key.code == KeyCode::Char('W') && key.modifiers.contains(KeyModifiers::ALT)
            }
            Event::Mouse(mouse) => {
                matches!(mouse.kind, MouseEventKind::Down(_))
                    && Some(mouse.row) == self.waiting_line
            }
            _ => false,
        }
    }

    fn go_back(&mut self) {
        self.keyboard = Side::List;
        self.pages.close_review();
        if self.sight() == Sight::List {
            self.sidebar.intent(Intent::Back);
        }
    }

    /// Returns false once the person has quit.
    pub fn input(&mut self, mut event: Event, now: Time) -> bool {
        if self.asks_for_waiting(&event) {
            self.sidebar.attended(true);
            self.sidebar.visit_waiting(self.sight());
            if self.waiting_line.is_some() {
                self.go_back();
            } else if !self.pages.has_review() && self.list_columns() > 0 {
                self.keyboard = Side::List;
            }
            return true;
        }

        let mut side = if self.pages.has_review() { Side::Page } else { self.keyboard };
        match &mut event {
            Event::Resize(..) => return true,
            Event::Key(key)
                if side == Side::List
                    && (key.code, key.modifiers) == (KeyCode::Char('c'), KeyModifiers::CONTROL) =>
            {
                return false;
            }
            Event::Mouse(mouse) => side = self.point(mouse),
            _ => {}
        }
        self.sidebar.attended(event != Event::FocusLost);

        if side == Side::List {
            if let Some(input) = sidebar::input(event) {
                self.sidebar.input(input);
            }
            return true;
        }
        match self.pages.input(event, now) {
            Some(Intent::Back) => self.go_back(),
            Some(intent) => self.sidebar.intent(intent),
            None => {}
        }
        true
    }

    /// The side that the pointer is on, which a click gives the keyboard. Its column is made that side's.
    fn point(&mut self, mouse: &mut MouseEvent) -> Side {
        let start = self.page_start();
        let side =
            if mouse.column < start || self.pages.is_empty() { Side::List } else { Side::Page };
        if side == Side::Page {
            mouse.column -= start;
        }
        if matches!(mouse.kind, MouseEventKind::Down(_)) && !self.pages.has_review() {
            self.keyboard = side;
        }
        side
    }
}
