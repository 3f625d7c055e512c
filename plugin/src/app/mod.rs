//! The sidebar's state, and what each input from Zellij or the relay does to it.

mod actions;
mod hiding;
mod input;
mod replies;
mod surroundings;
mod timers;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use subagents_core::text;
use subagents_core::time::Time;
use subagents_core::wire::{Request, Settings, Shared, Sight, Terminal};

use crate::dialog::Dialog;
use crate::host::{Host, Identity, Job, Key, Pane, PaneId, Tab};
use crate::link::Link;
use crate::outline::{self, Item, Target};
use crate::own_pane::OwnPane;
use crate::paint::{self, Frame};
use crate::roster::Roster;
use crate::swaps::Swaps;
use crate::workspace::Workspace;

/// A pane on its way to another tab is in none for a moment.
const MISSING_PANE_GRACE: Duration = Duration::from_millis(300);
const NOTICE_LASTS: Duration = Duration::from_secs(6);

pub enum Input {
    Granted,
    /// The sidebar cannot work, for this reason.
    Unusable(String),
    Tabs(Vec<Tab>),
    Panes(Vec<Pane>),
    PaneClosed(u32),
    CwdChanged(u32, String),
    SessionName(String),
    Visible(bool),
    KeybindsReloaded,
    Timer,
    /// A line of the relay's pipe, or its end.
    Piped(Option<String>),
    /// A keybind of ours, by its command's name.
    Command(String),
    Finished {
        job: Job,
        status: Option<i32>,
        stdout: Vec<u8>,
        stderr: String,
    },
    Key(Key),
    Paste(String),
    Click {
        line: usize,
        column: usize,
    },
    Hover {
        line: usize,
        column: usize,
    },
    Scroll(isize),
}

#[derive(Default)]
pub struct App {
    pub(crate) me: Identity,
    pub(crate) link: Link,
    pub(crate) roster: Roster,
    pub(crate) shared: Shared,
    pub(crate) settings: Settings,
    pub(crate) workspace: Workspace,
    pub(crate) own_pane: OwnPane,
    swaps: Swaps,
    pub(crate) unusable: Option<String>,
    pub(crate) taken_keys: BTreeSet<String>,
    session: Option<String>,
    visible: bool,

    pub(crate) items: Vec<Item>,
    reshaped: bool,
    /// The index of the first item on the screen.
    pub(crate) top: usize,
    /// The cursor's item, by index too so that it stays near when its row leaves.
    pub(crate) cursor: Option<(usize, Target)>,
    /// The next paint must have the cursor on the screen.
    pub(crate) revealing: bool,
    /// What the list is narrowed to, and whether that is still being typed.
    pub(crate) filter: Option<(String, bool)>,
    /// The items that wait, or are collapsed over one that does.
    pub(crate) waiting_items: Vec<usize>,
    pub(crate) hover: Option<(usize, usize)>,
    pub(crate) dialog: Option<Dialog>,
    pub(crate) dialog_top: usize,
    pub(crate) dialog_since: Time,
    pub(crate) notice: Option<(String, Time)>,
    pub(crate) frame: Frame,
    sight: Sight,
    /// Where this client's keyboard is. Known only while the sidebar's tab is on its screen.
    keyboard: Option<PaneId>,

    /// As last told to the relay.
    terminals: Vec<Terminal>,
    untold_cwds: BTreeMap<u32, String>,
    compact: bool,
    followed_hide_all: Option<(Time, bool)>,

    commands: Vec<String>,
    /// Something that a pipe said calls for replies from Zellij.
    room_check_due: bool,
    claim_due: Option<Time>,
    pane_check_due: Option<Time>,
    /// Zellij cannot cancel a timer, so none is set while an earlier one is still to fire.
    timers: BTreeSet<Time>,
}

