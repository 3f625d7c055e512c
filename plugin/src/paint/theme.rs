//! Lines as terminal output, in the colours of Zellij's theme.

use std::fmt::Write;

use super::{Frame, Ink};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Color {
    Indexed(u8),
    Rgb(u8, u8, u8),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Theme {
    pub accent: Color,
    pub busy: Color,
    pub waiting: Color,
    pub bad: Color,
    /// The text and background of a selected line.
    pub selected: (Color, Color),
}

/// Plain text keeps the terminal's own colours, so it reads on any background.
pub fn ansi(frame: &Frame, theme: Option<&Theme>) -> String {
    let mut out = String::with_capacity(frame.lines.len() * (frame.columns + 40));
    for (row, line) in frame.lines.iter().enumerate() {
        out.push_str(if row == 0 { "" } else { "\r\n" });
        for (ink, text) in line.spans.iter().filter(|(_, text)| !text.is_empty()) {
            out.push_str(match ink {
                Ink::Strong | Ink::Waiting => "\x1b[0;1",
                Ink::Faint if !line.highlighted => "\x1b[0;2",
                _ => "\x1b[0",
            });
            match theme {
                Some(theme) => colors(&mut out, *ink, line.highlighted, theme),
                None if line.highlighted => out.push_str(";7"),
                None => {}
            }
            out.push('m');
            out.push_str(text);
        }
        out.push_str("\x1b[0m");
    }
    out
}

fn colors(out: &mut String, ink: Ink, highlighted: bool, theme: &Theme) {
    let text = match ink {
        Ink::Accent => Some(theme.accent),
        Ink::Busy => Some(theme.busy),
        Ink::Waiting => Some(theme.waiting),
        Ink::Bad => Some(theme.bad),
        Ink::Plain | Ink::Strong | Ink::Faint => highlighted.then_some(theme.selected.0),
    };
    for (layer, color) in [(38, text), (48, highlighted.then_some(theme.selected.1))] {
        let _ = match color {
            Some(Color::Indexed(index)) => write!(out, ";{layer};5;{index}"),
            Some(Color::Rgb(r, g, b)) => write!(out, ";{layer};2;{r};{g};{b}"),
            None => Ok(()),
        };
    }
}
