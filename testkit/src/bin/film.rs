//! Records the README's animation from the real demo in real Zellij. `scripts/film` runs it.

use std::fmt::Write;

use testkit::zellij::{Client, Session};
use testkit::{Pty, Sandbox};
use vt100::{Cell, Color, Screen};

const COLUMNS: u16 = 128;
const ROWS: u16 = 30;
/// In pixels.
const CELL_WIDTH: f32 = 8.4;
const CELL_HEIGHT: f32 = 17.0;
const SECONDS_PER_FRAME: usize = 2;
const BACKGROUND: &str = "#1b1d23";
const BASIC: [&str; 8] =
    ["#1b1d23", "#e06c75", "#98c379", "#e5c07b", "#61afef", "#c678dd", "#56b6c2", "#d8dae0"];

fn main() {
    let bridge = std::env::current_exe().expect("our own path").with_file_name("zellij-subagents");
    let sandbox = Sandbox::new();
    sandbox.write(
        "home/.config/zellij/config.kdl",
        "simplified_ui true\nhide_session_name true\ntheme \"onedark\"\n",
    );
    let client = Client(Pty::spawn(sandbox.command(&bridge).arg("demo"), COLUMNS, ROWS));
    let session = Session::adopt(client, sandbox, bridge);
    let client = &session.client;

    let mut frames = Vec::new();
    let mut shoot = |shown, pointer| frames.push(take_frame(client, shown, pointer));
    shoot("Collision in rotate.rs", None);
    client.hover("Explore");
    shoot("opens its view", Some("Explore"));
    client.click("Explore");
    shoot("So far", None);
    shoot("So far", Some("Back to main agent"));
    client.click_in_panes("Back to main agent");
    client.hover("Allow Bash");
    shoot("These agents are scripted", Some("Allow Bash"));
    client.click("Allow Bash");
    shoot("[y Allow]", Some("[y Allow]"));
    client.click("[y Allow]");
    shoot("Allowed", None);
    shoot("5 files", Some("5 files"));
    client.click("5 files");
    shoot("Someone else", None);
    client.send(" j\r");
    shoot("[x]", None);
    client.send("jmSay why in the commit message too.\r");
    shoot("send 1 comment", None);
    print!("{}", animation(&frames));
}

/// Draws the screen once `shown` is on it, with the mouse pointer on the text `pointer`.
fn take_frame(client: &Client, shown: &str, pointer: Option<&str>) -> String {
    client.wait_for(shown);
    std::thread::sleep(std::time::Duration::from_millis(700));
    let screen = client.screen();
    let pointer = pointer.map(|text| {
        if text.starts_with("Back") { client.find_in_panes(text) } else { client.find(text) }
    });
    frame(&screen, pointer)
}

/// The whole SVG. Without animation, only the first frame shows.
fn animation(frames: &[String]) -> String {
    let width = f32::from(COLUMNS) * CELL_WIDTH;
    let height = f32::from(ROWS) * CELL_HEIGHT;
    let seconds = frames.len() * SECONDS_PER_FRAME;
    let share = 100.0 / frames.len() as f32;
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"-8 -8 {:.0} {:.0}\" xml:space=\"preserve\" \
         font-family=\"ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace\" font-size=\"14\">\n\
         <style>g{{opacity:0;animation:frame {seconds}s step-end infinite}}g:first-of-type{{opacity:1}}\
         @keyframes frame{{0%{{opacity:1}}{share:.2}%,100%{{opacity:0}}}}text{{white-space:pre}}</style>\n\
         <rect x=\"-8\" y=\"-8\" width=\"100%\" height=\"100%\" rx=\"8\" fill=\"{BACKGROUND}\"/>\n",
        width + 16.0,
        height + 16.0,
    );
    for (nth, frame) in frames.iter().enumerate() {
        let _ = writeln!(
            svg,
            "<g style=\"animation-delay:{}s\">\n{frame}</g>",
            nth * SECONDS_PER_FRAME
        );
    }
    svg + "</svg>\n"
}

fn frame(screen: &Screen, pointer: Option<(usize, usize)>) -> String {
    let mut svg = String::new();
    for row in 0..ROWS {
        let cells: Vec<_> = (0..COLUMNS).filter_map(|column| screen.cell(row, column)).collect();
        let y = f32::from(row) * CELL_HEIGHT;
        let mut x = 0.0;
        for run in cells.chunk_by(|a, b| Style::of(a) == Style::of(b)) {
            draw_run(&mut svg, run, x, y);
            x += run.len() as f32 * CELL_WIDTH;
        }
        svg.push('\n');
    }
    if let Some((column, row)) = pointer {
        let x = (column + 3) as f32 * CELL_WIDTH;
        let y = (row as f32 - 0.4) * CELL_HEIGHT;
        let _ = writeln!(
            svg,
            "<path d=\"M{x:.0} {y:.0}v17l4-4 3 7 3-1-3-7h6z\" fill=\"#fff\" stroke=\"#000\"/>"
        );
    }
    svg
}

#[derive(PartialEq)]
struct Style {
    foreground: Color,
    background: Color,
    bold: bool,
    dim: bool,
    inverse: bool,
}

impl Style {
    fn of(cell: &Cell) -> Self {
        Self {
            foreground: cell.fgcolor(),
            background: cell.bgcolor(),
            bold: cell.bold(),
            dim: cell.dim(),
            inverse: cell.inverse(),
        }
    }
}

/// Draws neighbouring cells of one style: their background, then their text.
fn draw_run(svg: &mut String, run: &[&Cell], x: f32, y: f32) {
    let style = Style::of(run[0]);
    let mut ink = color(style.foreground, BASIC[7]);
    let mut paper = color(style.background, BACKGROUND);
    if style.inverse {
        std::mem::swap(&mut ink, &mut paper);
    }
    if paper != BACKGROUND {
        let width = run.len() as f32 * CELL_WIDTH;
        let _ = write!(
            svg,
            "<rect x=\"{x:.1}\" y=\"{y}\" width=\"{width:.1}\" height=\"{CELL_HEIGHT}\" fill=\"{paper}\"/>"
        );
    }

    let text: String =
        run.iter().map(|cell| if cell.has_contents() { cell.contents() } else { " " }).collect();
    let text = text.trim_end();
    if text.is_empty() {
        return;
    }
    let bold = if style.bold { " font-weight=\"bold\"" } else { "" };
    let dim = if style.dim { " opacity=\".6\"" } else { "" };
    let baseline = y + 13.0;
    let length = text.chars().count() as f32 * CELL_WIDTH;
    let escaped = text.replace('&', "&amp;").replace('<', "&lt;");
    let _ = write!(
        svg,
        "<text x=\"{x:.1}\" y=\"{baseline}\" textLength=\"{length:.1}\" fill=\"{ink}\"{bold}{dim}>{escaped}</text>"
    );
}

/// The brightness of one channel at a step of the 6×6×6 colour cube.
fn level(step: u8) -> u8 {
    if step == 0 { 0 } else { 55 + 40 * step }
}

fn color(color: Color, default: &str) -> String {
    let [r, g, b] = match color {
        Color::Default => return default.to_owned(),
        Color::Idx(index @ 0..16) => return BASIC[usize::from(index % 8)].to_owned(),
        Color::Idx(index @ 232..) => [8 + 10 * (index - 232); 3],
        Color::Idx(index) => [(index - 16) / 36, (index - 16) / 6 % 6, (index - 16) % 6].map(level),
        Color::Rgb(r, g, b) => [r, g, b],
    };
    format!("#{r:02x}{g:02x}{b:02x}")
}
