//! The sidebar's state, and what each input from Zellij or the relay does to it.

use std::collections::BTreeSet;
use std::time::Duration;

use subagents_core::text;
use subagents_core::time::Time;
use subagents_core::wire::{self, Reply, Request, Settings, Shared, Sight, Update};

use crate::dialog::Dialog;
use crate::dock::Dock;
use crate::host::{Errand, Host, Identity, Key, Pane, Tab};
use crate::link::Link;
use crate::outline::{self, Item, Target};
use crate::paint::{self, Frame};
use crate::roster::Roster;
use crate::stage::Stage;
use crate::workspace::Workspace;

/// A pane on its way to another tab is in none for a moment.
const MISSING_PANE_GRACE: Duration = Duration::from_millis(300);
/// A sidebar that nobody sees lets those on the screen claim a chore first.
const UNSEEN_CLAIM_DELAY: Duration = Duration::from_millis(200);
const NOTICE_LASTS: Duration = Duration::from_secs(6);

pub enum Input {
    Granted,
    /// The sidebar cannot work, for this reason.
    Unusable(String),
    Tabs(Vec<Tab>),
    Panes(Vec<Pane>),
    PaneClosed(u32),
    SessionName(String),
    Visible(bool),
    KeybindsReloaded,
    Timer,
    /// A line of the relay's pipe, or its end.
    Piped(Option<String>),
    /// A keybind of ours, by its command's name.
    Command(String),
    Finished {
        errand: Errand,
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
    pub(crate) dock: Dock,
    stage: Stage,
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
    pub(crate) hover: Option<(usize, usize)>,
    pub(crate) dialog: Option<Dialog>,
    pub(crate) dialog_top: usize,
    pub(crate) dialog_since: Time,
    pub(crate) notice: Option<(String, Time)>,
    pub(crate) frame: Frame,
    sight: Sight,

    commands: Vec<String>,
    claim_due: Option<Time>,
    census_due: Option<Time>,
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
        changed && self.visible && !self.dock.hidden || self.unusable.is_some()
    }

