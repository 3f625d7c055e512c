//! The rows of the list.

use std::collections::BTreeSet;

use subagents_core::event::EditKind;
use subagents_core::{alike, text};

use super::{Bar, path_end};
use crate::render::rows::{self, Piece, one_line, piece};
use crate::review::host::{Author, AuthorKind};
use crate::review::input::Command;
use crate::review::list::{Entry, Part};
use crate::review::{Focus, Review};
use crate::theme::{ACCENT, ATTENTION, BAD, BUTTON, FAINT, GOOD, PLAIN, STRONG};

/// The columns of an author's arrow, and of a file's indent.
const INDENT: usize = 2;
/// In fewer columns, the start of a task says nothing.
const LEAST_OF_TASK: usize = 12;

impl Review {
    pub(super) fn list_panel(&mut self, columns: usize, height: usize) -> Vec<Bar> {
        let room = height.saturating_sub(1);
        if let Some(paths) = &self.unread {
            return self.unread_panel(paths, columns, room);
        }

        let list = &mut self.list;
        let count = list.entries.len();
        list.scroll = list.scroll.min(list.selected).min(count.saturating_sub(room));
        list.scroll = list.scroll.max((list.selected + 1).saturating_sub(room));
        let position =
            if count > room { format!("{} of {count}", list.selected + 1) } else { String::new() };

        let mut bars = vec![self.title(Focus::List, &self.summary(), &position, columns)];
        bars.extend((self.list.scroll..count).take(room).map(|index| self.entry(index, columns)));
        if count == 0 {
            let words = if self.list.is_turn {
                "Nothing that changed in this turn is left to commit."
            } else {
                "There is nothing to commit."
            };
            bars.extend(Bar::wrapped("", &[piece(words, PLAIN)], columns));
        }
        bars
    }

    fn unread_panel(&self, paths: &[String], columns: usize, room: usize) -> Vec<Bar> {
        let title = match paths.len() {
            0 => "Reading".to_owned(),
            count => {
                format!("{}{}reading their authors", text::plural(count, "file"), self.marks.dot)
            }
        };
        let paths = paths.iter().take(room).map(|path| path_end(path, columns, self.marks));
        let rows = paths.map(|path| Bar::of(piece(path, FAINT)));
        [self.title(Focus::List, &title, "", columns)].into_iter().chain(rows).collect()
    }

    /// Such as `12 files +84 −31 · this turn`.
    fn summary(&self) -> String {
        let parts: Vec<_> = self.list.all_parts().collect();
        let files: BTreeSet<_> = parts.iter().map(|part| part.file).collect();
        let counts = rows::joined(&self.counts(parts.iter().flat_map(|part| &part.hunks)));
        let summary = format!("{} {counts}", text::plural(files.len(), "file"));
        let turn =
            if self.list.is_turn { format!("{}this turn", self.marks.dot) } else { String::new() };
        summary.trim_end().to_owned() + &turn
    }

    fn entry(&self, index: usize, columns: usize) -> Bar {
        let entry = self.list.entries[index];
        let parts = self.list.parts(entry);
        let author = self.list.author(entry).map(|author| &self.checkout.authors[author]);
        let mut bar = Bar::default();
        let mut left = Vec::new();
        match author {
            Some(_) if entry.is_file() => left.push(piece(" ".repeat(INDENT + 1), PLAIN)),
            Some(author) => {
                let is_folded = self.list.is_folded(&author.key);
                left.push(piece(
                    if is_folded { self.marks.folded } else { self.marks.open },
                    ACCENT,
                ));
                bar.targets.push((0..INDENT, Command::Fold(index)));
            }
            None => {}
        }
        if !parts.is_empty() {
            let start = rows::width(&left);
            left.push(self.checkbox(self.staged(parts)));
            bar.targets.push((start..rows::width(&left), Command::StageEntry(index)));
        }
        bar.targets.push((0..columns, Command::Select(index)));

        let right = self.figures(entry, author);
        let room = columns.saturating_sub(rows::width(&left) + rows::width(&right) + 1);
        left.extend(match author {
            Some(author) if !entry.is_file() => self.author_name(author, room),
            _ => self.file_name(&parts[0], room),
        });
        bar.row = rows::spread(&left, &right, columns, self.marks.ellipsis);
        if index == self.list.selected {
            let style = if self.focus == Focus::List { BUTTON } else { BUTTON.dim() };
            bar.row = piece(rows::joined(&bar.row.spans), style).into();
        }
        bar
    }

