//! The sidebar's state, and what each input from Zellij or the relay does to it.

mod actions;
mod cursor;
mod dialog_keys;
mod hiding;
mod input;
mod replies;
mod standalone;
mod surroundings;
mod timers;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use subagents_core::id::AgentId;
use subagents_core::text;
use subagents_core::time::Time;
use subagents_core::wire::{List, RelayMessage, Reply, Settings, Shared, Sight, Terminal, Update};

use self::cursor::{Cursor, Direction};
use crate::dialog::Dialog;
use crate::host::{Host, Identity, Job, Key, Pane, PaneId, Point, Tab};
use crate::link::Link;
use crate::outline::{self, Item, Target};
use crate::own_pane::OwnPane;
use crate::paint::{self, Frame};
use crate::swaps::Swaps;
use crate::tree::Tree;
use crate::workspace::Workspace;

/// How long a pane may be missing before it counts as closed. A pane that moves between tabs is
/// briefly in neither.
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
    /// From a host that is its own relay, in place of `Piped` and `Finished`.
    Update(Update),
    Replied(RelayMessage, Reply),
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

/// A message that shows under the list for a while.
pub(crate) struct Notice {
    pub text: String,
    pub until: Time,
    /// It goes once this agent no longer waits.
    pub waiting: Option<AgentId>,
}

/// What the list is narrowed to.
#[derive(Default)]
pub(crate) struct FilterInput {
    pub words: String,
    pub is_typing: bool,
}

#[derive(Default)]
pub struct App {
    pub(crate) is_standalone: bool,
    pub(crate) has_lent_keyboard: bool,
    pub(crate) me: Identity,
    pub(crate) link: Link,
    pub(crate) tree: Tree,
    pub(crate) shared: Shared,
    pub(crate) settings: Settings,
    pub(crate) workspace: Workspace,
    pub(crate) own_pane: OwnPane,
    view_swaps: Swaps,
    /// Why the sidebar cannot work.
    pub(crate) unusable: Option<String>,
    /// The keys that we would bind, but that the user's own configuration uses.
    pub(crate) taken_keys: BTreeSet<String>,
    session: Option<String>,
    visible: bool,

    pub(crate) items: Vec<Item>,
    items_are_stale: bool,
    /// The index of the first item on the screen.
    pub(crate) top: usize,
    pub(crate) cursor: Option<Cursor>,
    /// The next paint must have this on the screen.
    pub(crate) revealing: Option<Target>,
    pub(crate) filter: Option<FilterInput>,
    /// The indexes of the items that wait, or are collapsed over an agent that does.
    pub(crate) waiting_items: Vec<usize>,
    pub(crate) hover: Option<Point>,
    pub(crate) dialog: Option<Dialog>,
    pub(crate) dialog_top: usize,
    pub(crate) dialog_since: Time,
    pub(crate) notice: Option<Notice>,
    pub(crate) frame: Frame,
    /// The focus and the visible main agents, as last sent to the relay.
    sight: Sight,
    /// Where this client's keyboard is. Known only while the sidebar's tab is on its screen.
    keyboard: Option<PaneId>,

    /// The terminals that the relay was last told of.
    terminals: Vec<Terminal>,
    untold_cwds: BTreeMap<u32, String>,
    fit: hiding::Fit,
    /// The `Shared::hide_all` that the sidebar last acted on.
    followed_hide_all: Option<(Time, bool)>,

