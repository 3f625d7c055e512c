//! Records the README's animation from the real demo in real Zellij. `scripts/film` runs it.

use std::fmt::Write;

use testkit::zellij::{Client, Session};
use testkit::{Pty, Sandbox};
use vt100::{Cell, Color, Screen};

const SIZE: (u16, u16) = (112, 30);
/// A cell's width and height, in pixels.
const CELL: (f32, f32) = (8.4, 17.0);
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
    let client = Client(Pty::spawn(sandbox.command(&bridge).arg("demo"), SIZE.0, SIZE.1));
    let session = Session::adopt(client, sandbox, bridge);
    let (client, mut frames) = (&session.client, Vec::new());
    let find = |text: &str| match text.starts_with("Back") {
        true => client.find_in_panes(text),
        false => client.find(text),
    };
    let mut shoot = |shown: &str, pointer: Option<&str>| {
        client.wait_for(shown);
        std::thread::sleep(std::time::Duration::from_millis(700));
        frames.push(frame(&client.screen(), pointer.map(find)));
    };
    shoot("also in rotate.rs: Lint", None);
    client.hover("Explore");
    shoot("opens its view", Some("Explore"));
    client.click("Explore");
    shoot("So far", None);
    client.send("c");
    shoot("also changed by Lint", None);
    shoot("also changed by Lint", Some("Back to main agent"));
    client.click_in_panes("Back to main agent");
    client.hover("Allow Bash");
    shoot("These agents are scripted", Some("Allow Bash"));
    client.click("Allow Bash");
    shoot("[y Allow]", Some("[y Allow]"));
    client.click("[y Allow]");
    shoot("Allowed", None);
    print!("{}", animation(&frames));
}

/// Without animation, only the first frame shows.
fn animation(frames: &[String]) -> String {
    let (width, height) = (f32::from(SIZE.0) * CELL.0, f32::from(SIZE.1) * CELL.1);
    let (seconds, share) = (frames.len() * SECONDS_PER_FRAME, 100.0 / frames.len() as f32);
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
    let look =
        |cell: &Cell| (cell.fgcolor(), cell.bgcolor(), cell.bold(), cell.dim(), cell.inverse());
    for row in 0..SIZE.1 {
        let cells: Vec<_> = (0..SIZE.0).filter_map(|column| screen.cell(row, column)).collect();
        let (mut x, y) = (0.0, f32::from(row) * CELL.1);
        for run in cells.chunk_by(|a, b| look(a) == look(b)) {
            let (width, (ink, paper, bold, dim, inverse)) =
                (run.len() as f32 * CELL.0, look(run[0]));
            let (ink, paper) = (color(ink, BASIC[7]), color(paper, BACKGROUND));
            let (ink, paper) = if inverse { (paper, ink) } else { (ink, paper) };
            if paper != BACKGROUND {
                let _ = write!(
                    svg,
                    "<rect x=\"{x:.1}\" y=\"{y}\" width=\"{width:.1}\" height=\"{}\" fill=\"{paper}\"/>",
                    CELL.1
                );
            }
            let text: String = run
                .iter()
                .map(|cell| if cell.has_contents() { cell.contents() } else { " " })
                .collect();
            let text = text.trim_end();
            if !text.is_empty() {
                let style = [(bold, " font-weight=\"bold\""), (dim, " opacity=\".6\"")]
                    .map(|(on, style)| if on { style } else { "" })
                    .concat();
                let (length, escaped) = (
                    text.chars().count() as f32 * CELL.0,
                    text.replace('&', "&amp;").replace('<', "&lt;"),
                );
                let _ = write!(
                    svg,
                    "<text x=\"{x:.1}\" y=\"{}\" textLength=\"{length:.1}\" fill=\"{ink}\"{style}>{escaped}</text>",
                    y + 13.0
                );
            }
            x += width;
        }
        svg.push('\n');
    }
    if let Some((column, row)) = pointer {
        let (x, y) = ((column + 3) as f32 * CELL.0, (row as f32 - 0.4) * CELL.1);
        let _ = writeln!(
            svg,
            "<path d=\"M{x:.0} {y:.0}v17l4-4 3 7 3-1-3-7h6z\" fill=\"#fff\" stroke=\"#000\"/>"
        );
    }
    svg
}

fn color(color: Color, default: &str) -> String {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    let [r, g, b] = match color {
        Color::Default => return default.to_owned(),
        Color::Idx(index @ 0..16) => return BASIC[usize::from(index % 8)].to_owned(),
        Color::Idx(index @ 232..) => [8 + 10 * (index - 232); 3],
        Color::Idx(index) => [(index - 16) / 36, (index - 16) / 6 % 6, (index - 16) % 6].map(level),
        Color::Rgb(r, g, b) => [r, g, b],
    };
    format!("#{r:02x}{g:02x}{b:02x}")
}
