//! A sidebar whose host records what it is asked.

use std::time::Duration;

use subagents_core::id::AgentId;
use subagents_core::time::Time;
use subagents_core::tree::Asked;
use subagents_core::wire::{self, Place, RelayMessage, Reply, Row, Settings, Shared, Update};
use subagents_plugin::host::{
    Focused, Host, Identity, Job, Key, Layer, Pane, PaneId, Point, Replaced, Resize, Side, Tab,
    Visibility,
};
use subagents_plugin::{App, Input};

pub const NOW: Time = Time(1_000_000_000);

#[derive(Default)]
pub struct Fake {
    pub elapsed: Duration,
    pub jobs: Vec<Job>,
    pub timers: Vec<Duration>,
    /// Every call that would change Zellij.
    pub calls: Vec<String>,
}

macro_rules! recorded {
    ($($name:ident($($argument:ident: $kind:ty),*);)*) => {$(
        fn $name(&mut self, $($argument: $kind),*) {
            self.calls.push(format!("{}{:?}", stringify!($name), ($($argument,)*)));
        }
    )*};
}

impl Host for Fake {
    fn now(&self) -> Time {
        NOW + self.elapsed
    }
    fn set_timer(&mut self, after: Duration) {
        self.timers.push(after);
    }
    fn run(&mut self, job: Job) {
        self.jobs.push(job);
    }
    fn is_bound(&self, key: &str) -> bool {
        key == "Alt t"
    }
    fn focused(&mut self) -> Option<Focused> {
        Some(Focused { tab_id: 0, pane: PaneId::Terminal(0) })
    }
    fn pane(&mut self, id: u32) -> Option<Pane> {
        Some(pane(PaneId::Terminal(id)))
    }
    fn has_ended(&mut self, _: u32) -> bool {
        false
    }
    fn pid(&mut self, _: u32) -> Option<u32> {
        None
    }
    fn open_viewer(&mut self, _: u32, _: &str, _: Option<&str>) -> Option<u32> {
        None
    }
    fn cwd(&mut self, _: u32) -> Option<String> {
        None
    }
    fn is_tab_empty(&mut self, _: usize) -> bool {
        false
    }
    fn own_visibility(&mut self) -> Visibility {
        Visibility::Unknown
    }
    fn own_columns(&mut self) -> Option<usize> {
        None
    }
    recorded! {
        bind(keys: &[(&str, &str)]);
        focus(pane: PaneId);
        go_to_tab(position: usize);
        switch_session(name: &str, pane: u32);
        set_selectable(selectable: bool);
        hide_self();
        show_self();
        wake_self();
        close_self();
        resize_self(resize: Resize, side: Side);
        set_fullscreen(on: bool);
        resume(agent: AgentId, exited: Option<u32>);
        replace(pane: u32, with: u32, replaced: Replaced);
        cover_focused(with: u32);
        reveal(pane: u32, layer: Layer);
        close(pane: u32);
    }
}

pub fn pane(id: PaneId) -> Pane {
    Pane {
        id,
        tab: 0,
        title: "zsh".into(),
        titled: true,
        focused: id == PaneId::Terminal(0),
        floating: false,
        hidden: false,
        selectable: true,
        exited: false,
        views: None,
        top_left: Point { line: 1, column: if id == PaneId::Plugin(0) { 0 } else { 34 } },
    }
}

pub fn id(number: usize) -> AgentId {
    format!("{number:012}").parse().unwrap()
}

/// Number 0 is the main agent of pane 0. Each began a second after the one before.
pub fn row(number: usize, parent: usize, name: &str) -> Row {
    let place = Place { pane: Some(0), harness: "claude".into(), ..Place::default() };
    Row {
        id: id(number),
        parent: (number > 0).then(|| id(parent)),
        place: (number == 0).then(|| Box::new(place)),
        name: name.into(),
        started_at: NOW - Duration::from_secs(130) + Duration::from_secs(number as u64),
        updated_at: NOW,
        ..Row::default()
    }
}

pub fn asking(row: Row, key: &str, text: &str) -> Row {
    let question =
        Asked { key: key.into(), text: text.into(), answerable: true, at: NOW, ..Asked::default() };
    Row { state: subagents_core::tree::State::Waiting, question: Some(Box::new(question)), ..row }
}

