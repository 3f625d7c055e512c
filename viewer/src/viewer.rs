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

pub struct Viewer {
    pub(crate) options: Options,
    pub(crate) marks: &'static Marks,
    pub(crate) reader: Reader,
    /// While it stands in the place of the transcript.
    pub(crate) changes: Option<ChangesPage>,
    pub(crate) mode: Mode,
    pub(crate) message: Option<String>,
    /// The options chosen for the request's questions so far.
    pub(crate) chosen: Vec<String>,
    /// The steering message being written. It outlasts Esc.
    pub(crate) draft: String,
    pub(crate) last_sent: String,
    /// How far the paths of an undo are scrolled.
    pub(crate) listed_from: usize,
    pub(crate) guard: Guard,
    /// What a click does, as of the last drawing.
    pub(crate) targets: Vec<(Rect, Command)>,
}

impl Viewer {
    pub fn new(subject: Subject, options: Options) -> Self {
        let marks = Marks::new(options.ascii);
        let document = Document::new(Window::at_tail(subject.source), subject.header, marks);
        let (changes, mode, message, chosen, draft, last_sent, listed_from, guard, targets) =
            Default::default();
        let reader = Reader::new(document);
        Self {
            options,
            marks,
            reader,
            changes,
            mode,
            message,
            chosen,
            draft,
            last_sent,
            listed_from,
            guard,
            targets,
        }
    }

    pub(crate) fn header(&self) -> &Header {
        &self.reader.document.header
    }

    /// False when the viewer is to close.
    pub fn update(&mut self, update: Update) -> bool {
        match update {
            Update::Header(header) => {
                if header.request != self.header().request {
                    self.guard.reset();
                    self.chosen.clear();
                    if let Mode::Confirming {
                        intent: Intent::Answer { .. } | Intent::Choose { .. },
                        ..
                    } = self.mode
                    {
                        self.mode = Mode::Reading;
                        self.message = Some("The request changed, so nothing was sent.".into());
                    }
                }
                self.reader.document.header = *header;
            }
            Update::Grown => self.reader.refresh(false),
            Update::Entries(entries) => {
                self.reader.document.window.source = Source::Entries(entries);
                self.reader.refresh(true);
            }
            Update::Source(source) => {
                let document =
                    Document::new(Window::at_tail(source), self.header().clone(), self.marks);
                self.reader = Reader::new(document);
            }
            Update::Message(text) => self.message = Some(text),
            Update::Changes(changes) => {
                self.changes.iter_mut().for_each(|it| it.show(changes.clone()));
            }
            Update::Show(subject) => *self = Self::new(*subject, self.options.clone()),
            Update::Quit => return false,
        }
        true
    }

    /// Whether the clock on screen is running.
    pub fn is_live(&self) -> bool {
        self.header().ended.is_none()
    }

    /// Does a little of a search. False when there was nothing to do.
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
        let (columns, height) = (buffer.area.width.saturating_sub(2), buffer.area.height);
        if columns == 0 || height == 0 {
            return;
        }
        let (width, height) = (usize::from(columns), usize::from(height));
        let mut bars = chrome::head(self, width, now);
        bars.truncate((height / 2).max(1));
        let foot_height = chrome::foot(self, width).len().min(height - bars.len());
        self.reader.height = height - bars.len() - foot_height;
        (self.reader.document.columns, self.reader.document.now) = (width, now);
        bars.extend(self.body());
        bars.resize_with(height - foot_height, Bar::default);
        // Laying out the body can start following again, which the foot shows.
        let foot = chrome::foot(self, width);
        let hidden = foot.len().saturating_sub(foot_height);
        bars.extend(foot.into_iter().skip(hidden));

        for (y, bar) in (0..).zip(bars) {
            buffer.set_line(1, y, &bar.row, columns);
            for (range, command) in bar.targets {
                let (x, length) = (range.start.min(width) as u16, range.len().min(width) as u16);
                self.targets.push((Rect::new(x + 1, y, length, 1), command));
            }
        }
        if !self.options.color {
            theme::drop_colors(buffer);
        }
        if self.reader.height > 0 {
            self.guard.drawn(now);
        }
    }

    fn body(&mut self) -> Vec<Bar> {
        if self.mode == Mode::Help {
            return chrome::help(self, self.reader.document.columns);
        }
        let (columns, height) = (self.reader.document.columns, self.reader.height);
        if let Mode::Confirming { intent: Intent::Undo(paths) | Intent::Redo(paths), .. } =
            &self.mode
        {
            let rows = chrome::paths(paths, columns, height);
            self.listed_from = self.listed_from.min(rows.len().saturating_sub(height));
            return rows.into_iter().skip(self.listed_from).take(height).collect();
        }
        if let Some(changes) = &mut self.changes {
            return changes.body(columns, height, self.marks);
        }
        let visible = self.reader.visible();
        visible.into_iter().map(|(place, row)| self.body_row(place, row)).collect()
    }

    fn body_row(&self, place: Place, mut row: Row) -> Bar {
        let is_title = [self.marks.open, self.marks.folded]
            .iter()
            .any(|arrow| row.spans.first().is_some_and(|first| first.content == *arrow));
        if is_title && self.reader.selected == Some(place.0) {
            row.spans.iter_mut().take(2).for_each(|span| span.style = span.style.patch(BUTTON));
        }
        if let Some(needle) = self.reader.needle() {
            let current = self.reader.found == Some(place);
            let style = if current { MATCH.bold().underlined() } else { MATCH };
            row = rows::highlight(&row, &needle.find_all(&rows::joined(&row.spans)), style);
        }
        let folds = row.width() > 0 && self.reader.document.folds(place.0);
        let target = folds.then_some((0..usize::MAX, Command::Toggle(place.0)));
        Bar { row, targets: target.into_iter().collect() }
    }
}
