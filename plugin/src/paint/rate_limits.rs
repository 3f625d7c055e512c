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
    pub(super) fn rate_limits(&self, of: Option<&str>) -> Option<Line> {
        let is_current = |window: &&RateLimit| window.resets_at.is_none_or(|at| at > self.now);
        let all = self
            .app
            .shared
            .rate_limits
            .iter()
            .filter(|(harness, _)| of.is_none_or(|of| of == *harness));
        let windows = all
            .flat_map(|(harness, all)| all.iter().filter(is_current).map(move |it| (harness, it)));
        let (harness, fullest) = windows.clone().max_by_key(|(_, window)| window.used_percent)?;
        windows
            .clone()
            .filter_map(|(_, window)| window.resets_at)
            .for_each(|at| self.repaint_at(at));
        let said = |window: &RateLimit| {
            let reset =
                window.resets_at.map(|at| format!(" {}{}", self.glyphs.reset, self.clock_time(at)));
            format!("{} {}%{}", window.window, window.used_percent, reset.unwrap_or_default())
        };
        let own: Vec<_> =
            windows.filter(|(whose, _)| *whose == harness).map(|(_, it)| said(it)).collect();
        let (own, line) = (own.join("  "), self.indented());
        let forms = [format!("{harness}  {own}"), own];
        let words = forms.into_iter().find(|form| text::width(form) <= line.room());
        let ink = if fullest.used_percent >= NEARLY_FULL { Ink::Bad } else { Ink::Faint };
        Some(line.put(ink, &words.unwrap_or_else(|| said(fullest))))
    }

    /// `until 14:05`, for an agent that failed while its harness's limit is used up.
    pub(super) fn blocked(&self, row: &Row) -> Option<String> {
        let failed = Some(row).filter(|row| row.turn_failed || row.state == State::Failed)?;
        let windows =
            self.app.shared.rate_limits.get(&self.app.roster.place_of(failed.id)?.harness)?;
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
