//! Lines of a file in the colours of their syntax.

use std::path::Path;
use std::sync::LazyLock;

use ratatui::style::{Color, Style};
use subagents_core::text;
use two_face::re_exports::syntect::easy::HighlightLines;
use two_face::re_exports::syntect::highlighting::{self, Theme};
use two_face::re_exports::syntect::parsing::SyntaxSet;
use two_face::theme::EmbeddedThemeName;

use super::rows::{Piece, piece};
use crate::theme::PLAIN;

/// Colouring is slow, so it stops after this many bytes, and skips a longer line.
const COLORED_BYTES: usize = 64 << 10;
const COLORED_LINE_BYTES: usize = 1000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_no_newlines);
/// This theme uses the terminal's own palette.
static THEME: LazyLock<Theme> =
    LazyLock::new(|| two_face::theme::extra().get(EmbeddedThemeName::Ansi).clone());

/// Colours lines that follow each other.
pub struct Highlighter {
    lines: Option<HighlightLines<'static>>,
    bytes_seen: usize,
}

impl Highlighter {
    /// The syntax is that of the file's whole name, such as `Makefile`, or else of its extension.
    pub fn for_file(path: &str) -> Self {
        let path = Path::new(path);
        let mut names = [path.file_name(), path.extension()].into_iter().flatten();
        let syntax = names.find_map(|name| SYNTAXES.find_syntax_by_extension(name.to_str()?));
        Self { lines: syntax.map(|syntax| HighlightLines::new(syntax, &THEME)), bytes_seen: 0 }
    }

    /// What the syntax gives no colour is in the `fallback` style.
    pub fn pieces(&mut self, line: &str, fallback: Style) -> Vec<Piece> {
        self.bytes_seen += line.len();
        if self.bytes_seen < COLORED_BYTES
            && line.len() < COLORED_LINE_BYTES
            && let Some(lines) = &mut self.lines
            && let Ok(parts) = lines.highlight_line(line, &SYNTAXES)
        {
            let styled = |(style, text)| piece(text, terminal_style(style).unwrap_or(fallback));
            return parts.into_iter().map(styled).collect();
        }
        vec![piece(line, fallback)]
    }
}

fn terminal_style(style: highlighting::Style) -> Option<Style> {
    // The theme gives a palette's index as a transparent red.
    let highlighting::Color { r: index, a: alpha, .. } = style.foreground;
    (alpha == 0).then(|| PLAIN.fg(Color::Indexed(index)))
}

/// A line of a file with nothing hidden, since a person commits what they see. A character that a
/// terminal would obey or drop is spelled out.
pub fn visible(line: &str) -> String {
    let mut shown = String::with_capacity(line.len());
    for c in line.chars() {
        let mut bytes = [0; 4];
        let alone = &*c.encode_utf8(&mut bytes);
        match c {
            '\t' => shown += "    ",
            ' '..='~' => shown.push(c),
            _ if c.is_control() || text::printable(alone) != alone => {
                shown.extend(c.escape_default());
            }
            _ => shown.push(c),
        }
    }
    shown
}
