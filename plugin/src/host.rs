//! What the sidebar needs of Zellij, in its own terms.

use std::time::Duration;

use subagents_core::id::AgentId;
use subagents_core::time::Time;
use subagents_core::wire::Request;

/// Calls marked "waits" await Zellij's reply, and must not be made while handling a pipe.
pub trait Host {
    fn now(&self) -> Time;
    /// Asks for an `Input::Timer`.
    fn set_timer(&mut self, after: Duration);
    /// Runs the bridge; the outcome comes back as `Input::Finished`.
    fn run(&mut self, job: Job);
    /// Whether the user's own configuration has a use for this key.
    fn is_bound(&self, key: &str) -> bool;
    /// Binds each key to a command, for this client.
    fn bind(&mut self, keys: &[(&str, &str)]);

    /// This client's tab, by id, and its focused pane. Waits.
    fn focused(&mut self) -> Option<(usize, PaneId)>;
    /// Zellij does not find a pane that is linked behind a viewer. Waits.
    fn pane(&mut self, id: u32) -> Option<Pane>;
    /// Whether the pane's process is known to have ended. Waits.
    fn has_ended(&mut self, pane: u32) -> bool;
    /// Waits.
    fn pid(&mut self, pane: u32) -> Option<u32>;
    /// Waits.
    fn cwd(&mut self, _pane: u32) -> Option<String> {
        None
    }
    /// Whether a tab, by id, has no terminal left. Waits.
    fn is_empty(&mut self, _tab: usize) -> bool {
        false
    }

    fn focus(&mut self, pane: PaneId);
    fn go_to_tab(&mut self, position: usize);
    fn switch_session(&mut self, name: &str, pane: u32);
    fn set_selectable(&mut self, selectable: bool);
    /// Whether the sidebar is hidden, if that can be told. Waits.
    fn is_hidden(&mut self) -> Option<bool> {
        None
    }
    fn hide_self(&mut self);
    /// Puts the sidebar back in its place in the tab's layout. Its tab must be on the screen.
    fn show_self(&mut self);
    /// Brings it back anywhere in its tab, where it is told of that tab again.
    fn wake_self(&mut self) {}
    fn close_self(&mut self);
    /// Zellij does not announce a width that a plugin has changed. Waits.
    fn own_columns(&mut self) -> Option<usize> {
        None
    }
    /// Moves its inner edge by one of Zellij's steps.
    fn resize_self(&mut self, _wider: bool, _at_left: bool) {}
    /// Has it cover its whole tab, or no longer. No pane moves. Waits.
    fn set_fullscreen(&mut self, _on: bool) {}
    /// Resumes an agent in a new pane, or in the place of `dead`. Waits.
    fn resume(&mut self, _agent: AgentId, _dead: Option<u32>) {}

    /// Opens a viewer where `pane` is, and gives it `title`. Waits.
    fn open_viewer(&mut self, pane: u32, title: &str, cwd: Option<&str>) -> Option<u32>;
    /// Puts `with` where `pane` is, and closes `pane` unless `keep`.
    fn replace(&mut self, pane: u32, with: u32, keep: bool);
    /// Puts a hidden pane over the focused one, which comes back when it closes.
    fn cover_focused(&mut self, with: u32);
    fn reveal(&mut self, pane: u32, floating: bool);
    fn close(&mut self, pane: u32);
}

#[derive(Debug, Clone, PartialEq)]
pub enum Job {
    /// Runs the relay, until it ends.
    Relay,
    Tell(Request),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PaneId {
    Terminal(u32),
    Plugin(u32),
}

/// Who this instance is. There is one for each sidebar pane and client.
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
    /// A person or its program gave it the title.
    pub titled: bool,
    pub focused: bool,
    pub floating: bool,
    /// Behind a viewer, or a closed member of a stack.
    pub hidden: bool,
    pub selectable: bool,
    pub exited: bool,
    /// It is a viewer, in the place of this pane.
    pub views: Option<u32>,
    /// The row and the column of its top left corner.
    pub corner: (usize, usize),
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
    /// A person has resized, split or stacked its panes.
    pub arranged_by_hand: bool,
    /// One of the swap layouts has arranged them.
    pub swapped: bool,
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
