//! Lines as terminal output, in the colours of Zellij's theme.

use std::fmt::Write;

use super::{Frame, Ink, Line};

/// The SGR parameters that set each colour.
const FOREGROUND: u8 = 38;
const BACKGROUND: u8 = 48;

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
    pub selected_text: Color,
    pub selected_background: Color,
}

/// Plain text keeps the terminal's own colours, so it reads on any background.
pub fn ansi(frame: &Frame, theme: Option<&Theme>) -> String {
    let mut out = String::with_capacity(frame.lines.len() * (frame.columns + 40));
    for (row, line) in frame.lines.iter().enumerate() {
        if row > 0 {
            out.push_str("\r\n");
        }
        for (ink, text) in line.spans.iter().filter(|(_, text)| !text.is_empty()) {
            out.push_str(match ink {
                Ink::Strong | Ink::Waiting => "\x1b[0;1",
                Ink::Faint if !line.highlighted => "\x1b[0;2",
                _ => "\x1b[0",
            });
            match theme {
                Some(theme) => push_colors(&mut out, *ink, line, theme),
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

fn push_colors(out: &mut String, ink: Ink, line: &Line, theme: &Theme) {
    let text = match ink {
        Ink::Accent => Some(theme.accent),
        Ink::Busy => Some(theme.busy),
        Ink::Waiting => Some(theme.waiting),
        Ink::Bad => Some(theme.bad),
        Ink::Plain | Ink::Strong | Ink::Faint => line.highlighted.then_some(theme.selected_text),
    };
    if let Some(color) = text {
        push_color(out, FOREGROUND, color);
    }
    if line.highlighted {
        push_color(out, BACKGROUND, theme.selected_background);
    }
}

fn push_color(out: &mut String, layer: u8, color: Color) {
    let _ = match color {
        Color::Indexed(index) => write!(out, ";{layer};5;{index}"),
        Color::Rgb(red, green, blue) => write!(out, ";{layer};2;{red};{green};{blue}"),
    };
}