    /// The right end of a row: its lines, and whether they have all been looked at.
    fn figures(&self, entry: Entry, author: Option<&Author>) -> Vec<Piece> {
        let hunks = self.list.parts(entry).iter().flat_map(|part| &part.hunks);
        if hunks.clone().next().is_none() {
            let is_lost = author.is_some_and(|author| author.can_restore);
            return vec![piece(if is_lost { "discarded  " } else { "undone  " }, ATTENTION)];
        }
        let mut pieces = self.counts(hunks.clone());
        let is_seen = hunks.clone().all(|hunk| self.seen.has(hunk.mark));
        pieces.push(piece(format!(" {}", if is_seen { self.marks.seen } else { " " }), ACCENT));
        pieces
    }

    fn author_name(&self, author: &Author, room: usize) -> Vec<Piece> {
        let mut pieces = Vec::new();
        match author.kind {
            _ if author.can_restore => pieces.push(piece("! ", ATTENTION)),
            AuthorKind::Agent(_, state) => {
                let words = self.marks.state(state);
                let mark = words.content.split_inclusive(' ').next().unwrap_or_default();
                pieces.push(piece(mark, words.style));
            }
            AuthorKind::Maybe(_) => {
                pieces.push(piece("? ", ATTENTION));
                // The command tells more than whose it was.
                if let Some(during) = &author.task
                    && text::width(&author.name) + text::width(during) + 3 > room
                {
                    let room = room.saturating_sub(rows::width(&pieces));
                    pieces.push(piece(self.command_of(author, during, room), STRONG));
                    return pieces;
                }
            }
            AuthorKind::SomeoneElse => {}
        }
        let others = self.checkout.authors.iter().map(|other| other.name.as_str());
        let name_room = room.saturating_sub(rows::width(&pieces));
        let name = alike::fit_among(&author.name, others, name_room, self.marks.ellipsis);
        pieces.push(piece(one_line(&name), STRONG));
        if let Some(task) = author.task.as_ref().filter(|task| **task != author.name)
            && rows::width(&pieces) + LEAST_OF_TASK <= room
        {
            pieces.push(piece(format!(" {}", one_line(task)), FAINT));
        }
        pieces
    }

    /// The command during which a `maybe` change was made, and whose, if that sets it apart.
    fn command_of(&self, author: &Author, during: &str, room: usize) -> String {
        let twins = self.checkout.authors.iter().filter(|other| other.task == author.task);
        let in_full: Vec<_> = twins.map(|other| format!("{during}, {}", other.name)).collect();
        if in_full.len() == 1 {
            return one_line(during);
        }
        let own = format!("{during}, {}", author.name);
        let others = in_full.iter().map(String::as_str);
        one_line(&alike::fit_among(&own, others, room, self.marks.ellipsis))
    }

    /// In the list by file, its authors follow.
    fn file_name(&self, part: &Part, room: usize) -> Vec<Piece> {
        let file = &self.checkout.files[part.file];
        let letter = match file.kind {
            EditKind::Created => piece("A ", GOOD),
            EditKind::Deleted => piece("D ", BAD),
            EditKind::Renamed => piece("R ", ACCENT),
            EditKind::Modified => piece("M ", ATTENTION.not_bold()),
        };
        let path = path_end(&file.path, room.saturating_sub(2), self.marks);
        let mut pieces = vec![letter, piece(path, PLAIN)];
        if self.list.is_by_file {
            let names = self.names(file, part.hunks.iter().flat_map(|hunk| &hunk.edits));
            pieces.push(piece(format!(" {names}"), FAINT));
        }
        pieces
    }
}
