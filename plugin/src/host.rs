//! What the sidebar needs of Zellij, or of a terminal, in its own terms.

use std::time::Duration;

use subagents_core::id::AgentId;
use subagents_core::time::Time;
use subagents_core::wire::RelayMessage;

/// Calls marked "waits" await Zellij's reply, and must not be made while handling a pipe. A host
/// that has no panes of Zellij's leaves the calls about them as they are.
pub trait Host {
    fn now(&self) -> Time;
    /// Asks for an `Input::Timer`.
    fn set_timer(&mut self, after: Duration);
    /// Runs the bridge; the outcome comes back as `Input::Finished`.
    fn run(&mut self, job: Job);
    /// Whether the user's own configuration has a use for this key.
    fn is_bound(&self, _key: &str) -> bool {
        false
    }
    /// Binds each key to a command, for this client.
    fn bind(&mut self, _keys: &[(&str, &str)]) {}

    /// Where this client's keyboard is. Waits.
    fn focused(&mut self) -> Option<Focused> {
        None
    }
    /// Zellij does not find a pane that is linked behind a viewer. Waits.
    fn pane(&mut self, _id: u32) -> Option<Pane> {
        None
    }
    /// Whether the pane's process is known to have ended. Waits.
    fn has_ended(&mut self, _pane: u32) -> bool {
        false
    }
    /// Waits.
    fn pid(&mut self, _pane: u32) -> Option<u32> {
        None
    }
    /// Waits.
    fn cwd(&mut self, _pane: u32) -> Option<String> {
        None
    }
    /// Whether a tab, by id, has no terminal left. Waits.
    fn is_tab_empty(&mut self, _tab: usize) -> bool {
        false
    }

    fn focus(&mut self, _pane: PaneId) {}
    fn go_to_tab(&mut self, _position: usize) {}
    fn switch_session(&mut self, _name: &str, _pane: u32) {}
    fn set_selectable(&mut self, _selectable: bool) {}
    /// Waits.
    fn own_visibility(&mut self) -> Visibility {
        Visibility::Unknown
    }
    fn hide_self(&mut self) {}
    /// Puts the sidebar back in its place in the tab's layout. Its tab must be on the screen.
    fn show_self(&mut self) {}
    /// Brings the sidebar back anywhere in its tab, so that Zellij tells it of that tab again.
    fn wake_self(&mut self) {}
    fn close_self(&mut self) {}
    /// Zellij does not announce a width that a plugin has changed. Waits.
    fn own_columns(&mut self) -> Option<usize> {
        None
    }
    /// Moves the inner edge of a sidebar that stands at `side` by one of Zellij's steps.
    fn resize_self(&mut self, _resize: Resize, _side: Side) {}
    /// Makes the sidebar cover its whole tab, or stop covering it. No pane moves. Waits.
    fn set_fullscreen(&mut self, _on: bool) {}
    fn toggle_fullscreen(&mut self, _pane: PaneId) {}
    /// A tab as it is now, which the last report may not be.
    fn tab(&mut self, _id: usize) -> Option<Tab> {
        None
    }
    /// Resumes an agent in a new pane, or in the place of the pane `exited`. Waits.
    fn resume(&mut self, _agent: AgentId, _exited: Option<u32>) {}

    /// Opens a viewer where `pane` is, and gives it `title`. Waits.
    fn open_viewer(&mut self, _pane: u32, _title: &str, _cwd: Option<&str>) -> Option<u32> {
        None
    }
    /// Puts `with` where `pane` is. `replaced` says what becomes of `pane`.
    fn replace(&mut self, _pane: u32, _with: u32, _replaced: Replaced) {}
    /// Puts a hidden pane over the focused pane, which comes back when the cover closes.
    fn cover_focused(&mut self, _with: u32) {}
    fn reveal(&mut self, _pane: u32, _layer: Layer) {}
    fn close(&mut self, _pane: u32) {}

    /// Sends a request to the relay. The reply comes back as `Input::Finished`.
    fn tell(&mut self, request: RelayMessage) {
        self.run(Job::Tell(request));
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Focused {
    pub tab_id: usize,
    pub pane: PaneId,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Visibility {
    Shown,
    Hidden,
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resize {
    Wider,
    Narrower,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Replaced {
    Close,
    /// The pane lives on out of sight, linked to no other pane.
    Park,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layer {
    Tiled,
    Floating,
}

/// A cell of the screen. Points sort in reading order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    pub line: usize,
    pub column: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Job {
    /// Runs the relay, until it ends.
    Relay,
    Tell(RelayMessage),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PaneId {
    Terminal(u32),
    Plugin(u32),
}

impl PaneId {
    pub fn terminal(self) -> Option<u32> {
        match self {
            Self::Terminal(id) => Some(id),
            Self::Plugin(_) => None,
        }
    }
}

/// Which instance of the plugin this is. Zellij runs an instance for each sidebar pane and client.
#[derive(Debug, Clone, Copy, Default)]
pub struct Identity {
    pub plugin: u32,
    pub client: u16,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Pane {
    pub id: PaneId,
    /// The position of its tab.
    pub tab: usize,
    pub title: String,
    /// A person, or the pane's program, chose the title.
    pub titled: bool,
    pub focused: bool,
    pub floating: bool,
    /// Behind a viewer, or a closed member of a stack.
    pub hidden: bool,
    pub selectable: bool,
    pub exited: bool,
    /// For a viewer, the pane whose place it has taken.
    pub views: Option<u32>,
    pub top_left: Point,
}

impl Pane {
    pub fn terminal(&self) -> Option<u32> {
        self.id.terminal()
    }

    pub fn layer(&self) -> Layer {
        if self.floating { Layer::Floating } else { Layer::Tiled }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Tab {
    pub id: usize,
    pub position: usize,
    pub name: String,
    pub active: bool,
    pub floats_shown: bool,
    pub other_clients: Vec<u16>,
    /// The width of the terminal.
    pub columns: usize,
    /// A person has resized, split or stacked the tab's panes.
    pub arranged_by_hand: bool,
    /// One of the swap layouts has arranged the tab's panes.
    pub swapped: bool,
    /// One pane covers the others.
    pub fullscreen: bool,
}

impl Tab {
    /// Each client in a tab has its own sidebar. Only the lowest client's sidebar moves panes.
    pub fn is_led_by(&self, client: u16) -> bool {
        self.other_clients.iter().all(|other| *other > client)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Key {
    Char(char),
    Up,
    Down,
    Left,
    Right,
    PageUp,
    PageDown,
    Home,
    End,
    Enter,
    Escape,
    Tab,
    Backspace,
}
