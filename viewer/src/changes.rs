//! The agent's changes, which take the transcript's place: a list of files, and one file's diff.

use ratatui::crossterm::event::KeyCode;
use subagents_core::text;

use crate::chrome::Bar;
use crate::host::{ChangedFile, Changes, Intent, Offer};
use crate::input::{Command, UndoScope};
use crate::render::patch;
use crate::render::rows::{self, Row, one_line, piece};
use crate::search::Direction;
use crate::theme::{ACCENT, ATTENTION, FAINT, Marks, PLAIN, STRONG};

#[derive(Default)]
pub struct ChangesPage {
    /// None until the host has sent them.
    changes: Option<Changes>,
    selected: usize,
    scroll: usize,
    rendered: Option<RenderedDiff>,
}

/// The selected file's rows at one width. They are kept because colouring is slow.
struct RenderedDiff {
    columns: usize,
    rows: Vec<Row>,
}

/// An undo or a redo: whether it can be done, and what to ask of the host.
pub struct Proposal {
    pub offer: Offer,
    pub intent: Intent,
}

impl ChangesPage {
    /// The selection stays on its file, if that is still among the changes.
    pub fn show(&mut self, changes: Changes) {
        let selected_title = self.file().map(|file| &file.title);
        let index = changes.files.iter().position(|file| Some(&file.title) == selected_title);
        self.selected = index.unwrap_or(0);
        self.changes = Some(changes);
        self.rendered = None;
    }

    fn files(&self) -> &[ChangedFile] {
        self.changes.as_ref().map_or(&[], |changes| &changes.files)
    }

    fn file(&self) -> Option<&ChangedFile> {
        self.files().get(self.selected)
    }

    pub fn select(&mut self, index: usize) {
        self.selected = index;
        self.scroll = 0;
        self.rendered = None;
    }

    pub fn scroll(&mut self, rows: isize) {
        self.scroll = self.scroll.saturating_add_signed(rows);
    }

    /// Selects the next or the previous file, going round at the ends.
    fn neighbour(&self, direction: Direction) -> Command {
        let count = self.files().len().max(1);
        let distance = match direction {
            Direction::Forwards => 1,
            Direction::Backwards => count - 1,
        };
        Command::File((self.selected + distance) % count)
    }

    pub fn command_for(&self, code: KeyCode) -> Option<Command> {
        Some(match code {
            KeyCode::Tab | KeyCode::Right | KeyCode::Char('n' | 'l') => {
                self.neighbour(Direction::Forwards)
            }
            KeyCode::BackTab | KeyCode::Left | KeyCode::Char('N' | 'h') => {
                self.neighbour(Direction::Backwards)
            }
            KeyCode::Home | KeyCode::Char('g') => Command::Scroll(isize::MIN),
            KeyCode::End | KeyCode::Char('G') => Command::Scroll(isize::MAX),
            KeyCode::Char('u') => Command::Undo(UndoScope::File),
            KeyCode::Char('U') => Command::Undo(UndoScope::All),
            KeyCode::Char('r') => Command::Redo,
            _ => return None,
        })
    }

    pub fn undo(&self, scope: UndoScope) -> Option<Proposal> {
        let changes = self.changes.as_ref()?;
        let files = match scope {
            UndoScope::File => std::slice::from_ref(self.file()?),
            UndoScope::All => &changes.files,
        };
        let paths: Vec<_> = files.iter().flat_map(|file| &file.undo_writes).cloned().collect();
        let offer = if changes.undo != Offer::Available {
            changes.undo.clone()
        } else if let Some(obstacle) = files.iter().find_map(|file| file.obstacle.clone()) {
            Offer::Unavailable(obstacle)
        } else if paths.is_empty() {
            Offer::Unavailable("There is nothing to undo.".into())
        } else {
            Offer::Available
        };
        Some(Proposal { offer, intent: Intent::Undo(paths) })
    }

    /// What to know before an undo that writes these paths.
    pub fn cautions(&self, paths: &[String]) -> &[String] {
        let Some(changes) = &self.changes else { return &[] };
        let file = changes.files.iter().find(|file| file.undo_writes == paths);
        file.map_or(&changes.cautions, |file| &file.cautions)
    }

