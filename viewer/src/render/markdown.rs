//! Markdown, wrapped and lightly styled.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;

use super::rows::{self, Piece, Row, piece};
use super::table;
use crate::theme::{ACCENT, CODE, FAINT, Marks, PLAIN, STRONG};

pub fn render(raw: &str, columns: usize, marks: &'static Marks) -> Vec<Row> {
    let source = rows::safe(raw);
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut page = Page {
        columns,
        marks,
        rows: Vec::new(),
        line: Vec::new(),
        styles: Vec::new(),
        margins: Vec::new(),
        numbers: Vec::new(),
        links: Vec::new(),
        table: Vec::new(),
        gap_due: false,
    };
    for event in Parser::new_ext(&source, options) {
        page.take(event);
    }
    page.end_line();
    page.rows
}

struct Page {
    columns: usize,
    marks: &'static Marks,
    rows: Vec<Row>,
    line: Vec<Piece>,
    styles: Vec<Style>,
    /// A margin for each enclosing block.
    margins: Vec<Margin>,
    /// For each enclosing list, its next number if it is numbered.
    numbers: Vec<Option<u64>>,
    links: Vec<String>,
    table: Vec<Vec<table::Cell>>,
    /// A blank row is to come before the next row, if another row comes.
    gap_due: bool,
}

/// What leads a block's rows. A list item has its marker only on its first row.
struct Margin {
    next_row: Piece,
    later_rows: Piece,
}

impl Page {
    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.write(&text, PLAIN);
            }
            Event::Code(text) => self.write(&text, CODE),
            // Models break lines where they mean to.
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::TaskListMarker(done) => self.write(if done { "[x] " } else { "[ ] " }, FAINT),
            Event::Rule => {
                self.write(&self.marks.rule.repeat(self.columns.min(24)), FAINT);
                self.end_block();
            }
            _ => {}
        }
    }

    fn open(&mut self, tag: Tag) {
        let style = match tag {
            Tag::Heading { level: HeadingLevel::H1 | HeadingLevel::H2, .. } => ACCENT.bold(),
            Tag::Heading { .. } | Tag::Strong | Tag::TableHead => STRONG,
            Tag::Emphasis => PLAIN.italic(),
            Tag::Strikethrough => PLAIN.crossed_out(),
            Tag::CodeBlock(_) => CODE,
            Tag::Link { .. } | Tag::Image { .. } => PLAIN.underlined(),
            _ => PLAIN,
        };
        self.styles.push(self.style().patch(style));
        match tag {
            Tag::BlockQuote(_) => self.indent(self.marks.bar, self.marks.bar),
            Tag::CodeBlock(_) => self.indent("  ", "  "),
            Tag::List(first) => self.numbers.push(first),
            Tag::Item => {
                let marker = match self.numbers.last_mut() {
                    Some(Some(number)) => {
                        let marker = format!("{number}. ");
                        *number += 1;
                        marker
                    }
                    _ => self.marks.bullet.to_owned(),
                };
                self.indent(&marker, &" ".repeat(marker.chars().count()));
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push(dest_url.to_string());
            }
            Tag::TableHead | Tag::TableRow => self.table.push(Vec::new()),
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::HtmlBlock => self.end_block(),
            TagEnd::BlockQuote(_) | TagEnd::CodeBlock | TagEnd::Item => {
                self.end_line();
                self.margins.pop();
                self.gap_due |= tag != TagEnd::Item;
            }
            TagEnd::List(_) => {
                self.numbers.pop();
                self.gap_due |= self.numbers.is_empty();
            }
            TagEnd::Link | TagEnd::Image => {
                let address = self.links.pop().unwrap_or_default();
                if self.line.last().is_none_or(|label| label.content != address) {
                    self.write(&format!(" ({address})"), FAINT);
                }
            }
            TagEnd::TableCell => {
                let cell = std::mem::take(&mut self.line);
                if let Some(row) = self.table.last_mut() {
                    row.push(cell);
                }
            }
            TagEnd::Table => {
                let room = self.columns.saturating_sub(rows::width(&self.later_margin()));
                for line in table::lay_out(&std::mem::take(&mut self.table), room, self.marks) {
                    self.line = line;
                    self.emit();
                }
                self.gap_due = true;
            }
            _ => {}
        }
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn write(&mut self, text: &str, style: Style) {
        // The parser decodes entities such as `&#27;`, so its output is made safe again.
        for (index, part) in rows::safe(text).split('\n').enumerate() {
            if index > 0 {
                self.emit();
            }
            if !part.is_empty() {
                self.line.push(piece(part, self.style().patch(style)));
            }
        }
    }

    fn indent(&mut self, first: &str, later: &str) {
        self.end_line();
        self.leave_gap();
        self.margins
            .push(Margin { next_row: piece(first, FAINT), later_rows: piece(later, FAINT) });
    }

    fn later_margin(&self) -> Vec<Piece> {
        self.margins.iter().map(|margin| margin.later_rows.clone()).collect()
    }

    fn end_block(&mut self) {
        self.end_line();
        self.gap_due = true;
    }

    fn end_line(&mut self) {
        if !self.line.is_empty() {
            self.emit();
        }
    }

    fn leave_gap(&mut self) {
        if std::mem::take(&mut self.gap_due) {
            self.rows.push(self.later_margin().into());
        }
    }

    fn emit(&mut self) {
        self.leave_gap();
        let mut first = Vec::new();
        for margin in &mut self.margins {
            first.push(std::mem::replace(&mut margin.next_row, margin.later_rows.clone()));
        }
        let line = std::mem::take(&mut self.line);
        self.rows.extend(rows::wrap(&line, &first, &self.later_margin(), self.columns));
    }
}
