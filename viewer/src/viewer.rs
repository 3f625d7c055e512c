//! The viewer's state, and drawing it. Time is an argument.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use subagents_core::time::Time;

use crate::changes::ChangesPage;
use crate::chrome::{self, Bar};
use crate::document::Document;
use crate::guard::Guard;
use crate::host::{Header, Intent, Options, Subject, Update};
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
    Confirming {
        intent: Intent,
        opened: Time,
    },
}

impl Mode {
    /// The paths of the undo or redo that is being confirmed.
    pub fn paths_to_confirm(&self) -> Option<&[String]> {
        match self {
            Self::Confirming { intent: Intent::Undo(paths) | Intent::Redo(paths), .. } => {
                Some(paths)
            }
            _ => None,
        }
    }

    fn is_confirming_answer(&self) -> bool {
        matches!(
            self,
            Self::Confirming { intent: Intent::Answer { .. } | Intent::Choose { .. }, .. }
        )
    }
}

pub struct Viewer {
    pub(crate) options: Options,
    pub(crate) marks: &'static Marks,
    pub(crate) reader: Reader,
    /// Set while the changes stand in the place of the transcript.
    pub(crate) changes: Option<ChangesPage>,
    pub(crate) mode: Mode,
    pub(crate) message: Option<String>,
    /// The options chosen for the request's questions so far.
    pub(crate) chosen: Vec<String>,
    /// The steering message being written. It outlasts Esc.
    pub(crate) draft: String,
    pub(crate) last_sent: String,
    /// How far the paths of an undo are scrolled.
    pub(crate) paths_scroll: usize,
    pub(crate) guard: Guard,
    /// What a click does, as of the last drawing.
    pub(crate) targets: Vec<(Rect, Command)>,
}

impl Viewer {
    pub fn new(subject: Subject, options: Options) -> Self {
        let marks = Marks::new(options.ascii);
        let document = Document::new(Window::at_tail(subject.source), subject.header, marks);
        Self {
            options,
            marks,
            reader: Reader::new(document),
            changes: None,
            mode: Mode::Reading,
            message: None,
            chosen: Vec::new(),
            draft: String::new(),
            last_sent: String::new(),
            paths_scroll: 0,
            guard: Guard::default(),
            targets: Vec::new(),
        }
    }

    pub(crate) fn header(&self) -> &Header {
        &self.reader.document.header
    }

    /// Returns false when the viewer is to close.
    pub fn update(&mut self, update: Update) -> bool {
        match update {
            Update::Header(header) => self.set_header(*header),
            Update::Grown => self.reader.take_in_growth(),
            Update::Entries(entries) => {
                self.reader.document.window.source = Source::Entries(entries);
                self.reader.take_in_rewrite();
            }
            Update::Source(source) => {
                let document =
                    Document::new(Window::at_tail(source), self.header().clone(), self.marks);
                self.reader = Reader::new(document);
            }
            Update::Message(text) => self.message = Some(text),
            Update::Changes(changes) => {
                if let Some(page) = &mut self.changes {
                    page.show(changes);
                }
            }
            Update::Show(subject) => *self = Self::new(*subject, self.options.clone()),
            Update::Quit => return false,
        }
        true
    }

    fn set_header(&mut self, header: Header) {
        if header.request != self.header().request {
            self.guard.reset();
            self.chosen.clear();
            if self.mode.is_confirming_answer() {
                self.mode = Mode::Reading;
                self.message = Some("The request changed, so nothing was sent.".into());
            }
        }
        self.reader.document.header = header;
    }

    /// Whether the clock on screen is running.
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
        self.targets.clear();
        // A column stays empty on each side.
        let width = buffer.area.width.saturating_sub(2);
        if width == 0 || buffer.area.height == 0 {
            return;
        }
        let columns = usize::from(width);
        let bars = self.lay_out(columns, buffer.area.height.into(), now);

        for (y, bar) in (0..).zip(bars) {
            buffer.set_line(1, y, &bar.row, width);
            for (range, command) in bar.targets {
                let start = range.start.min(columns) as u16;
                let length = range.len().min(columns) as u16;
                self.targets.push((Rect::new(start + 1, y, length, 1), command));
            }
        }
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
        let columns = self.reader.document.columns;
        let height = self.reader.height;
        if self.mode == Mode::Help {
            return chrome::help(self, columns);
        }
        if let Some(paths) = self.mode.paths_to_confirm() {
            let cautions = match (&self.mode, &self.changes) {
                (Mode::Confirming { intent: Intent::Undo(_), .. }, Some(page)) => {
                    page.cautions(paths)
                }
                _ => &[],
            };
            let rows = chrome::paths(paths, cautions, columns, height);
            self.paths_scroll = self.paths_scroll.min(rows.len().saturating_sub(height));
            return rows.into_iter().skip(self.paths_scroll).take(height).collect();
        }
        if let Some(changes) = &mut self.changes {
            return changes.body(columns, height, self.marks);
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
