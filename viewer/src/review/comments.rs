//! Draft comments, which stay on their lines while the files change.

use subagents_core::comment::Comment;

use super::host::{Checkout, File, Line};

/// A line as a comment quotes it.
pub fn quote(line: &Line) -> &str {
    line.text.trim_end_matches(['\r', '\n'])
}

/// Whether a comment is on this line of a file, which has that number.
pub fn is_on(comment: &Comment, file: &File, line: &Line, number: usize) -> bool {
    comment.path == file.path && comment.line == number && could_be_on(comment, line)
}

fn could_be_on(comment: &Comment, line: &Line) -> bool {
    comment.is_removed == line.removed_by.is_some()
        && comment.quote.as_ref().is_none_or(|quoted| quoted == quote(line))
}

/// Moves each comment to the nearest line that has its text. If there is none, it stays as it is.
pub fn follow_lines(comments: &mut [Comment], checkout: &Checkout) {
    for comment in comments.iter_mut().filter(|comment| comment.quote.is_some()) {
        let Some(file) = checkout.files.iter().find(|file| file.path == comment.path) else {
            continue;
        };
        let alike =
            file.lines.iter().zip(file.numbers()).filter(|(line, _)| could_be_on(comment, line));
        let nearest =
            alike.map(|(_, number)| number).min_by_key(|number| number.abs_diff(comment.line));
        comment.line = nearest.unwrap_or(comment.line);
    }
}
