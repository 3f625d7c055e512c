use std::sync::mpsc::{self, Receiver, Sender};

use ratatui::crossterm::event::{Event, KeyCode, MouseEventKind};
use ratatui::style::{Color, Modifier};
use subagents_core::event::EditKind;
use subagents_core::tree::State;
use subagents_core::{AgentId, Time};
use subagents_viewer::review::{
    Act, Author, AuthorKind, Checkout, Edit, Effect, File, Intent, Line, Link, Opening, Proposal,
    Staged, Update,
};

use crate::rig::{Rig, reply};

/// The review in front of a transcript, with the host's ends of its link.
struct Reviewing {
    rig: Rig,
    updates: Sender<Update>,
    intents: Receiver<Intent>,
}

/// Each line is `ADDER REMOVER TEXT`, with an edit's digit or a dash. Edit N is by author N % 3.
fn file(path: &str, lines: &[&str]) -> File {
    let edit = |digit: &str| digit.parse().ok();
    let lines: Vec<_> = lines
        .iter()
        .map(|line| Line {
            text: format!("{}\n", &line[3..]),
            added_by: edit(&line[..1]),
            removed_by: edit(&line[1..2]),
            is_in_index: line.starts_with('-'),
        })
        .collect();
    let edits = (0..4).map(|number| Edit {
        key: format!("edit {number}"),
        author: number % 3,
        at: Time::from_secs(number as i64),
        staged: Staged::None,
        effect: Effect::Lines,
    });
    let stamp = format!("{lines:?}");
    File { path: path.into(), kind: EditKind::Modified, stamp, edits: edits.collect(), lines }
}

fn checkout() -> Checkout {
    let agent = |name: &str| Author {
        key: name.into(),
        kind: AuthorKind::Agent(AgentId::default(), State::Done),
        name: name.into(),
        task: Some(format!("Task of {name}")),
        last_words: Some(format!("{name} has finished.")),
        ..Author::default()
    };
    let someone = Author { key: "else".into(), name: "Someone else".into(), ..Author::default() };
    let mut lines = vec!["-0 let login = route(old);", "0- let session = route(old);"];
    lines.extend(["-- // same", "1- // rate limit"]);
    lines.extend(["-- // far"; 9]);
    lines.push("3- fn last() {}\x1b[2J");
    Checkout {
        title: "api · main".into(),
        authors: vec![agent("Lint"), agent("Docs"), someone],
        files: vec![file("src/a.rs", &lines), file("b.md", &["2- Mine"])],
        is_in_git: true,
        turn_started: Some(Time::from_secs(3)),
        question: None,
    }
}

impl Reviewing {
    fn of(checkout: Checkout) -> Self {
        let (updates, inbox) = mpsc::channel();
        let (outbox, intents) = mpsc::channel();
        let on_intent = Box::new(move |intent| outbox.send(intent).unwrap());
        let mut rig = Rig::of([reply("Working")]);
        rig.size = (70, 26);
        let link = Link { opening: Opening::default(), updates: inbox, on_intent };
        rig.pages.update(subagents_viewer::Update::Review(link));
        let mut reviewing = Self { rig, updates, intents };
        reviewing.show(checkout);
        reviewing
    }

    fn show(&mut self, checkout: Checkout) {
        self.update(Update::Checkout(Box::new(checkout)));
    }

    fn update(&mut self, update: Update) {
        self.updates.send(update).unwrap();
        self.rig.draw();
    }

    /// Quick keys after a pause.
    fn keys(&mut self, keys: &str) {
        self.rig.pause();
        self.rig.burst(keys);
    }

    /// The intents since the last call, apart from what is only to be kept.
    fn acts(&self) -> Vec<Intent> {
        let intents = self.intents.try_iter();
        intents.filter(|intent| !matches!(intent, Intent::Seen(_) | Intent::Keep(_))).collect()
    }

    /// The keys of the edits that were to be staged.
    fn staged(&self) -> Vec<String> {
        let picks = self.acts().into_iter().flat_map(|intent| match intent {
            Intent::Stage(picks) => picks,
            other => panic!("{other:?}"),
        });
        picks.flat_map(|pick| pick.edits).collect()
    }