impl App {
    pub fn new(me: Identity) -> Self {
        Self { me, ..Self::default() }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Returns whether to paint.
    pub fn handle(&mut self, input: Input, host: &mut impl Host) -> bool {
        let changed = self.dispatch(input, host);
        self.set_timer(host);
        changed && self.visible && !self.own_pane.hidden || self.unusable.is_some()
    }

    fn dispatch(&mut self, input: Input, host: &mut impl Host) -> bool {
        match input {
            Input::Granted => {
                host.set_selectable(false);
                self.link.greet(host);
            }
            Input::Unusable(reason) => self.unusable = Some(reason),
            Input::Tabs(tabs) => {
                let differs =
                    std::mem::replace(&mut self.workspace.tabs, tabs) != self.workspace.tabs;
                return self.follow_workspace(differs, host);
            }
            Input::Panes(panes) => {
                let differs =
                    std::mem::replace(&mut self.workspace.panes, panes) != self.workspace.panes;
                return self.follow_workspace(differs, host);
            }
            Input::PaneClosed(pane) => {
                if self.roster.panes_in_use().any(|used| used == pane) {
                    host.run(Job::Tell(Request::Closed(vec![pane])));
                }
                self.close_if_alone(host);
                return false;
            }
            Input::CwdChanged(pane, cwd) => {
                self.untold_cwds.insert(pane, cwd);
                self.tell_terminals(host);
                return false;
            }
            Input::SessionName(name) => {
                if self.session.replace(name.clone()).is_some_and(|old| old != name) {
                    host.run(Job::Tell(Request::Named(name)));
                }
            }
            Input::Visible(visible) => self.set_visible(visible, host),
            Input::KeybindsReloaded => self.bind_keys(host),
            Input::Timer => return self.tick(host),
            Input::Piped(None) => {
                self.link.start_relay(host);
                return false;
            }
            Input::Piped(Some(line)) => {
                let update = serde_json::from_str(&line).ok();
                let update = update.and_then(|update| self.link.receive(update, host));
                return update.is_some_and(|update| self.apply(update, host));
            }
            Input::Command(command) => {
                // It needs replies from Zellij, which cannot come while a pipe is handled.
                self.commands.push(command);
                return false;
            }
            Input::Finished { job, status, stdout, stderr } => {
                return self.finished(&job, status, &stdout, &stderr, host);
            }
            Input::Key(key) => self.key(key, host),
            Input::Paste(text) => self.paste(&text),
            Input::Click { line, column } => self.click(line, column, host),
            Input::Hover { line, column } => return self.hover(line, column),
            Input::Scroll(lines) => self.scroll(lines),
        }
        true
    }

    pub fn paint(&mut self, rows: usize, columns: usize, host: &mut impl Host) -> &Frame {
        self.reshaped |= std::mem::replace(&mut self.frame.columns, columns) != columns;
        self.rebuild();
        let now = host.now();
        self.notice.take_if(|(_, until)| *until <= now);
        self.frame = paint::frame(self, rows, columns, now);
        (self.top, self.dialog_top, self.revealing) =
            (self.frame.top, self.frame.dialog_top, false);
        self.tell_sight(self.sight.pane, host);
        self.set_timer(host);
        &self.frame
    }

    pub(crate) fn reshape(&mut self) {
        self.reshaped = true;
    }

    /// Brings the items up to date, with the cursor and the screen staying on the same rows.
    pub(crate) fn rebuild(&mut self) {
        if !std::mem::take(&mut self.reshaped) {
            return;
        }
        let anchor = self.items.get(self.top).and_then(Item::target).filter(|_| self.top > 0);
        let filter = self.filter.as_ref().map_or("", |(words, _)| words);
        self.items =
            outline::build(&self.roster, &self.workspace, &self.shared, filter, self.frame.columns);
        self.waiting_items = outline::waiting(&self.items, &self.roster, &self.shared);
        self.top = anchor.and_then(|target| self.index_of(target)).unwrap_or(self.top);
        if let Some((index, target)) = self.cursor {
            self.place_cursor(self.index_of(target).unwrap_or(index), -1);
        }
    }

    pub(crate) fn index_of(&self, target: Target) -> Option<usize> {
        self.items.iter().position(|item| item.target() == Some(target))
    }

    pub(crate) fn say(&mut self, message: &str, now: Time) {
        self.notice = Some((text::printable(message), now + NOTICE_LASTS));
    }
}
