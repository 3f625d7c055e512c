//! The line that says what a finished turn has left to review.

use subagents_core::text;
use subagents_core::tree::State;
use subagents_core::wire::{Outcome, Row};

use super::{Ink, Line, Painter, details};
use crate::outline::Target;

const HINT: &str = " review";

/// The number of children with each ending that any has.
fn endings(outcome: Outcome) -> impl Iterator<Item = (usize, State)> {
    let Outcome { done, failed, cancelled, .. } = outcome;
    let all = [(done, State::Done), (failed, State::Failed), (cancelled, State::Cancelled)];
    all.into_iter().filter(|(count, _)| *count > 0)
}

impl Painter<'_> {
    /// `3 ✓ 1 ✗ · 12 files`. In a narrow sidebar the endings give way to the files.
    pub(super) fn outcome(&self, main: &Row) -> Line {
        let mut line = self.gutter(Target::Review(main.id)).put(Ink::Plain, "  ");
        let Some(outcome) = main.outcome() else { return line };
        let files = match outcome.files {
            Some(0) => String::new(),
            Some(count) => text::plural(count, "file"),
            None => "? files".to_owned(),
        };

        let mut counts = Vec::new();
        for (count, state) in endings(outcome) {
            let ink = if state == State::Failed { Ink::Bad } else { Ink::Plain };
            let space = if counts.is_empty() { "" } else { " " };
            // The mark of a cancel reads as a minus sign, unless other marks stand beside it.
            let is_alone = state == State::Cancelled && counts.is_empty();
            let mark = if is_alone { state.as_str() } else { self.glyphs.mark(state).1 };
            counts.push((ink, format!("{space}{count} {mark}")));
        }
        if !files.is_empty() && !counts.is_empty() {
            counts.push((Ink::Faint, self.glyphs.separator.to_owned()));
        }
        let width: usize = counts.iter().map(|(_, count)| text::width(count)).sum();
        if files.is_empty() || width + files.len() <= line.room() {
            line = counts.iter().fold(line, |line, (ink, count)| line.put(*ink, count));
        }

        let line = line.put(Ink::Accent, &files);
        if files.is_empty() || line.room() <= HINT.len() {
            return line;
        }
        line.put_right(Ink::Faint, HINT)
    }

    pub(super) fn outcome_in_words(&self, main: &Row) -> String {
        let Some(outcome) = main.outcome() else { return String::new() };
        let mut lines = Vec::new();
        for (count, state) in endings(outcome) {
            lines.push(format!("{} {}", text::plural(count, "subagent"), state.as_str()));
        }
        match outcome.files {
            Some(0) => {}
            Some(count) => lines.push(format!("{} to review", text::plural(count, "file"))),
            None => lines.push("Git cannot list the files".to_owned()),
        }
        lines.push(format!("{} opens the review", details::how_to_select(self.app)));
        lines.join("\n")
    }
}
