//! A line that cannot outgrow its pane, and the click map that is built with it.

use std::ops::Range;

use subagents_core::text;

use crate::host::Key;
use crate::outline::Target;

/// A role, which the theme turns into a colour. No role is the only sign of anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ink {
    Plain,
    Strong,
    Faint,
    Accent,
    Busy,
    Waiting,
    Bad,
}

#[derive(Debug, Clone, Default)]
pub struct Line {
    pub spans: Vec<(Ink, String)>,
    pub highlighted: bool,
    /// Each target with the column at which it starts. A target reaches to the next target.
    targets: Vec<(usize, Option<Target>)>,
    used: usize,
    columns: usize,
    ellipsis: &'static str,
}

impl Line {
    pub(super) fn new(columns: usize, ellipsis: &'static str) -> Self {
        Self { columns, ellipsis, spans: Vec::with_capacity(12), ..Self::default() }
    }

    pub(super) fn room(&self) -> usize {
        self.columns - self.used
    }

    pub(super) fn put(self, ink: Ink, text: &str) -> Self {
        self.put_leaving(ink, text, 0)
    }

    /// Cuts `text` so that `kept` columns stay free after it.
    pub(super) fn put_leaving(mut self, ink: Ink, text: &str, kept: usize) -> Self {
        let room = self.room().saturating_sub(kept);
        let width = text::width(text);
        if width > room {
            let fitted = text::fit(text, room, self.ellipsis);
            self.used += text::width(&fitted).min(self.room());
            self.spans.push((ink, fitted));
        } else if !text.is_empty() {
            self.used += width;
            self.spans.push((ink, text.to_owned()));
        }
        self
    }

    /// Pads so that `kept` columns are left.
    pub(super) fn pad_leaving(mut self, kept: usize) -> Self {
        let padding = self.room().saturating_sub(kept);
        self.used += padding;
        self.spans.push((Ink::Plain, " ".repeat(padding)));
        self
    }

    /// Highlights the line across its whole width.
    pub(super) fn highlight(mut self) -> Self {
        self.highlighted = true;
        self.pad_leaving(0)
    }

    pub(super) fn put_right(self, ink: Ink, text: &str) -> Self {
        self.pad_leaving(text::width(text)).put(ink, text)
    }

    /// Sets what a click means, from this column on.
    pub(super) fn on_click(mut self, target: impl Into<Option<Target>>) -> Self {
        self.targets.push((self.used, target.into()));
        self
    }

    pub(super) fn on_click_anywhere(self, target: Target) -> Self {
        self.on_click_in_last(usize::MAX, target)
    }

    pub(super) fn on_click_in_last(mut self, columns: usize, target: Target) -> Self {
        self.targets.push((self.columns.saturating_sub(columns), Some(target)));
        self
    }

    pub(super) fn target_at(&self, column: usize) -> Option<Target> {
        let (_, target) = self.targets.iter().rfind(|(start, _)| *start <= column)?;
        *target
    }

    /// The buttons on this line, each with its columns.
    pub fn keys(&self) -> impl Iterator<Item = (Range<usize>, Key)> {
        let ends = self.targets.iter().skip(1).map(|(start, _)| *start).chain([self.columns]);
        self.targets.iter().zip(ends).filter_map(|((start, target), end)| match target {
            Some(Target::Key(key)) => Some((*start..end, *key)),
            _ => None,
        })
    }

    pub fn text(&self) -> String {
        self.spans.iter().map(|(_, text)| text.as_str()).collect()
    }
}
