//! The usual screen: a heading, a screenful of the list, details where there is room, and the bar.

use subagents_core::id::AgentId;
use subagents_core::text;
use subagents_core::wire::List;

use super::{Frame, Ink, Line, Painter, rows};
use crate::host::Key;
use crate::outline::Target;

/// The heading, and the line under it.
const HEAD: usize = 2;
/// With the keyboard here the details keep this height, so that the list holds still.
const DETAILS: usize = 7;

impl Painter<'_> {
    pub(super) fn list_screen(&self, rows: usize, frame: &mut Frame) {
        let app = self.app;
        let room = rows.saturating_sub(HEAD + 1);
        let details = self.details_within(room);
        let last = app.items.len().saturating_sub(1);
        let is_ruled = !details.is_empty() || self.lowest_top(last, room) > app.top;
        let height = room.saturating_sub(details.len() + usize::from(is_ruled));
        let cursor =
            app.cursor.filter(|_| app.revealing).map(|(index, _)| self.lowest_top(index, height));
        frame.top = app.top.max(cursor.unwrap_or(0)).min(self.lowest_top(last, height));

        let mut used = 0;
        let fits = |item: &_| {
            used += rows::height(app, item);
            used <= height
        };
        let items = &app.items[frame.top..];
        frame.items_shown =
            items.iter().map(fits).take_while(|fits| *fits).count().max(1).min(items.len());
        let (items, end) = (&items[..frame.items_shown], frame.top + frame.items_shown);
        let agent_at = |index: &usize| app.items[*index].target()?.agent();
        let waiting_below = &app.waiting_items[app.waiting_items.partition_point(|at| *at < end)..];
        let above_them =
            waiting_below.iter().filter_map(agent_at).flat_map(|id| app.roster.lineage(id));
        self.over_waiting.get_or_init(|| above_them.map(|row| row.id).collect());

        let mut list: Vec<_> = items.iter().flat_map(|item| self.item(item)).collect();
        frame.agents.extend(items.iter().filter_map(|item| item.target()?.agent()));
        if frame.items_shown < app.items.len() {
            let main = |id: &AgentId| app.roster.lineage(*id).last().map(|row| row.id);
            frame.mains = Some(frame.agents.iter().filter_map(main).collect());
        } else if frame.agents.is_empty() && app.shared.resumable.is_empty() {
            list.extend(self.empty_state());
        }
        list.resize(height, self.line());

        let waiting_above = app.waiting_items.partition_point(|at| *at < frame.top);
        let (more, asking) = self.off_screen(self.glyphs.up, frame.top, waiting_above);
        let above = match frame.top {
            0 => self.rate_limits(None).unwrap_or_else(|| self.line()),
            _ => self
                .line()
                .pad_leaving(asking.len() + text::width(&more))
                .put(Ink::Waiting, &asking)
                .put(Ink::Faint, &more),
        };
        let (more, asking) =
            self.off_screen(self.glyphs.down, app.items.len() - end, waiting_below.len());
        frame.lines = vec![self.heading(), above];
        frame.lines.extend(list);
        frame.lines.extend(is_ruled.then(|| self.rule(&more, &asking)));
        frame.lines.extend(details);
        frame.lines.push(self.bar());
    }

    /// Hints take only the room that the list leaves. Details never cover the row that they are of.
    fn details_within(&self, room: usize) -> Vec<Line> {
        let app = self.app;
        let mut details = self.details();
        let fits = |height: usize| {
            let left = room.saturating_sub(height + 1);
            left > 0 && self.lowest_top(app.items.len().saturating_sub(1), left) == 0
        };
        let most = match app.hover.filter(|_| app.notice.is_none() && self.subject().is_some()) {
            _ if fits(details.len()) => room,
            Some((line, _)) => (room + HEAD).saturating_sub(line + 3),
            None if app.notice.is_some() => room.saturating_sub(1),
            None if app.cursor.is_some() || self.trouble().is_some() => room / 2,
            None => 0,
        };
        let padded = app.cursor.is_some() || fits(DETAILS);
        details.resize(
            details.len().max(if padded { DETAILS.min(room / 2) } else { 0 }).min(most),
            self.line(),
        );
        details
    }

    /// The first item to show so that item `last` is the last one on a screen of `height` lines.
    fn lowest_top(&self, last: usize, height: usize) -> usize {
        let mut used = 0;
        let fits = |index: &usize| {
            used += self.app.items.get(*index).map_or(0, |item| rows::height(self.app, item));
            used <= height
        };
        (0..=last).rev().take_while(fits).last().unwrap_or(last)
    }

    /// How many items lie that way, and how many of them wait.
    fn off_screen(&self, arrow: &str, items: usize, waiting: usize) -> (String, String) {
        let more = if items > 0 { format!(" {arrow} {items} more") } else { String::new() };
        let asking = match waiting {
            0 => String::new(),
            _ if self.columns < 28 => format!(" ? {waiting}"),
            _ => format!(" ? {waiting} waiting"),
        };
        (more, asking)
    }

    fn heading(&self) -> Line {
        let counts = self.app.roster.below(None);
        let ink = if self.app.own_pane.focused { Ink::Accent } else { Ink::Strong };
        let line = self.indented().put(ink, "Agents");
        let all = [
            (Ink::Waiting, counts.waiting, "waiting", "?"),
            (Ink::Bad, counts.failed, "failed", self.glyphs.failed()),
            (Ink::Faint, counts.busy, "busy", ""),
        ];
        let worded = |by_mark: bool, with_busy: bool| {
            let counted = all
                .iter()
                .filter(|(ink, count, ..)| *count > 0 && (with_busy || *ink != Ink::Faint));
            let said = counted.map(|(ink, count, word, mark)| {
                (*ink, format!("{count} {}", if by_mark { mark } else { word }))
            });
            said.collect::<Vec<_>>()
        };
        let separator = self.glyphs.separator;
        let width = |parts: &[(Ink, String)]| {
            let with_separators: usize =
                parts.iter().map(|(_, it)| text::width(it) + text::width(separator)).sum();
            with_separators.saturating_sub(text::width(separator))
        };
        let mut forms = [(false, true), (false, false)]
            .into_iter()
            .map(|(by_mark, busy)| worded(by_mark, busy));
        let parts =
            forms.find(|parts| width(parts) < line.room()).unwrap_or_else(|| worded(true, false));
        let mut line = line.pad_leaving(width(&parts));
        for (nth, (ink, said)) in parts.iter().enumerate() {
            let target = (*ink != Ink::Faint).then_some(Target::Key(Key::Char('w')));
            line = line
                .put(Ink::Faint, if nth > 0 { separator } else { "" })
                .aim(target)
                .put(*ink, said);
        }
        line
    }

    fn empty_state(&self) -> Vec<Line> {
        let words = if self.app.filter.is_some() {
            if self.app.items.is_empty() { "Nothing matches." } else { "" }
        } else if self.app.roster.mains().any(|(main, _)| self.app.roster.is_active(main)) {
            "\nNo agents in this session.\n\nThe Agents list has those elsewhere."
        } else {
            "\nNo agents yet.\n\nPrompt one in any pane, and its subagents appear here.\n\n\
            If they do not, run\nzellij-subagents doctor"
        };
        self.paragraph(Ink::Faint, words)
    }

    fn bar(&self) -> Line {
        if let Some((words, typing)) = &self.app.filter {
            let typed = format!("/{}{}", text::printable(words), if *typing { "_" } else { "" });
            let line = self.indented().put(Ink::Accent, &typed);
            let hint = if line.room() > 10 { "Esc clears" } else { "" };
            return line.aim(Target::Key(Key::Escape)).put_right(Ink::Faint, hint);
        }
        let shared = &self.app.shared;
        let switch = |line: Line, target, name: &str, on: bool| match on {
            true => line.aim(target).put(Ink::Accent, &format!("[{name}]")),
            false => line.aim(target).put(Ink::Faint, &format!(" {name} ")),
        };
        let mut line = self.indented();
        for (list, name) in [(List::Tabs, "Tabs"), (List::Agents, "Agents")] {
            line = switch(line, Target::List(list), name, shared.list == list);
        }
        if line.room() >= 10 {
            let ended = Target::Key(Key::Char('e'));
            line = switch(line.aim(None).put(Ink::Plain, " "), ended, "Ended", shared.show_ended);
        }
        let help = if line.room() >= 7 { "? help" } else { "?" };
        line.aim(None)
            .pad_leaving(help.len())
            .aim(Target::Key(Key::Char('?')))
            .put(Ink::Faint, help)
    }
}