    fn dispatch(&mut self, input: Input, host: &mut impl Host) -> bool {
        match input {
            Input::Granted => {
                host.set_selectable(false);
                self.link.greet(host);
            }
            Input::Unusable(reason) => self.unusable = Some(reason),
            Input::Tabs(tabs) => {
                self.workspace.tabs = tabs;
                self.follow_workspace(host);
            }
            Input::Panes(panes) => {
                self.workspace.panes = panes;
                self.follow_workspace(host);
            }
            Input::PaneClosed(pane) => {
                if self.roster.panes_in_use().any(|used| used == pane) {
                    host.run(Errand::Tell(Request::Closed(vec![pane])));
                }
                return false;
            }
            Input::SessionName(name) => {
                if self.session.replace(name.clone()).is_some_and(|old| old != name) {
                    host.run(Errand::Tell(Request::Named(name)));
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
            Input::Finished { errand, status, stdout, stderr } => {
                self.finished(&errand, status, &stdout, &stderr, host);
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
        self.rebuild();
        let now = host.now();
        self.notice.take_if(|(_, until)| *until <= now);
        self.frame = paint::frame(self, rows, columns, now);
        (self.top, self.dialog_top) = (self.frame.top, self.frame.dialog_top);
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
        self.items = outline::build(&self.roster, &self.workspace, &self.shared);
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

    /// Returns whether anything on the screen changed.
    fn apply(&mut self, update: Update, host: &mut impl Host) -> bool {
        let on_screen = update.rows.iter().any(|row| self.frame.agents.contains(&row.id));
        self.reshaped |= self.roster.apply(update.rows, &update.gone);
        if let Some(shared) = update.shared {
            if shared.chore.is_some() && shared.chore != self.shared.chore {
                match self.visible {
                    true => host.run(Errand::Tell(Request::Claim)),
                    false => self.claim_due = Some(host.now() + UNSEEN_CLAIM_DELAY),
                }
            }
            (self.shared, self.reshaped) = (shared, true);
        }
        self.close_outdated_dialog();
        on_screen || self.reshaped
    }

    fn finished(
        &mut self,
        errand: &Errand,
        status: Option<i32>,
        stdout: &[u8],
        stderr: &str,
        host: &mut impl Host,
    ) {
        let Errand::Tell(request) = errand else {
            return self.link.relay_ended(status == Some(0), stderr, host);
        };
        match serde_json::from_slice(stdout) {
            Ok(Reply::Welcome { version, state, settings }) => {
                self.welcome(version, state, settings, host);
            }
            Ok(Reply::Chore(chore)) => self.stage.perform(chore, &self.workspace, host),
            Ok(Reply::Request { id, key, text }) => {
                self.open(Dialog::Request { id, key, text }, host);
            }
            Ok(Reply::Refused(why)) if *request == Request::Hello => {
                self.link.greeting_failed(false, &why, host);
            }
            Ok(Reply::Refused(message) | Reply::Done(Some(message))) => {
                self.say(&message, host.now());
            }
            Ok(Reply::Done(None) | Reply::Show(_)) => {}
            Err(_) if *request == Request::Hello => {
                self.link.greeting_failed(status == Some(wire::NO_RELAY.into()), stderr, host);
            }
            Err(_) => self.link.greet(host),
        }
    }

    fn welcome(&mut self, version: u32, state: Update, settings: Settings, host: &mut impl Host) {
        if version != wire::VERSION {
            self.unusable =
                Some("The bridge was upgraded. Start a new session to get its sidebar.".into());
        }
        (self.roster, self.settings, self.sight) = (Roster::default(), settings, Sight::default());
        let held = self.link.welcome(&state, host);
        for update in [state].into_iter().chain(held) {
            self.apply(update, host);
        }
        if let Some(name) = self.session.clone().filter(|_| self.visible) {
            host.run(Errand::Tell(Request::Named(name)));
        }
        self.bind_keys(host);
        self.census_due = Some(host.now() + MISSING_PANE_GRACE).filter(|_| self.visible);
        self.tell_focus(host);
    }

    fn set_visible(&mut self, visible: bool, host: &mut impl Host) {
        if std::mem::replace(&mut self.visible, visible) == visible {
            return;
        }
        self.hover = None;
        if visible {
            // A client that attaches again starts from the keybinds in its files.
            self.bind_keys(host);
        } else {
            self.dock.focus_left(host);
            (self.cursor, self.dialog) = (None, None);
            self.tell_sight(None, host);
        }
    }

    fn bind_keys(&mut self, host: &mut impl Host) {
        self.taken_keys =
            self.settings.keys.values().filter(|key| host.is_bound(key)).cloned().collect();
        let free = self.settings.keys.iter().filter(|(_, key)| !self.taken_keys.contains(*key));
        let keys: Vec<_> = free.map(|(command, key)| (key.as_str(), command.as_str())).collect();
        if self.visible && !keys.is_empty() {
            host.bind(&keys);
        }
    }

    fn follow_workspace(&mut self, host: &mut impl Host) {
        // Only the sidebar of a client's own tab is told about panes and tabs.
        self.set_visible(true, host);
        self.reshaped = true;
        let workspace = &mut self.workspace;
        let own_position = workspace.own_pane(self.me).map(|pane| pane.tab);
        let Some(tab) = workspace.active_tab().filter(|tab| Some(tab.position) == own_position)
        else {
            return;
        };
        workspace.own_tab = Some(tab.id);
        let focus = workspace.sole_focus().or_else(|| host.focused().map(|(_, pane)| pane));
        let active = focus.and_then(|pane| workspace.behind(pane)).or(workspace.active);
        let moved = std::mem::replace(&mut workspace.active, active) != active;

        self.dock.follow(self.me, focus, &self.workspace, host);
        if !self.dock.focused {
            self.cursor = None;
            self.dialog.take_if(|dialog| matches!(dialog, Dialog::Steer { .. }));
        }
        let holding = self.stage.guard(self.me, &self.workspace, host);
        self.dock.hold_tab(holding, host);
        if self.roster.panes_in_use().any(|pane| self.workspace.terminal(pane).is_none()) {
            self.census_due.get_or_insert(host.now() + MISSING_PANE_GRACE);
        }
        if moved {
            self.reveal_active_pane();
        }
        if moved || self.sight.pane.is_none() {
            self.tell_focus(host);
        }
    }

    fn tell_focus(&mut self, host: &mut impl Host) {
        let pane = self.workspace.active.filter(|_| self.visible && self.settings.track_focus);
        let pane = pane.and_then(|pane| Some((pane, host.pid(pane)?)));
        self.tell_sight(pane, host);
    }

    /// The relay sends fewer updates about rows that nobody sees.
    fn tell_sight(&mut self, pane: Option<(u32, u32)>, host: &mut impl Host) {
        let mains = self.frame.mains.clone().filter(|_| self.visible);
        let sight =
            Sight { visible: self.visible && (pane.is_some() || mains.is_some()), pane, mains };
        if self.sight != sight {
            self.sight = sight.clone();
            let Identity { client, plugin } = self.me;
            host.run(Errand::Tell(Request::Looking { client, plugin, sight }));
        }
    }

    fn tick(&mut self, host: &mut impl Host) -> bool {
        let now = host.now();
        // Timers fire in order, so this one was the earliest.
        self.timers.pop_first();
        // A timer can fire a hair early, and the clock can be set back.
        let is_due =
            |at: &mut Time| *at <= now + Duration::from_millis(5) || at.since(now).as_secs() > 60;
        if self.link.due.take_if(is_due).is_some() {
            self.link.greet(host);
        }
        if self.claim_due.take_if(is_due).is_some() && self.shared.chore.is_some() {
            host.run(Errand::Tell(Request::Claim));
        }
        if self.census_due.take_if(is_due).is_some() {
            let missing =
                self.roster.panes_in_use().filter(|pane| self.workspace.terminal(*pane).is_none());
            let closed: Vec<_> = missing.filter(|pane| host.has_ended(*pane)).collect();
            if !closed.is_empty() {
                host.run(Errand::Tell(Request::Closed(closed)));
            }
        }
        let commands = std::mem::take(&mut self.commands);
        commands.iter().for_each(|command| self.command(command, host));
        !commands.is_empty() || self.frame.stale_at.take_if(is_due).is_some()
    }

    /// With nothing on the screen that ages, no timer is set at all.
    fn set_timer(&mut self, host: &mut impl Host) {
        let repaint = self.frame.stale_at.filter(|_| self.visible && !self.dock.hidden);
        let at_once = (!self.commands.is_empty()).then(Time::default);
        let next = [self.link.due, self.claim_due, self.census_due, repaint, at_once]
            .into_iter()
            .flatten()
            .min();
        if let Some(next) = next.filter(|next| self.timers.first().is_none_or(|set| next < set)) {
            self.timers.insert(next);
            host.set_timer(next.since(host.now()));
        }
    }
}