    fn line(&mut self, text: &str) -> String {
        let (_, row) = self.rig.locate(text);
        self.rig.lines()[usize::from(row)].split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

#[test]
fn authors_are_listed_with_their_tasks_and_one_key_lists_by_file_or_by_turn() {
    let mut review = Reviewing::of(checkout());
    assert_eq!(review.line("✓ Lint"), "▾ [ ] ✓ Lint Task of Lint +2 −1");
    assert!(review.rig.locate("✓ Docs").1 < review.rig.locate("Someone else").1);
    assert!(review.rig.shows("│ Lint has finished.") && review.rig.shows("2 files +4 −1"));
    assert_eq!(review.line("rate limit"), "3 // rate limit Docs");

    review.keys("f");
    assert_eq!(review.line("M src/a.rs"), "[ ] M src/a.rs Lint, Docs +3 −1");
    review.keys("t");
    assert!(review.rig.shows("1 file +1 −0 · this turn") && !review.rig.shows("b.md"));
}

#[test]
fn a_diff_has_syntax_colours_and_marks_the_changed_words_and_hides_nothing() {
    let mut review = Reviewing::of(checkout());
    review.keys("j");
    let (column, row) = review.rig.locate("let session = route");
    let [keyword, changed, same] =
        [0, 4, 14].map(|right| review.rig.draw()[(column + right, row)].clone());
    assert!(matches!(keyword.fg, Color::Indexed(_)));
    assert!(changed.modifier.contains(Modifier::REVERSED));
    assert!(!same.modifier.contains(Modifier::REVERSED));
    assert!(review.rig.shows("+ fn last() {}\\u{1b}[2J"));
}

#[test]
fn keys_and_clicks_stage_an_agent_a_file_or_a_hunk() {
    let mut review = Reviewing::of(checkout());
    review.keys(" ");
    assert_eq!(review.staged(), ["edit 0", "edit 3"]);
    review.keys("j\nl ");
    assert_eq!(review.staged(), ["edit 3"]);
    review.rig.click("[ ] @@ +1 −1");
    assert_eq!(review.staged(), ["edit 0"]);
    review.rig.press(KeyCode::Esc);
    review.rig.click("[ ] ✓ Docs");
    assert_eq!(review.staged(), ["edit 1"]);

    let mut staged = checkout();
    for edit in &mut staged.files[0].edits[..2] {
        edit.staged = Staged::All;
    }
    review.show(staged);
    assert!(review.rig.shows("[~] ✓ Lint") && review.rig.shows("[x] ✓ Docs"));
    review.rig.click("Space unstage");
    assert!(matches!(review.acts()[..], [Intent::Unstage(_)]));
}

#[test]
fn typed_ahead_text_and_a_key_for_a_hunk_that_just_changed_do_nothing() {
    let mut review = Reviewing::of(checkout());
    review.rig.burst("run a test\n");
    review.keys("now run a test\n");
    assert_eq!(review.acts(), []);

    let mut review = Reviewing::of(checkout());
    review.rig.pause();
    let mut changed = checkout();
    changed.files[0].stamp += "later";
    review.show(changed);
    review.rig.burst(" ");
    assert!(review.rig.shows("This changed a moment ago") && review.acts().is_empty());
}

#[test]
fn only_the_proposal_that_was_asked_for_is_confirmed() {
    let mut review = Reviewing::of(checkout());
    review.keys("u\n");
    let [Intent::Propose(act)] = &review.acts()[..] else { panic!() };
    let proposal = |act: Act| Proposal {
        act,
        question: "Undo it?".into(),
        cautions: vec!["It is staged.".into()],
        details: vec!["change src/a.rs".into()],
    };
    review.update(Update::Proposal(proposal(Act::Redo(AgentId::default()))));
    assert!(!review.rig.shows("Undo it?"));
    review.update(Update::Proposal(proposal(act.clone())));
    assert!(review.rig.shows("! It is staged.") && review.rig.shows("change src/a.rs"));
    review.rig.burst("\n");
    assert_eq!(review.acts(), []);
    review.keys("\n");
    assert_eq!(review.acts(), [Intent::Confirm(act.clone())]);
}

#[test]
fn a_hunk_is_seen_once_all_of_it_was_on_the_screen_and_until_it_changes() {
    let long: Vec<_> = (0..30).map(|number| format!("0- line {number}")).collect();
    let with = |lines: &[String]| {
        let lines: Vec<_> = lines.iter().map(String::as_str).collect();
        Checkout { files: vec![file("a.txt", &lines)], ..checkout() }
    };
    let mut review = Reviewing::of(with(&long));
    review.keys("j");
    review.keys("");
    assert_eq!(review.line("M a.txt"), "[ ] M a.txt +30 −0");
    review.rig.press(KeyCode::PageDown);
    review.keys("");
    assert_eq!(review.line("M a.txt"), "[ ] M a.txt +30 −0 ✓");
    review.show(with(&long[1..]));
    assert_eq!(review.line("M a.txt"), "[ ] M a.txt +29 −0");
}

#[test]
fn a_comment_follows_its_line_and_the_cursor_its_hunk() {
    let mut review = Reviewing::of(checkout());
    review.keys("j\nlm");
    review.rig.send(Event::Paste("Why?".into()));
    review.rig.press(KeyCode::Esc);
    let mut moved = checkout();
    let first =
        Line { text: "top\n".into(), added_by: Some(2), removed_by: None, is_in_index: false };
    moved.files[0].lines.insert(0, first);
    review.show(moved);
    assert_eq!(review.rig.locate("└ Why?").1, review.rig.locate("fn last").1 + 1);
    assert!(review.rig.shows("hunk 2 of 2"));

    review.keys("eS");
    let [edit, Intent::Propose(Act::Send(comments))] = &review.acts()[..] else { panic!() };
    assert_eq!(*edit, Intent::Edit { path: "src/a.rs".into(), line: 14 });
    assert_eq!((comments[0].line, comments[0].text.as_str()), (14, "Why?"));
}

#[test]
fn escape_goes_back_to_the_transcript() {
    let mut review = Reviewing::of(checkout());
    review.rig.press(KeyCode::Esc);
    assert!(review.rig.shows("Working") && review.rig.intents.is_empty());
}

#[test]
fn any_keys_at_any_size_and_any_update_draw() {
    let keys: Vec<_> = "jjjkkllhgGJK[]ft\n\n\n ?meuUaSrR".chars().collect();
    let mut seed = 1_usize;
    let mut next = |count: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) % count
    };
    let mut review = Reviewing::of(checkout());
    for _ in 0..3000 {
        match next(12) {
            0 => review.rig.size = ([1, 3, 9, 20, 46, 120][next(6)], [1, 2, 4, 7, 20][next(5)]),
            1 => {
                let mut other = checkout();
                other.files[0].lines.truncate(next(30));
                other.files.truncate(next(6));
                review.show(other);
            }
            2 => review.rig.mouse(MouseEventKind::ScrollDown, (next(60) as u16, next(20) as u16)),
            3 => review.rig.press(KeyCode::Tab),
            4 => review.update(Update::Message("Done".into())),
            _ => review.keys(&keys[next(keys.len())].to_string()),
        }
    }
    review.rig.size = (70, 26);
    assert!(review.rig.shows("Review api · main"));
}
