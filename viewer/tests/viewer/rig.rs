//! A viewer with a pretend terminal and clock.

use std::time::Duration;

use ratatui::buffer::{Buffer, Cell};
use ratatui::crossterm::event::{Event, KeyCode, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Rect;
use subagents_core::event::Status;
use subagents_core::text;
use subagents_core::time::Time;
use subagents_core::transcript::{Body, Entry};
use subagents_viewer::{Header, Intent, News, Options, Page, Pages, Source, Subject, Update};

pub struct Rig {
    pub pages: Pages,
    pub size: (u16, u16),
    pub now: Time,
    pub intents: Vec<Intent>,
}

pub fn header() -> Header {
    Header {
        path: ["claude", "Explore", "Subagent 1"].map(String::from).to_vec(),
        status: Some(Status::Running),
        started: Some(Time(0)),
        ..Header::default()
    }
}

pub fn entry(body: Body) -> Entry {
    Entry { at: None, body }
}

pub fn prompt(text: &str) -> Entry {
    entry(Body::Prompt { text: text.into() })
}

pub fn reply(text: &str) -> Entry {
    entry(Body::Reply { text: text.into() })
}

pub fn call(id: &str, summary: &str) -> Entry {
    entry(Body::ToolCall {
        id: id.into(),
        name: "Bash".into(),
        summary: summary.into(),
        input: String::new(),
        edits: Vec::new(),
    })
}

pub fn result(id: &str, text: &str) -> Entry {
    entry(Body::ToolResult { id: id.into(), text: text.into(), failed: false })
}

/// A transcript format for tests: one entry a line.
pub fn parse(line: &[u8]) -> Vec<Entry> {
    serde_json::from_slice(line).into_iter().collect()
}

pub fn transcript(entries: impl IntoIterator<Item = Entry>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for entry in entries {
        serde_json::to_writer(&mut bytes, &entry).unwrap();
        bytes.push(b'\n');
    }
    bytes
}

/// Skips the left margin, and the cell that each wide character covers.
fn text_of_row(cells: &[Cell]) -> String {
    let mut line = String::new();
    while let Some(cell) = cells.get(1 + text::width(&line)) {
        line += cell.symbol();
    }
    line.trim_end().to_owned()
}

impl Rig {
    pub fn new(source: Source) -> Self {
        Self::with(header(), source, Options { color: true, ..Options::default() })
    }

    pub fn of(entries: impl IntoIterator<Item = Entry>) -> Self {
        Self::new(Source::Transcript(Box::new(transcript(entries)), parse))
    }

    pub fn with(header: Header, source: Source, options: Options) -> Self {
        let pages = Pages::new(Page::Agent(Box::new(Subject { header, source })), options);
        let mut rig = Self { pages, size: (62, 20), now: Time::from_secs(124), intents: vec![] };
        rig.draw();
        rig
    }

    pub fn draw(&mut self) -> Buffer {
        loop {
            let mut buffer = Buffer::empty(Rect::new(0, 0, self.size.0, self.size.1));
            if self.pages.draw(&mut buffer, self.now) != Some(Duration::ZERO) {
                return buffer;
            }
        }
    }

    /// The screen without its left margin.
    pub fn lines(&mut self) -> Vec<String> {
        self.draw().content.chunks(self.size.0.into()).map(text_of_row).collect()
    }

    /// The rows between the two rules.
    pub fn body(&mut self) -> Vec<String> {
        let rule = "─".repeat(usize::from(self.size.0) - 2);
        let mut body = self.lines().split(|line| *line == rule).nth(1).unwrap().to_vec();
        while body.pop_if(|line| line.is_empty()).is_some() {}
        body
    }

    pub fn shows(&mut self, text: &str) -> bool {
        self.lines().iter().any(|line| line.contains(text))
    }

    pub fn locate(&mut self, text: &str) -> (u16, u16) {
        let lines = self.lines();
        let row = lines.iter().position(|line| line.contains(text));
        let row = row.unwrap_or_else(|| panic!("no {text:?} in {lines:#?}"));
        (1 + text::width(lines[row].split(text).next().unwrap()) as u16, row as u16)
    }

    pub fn update(&mut self, news: News) {
        self.pages.update(Update::Agent(news));
        self.draw();
    }

    pub fn set(&mut self, header: Header) {
        self.update(News::Header(Box::new(header)));
    }

    pub fn pause(&mut self) {
        self.now = self.now + Duration::from_secs(1);
    }

    pub fn send(&mut self, event: Event) {
        self.intents.extend(self.pages.input(event, self.now));
        self.draw();
    }

    /// A key after a pause.
    pub fn press(&mut self, code: KeyCode) {
        self.pause();
        self.send(Event::Key(code.into()));
    }

    /// Keys with no pause between them.
    pub fn burst(&mut self, text: &str) {
        for c in text.chars() {
            self.send(Event::Key(if c == '\n' { KeyCode::Enter } else { KeyCode::Char(c) }.into()));
        }
    }

    pub fn mouse(&mut self, kind: MouseEventKind, (column, row): (u16, u16)) {
        let modifiers = ratatui::crossterm::event::KeyModifiers::NONE;
        self.send(Event::Mouse(MouseEvent { kind, column, row, modifiers }));
    }

    pub fn click(&mut self, text: &str) {
        let point = self.locate(text);
        self.mouse(MouseEventKind::Down(MouseButton::Left), point);
    }
}
