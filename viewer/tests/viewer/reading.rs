use ratatui::crossterm::event::KeyCode;
use ratatui::style::Color;
use subagents_core::event::Ending;
use subagents_core::time::Time;
use subagents_core::transcript::{Body, Edit, Entry};
use subagents_viewer::{Ended, Header, News, Options, Page, RunningTool, Source, Subject, Update};

use crate::rig::{Rig, call, entry, header, prompt, reply, result};

fn edit() -> Entry {
    let before = "let a = 1;\nlet b = 2;".into();
    let after = "let a = 1;\nlet b = 3;".into();
    entry(Body::ToolCall {
        id: "e".into(),
        name: "Edit".into(),
        summary: "src/a.rs".into(),
        input: String::new(),
        edits: vec![Edit { path: "src/a.rs".into(), before, after }],
    })
}

fn conversation() -> Vec<Entry> {
    let test = [call("t", "cargo test"), edit(), result("t", "one\ntwo"), result("e", "ok")];
    [&[prompt("Fix the test")], &test[..], &[reply("It is **fixed**.")]].concat()
}

#[test]
fn a_whole_screen() {
    let mut rig = Rig::of(conversation());
    let reason = Some("API Error: overloaded".into());
    let ended = Some(Ended { at: Time::from_secs(61), status: Ending::Failed, reason });
    rig.set(Header { ended, facts: vec!["48k tokens".into()], ..header() });
    assert_eq!(
        rig.lines(),
        [
            "├▸ claude › Explore › Subagent 1       ← Back to main agent",
            "✗ failed · 1m 01s · 48k tokens",
            "────────────────────────────────────────────────────────────",
            "│ Prompt",
            "│ Fix the test",
            "",
            "▸ Bash cargo test                                    2 lines",
            "▸ Edit src/a.rs                                        +1 -1",
            "    let a = 1;",
            "  - let b = 2;",
            "  + let b = 3;",
            "",
            "It is fixed.",
            "",
            "│ ✗ failed after 1m 01s",
            "│ API Error: overloaded",
            "",
            "",
            "────────────────────────────────────────────────────────────",
            "Esc back  ? help  / search  o open all  Home prompt      end",
        ]
    );
}

#[test]
fn markdown_is_wrapped_and_laid_out() {
    let text = "# Plan\n\n1. Read the `router` and every handler\n   - nested\n2. See [docs](http://x)\n\n\
        > quoted\n\n```rust\nfn a() {\n\tb();\n}\n```\n\n| File | Note |\n|-|-|\n| a.rs | 日本語 is wide and wraps here |";
    let mut rig = Rig::of([reply(text)]);
    rig.size = (30, 30);
    assert_eq!(
        rig.body(),
        [
            "Plan",
            "",
            "1. Read the router and every",
            "   handler",
            "   • nested",
            "2. See docs (http://x)",
            "",
            "│ quoted",
            "",
            "  fn a() {",
            "      b();",
            "  }",
            "",
            "File  Note",
            "────  ──────────────────────",
            "a.rs  日本語 is wide and",
            "      wraps here",
        ]
    );
}

#[test]
fn a_result_is_folded_until_opened_by_click_or_key() {
    let mut rig = Rig::of(conversation());
    assert!(!rig.shows("│ two"));
    rig.click("cargo test");
    assert!(rig.shows("│ two"));
    rig.press(KeyCode::Enter);
    assert!(!rig.shows("│ two"));
    rig.press(KeyCode::Tab);
    rig.press(KeyCode::Enter);
    assert!(rig.shows("│ ok") && !rig.shows("│ two"));
    rig.press(KeyCode::Char('o'));
    assert!(rig.shows("│ ok") && rig.shows("│ two"));
}

#[test]
fn a_call_shows_from_its_start_and_only_once() {
    let mut rig = Rig::new(Source::Entries(Vec::new()));
    assert_eq!(rig.body(), ["Nothing has been recorded yet."]);
    let tool = RunningTool {
        id: "t".into(),
        name: "Bash".into(),
        summary: "sleep 9".into(),
        started: Time::from_secs(121),
        awaits_answer: true,
    };
    rig.set(Header { running_tools: vec![tool.clone()], ..header() });
    assert_eq!(rig.body(), ["▸ Bash sleep 9                              awaits an answer"]);
    let allowed = RunningTool { awaits_answer: false, ..tool };
    rig.set(Header { running_tools: vec![allowed], ..header() });
    let running = ["▸ Bash sleep 9                                    running 3s"];
    assert_eq!(rig.body(), running);
    rig.update(News::Entries(vec![call("t", "sleep 9")]));
    assert_eq!(rig.body(), running);
    rig.update(News::Entries(vec![call("t", "sleep 9"), result("t", "")]));
    assert_eq!(rig.body(), ["▸ Bash sleep 9                                          done"]);
}

#[test]
fn diffs_are_coloured_unless_colour_is_off() {
    let mut rig = Rig::of(conversation());
    let removed = rig.locate("- let b");
    let added = rig.locate("+ let b");
    assert_eq!((rig.draw()[removed].fg, rig.draw()[added].fg), (Color::Red, Color::Green));

    let plain = Options { color: false, ascii: true, back_label: "Back".into() };
    let mut rig = Rig::with(header(), Source::Entries(conversation()), plain);
    assert!(rig.draw().content.iter().all(|cell| cell.fg == Color::Reset));
    assert!(rig.lines().concat().is_ascii() && rig.shows("< Back"));
}

#[test]
fn agents_text_cannot_drive_the_terminal() {
    let hostile = "a\x1b]0;title\x07\x1b[2Jb\u{202e}c &#27;[31m";
    let mut rig =
        Rig::of([prompt(hostile), reply(hostile), call("t", hostile), result("t", hostile)]);
    rig.set(Header { path: vec![hostile.into()], warnings: vec![hostile.into()], ..header() });
    rig.press(KeyCode::Char('o'));
    // The path, the warning, the prompt, the reply, and the call's title, input and result.
    assert_eq!(rig.lines().iter().filter(|line| line.contains("abc")).count(), 7);
    assert!(!rig.lines().concat().contains(|c: char| c.is_control() || c == '\u{202e}'));
}

#[test]
fn any_size_draws_and_a_narrow_pane_keeps_the_way_back() {
    let mut rig = Rig::of(conversation());
    for size in (0..9).flat_map(|width| (0..9).map(move |height| (width, height))) {
        rig.size = size;
        rig.press(KeyCode::PageUp);
    }
    rig.size = (30, 12);
    assert_eq!(rig.lines()[..2], [" ← Back to main agent", "├▸ … › Explore › Subagent 1"]);
}

#[test]
fn another_agent_replaces_the_first() {
    let mut rig = Rig::of(conversation());
    let header = Header { parent_question: Some("Allow Bash: rm".into()), ..header() };
    rig.pages.update(Update::Show(Page::Agent(Box::new(Subject {
        header,
        source: Source::Entries(vec![reply("Hi")]),
    }))));
    assert_eq!(rig.body(), ["Hi"]);
    assert!(rig.shows("? The main agent is asking: Allow Bash: rm"));
}
