//! How much of each rate limit is used, and when it resets.

use subagents_core::event::RateLimit;
use subagents_core::text;
use subagents_core::time::Time;
use subagents_core::tree::State;
use subagents_core::wire::Row;

use super::{Ink, Line, Painter};

const NEARLY_FULL: u8 = 90;
const DAY: i64 = 86_400;
/// From the day on which Unix time began.
const WEEKDAYS: [&str; 7] = ["Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"];

impl Painter<'_> {
    /// The windows of one harness, or else of the harness that is nearest its limit.
    pub(super) fn rate_limits(&self, only_harness: Option<&str>) -> Option<Line> {
        let mut fullest: Option<(&String, &RateLimit)> = None;
        for (harness, windows) in &self.app.shared.rate_limits {
            if only_harness.is_some_and(|only| only != harness) {
                continue;
            }
            for window in self.current(windows) {
                if let Some(at) = window.resets_at {
                    self.repaint_at(at);
                }
                if fullest.is_none_or(|(_, most)| window.used_percent >= most.used_percent) {
                    fullest = Some((harness, window));
                }
            }
        }
        let (harness, fullest) = fullest?;

        let windows = self.current(&self.app.shared.rate_limits[harness]);
        let windows = windows.map(|window| self.window_text(window)).collect::<Vec<_>>().join("  ");
        let line = self.indented();
        let longest_first = [format!("{harness}  {windows}"), windows];
        let fitting = longest_first.into_iter().find(|words| text::width(words) <= line.room());
        let words = fitting.unwrap_or_else(|| self.window_text(fullest));
        let ink = if fullest.used_percent >= NEARLY_FULL { Ink::Bad } else { Ink::Faint };
        Some(line.put(ink, &words))
    }

    /// The windows that have not reset since they were reported.
    fn current<'w>(&self, windows: &'w [RateLimit]) -> impl Iterator<Item = &'w RateLimit> {
        windows.iter().filter(|window| window.resets_at.is_none_or(|at| at > self.now))
    }

    /// `5h 62% →14:05`.
    fn window_text(&self, window: &RateLimit) -> String {
        let reset = match window.resets_at {
            Some(at) => format!(" {}{}", self.glyphs.reset, self.clock_time(at)),
            None => String::new(),
        };
        format!("{} {}%{reset}", window.window, window.used_percent)
    }

    /// `until 14:05`, for an agent that failed while its harness's limit is used up.
    pub(super) fn blocked(&self, row: &Row) -> Option<String> {
        if !row.turn_failed && row.state != State::Failed {
            return None;
        }
        let harness = &self.app.tree.place_of(row.id)?.harness;
        let windows = self.app.shared.rate_limits.get(harness)?;
        let until = RateLimit::blocked_until(windows, self.now)?;
        self.repaint_at(until);
        Some(format!("until {}", self.clock_time(until)))
    }

    /// The local time within a day, the weekday within a week, and after that the days to go.
    fn clock_time(&self, at: Time) -> String {
        let local = at.0 / 1_000_000 + i64::from(self.app.settings.utc_offset_secs);
        match at.since(self.now).as_secs().cast_signed() / DAY {
            0 => format!("{:02}:{:02}", local.rem_euclid(DAY) / 3600, local.rem_euclid(3600) / 60),
            1..6 => WEEKDAYS[local.div_euclid(DAY).rem_euclid(7) as usize].to_owned(),
            days => format!("{days}d"),
        }
    }
}