    pub fn has_obstacle(&self) -> bool {
        self.files().iter().any(|file| file.obstacle.is_some())
    }

    pub fn redo(&self) -> Option<Proposal> {
        let changes = self.changes.as_ref()?;
        if changes.redo_writes.is_empty() {
            return None;
        }
        let intent = Intent::Redo(changes.redo_writes.clone());
        Some(Proposal { offer: changes.undo.clone(), intent })
    }

    pub fn hints(&self, columns: usize) -> Bar {
        let has_several = self.files().len() > 1;
        let mut bar = Bar::default();
        bar.hint("Esc close", Command::Changes, columns);
        if has_several {
            bar.hint("Tab next file", self.neighbour(Direction::Forwards), columns);
        }
        if is_available(self.undo(UndoScope::File)) {
            bar.hint("u undo", Command::Undo(UndoScope::File), columns);
        }
        if has_several && is_available(self.undo(UndoScope::All)) {
            bar.hint("U undo all", Command::Undo(UndoScope::All), columns);
        }
        if is_available(self.redo()) {
            bar.hint("r redo", Command::Redo, columns);
        }
        bar.hint("? help", Command::Help, columns);
        bar.hint("q back", Command::Back, columns);
        bar
    }

    pub fn body(&mut self, columns: usize, height: usize, marks: &Marks) -> Vec<Bar> {
        let Some(changes) = &self.changes else { return vec![Bar::of(piece("Reading", FAINT))] };
        let mut bars = self.list(columns, (height / 3).max(1), marks);
        let file_note = self.file().map_or("It has no changes on record.", |file| &file.note);
        for (note, style) in [(file_note, ATTENTION), (&changes.note, FAINT)] {
            bars.extend(rows::verbatim(note, style, &[], columns).into_iter().map(Bar::of));
        }
        bars.push(Bar::default());
        bars.truncate(height);

        let diff = match self.rendered.take() {
            Some(diff) if diff.columns == columns => diff,
            _ => self.render_diff(columns, marks),
        };
        let room = height - bars.len();
        self.scroll = self.scroll.min(diff.rows.len().saturating_sub(room));
        bars.extend(diff.rows.iter().skip(self.scroll).take(room).cloned().map(Bar::of));
        self.rendered = Some(diff);
        bars
    }

    fn render_diff(&self, columns: usize, marks: &Marks) -> RenderedDiff {
        let rows = self.file().map(|file| patch::render(&file.title, &file.hunks, columns, marks));
        RenderedDiff { columns, rows: rows.unwrap_or_default() }
    }

    /// At most `most` files, around the selected file.
    fn list(&self, columns: usize, most: usize, marks: &Marks) -> Vec<Bar> {
        let files = self.files();
        let first = self.selected.saturating_sub(most / 2).min(files.len().saturating_sub(most));
        let mut bars = Vec::new();
        for (index, file) in files.iter().enumerate().skip(first).take(most) {
            let is_selected = index == self.selected;
            let mut summary = one_line(&file.summary);
            if is_selected && files.len() > most {
                summary = format!("{} of {}  {summary}", index + 1, files.len());
            }
            let right = [piece(summary, FAINT)];

            let mark = if is_selected { marks.folded } else { "  " };
            let style = if is_selected { STRONG } else { PLAIN };
            let room = columns.saturating_sub(rows::width(&right) + text::width(mark) + 2);
            let path = path_end(&one_line(&file.title), room, marks);
            let left = [piece(mark, ACCENT), piece(path, style)];

            let row = rows::spread(&left, &right, columns, marks.ellipsis);
            bars.push(Bar::clickable(row, 0..columns, Command::File(index)));
        }
        bars
    }
}

fn is_available(proposal: Option<Proposal>) -> bool {
    proposal.is_some_and(|proposal| proposal.offer == Offer::Available)
}

/// Leaves out as many leading folders as it takes to fit, since the file's name matters most.
fn path_end(path: &str, columns: usize, marks: &Marks) -> String {
    let mut shortened = path.to_owned();
    for (slash, _) in path.match_indices('/') {
        if text::width(&shortened) <= columns {
            break;
        }
        shortened = [marks.ellipsis, &path[slash..]].concat();
    }
    shortened
}
