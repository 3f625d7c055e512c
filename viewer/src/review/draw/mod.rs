//! The review's screen. The list is beside the diff where there is room, and above it elsewhere.

mod card;
mod diff;
mod foot;
mod lines;
mod list;

use ratatui::buffer::Buffer;
use subagents_core::{Time, text};

use super::host::{Intent, Staged};
use super::hunks::{Hunk, Sign};
use super::input::{Command, Exit};
use super::{Focus, Mode, Review};
use crate::bar::{self, Targets};
use crate::render::rows::{self, Piece, one_line, piece};
use crate::theme::{self, ACCENT, ATTENTION, BAD, BUTTON, FAINT, GOOD, Marks, PLAIN, STRONG};

type Bar = bar::Bar<Command>;

const SIDE_BY_SIDE_FROM: usize = 90;
const WIDEST_LIST: usize = 42;

impl Review {
    pub fn draw(&mut self, buffer: &mut Buffer, now: Time) {
        let seen = self.seen.take_stock(now);
        if !seen.is_empty() {
            self.intents.push(Intent::Seen(seen));
        }

        let columns = bar::columns_of(buffer);
        let height = usize::from(buffer.area.height);
        let mut bars = self.head(columns);
        let mut foot = self.foot(columns, height.saturating_sub(bars.len()));
        foot.drain(..foot.len().saturating_sub(height.saturating_sub(bars.len())));
        let room = height.saturating_sub(bars.len() + foot.len());
        self.diff.in_view = 0..0;
        if room > 0 && columns > 0 {
            let body = self.body(columns, room, height, bars.len());
            bars.extend(body.into_iter().chain(std::iter::repeat_with(Bar::default)).take(room));
        }
        bars.extend(foot);

        self.targets = Targets::draw(bars, buffer);
        if !self.options.color {
            theme::drop_colors(buffer);
        }
        self.seen.look_at(self.sights(), now);
        self.typing.drawn(now);
        self.changing.drawn(now);
        if let Mode::Confirming { shown, .. } = &mut self.mode {
            shown.get_or_insert(now);
        }
    }

    fn head(&self, columns: usize) -> Vec<Bar> {
        let ellipsis = self.marks.ellipsis;
        let back = [piece(format!(" {} {} ", self.marks.back, self.options.back_label), BUTTON)];
        let title =
            [piece("Review ", ACCENT.bold()), piece(one_line(&self.checkout.title), STRONG)];
        // Where both do not fit, the checkout's name says more.
        let skipped = usize::from(rows::width(&title) + rows::width(&back) >= columns);
        let row = rows::spread(&title[skipped..], &back, columns, ellipsis);
        let button = columns.saturating_sub(rows::width(&back))..columns;
        let mut bars = vec![Bar::clickable(row, button, Command::Leave(Exit::Back))];
        if let Some(question) = &self.checkout.question {
            let text = [piece(format!("? {}", one_line(question)), ATTENTION)];
            let row = rows::fit(&text, columns, ellipsis);
            bars.push(Bar::clickable(row, 0..columns, Command::Leave(Exit::Back)));
        }
        bars
    }

    /// It has `room` rows from the row `top` on, in a screen of `height`.
    fn body(&mut self, columns: usize, room: usize, height: usize, top: usize) -> Vec<Bar> {
        if self.mode == Mode::Help {
            return self.help(columns, room);
        }
        if self.list.entries.is_empty() {
            return self.list_panel(columns, room);
        }
        if columns < SIDE_BY_SIDE_FROM {
            // The foot's height is left out, so that a message moves no row under the mouse.
            let most = if self.focus == Focus::Diff { 1 } else { (height * 2 / 5).max(2) - 1 };
            let list_height = (1 + self.list.entries.len().min(most)).min(room);
            let mut bars = self.list_panel(columns, list_height);
            self.diff_corner = (0, top + list_height);
            bars.extend(self.diff_panel(columns, room - list_height));
            return bars;
        }

        let list_columns = (columns * 2 / 5).min(WIDEST_LIST);
        let mut list = self.list_panel(list_columns, room).into_iter();
        let mut diff = self.diff_panel(columns - list_columns - 2, room).into_iter();
        self.diff_corner = (list_columns + 2, 0);
        let mut bars = Vec::new();
        for row in 0..room {
            let divider = piece(self.marks.divider[usize::from(row > 0)], FAINT);
            let [left, right] = [list.next(), diff.next()].map(Option::unwrap_or_default);
            bars.push(left.beside(list_columns, divider, right));
        }
        bars
    }

    /// A panel's top rule, with its title and a remark at the right.
    fn title(&self, panel: Focus, title: &str, remark: &str, columns: usize) -> Bar {
        let Marks { rule, ellipsis, .. } = self.marks;
        let (line, words) = if self.focus == panel { (GOOD, GOOD.bold()) } else { (FAINT, STRONG) };
        let right = if remark.is_empty() { String::new() } else { format!(" {remark} {rule}") };
        let title = text::fit(title, columns.saturating_sub(text::width(&right) + 3), ellipsis);
        let between = columns.saturating_sub(text::width(&title) + text::width(&right) + 3);
        let row = vec![
            piece(*rule, line),
            piece(format!(" {title} "), words),
            piece(rule.repeat(between) + &right, line),
        ];
        let command = if panel == Focus::List { Command::CloseDiff } else { Command::OpenDiff };
        Bar::clickable(row, 0..columns, command)
    }

    /// Nothing outside git.
    fn checkbox(&self, staged: Staged) -> Piece {
        match staged {
            _ if !self.checkout.is_in_git => piece("", PLAIN),
            Staged::None => piece("[ ] ", PLAIN),
            Staged::Some => piece("[~] ", ATTENTION),
            Staged::All => piece("[x] ", GOOD.bold()),
        }
    }

    /// `+12 −3`. Nothing if the hunks have no lines.
    fn counts<'a>(&self, hunks: impl Iterator<Item = &'a Hunk> + Clone) -> Vec<Piece> {
        let [added, removed] = [Sign::Added, Sign::Removed]
            .map(|sign| hunks.clone().map(|hunk| hunk.count(sign)).sum::<usize>());
        if added + removed == 0 {
            return Vec::new();
        }
        vec![
            piece(format!("+{added}"), GOOD),
            piece(format!(" {}{removed}", self.marks.minus), BAD),
        ]
    }
}

/// Leaves out as many leading folders as it takes to fit, since the file's name matters most.
fn path_end(path: &str, columns: usize, marks: &Marks) -> String {
    let path = crate::render::code::visible(path);
    let mut shortened = path.clone();
    for (slash, _) in path.match_indices('/') {
        if text::width(&shortened) <= columns {
            break;
        }
        shortened = [marks.ellipsis, &path[slash..]].concat();
    }
    shortened
}
