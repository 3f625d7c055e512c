//! The usual screen: a heading, a screenful of the list, details where there is room, and the bar.

use subagents_core::text;
use subagents_core::wire::List;

use super::{Frame, Ink, Line, Painter, rows};
use crate::host::Key;
use crate::outline::{Item, Target};

/// The heading, and the line under it.
const HEADING_LINES: usize = 2;
/// With the keyboard here the details keep this height, so that the list holds still.
const DETAILS_LINES: usize = 7;
/// In fewer columns, the count of the waiting agents off the screen goes without its word.
const COLUMNS_FOR_WORDS: usize = 28;

/// What the list has beyond one edge of the screen, in words. Each is empty for a count of zero.
struct OffScreen {
    items: String,
    waiting: String,
}

/// The heading's ways to count agents, from the longest to the shortest.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CountStyle {
    All,
    WithoutBusy,
    Marks,
}

impl Painter<'_> {
    pub(super) fn list_screen(&self, rows: usize, frame: &mut Frame) {
        let app = self.app;
        // The list, the rule and the details share what the heading and the bar leave.
        let room = rows.saturating_sub(HEADING_LINES + 1);
        let details = self.details_within(room);
        let has_rule = !details.is_empty() || self.last_top(room) > app.top;
        let height = room.saturating_sub(details.len() + usize::from(has_rule));

        frame.top = self.scrolled_top(height);
        frame.items_shown = self.count_fitting(&app.items[frame.top..], height);
        let end = frame.top + frame.items_shown;
        let shown = &app.items[frame.top..end];
        let waiting_above = app.waiting_items.partition_point(|index| *index < frame.top);
        let waiting_below =
            &app.waiting_items[app.waiting_items.partition_point(|index| *index < end)..];
        self.note_ancestors_of(waiting_below);

        let mut list: Vec<_> = shown.iter().flat_map(|item| self.item(item)).collect();
        frame.agents.extend(shown.iter().filter_map(Item::agent));
        if shown.len() < app.items.len() {
            let mains = frame.agents.iter().filter_map(|id| app.tree.main_of(*id));
            frame.mains = Some(mains.map(|main| main.id).collect());
        } else if frame.agents.is_empty() && app.shared.resumable.is_empty() {
            list.extend(self.empty_state());
        }
        list.resize(height, self.line());

        frame.lines = vec![self.heading(), self.subheading(frame.top, waiting_above)];
        frame.lines.extend(list);
        if has_rule {
            let below =
                self.off_screen(self.glyphs.down, app.items.len() - end, waiting_below.len());
            frame.lines.push(self.rule(&below.items, &below.waiting));
        }
        frame.lines.extend(details);
        frame.lines.push(self.bar());
    }

    /// Remembers the agents above these waiting items, so that their rows can be marked.
    fn note_ancestors_of(&self, waiting_items: &[usize]) {
        let waiting = waiting_items.iter().filter_map(|index| self.app.items[*index].agent());
        let ancestors = waiting.flat_map(|id| self.app.tree.lineage(id));
        self.over_waiting.get_or_init(|| ancestors.map(|row| row.id).collect());
    }

    fn details_within(&self, room: usize) -> Vec<Line> {
        let mut details = self.details();
        let most = self.most_detail_lines(details.len(), room);
        let is_padded = self.app.cursor.is_some() || self.list_fits_above(DETAILS_LINES, room);
        let least = if is_padded { DETAILS_LINES.min(room / 2) } else { 0 };
        details.resize(details.len().max(least).min(most), self.line());
        details
    }

    /// Hints take only the room that the list leaves. Details never cover the row that they are of.
    fn most_detail_lines(&self, wanted: usize, room: usize) -> usize {
        let app = self.app;
        if self.list_fits_above(wanted, room) {
            room
        } else if app.notice.is_some() {
            room.saturating_sub(1)
        } else if let Some(pointer) = app.hover
            && self.subject().is_some()
        {
            // The row under the pointer can take two lines, and the rule takes a third.
            (room + HEADING_LINES).saturating_sub(pointer.line + 3)
        } else if app.cursor.is_some() || self.trouble().is_some() {
            room / 2
        } else {
            0
        }
    }

    /// Whether the whole list fits above the rule and this many lines of details.
    fn list_fits_above(&self, detail_lines: usize, room: usize) -> bool {
        let left = room.saturating_sub(detail_lines + 1);
        left > 0 && self.last_top(left) == 0
    }

    /// The first item to show on a screen of `height` lines.
    fn scrolled_top(&self, height: usize) -> usize {
        let mut top = self.app.top;
        if let Some(index) = self.app.revealing.and_then(|target| self.app.index_of(target)) {
            top = top.max(self.top_to_end_at(index, height));
        }
        top.min(self.last_top(height))
    }

    /// The furthest that the list can be scrolled on a screen of `height` lines.
    fn last_top(&self, height: usize) -> usize {
        self.top_to_end_at(self.app.items.len().saturating_sub(1), height)
    }

    /// The first item to show so that item `last` ends a screen of `height` lines.
    fn top_to_end_at(&self, last: usize, height: usize) -> usize {
        let mut top = last;
        let mut used = 0;
        for index in (0..=last).rev() {
            used += self.app.items.get(index).map_or(0, |item| rows::height(self.app, item));
            if used > height {
                break;
            }
            top = index;
        }
        top
    }

    /// How many of `items` fit in `height` lines. The first item is shown even if it does not fit.
    fn count_fitting(&self, items: &[Item], height: usize) -> usize {
        let mut used = 0;
        for (index, item) in items.iter().enumerate() {
            used += rows::height(self.app, item);
            if used > height {
                return index.max(1);
            }
        }
        items.len()
    }

    fn off_screen(&self, arrow: &str, items: usize, waiting: usize) -> OffScreen {
        OffScreen {
            items: if items > 0 { format!(" {arrow} {items} more") } else { String::new() },
            waiting: match waiting {
                0 => String::new(),
                _ if self.columns < COLUMNS_FOR_WORDS => format!(" ? {waiting}"),
                _ => format!(" ? {waiting} waiting"),
            },
        }
    }

    fn heading(&self) -> Line {
        let has_keyboard = self.app.own_pane.focused && !self.app.has_lent_keyboard;
        let ink = if has_keyboard { Ink::Accent } else { Ink::Strong };
        if self.app.shared.list == List::History {
            let line = self.indented().put(ink, "History").on_click(Target::Key(Key::Char('/')));
            return line.put_right(Ink::Faint, "/ searches");
        }
        let line = self.indented().put(ink, "Agents");

        let mut counts = self.counts(CountStyle::All);
        for shorter in [CountStyle::WithoutBusy, CountStyle::Marks] {
            if self.joined_width(&counts) < line.room() {
                break;
            }
            counts = self.counts(shorter);
        }

        let mut line = line.pad_leaving(self.joined_width(&counts));
        for (nth, (ink, count)) in counts.iter().enumerate() {
            if nth > 0 {
                line = line.put(Ink::Faint, self.glyphs.separator);
            }
            // A click on the agents that need a person goes to the next of them.
            let needs_person = *ink != Ink::Faint;
            line =
                line.on_click(needs_person.then_some(Target::Key(Key::Char('w')))).put(*ink, count);
        }
        line
    }

    fn counts(&self, style: CountStyle) -> Vec<(Ink, String)> {
        let all = self.app.tree.counts_below(None);
        let mut counts = Vec::new();
        if all.waiting > 0 {
            let label = if style == CountStyle::Marks { "?" } else { "waiting" };
            counts.push((Ink::Waiting, format!("{} {label}", all.waiting)));
        }
        if all.failed > 0 {
            let label = if style == CountStyle::Marks { self.glyphs.failed } else { "failed" };
            counts.push((Ink::Bad, format!("{} {label}", all.failed)));
        }
        if all.busy > 0 && style == CountStyle::All {
            counts.push((Ink::Faint, format!("{} busy", all.busy)));
        }
        counts
    }

    /// The columns that these texts take with a separator between each two.
    fn joined_width(&self, parts: &[(Ink, String)]) -> usize {
        let texts: usize = parts.iter().map(|(_, part)| text::width(part)).sum();
        texts + parts.len().saturating_sub(1) * text::width(self.glyphs.separator)
    }

    /// What is above the screen, or the rate limits while the list is at its top.
    fn subheading(&self, items_above: usize, waiting_above: usize) -> Line {
        if items_above == 0 && self.app.is_standalone && self.app.settings.problem.is_some() {
            return self.indented().put(Ink::Bad, "Read only: see ? help");
        }
        if items_above == 0 {
            return self.rate_limits(None).unwrap_or_else(|| self.line());
        }
        let above = self.off_screen(self.glyphs.up, items_above, waiting_above);
        self.line()
            .pad_leaving(above.waiting.len() + text::width(&above.items))
            .put(Ink::Waiting, &above.waiting)
            .put(Ink::Faint, &above.items)
    }

    fn empty_state(&self) -> Vec<Line> {
        let words = if self.app.filter.is_some() {
            if self.app.items.is_empty() { "Nothing matches." } else { "" }
        } else if self.app.shared.list == List::History {
            "No agent is on record."
        } else if self.app.is_standalone {
            "No agents yet.\n\nPrompt one in any terminal, and it appears here. Tab lists the history.\n\n\
            If it does not, run\nzellij-subagents doctor"
        } else if self.app.tree.mains().any(|(main, _)| self.app.tree.is_live_or_unseen(main)) {
            "\nNo agents in this session.\n\nThe Agents list has those elsewhere."
        } else {
            "\nNo agents yet.\n\nPrompt one in any pane, and its subagents appear here.\n\n\
            If they do not, run\nzellij-subagents doctor"
        };
        self.paragraph(Ink::Faint, words)
    }

    fn bar(&self) -> Line {
        if let Some(filter) = &self.app.filter {
            let caret = if filter.is_typing { "_" } else { "" };
            let typed = format!("/{}{caret}", text::printable(&filter.words));
            let line = self.indented().put(Ink::Accent, &typed);
            let hint = if line.room() > 10 { "Esc clears" } else { "" };
            return line.on_click(Target::Key(Key::Escape)).put_right(Ink::Faint, hint);
        }

        let shared = &self.app.shared;
        let mut line = self.indented();
        for (list, name) in self.app.lists() {
            let is_on = shared.list == list;
            line = put_switch(line.on_click(Target::List(list)), name, is_on);
        }
        if line.room() >= 10 && shared.list != List::History {
            line = line.on_click(None).put(Ink::Plain, " ").on_click(Target::Key(Key::Char('e')));
            line = put_switch(line, "Ended", shared.show_ended);
        }
        if self.app.is_standalone && line.room() >= "q quit  ? help".len() {
            line = line.on_click(None).pad_leaving("q quit  ? help".len());
            line = line.on_click(Target::Key(Key::Char('q'))).put(Ink::Faint, "q quit");
        }
        let help = if line.room() >= 7 { "? help" } else { "?" };
        line.on_click(None)
            .pad_leaving(help.len())
            .on_click(Target::Key(Key::Char('?')))
            .put(Ink::Faint, help)
    }
}

fn put_switch(line: Line, name: &str, is_on: bool) -> Line {
    if is_on {
        line.put(Ink::Accent, &format!("[{name}]"))
    } else {
        line.put(Ink::Faint, &format!(" {name} "))
    }
}
