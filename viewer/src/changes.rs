//! The agent's changes, which take the transcript's place: a list of files, and one file's diff.

use ratatui::crossterm::event::KeyCode;
use subagents_core::text;

use crate::chrome::Bar;
use crate::host::{ChangedFile, Changes, Intent, Offer};
use crate::input::Command;
use crate::render::patch;
use crate::render::rows::{self, Row, one_line, piece};
use crate::theme::{ACCENT, ATTENTION, FAINT, Marks, PLAIN, STRONG};

#[derive(Default)]
pub struct ChangesPage {
    /// None until the host has sent them.
    changes: Option<Changes>,
    selected: usize,
    scroll: usize,
    /// The selected file's rows, and the width that they are for.
    rendered: Option<(usize, Vec<Row>)>,
}

impl ChangesPage {
    pub fn show(&mut self, changes: Changes) {
        let same = |file: &ChangedFile| self.file().is_some_and(|it| it.title == file.title);
        self.selected = changes.files.iter().position(same).unwrap_or(0);
        (self.changes, self.rendered) = (Some(changes), None);
    }

    fn files(&self) -> &[ChangedFile] {
        self.changes.as_ref().map_or(&[], |changes| &changes.files)
    }

    fn file(&self) -> Option<&ChangedFile> {
        self.files().get(self.selected)
    }

    pub fn select(&mut self, index: usize) {
        (self.selected, self.scroll, self.rendered) = (index, 0, None);
    }

    pub fn scroll(&mut self, rows: isize) {
        self.scroll = self.scroll.saturating_add_signed(rows);
    }

    fn neighbour(&self, forwards: bool) -> Command {
        let count = self.files().len().max(1);
        Command::File((self.selected + if forwards { 1 } else { count - 1 }) % count)
    }

    pub fn command_for(&self, code: KeyCode) -> Option<Command> {
        Some(match code {
            KeyCode::Tab | KeyCode::Right | KeyCode::Char('n' | 'l') => self.neighbour(true),
            KeyCode::BackTab | KeyCode::Left | KeyCode::Char('N' | 'h') => self.neighbour(false),
            KeyCode::Home | KeyCode::Char('g') => Command::Scroll(isize::MIN),
            KeyCode::End | KeyCode::Char('G') => Command::Scroll(isize::MAX),
            KeyCode::Char(key @ ('u' | 'U')) => Command::Undo { all: key == 'U' },
            KeyCode::Char('r') => Command::Redo,
            _ => return None,
        })
    }

    /// Whether it can be done, and what to ask of the host.
    pub fn undo(&self, all: bool) -> Option<(Offer, Intent)> {
        let changes = self.changes.as_ref()?;
        let chosen = if all { &changes.files[..] } else { std::slice::from_ref(self.file()?) };
        let paths: Vec<_> = chosen.iter().flat_map(|file| &file.undo_writes).cloned().collect();
        let offer = match &changes.undo {
            Offer::Available
                if let Some(why) = chosen.iter().find_map(|it| it.obstacle.clone()) =>
            {
                Offer::Unavailable(why)
            }
            Offer::Available if paths.is_empty() => {
                Offer::Unavailable("There is nothing to undo.".into())
            }
            offer => offer.clone(),
        };
        Some((offer, Intent::Undo(paths)))
    }

    pub fn has_obstacle(&self) -> bool {
        self.files().iter().any(|file| file.obstacle.is_some())
    }

    pub fn redo(&self) -> Option<(Offer, Intent)> {
        let changes = self.changes.as_ref().filter(|it| !it.redo_writes.is_empty())?;
        Some((changes.undo.clone(), Intent::Redo(changes.redo_writes.clone())))
    }

    pub fn hints(&self) -> [(&'static str, Command, bool); 7] {
        let is_offered =
            |it: Option<(Offer, Intent)>| it.is_some_and(|it| it.0 == Offer::Available);
        let several = self.files().len() > 1;
        [
            ("Esc close", Command::Changes, true),
            ("Tab next file", self.neighbour(true), several),
            ("u undo", Command::Undo { all: false }, is_offered(self.undo(false))),
            ("U undo all", Command::Undo { all: true }, several && is_offered(self.undo(true))),
            ("r redo", Command::Redo, is_offered(self.redo())),
            ("? help", Command::Help, true),
            ("q back", Command::Back, true),
        ]
    }

    pub fn body(&mut self, columns: usize, height: usize, marks: &Marks) -> Vec<Bar> {
        let Some(changes) = &self.changes else { return vec![Bar::of(piece("Reading", FAINT))] };
        let mut bars = self.list(columns, (height / 3).max(1), marks);
        let note = self.file().map_or("It has no changes on record.", |file| &file.note);
        for (note, style) in [(note, ATTENTION), (&changes.note, FAINT)] {
            bars.extend(rows::verbatim(note, style, &[], columns).into_iter().map(Bar::of));
        }
        bars.push(Bar::default());
        bars.truncate(height);
        if self.rendered.as_ref().is_none_or(|(width, _)| *width != columns) {
            let rows = self.file().map(|it| patch::render(&it.title, &it.hunks, columns, marks));
            self.rendered = Some((columns, rows.unwrap_or_default()));
        }
        let (rows, room) =
            (self.rendered.as_ref().map_or(&[][..], |it| &it.1), height - bars.len());
        self.scroll = self.scroll.min(rows.len().saturating_sub(room));
        bars.extend(rows.iter().skip(self.scroll).take(room).cloned().map(Bar::of));
        bars
    }

    fn list(&self, columns: usize, most: usize, marks: &Marks) -> Vec<Bar> {
        let files = self.files();
        let first = self.selected.saturating_sub(most / 2).min(files.len().saturating_sub(most));
        let row = |(index, file): (usize, &ChangedFile)| {
            let is_selected = index == self.selected;
            let (mark, style) = if is_selected { (marks.folded, STRONG) } else { ("  ", PLAIN) };
            let place = Some(format!("{} of {}  ", index + 1, files.len()));
            let place = place.filter(|_| is_selected && files.len() > most).unwrap_or_default();
            let right = [piece(place + &one_line(&file.summary), FAINT)];
            let room = columns.saturating_sub(rows::width(&right) + text::width(mark) + 2);
            let left =
                [piece(mark, ACCENT), piece(path_end(&one_line(&file.title), room, marks), style)];
            let row = rows::spread(&left, &right, columns, marks.ellipsis);
            Bar { row, targets: vec![(0..columns, Command::File(index))] }
        };
        files.iter().enumerate().skip(first).take(most).map(row).collect()
    }
}

/// Leaves out as many leading folders as it takes to fit, since the file's name matters most.
fn path_end(path: &str, columns: usize, marks: &Marks) -> String {
    let shorter = path.match_indices('/').map(|(at, _)| [marks.ellipsis, &path[at..]].concat());
    let forms: Vec<_> = [path.to_owned()].into_iter().chain(shorter).collect();
    forms
        .iter()
        .find(|form| text::width(form) <= columns)
        .or(forms.last())
        .cloned()
        .unwrap_or_default()
}
