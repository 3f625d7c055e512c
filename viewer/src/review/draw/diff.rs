//! The rows of the diff. Each line has a sign too, so colour is never needed.

use std::collections::BTreeSet;

use super::{Bar, card, lines, path_end};
use crate::render::rows::{self, Piece, Row, one_line, piece};
use crate::review::diff::{HunkId, Item};
use crate::review::host::{AuthorKind, File, Staged};
use crate::review::hunks::{Hunk, Sign};
use crate::review::input::Command;
use crate::review::seen::Sight;
use crate::review::{Focus, Mode, Review, comments};
use crate::theme::{ACCENT, ATTENTION, BAD, BUTTON, CODE, FAINT, GOOD, PLAIN, STRONG};

impl Review {
    pub(super) fn diff_panel(&mut self, columns: usize, height: usize) -> Vec<Bar> {
        let room = height.saturating_sub(1);
        if room == 0 {
            return Vec::new();
        }
        self.scroll_as_wanted(columns, room);
        self.measure(columns, room);
        self.diff.keep_cursor_in_view();

        let mut bars = vec![self.diff_title(columns)];
        for index in self.diff.top..self.diff.items.len().min(self.diff.in_view.end + 1) {
            let mut item = self.item(index, columns);
            if item.len() > room && self.diff.items[index] != Item::Card {
                let hidden = item.split_off(room - 1).len();
                let words = format!("{} {hidden} more rows. e opens the line", self.marks.ellipsis);
                item.push(Bar::of(piece(words, ATTENTION)));
            }
            bars.extend(item);
        }
        bars.truncate(height);
        bars
    }

    /// The first item from which all up to `end` fit.
    fn top_for(&mut self, end: usize, columns: usize, room: usize) -> usize {
        let mut rows = 0;
        for index in (0..end).rev() {
            rows += self.item(index, columns).len();
            if rows > room {
                return (index + 1).min(end - 1);
            }
        }
        0
    }

    /// If not all that is wanted fits, its start comes first, but never before the cursor.
    fn scroll_as_wanted(&mut self, columns: usize, room: usize) {
        let Some(wanted) = self.diff.wanted.take() else { return };
        let end = wanted.end.min(wanted.start + room + 1).min(self.diff.items.len());
        let cursor_end = (self.diff.cursor + 1).min(self.diff.items.len());
        let top = self.diff.top.max(self.top_for(end, columns, room)).min(wanted.start);
        self.diff.top = top.max(self.top_for(cursor_end, columns, room));
    }

    /// Finds the items in view, and leaves no room empty below the last.
    fn measure(&mut self, columns: usize, room: usize) {
        let count = self.diff.items.len();
        let mut rows = 0;
        let mut end = self.diff.top.min(count);
        while end < count {
            rows += self.item(end, columns).len().min(room);
            if rows > room {
                break;
            }
            end += 1;
        }
        if end == count {
            self.diff.top = self.diff.top.min(self.top_for(count, columns, room));
        }
        self.diff.in_view = self.diff.top..end;
    }

    fn diff_title(&self, columns: usize) -> Bar {
        let mut heads = self.diff.items.iter().filter(|item| matches!(item, Item::Head(_)));
        let count = heads.clone().count();
        let position = match heads.position(|head| head.hunk() == self.diff.hunk()) {
            Some(nth) if self.focus == Focus::Diff => format!("hunk {} of {count}", nth + 1),
            _ if self.diff.in_view.end < self.diff.items.len() => "more".to_owned(),
            _ => String::new(),
        };

        let author = self.author().map(|author| one_line(&author.name));
        let is_of_file = self.focus == Focus::Diff || self.diff.items.first() != Some(&Item::Card);
        let title = match self.diff.hunk() {
            Some(id) if is_of_file => {
                let room = columns.saturating_sub(position.len() + 6);
                let path = path_end(&self.file_and_hunk(id).0.path, room, self.marks);
                Vec::from_iter([path].into_iter().chain(author)).join(self.marks.dot)
            }
            _ => author.unwrap_or_default(),
        };
        self.title(Focus::Diff, &title, &position, columns)
    }

