//! The text of a hunk's lines, in syntax colours and with the changed words marked.

use crate::render::code::{self, Highlighter};
use crate::render::rows::{self, Piece, piece};
use crate::render::words;
use crate::review::host::File;
use crate::review::hunks::{Hunk, HunkLine, Sign};
use crate::theme::{BAD, FAINT, GOOD, PLAIN};

pub fn colored(file: &File, hunk: &Hunk) -> Vec<Vec<Piece>> {
    let texts = texts(file, hunk);
    let mut highlighter = Highlighter::for_file(&file.path);
    let mut lines = Vec::new();
    for (line, text) in hunk.lines.iter().zip(&texts) {
        lines.push(match line.sign {
            Sign::Removed => vec![piece(text, BAD)],
            Sign::Added => highlighter.pieces(text, GOOD),
            Sign::Same => {
                let pieces = highlighter.pieces(text, PLAIN).into_iter();
                pieces.map(|piece| piece.patch_style(FAINT)).collect()
            }
        });
    }

    let mut start = 0;
    for run in hunk.lines.split(|line| line.sign == Sign::Same) {
        let removed = run.iter().filter(|line| line.sign == Sign::Removed).count();
        if (1..run.len()).contains(&removed) {
            let (old, new) = texts[start..start + run.len()].split_at(removed);
            for (index, ranges) in words::changed(old, new).concat().iter().enumerate() {
                let style = if index < removed { BAD } else { GOOD }.reversed();
                let line = &mut lines[start + index];
                *line = rows::highlight(&line.clone().into(), ranges, style).spans;
            }
        }
        start += run.len() + 1;
    }

    for (line, pieces) in hunk.lines.iter().zip(&mut lines) {
        if line.sign != Sign::Same && !file.lines[line.line].text.ends_with('\n') {
            pieces.push(piece("  no line end", FAINT.italic()));
        }
    }
    lines
}

/// A carriage return is shown only where the lines differ in that.
fn texts(file: &File, hunk: &Hunk) -> Vec<String> {
    let text_of = |line: &HunkLine| file.lines[line.line].text.as_str();
    let mut ended = hunk.lines.iter().map(text_of).filter(|text| text.ends_with('\n'));
    let end = if ended.all(|text| text.ends_with("\r\n")) { "\r\n" } else { "\n" };
    let texts = hunk.lines.iter().map(text_of);
    texts.map(|text| code::visible(text.strip_suffix(end).unwrap_or(text))).collect()
}
