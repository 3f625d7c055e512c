//! The hunks of one file, with line numbers and syntax colours. Each row has a sign too, so colour
//! is never needed.

use std::path::Path;
use std::sync::LazyLock;

use ratatui::style::{Color, Style};
use subagents_core::diff::{self, Kind};
use two_face::re_exports::syntect::easy::HighlightLines;
use two_face::re_exports::syntect::highlighting::{self, Theme};
use two_face::re_exports::syntect::parsing::SyntaxSet;
use two_face::theme::EmbeddedThemeName;

use super::rows::{self, Piece, Row, piece};
use crate::theme::{BAD, FAINT, GOOD, Marks, PLAIN};

/// Colouring is slow, so it stops after this many bytes, and skips a longer line.
const COLORED_BYTES: usize = 64 << 10;
const COLORED_LINE_BYTES: usize = 1000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_no_newlines);
/// It uses the terminal's own palette.
static THEME: LazyLock<Theme> =
    LazyLock::new(|| two_face::theme::extra().get(EmbeddedThemeName::Ansi).clone());

pub fn render(path: &str, hunks: &str, columns: usize, marks: &Marks) -> Vec<Row> {
    let path = Path::new(path);
    let names = [path.file_name(), path.extension()].into_iter().flatten();
    let syntax = names.filter_map(|it| SYNTAXES.find_syntax_by_extension(it.to_str()?)).next();
    let (mut rows, mut painter, mut number, mut bytes) = (Vec::new(), None, 0_usize, 0);
    for (kind, line) in diff::lines(hunks) {
        let text = rows::safe(line.get(1..).unwrap_or_default()).replace('\n', " ");
        bytes += text.len();
        let is_short = bytes < COLORED_BYTES && text.len() < COLORED_LINE_BYTES;
        let mut colored = |plain: Style| {
            let painted = painter.as_mut().filter(|_| is_short).and_then(|it| paint(it, &text));
            painted.unwrap_or_else(|| vec![piece(&text, plain)])
        };
        let (sign, style, pieces) = match kind {
            Kind::Hunk => {
                let start = line.split('+').nth(1).and_then(|it| it.split([',', ' ']).next());
                number = start.and_then(|start| start.parse().ok()).unwrap_or(1);
                painter = syntax.map(|syntax| HighlightLines::new(syntax, &THEME));
                let gap = Row::from(piece(format!("{:>5}", marks.ellipsis), FAINT));
                rows.extend((!rows.is_empty()).then_some(gap));
                continue;
            }
            Kind::Added => ('+', GOOD.reversed(), colored(GOOD)),
            Kind::Removed => ('-', BAD.reversed(), vec![piece(&text, BAD)]),
            Kind::Text if line.starts_with(' ') => {
                (' ', PLAIN, colored(PLAIN).into_iter().map(|it| it.patch_style(FAINT)).collect())
            }
            Kind::Text => ('\\', FAINT, vec![piece(&text, FAINT)]),
        };
        let is_in_new = matches!(sign, '+' | ' ');
        let label = if is_in_new { number.to_string() } else { String::new() };
        number = number.saturating_add(is_in_new.into());
        let margin = |label: &str| {
            [piece(format!("{label:>5} "), FAINT), piece(sign, style), piece(" ", PLAIN)]
        };
        rows.extend(rows::wrap(&pieces, &margin(&label), &margin(""), columns));
    }
    rows
}

fn paint(painter: &mut HighlightLines, line: &str) -> Option<Vec<Piece>> {
    let colored = |(style, text): (highlighting::Style, &str)| match style.foreground {
        // The theme gives a palette's index as a transparent red.
        highlighting::Color { r, a: 0, .. } => piece(text, PLAIN.fg(Color::Indexed(r))),
        _ => piece(text, PLAIN),
    };
    Some(painter.highlight_line(line, &SYNTAXES).ok()?.into_iter().map(colored).collect())
}