    fn file_and_hunk(&self, id: HunkId) -> (&File, &Hunk) {
        let part = &self.parts()[id.part];
        (&self.checkout.files[part.file], &part.hunks[id.hunk])
    }

    fn item(&mut self, index: usize, columns: usize) -> Vec<Bar> {
        match self.diff.items[index] {
            Item::Card => {
                let room = columns.saturating_sub(1);
                let rows = self.author().map(|author| card::rows(author, room, self.marks));
                rows.into_iter().flatten().map(|row| indented(row.spans)).collect()
            }
            Item::Path(part) => {
                let path = &self.checkout.files[self.parts()[part].file].path;
                let path = path_end(path, columns.saturating_sub(1), self.marks);
                vec![indented(vec![piece(path, STRONG.underlined())])]
            }
            Item::Head(id) => self.hunk_head(index, id, columns),
            Item::Line(id, nth) => {
                if !self.diff.colored.contains_key(&id) {
                    let (file, hunk) = self.file_and_hunk(id);
                    self.diff.colored.insert(id, lines::colored(file, hunk));
                }
                let rows = self.line(index, id, nth, columns).into_iter();
                rows.map(|row| Bar::clickable(row, 0..columns, Command::Point(index))).collect()
            }
        }
    }

    /// Runs down the side of the hunk that a key would act on.
    fn edge(&self, id: HunkId) -> Piece {
        let is_current = self.focus == Focus::Diff && self.diff.hunk() == Some(id);
        piece(if is_current { self.marks.edge } else { " " }, ACCENT)
    }

    fn has_cursor(&self, index: usize) -> bool {
        self.focus == Focus::Diff && self.diff.cursor == index
    }

    fn hunk_head(&self, index: usize, id: HunkId, columns: usize) -> Vec<Bar> {
        let (file, hunk) = self.file_and_hunk(id);
        let margin = [self.edge(id), self.checkbox(Staged::of([(file, hunk)]))];
        let style = if self.has_cursor(index) { CODE.reversed() } else { CODE };
        let mut pieces = vec![piece(one_line(hunk.note.as_deref().unwrap_or("@@")), style)];
        pieces.push(piece(" ", PLAIN));
        pieces.extend(self.counts([hunk].into_iter()));
        if self.list.is_by_file {
            pieces.push(piece(format!(" {}", self.names(file, &hunk.edits)), STRONG));
        }
        if self.seen.has(hunk.mark) {
            pieces.push(piece(format!(" {} seen", self.marks.seen), ACCENT));
        }

        let indent = [self.edge(id), piece(" ".repeat(rows::width(&margin) - 1), PLAIN)];
        let rows = rows::wrap(&pieces, &margin, &indent, columns).into_iter();
        let mut bars: Vec<_> =
            rows.map(|row| Bar::clickable(row, 0..columns, Command::Point(index))).collect();
        bars[0].targets.insert(0, (1..rows::width(&margin), Command::StageItem(index)));
        bars
    }