    /// Keybinds wait here for the next timer. They need replies from Zellij, and those cannot come
    /// while a pipe is being handled.
    commands: Vec<String>,
    /// `adjust_own_pane` waits for the next timer, for the same reason.
    adjustment_due: bool,
    /// When to ask the relay to let this sidebar do the pending swap.
    swap_claim_due: Option<Time>,
    pane_check_due: Option<Time>,
    /// Zellij cannot cancel a timer, so none is set while an earlier timer is still to fire.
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
        (changed && self.is_on_screen()) || self.unusable.is_some()
    }

    fn is_on_screen(&self) -> bool {
        self.visible && !self.own_pane.hidden
    }

    /// Returns whether anything on the screen may have changed.
    fn dispatch(&mut self, input: Input, host: &mut impl Host) -> bool {
        match input {
            Input::Granted => {
                host.set_selectable(false);
                self.link.greet(host);
            }
            Input::Unusable(reason) => self.unusable = Some(reason),
            Input::Tabs(tabs) => {
                let differs = tabs != self.workspace.tabs;
                self.workspace.tabs = tabs;
                return self.follow_workspace(differs, host);
            }
            Input::Panes(panes) => {
                let differs = panes != self.workspace.panes;
                self.workspace.panes = panes;
                return self.follow_workspace(differs, host);
            }
            Input::PaneClosed(pane) => {
                if self.tree.panes_in_use().any(|used| used == pane) {
                    host.tell(RelayMessage::Closed(vec![pane]));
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
                    host.tell(RelayMessage::Named(name));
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
                let Ok(update) = serde_json::from_str(&line) else { return false };
                let Some(update) = self.link.receive(update, host) else { return false };
                return self.apply(update, host);
            }
            Input::Update(update) => return self.apply(update, host),
            Input::Replied(request, reply) => return self.replied(&request, reply, host),
            Input::Command(command) => {
                self.commands.push(command);
                return false;
            }
            Input::Finished { job, status, stdout, stderr } => {
                return self.finished(&job, status, &stdout, &stderr, host);
            }
            Input::Key(key) => self.key(key, host),
            Input::Paste(text) => self.paste(&text),
            Input::Click { line, column } => self.click(Point { line, column }, host),
            Input::Hover { line, column } => return self.hover(Point { line, column }),
            Input::Scroll(lines) => self.scroll(lines),
        }
        true
    }

    pub fn paint(&mut self, rows: usize, columns: usize, host: &mut impl Host) -> &Frame {
        self.note_painted_columns(columns);
        if (self.frame.rows, self.frame.columns) != (rows, columns) {
            self.frame.columns = columns;
            self.mark_items_stale();
        }
        self.rebuild();
        let now = host.now();
        self.notice.take_if(|notice| notice.until <= now);

        self.frame = paint::frame(self, rows, columns, now);

        self.top = self.frame.top;
        self.dialog_top = self.frame.dialog_top;
        self.revealing = None;
        self.tell_sight(self.sight.pane, host);
        self.set_timer(host);
        &self.frame
    }

    pub(crate) fn mark_items_stale(&mut self) {
        self.items_are_stale = true;
    }

    /// Brings the items up to date, with the cursor and the screen staying on the same rows.
    pub(crate) fn rebuild(&mut self) {
        if !std::mem::take(&mut self.items_are_stale) {
            return;
        }
        // A list that is not scrolled stays at its top, whatever comes in above.
        let top_target =
            if self.top > 0 { self.items.get(self.top).and_then(Item::target) } else { None };
        let shown = self.top..self.top + self.frame.items_shown;
        let was_cursor_shown = self.cursor.is_some_and(|cursor| shown.contains(&cursor.index));

        self.items = outline::build(
            &self.tree,
            &self.workspace,
            &self.shared,
            // The host searches the history.
            if self.shared.list == List::History { "" } else { self.filter_words() },
            self.frame.columns,
        );
        self.waiting_items = outline::waiting(&self.items, &self.tree, &self.shared);

        if let Some(index) = top_target.and_then(|target| self.index_of(target)) {
            self.top = index;
        }
        if let Some(Cursor { index, target }) = self.cursor {
            self.place_cursor(self.index_of(target).unwrap_or(index), Direction::Up);
        }
        self.keep_cursor();
        // Keys act on the cursor's row, so it must not slip off the screen.
        if was_cursor_shown {
            self.reveal_cursor();
        }
    }

    pub(crate) fn index_of(&self, target: Target) -> Option<usize> {
        self.items.iter().position(|item| item.target() == Some(target))
    }

    pub(crate) fn has_open_view(&self, agent: AgentId) -> bool {
        self.shared.views.values().any(|id| *id == agent)
    }

    /// Whether a pane shows a child's view or the review.
    pub(crate) fn is_covered(&self, pane: u32) -> bool {
        self.shared.views.contains_key(&pane) || self.shared.reviews.contains_key(&pane)
    }

    pub(crate) fn say(&mut self, message: &str, now: Time) {
        self.notice = Some(Notice {
            text: text::printable(message),
            until: now + NOTICE_LASTS,
            waiting: None,
        });
    }
}
