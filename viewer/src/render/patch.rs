//! The hunks of one file, with line numbers and syntax colours. Each row has a sign too, so colour
//! is never needed.

use std::path::Path;
use std::sync::LazyLock;

use ratatui::style::{Color, Style};
use subagents_core::diff::{self, Kind};
use two_face::re_exports::syntect::easy::HighlightLines;
use two_face::re_exports::syntect::highlighting::{self, Theme};
use two_face::re_exports::syntect::parsing::{SyntaxReference, SyntaxSet};
use two_face::theme::EmbeddedThemeName;

use super::rows::{self, Piece, Row, piece};
use crate::theme::{BAD, FAINT, GOOD, Marks, PLAIN};

/// Colouring is slow, so it stops after this many bytes, and skips a longer line.
const COLORED_BYTES: usize = 64 << 10;
const COLORED_LINE_BYTES: usize = 1000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_no_newlines);
/// This theme uses the terminal's own palette.
static THEME: LazyLock<Theme> =
    LazyLock::new(|| two_face::theme::extra().get(EmbeddedThemeName::Ansi).clone());

pub fn render(path: &str, hunks: &str, columns: usize, marks: &Marks) -> Vec<Row> {
    let mut highlighter = Highlighter { syntax: syntax_of(path), hunk: None, bytes_seen: 0 };
    let mut rows = Vec::new();
    let mut number = 0_usize;
    for (kind, line) in diff::lines(hunks) {
        let text = rows::safe(line.get(1..).unwrap_or_default()).replace('\n', " ");
        highlighter.bytes_seen += text.len();
        let is_context = kind == Kind::Text && line.starts_with(' ');
        let (sign, pieces) = match kind {
            Kind::Hunk => {
                number = first_new_line(line).unwrap_or(1);
                highlighter.start_hunk();
                if !rows.is_empty() {
                    rows.push(piece(format!("{:>5}", marks.ellipsis), FAINT).into());
                }
                continue;
            }
            Kind::Added => (piece("+", GOOD.reversed()), highlighter.pieces(&text, GOOD)),
            Kind::Removed => (piece("-", BAD.reversed()), vec![piece(&text, BAD)]),
            Kind::Text if is_context => {
                (piece(" ", PLAIN), dimmed(highlighter.pieces(&text, PLAIN)))
            }
            Kind::Text => (piece("\\", FAINT), vec![piece(&text, FAINT)]),
        };

        // Only the lines of the new file are numbered.
        let mut label = String::new();
        if kind == Kind::Added || is_context {
            label = number.to_string();
            number = number.saturating_add(1);
        }
        rows.extend(rows::wrap(&pieces, &margin(&label, &sign), &margin("", &sign), columns));
    }
    rows
}

/// The syntax for a file's whole name, such as `Makefile`, or else for its extension.
fn syntax_of(path: &str) -> Option<&'static SyntaxReference> {
    let path = Path::new(path);
    let mut names = [path.file_name(), path.extension()].into_iter().flatten();
    names.find_map(|name| SYNTAXES.find_syntax_by_extension(name.to_str()?))
}

/// The 9 in `@@ -7,2 +9,3 @@`.
fn first_new_line(hunk_header: &str) -> Option<usize> {
    let new_range = hunk_header.split('+').nth(1)?;
    new_range.split([',', ' ']).next()?.parse().ok()
}

fn margin(number: &str, sign: &Piece) -> [Piece; 3] {
    [piece(format!("{number:>5} "), FAINT), sign.clone(), piece(" ", PLAIN)]
}

fn dimmed(pieces: Vec<Piece>) -> Vec<Piece> {
    pieces.into_iter().map(|piece| piece.patch_style(FAINT)).collect()
}

struct Highlighter {
    syntax: Option<&'static SyntaxReference>,
    hunk: Option<HighlightLines<'static>>,
    bytes_seen: usize,
}

impl Highlighter {
    /// Each hunk is parsed afresh, because the lines between hunks are unknown.
    fn start_hunk(&mut self) {
        self.hunk = self.syntax.map(|syntax| HighlightLines::new(syntax, &THEME));
    }

    /// A line in its syntax's colours, or else in the `fallback` style.
    fn pieces(&mut self, line: &str, fallback: Style) -> Vec<Piece> {
        let is_affordable = self.bytes_seen < COLORED_BYTES && line.len() < COLORED_LINE_BYTES;
        if is_affordable
            && let Some(hunk) = &mut self.hunk
            && let Ok(parts) = hunk.highlight_line(line, &SYNTAXES)
        {
            return parts
                .into_iter()
                .map(|(style, text)| piece(text, terminal_style(style)))
                .collect();
        }
        vec![piece(line, fallback)]
    }
}

fn terminal_style(style: highlighting::Style) -> Style {
    match style.foreground {
        // The theme gives a palette's index as a transparent red.
        highlighting::Color { r: index, a: 0, .. } => PLAIN.fg(Color::Indexed(index)),
        _ => PLAIN,
    }
}