    fn line(&self, index: usize, id: HunkId, nth: usize, columns: usize) -> Vec<Row> {
        let (file, hunk) = self.file_and_hunk(id);
        let shown = hunk.lines[nth];
        let line = &file.lines[shown.line];
        let digits = file.lines.len().to_string().len().max(3);
        let sign = match shown.sign {
            Sign::Added => piece("+", GOOD.bold()),
            Sign::Removed => piece("-", BAD.bold()),
            Sign::Same => piece(" ", PLAIN),
        };
        let margin = |number: &str, sign: Piece| {
            let style = if self.has_cursor(index) { BUTTON } else { FAINT };
            let number = piece(format!("{number:>digits$}"), style);
            [self.edge(id), number, piece(" ", PLAIN), sign, piece(" ", PLAIN)]
        };
        // Only the lines of the working file are numbered.
        let number =
            if line.removed_by.is_none() { shown.number.to_string() } else { String::new() };
        let first_margin = margin(&number, sign);
        let mut text = self.diff.colored[&id][nth].clone();
        // Only a change has to be read to its end.
        if shown.sign == Sign::Same && !self.has_cursor(index) {
            text = rows::fit(&text, columns.saturating_sub(digits + 4), self.marks.ellipsis);
        }
        let mut rows = rows::wrap(&text, &first_margin, &margin("", piece(" ", PLAIN)), columns);
        let blank = [self.edge(id), piece(" ".repeat(digits + 3), PLAIN)];

        let label = self.label(file, hunk, nth);
        if let Some(label) = &label
            && (nth == 0 || self.label(file, hunk, nth - 1).as_ref() != Some(label))
        {
            let label = [piece(format!(" {label}"), ATTENTION.not_bold().italic())];
            let last = rows.len() - 1;
            if rows::width(&rows[last].spans) + rows::width(&label) >= columns {
                rows.push(blank.to_vec().into());
            }
            let last = rows.len() - 1;
            let label = rows::fit(&label, columns.saturating_sub(digits + 5), self.marks.ellipsis);
            rows[last] = rows::spread(&rows[last].spans, &label, columns, "");
        }

        for comment in &self.comments {
            if comments::is_on(comment, file, line, shown.number)
                && self.mode != Mode::Commenting(comment.at)
            {
                let first = [&blank[..], &[piece(self.marks.corner, ATTENTION)]].concat();
                let later = [&blank[..], &[piece("  ", PLAIN)]].concat();
                let text = [piece(one_line(&comment.text), ATTENTION)];
                rows.extend(rows::wrap(&text, &first, &later, columns));
            }
        }
        rows
    }

    /// Whose a line is, where that is not plain from the hunk.
    fn label(&self, file: &File, hunk: &Hunk, nth: usize) -> Option<String> {
        let shown = hunk.lines[nth];
        let line = &file.lines[shown.line];
        let author_of = |edit: usize| file.edits[edit].author;
        let is_shared = hunk.edits.iter().any(|edit| author_of(*edit) != author_of(hunk.edits[0]));
        let (words, edit) = match shown.sign {
            _ if hunk.note.is_some() => return None,
            Sign::Added if line.removed_by.is_some() => ("since replaced by ", line.removed_by?),
            Sign::Added if is_shared => ("", line.added_by?),
            Sign::Added => return None,
            Sign::Removed if line.added_by.is_some() => ("written by ", line.added_by?),
            Sign::Removed if is_shared => ("removed by ", line.removed_by?),
            Sign::Removed => return None,
            Sign::Same => ("", line.added_by?),
        };
        Some(format!("{words}{}", self.names(file, &[edit])))
    }

    /// The authors of some edits.
    pub(super) fn names<'a>(
        &self,
        file: &File,
        edits: impl IntoIterator<Item = &'a usize>,
    ) -> String {
        let authors: BTreeSet<_> = edits.into_iter().map(|edit| file.edits[*edit].author).collect();
        let names = authors.into_iter().map(|author| {
            let author = &self.checkout.authors[author];
            match author.kind {
                AuthorKind::SomeoneElse => author.name.to_lowercase(),
                _ => one_line(&author.name),
            }
        });
        Vec::from_iter(names).join(", ")
    }

    /// The changes that the last drawing showed.
    pub(super) fn sights(&self) -> Vec<Sight> {
        let mut sights = Vec::new();
        for item in &self.diff.items[self.diff.in_view.clone()] {
            let Some(id) = item.hunk() else { continue };
            let Hunk { lines, mark, .. } = self.file_and_hunk(id).1;
            let changes = |end| lines[..end].iter().filter(|line| line.sign != Sign::Same).count();
            match *item {
                Item::Head(_) if lines.is_empty() => {
                    sights.push(Sight { mark: *mark, nth: 0, count: 1 });
                }
                Item::Line(_, at) if lines[at].sign != Sign::Same => {
                    sights.push(Sight {
                        mark: *mark,
                        nth: changes(at),
                        count: changes(lines.len()),
                    });
                }
                _ => {}
            }
        }
        sights
    }
}

/// Leaves the column of the hunks' edge empty.
fn indented(pieces: Vec<Piece>) -> Bar {
    Bar::of([vec![piece(" ", PLAIN)], pieces].concat())
}
