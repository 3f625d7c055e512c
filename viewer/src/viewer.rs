//! The viewer's state, and drawing it. Time is an argument.

use ratatui::buffer::Buffer;
use subagents_core::event::Status;
use subagents_core::time::Time;

use crate::answering::Answering;
use crate::bar::{self, Targets};
use crate::chrome::{self, Bar};
use crate::document::Document;
use crate::guard::Guard;
use crate::host::{Header, News, Options, Subject};
use crate::input::Command;
use crate::reader::{Place, Reader};
use crate::render::rows::{self, Row};
use crate::source::Source;
use crate::theme::{self, BUTTON, MATCH, Marks};
use crate::window::Window;

/// What the keyboard is doing.
#[derive(Debug, Default, PartialEq)]
pub(crate) enum Mode {
    #[default]
    Reading,
    Help,
    Searching(String),
    Steering {
        opened: Time,
    },
    Answering(Answering),
    Cancelling {
        opened: Time,
    },
}

pub struct Viewer {
    pub(crate) options: Options,
    pub(crate) marks: &'static Marks,
    pub(crate) reader: Reader,
    pub(crate) mode: Mode,
    pub(crate) message: Option<String>,
    /// False while the sidebar beside it has the keyboard.
    pub(crate) has_keyboard: bool,
    /// The steering message being written. It outlasts Esc.
    pub(crate) draft: String,
    pub(crate) last_sent: String,
    pub(crate) guard: Guard,
    pub(crate) targets: Targets<Command>,
}

impl Viewer {
    pub fn new(subject: Subject, options: Options) -> Self {
        let marks = Marks::new(options.ascii);
        let document = Document::new(Window::at_tail(subject.source), subject.header, marks);
        Self {
            options,
            marks,
            reader: Reader::new(document),
            mode: Mode::Reading,
            message: None,
            has_keyboard: true,
            draft: String::new(),
            last_sent: String::new(),
            guard: Guard::default(),
            targets: Targets::none(),
        }
    }

    pub(crate) fn header(&self) -> &Header {
        &self.reader.document.header
    }

    pub fn update(&mut self, news: News) {
        match news {
            News::Header(header) => self.set_header(*header),
            News::Grown => self.reader.take_in_growth(),
            News::Entries(entries) => {
                self.reader.document.window.source = Source::Entries(entries);
                self.reader.take_in_rewrite();
            }
            News::Source(source) => {
                let document =
                    Document::new(Window::at_tail(source), self.header().clone(), self.marks);
                self.reader = Reader::new(document);
            }
            News::Message(text) => self.message = Some(text),
        }
    }

    fn set_header(&mut self, header: Header) {
        if header.request != self.header().request {
            self.guard.reset();
            if matches!(self.mode, Mode::Answering(_)) {
                self.mode = Mode::Reading;
                self.message = Some("The request changed, so nothing was sent.".into());
            }
        }
        let old = self.header();
        // What was said of an order is outdated once it has arrived, or the agent has ended.
        if header.steering_delivered != old.steering_delivered || header.ended != old.ended {
            self.message = None;
        }
        self.reader.document.header = header;
    }

    pub fn has_clock(&self) -> bool {
        self.is_live() && self.header().status != Some(Status::Idle)
    }

    pub fn is_live(&self) -> bool {
        self.header().ended.is_none()
    }

    /// Does a little of a search. Returns false when there was nothing to do.
    pub fn work(&mut self) -> bool {
        let busy = self.reader.scan.is_some();
        if !self.reader.advance_scan() {
            self.message =
                self.reader.needle().map(|text| format!("No match for {}", text.as_str()));
        }
        busy
    }

    pub fn draw(&mut self, buffer: &mut Buffer, now: Time) {
        let columns = bar::columns_of(buffer);
        if columns == 0 || buffer.area.height == 0 {
            self.targets = Targets::none();
            return;
        }
        let bars = self.lay_out(columns, buffer.area.height.into(), now);
        self.targets = Targets::draw(bars, buffer);
        if !self.options.color {
            theme::drop_colors(buffer);
        }
        if self.reader.height > 0 {
            self.guard.drawn(now);
        }
    }

    /// The head takes at most half the height, the foot what it needs, and the body the rest.
    fn lay_out(&mut self, columns: usize, height: usize, now: Time) -> Vec<Bar> {
        let mut bars = chrome::head(self, columns, now);
        bars.truncate((height / 2).max(1));
        let foot_height = chrome::foot(self, columns).len().min(height - bars.len());

        self.reader.height = height - bars.len() - foot_height;
        self.reader.document.columns = columns;
        self.reader.document.now = now;
        bars.extend(self.body());
        bars.resize_with(height - foot_height, Bar::default);

        // Laying out the body can start following again, which the foot shows.
        let foot = chrome::foot(self, columns);
        let hidden = foot.len().saturating_sub(foot_height);
        bars.extend(foot.into_iter().skip(hidden));
        bars
    }

    fn body(&mut self) -> Vec<Bar> {
        if self.mode == Mode::Help {
            return chrome::help(self, self.reader.document.columns);
        }
        if let Mode::Answering(answering) = &mut self.mode {
            let Reader { document, height, .. } = &self.reader;
            let name = rows::one_line(document.header.path.last().map_or("", String::as_str));
            return answering.bars(&name, self.options.ascii, *height, document.columns);
        }
        let visible = self.reader.visible();
        visible.into_iter().map(|(place, row)| self.body_row(place, row)).collect()
    }

    fn body_row(&self, place: Place, mut row: Row) -> Bar {
        let is_title = row.spans.first().is_some_and(|first| {
            first.content == self.marks.open || first.content == self.marks.folded
        });
        if is_title && self.reader.selected == Some(place.block) {
            for arrow_or_name in row.spans.iter_mut().take(2) {
                arrow_or_name.style = arrow_or_name.style.patch(BUTTON);
            }
        }
        if let Some(needle) = self.reader.needle() {
            let current = self.reader.found == Some(place);
            let style = if current { MATCH.bold().underlined() } else { MATCH };
            row = rows::highlight(&row, &needle.find_all(&rows::joined(&row.spans)), style);
        }
        if row.width() > 0 && self.reader.document.folds(place.block) {
            Bar::clickable(row, 0..usize::MAX, Command::Toggle(place.block))
        } else {
            Bar::of(row)
        }
    }
}
