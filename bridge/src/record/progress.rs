//! Progress on standard error, for work that turns out to be long.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

const QUIET_FOR: Duration = Duration::from_secs(1);
const REDRAW_EVERY: Duration = Duration::from_millis(100);
/// Where it cannot be redrawn, it takes a new line this often.
const LINE_EVERY: Duration = Duration::from_secs(5);
const ERASE_LINE: &str = "\r\x1b[K";

pub struct Progress {
    verb: &'static str,
    unit: &'static str,
    total: Option<usize>,
    done: usize,
    due: Instant,
    drawn: bool,
}

impl Progress {
    pub fn new(verb: &'static str, unit: &'static str, total: Option<usize>) -> Self {
        Self { verb, unit, total, done: 0, due: Instant::now() + QUIET_FOR, drawn: false }
    }

    pub fn advance(&mut self, count: usize) {
        self.done += count;
        if Instant::now() < self.due {
            return;
        }
        let total = self.total.map_or(String::new(), |total| format!(" of {total}"));
        let text = format!("{}: {}{total} {}", self.verb, self.done, self.unit);
        self.drawn = io::stderr().is_terminal();
        self.due = Instant::now() + if self.drawn { REDRAW_EVERY } else { LINE_EVERY };
        let (before, after) = if self.drawn { (ERASE_LINE, "") } else { ("", "\n") };
        let _ = write!(io::stderr(), "{before}{text}{after}");
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.drawn {
            let _ = write!(io::stderr(), "{ERASE_LINE}");
        }
    }
}