pub struct Sidebar {
    pub app: App,
    pub host: Fake,
    /// In rows and columns.
    pub size: (usize, usize),
    seq: u64,
}

impl Sidebar {
    pub fn with(rows: Vec<Row>, ascii: bool) -> Self {
        let mut sidebar = Self {
            app: App::new(Identity::default()),
            host: Fake::default(),
            size: (22, 34),
            seq: 0,
        };
        sidebar.give(Input::Granted);
        sidebar.give(Input::Tabs(vec![Tab { name: "api".into(), active: true, ..Tab::default() }]));
        sidebar.give(Input::Panes(
            [PaneId::Plugin(0), PaneId::Terminal(0), PaneId::Terminal(1)].map(pane).into(),
        ));
        let keys = [("focus", "Alt a"), ("toggle", "Alt t")]
            .map(|(command, key)| (command.into(), key.into()));
        let settings =
            Settings { ascii, silent_after_secs: 30, keys: keys.into(), ..Settings::default() };
        let state = Update { token: "secret".into(), rows, ..Update::default() };
        sidebar.reply(
            RelayMessage::Hello,
            &Reply::Welcome { version: wire::VERSION, state, settings },
        );
        sidebar.pass(1);
        sidebar.host.jobs.clear();
        sidebar.host.timers.clear();
        sidebar
    }

    /// Returns whether the sidebar would paint.
    pub fn give(&mut self, input: Input) -> bool {
        self.app.handle(input, &mut self.host)
    }

    pub fn reply(&mut self, to: RelayMessage, reply: &Reply) {
        let stdout = serde_json::to_vec(reply).unwrap();
        self.give(Input::Finished {
            job: Job::Tell(to),
            status: Some(0),
            stdout,
            stderr: String::new(),
        });
    }

    pub fn pipe(&mut self, update: &Update) -> bool {
        self.give(Input::Piped(Some(serde_json::to_string(update).unwrap())))
    }

    pub fn update(&mut self, rows: Vec<Row>) -> bool {
        self.seq += 1;
        self.pipe(&Update { token: "secret".into(), seq: self.seq, rows, ..Update::default() })
    }

    pub fn share(&mut self, shared: Shared) {
        self.seq += 1;
        self.pipe(&Update {
            token: "secret".into(),
            seq: self.seq,
            shared: Some(shared),
            ..Update::default()
        });
    }

    pub fn pass(&mut self, seconds: u64) {
        self.host.elapsed += Duration::from_secs(seconds);
        for _ in std::mem::take(&mut self.host.timers) {
            self.give(Input::Timer);
        }
    }

    pub fn command(&mut self, name: &str) {
        self.give(Input::Command(name.into()));
        self.pass(0);
        self.lines();
    }

    pub fn keys(&mut self, typed: &str) {
        for character in typed.chars() {
            let key = if character == '\r' { Key::Enter } else { Key::Char(character) };
            self.give(Input::Key(key));
        }
    }

    pub fn lines(&mut self) -> Vec<String> {
        let frame = self.app.paint(self.size.0, self.size.1, &mut self.host);
        frame.lines.iter().map(|line| line.text().trim_end().to_owned()).collect()
    }

    /// The screen without its empty lines.
    pub fn screen(&mut self) -> String {
        self.lines().into_iter().filter(|line| !line.is_empty()).map(|line| line + "\n").collect()
    }

    /// The line and the column at which `text` first appears.
    pub fn find(&mut self, text: &str) -> (usize, usize) {
        for (index, line) in self.lines().iter().enumerate() {
            if let Some(start) = line.find(text) {
                return (index, line[..start].chars().count());
            }
        }
        panic!("no {text:?} in\n{}", self.screen())
    }

    pub fn click(&mut self, text: &str) {
        let (line, column) = self.find(text);
        self.give(Input::Click { line, column });
    }

    pub fn hover(&mut self, text: &str) {
        let (line, column) = self.find(text);
        self.give(Input::Hover { line, column });
    }

    pub fn told(&mut self) -> Vec<RelayMessage> {
        let told = std::mem::take(&mut self.host.jobs).into_iter();
        told.filter_map(|job| if let Job::Tell(request) = job { Some(request) } else { None })
            .collect()
    }
}
