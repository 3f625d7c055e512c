//! The only code that touches Zellij: the entry points here, its events in `events`, and our
//! calls to it in `calls`.

mod calls;
mod events;
mod exports;

use std::collections::BTreeMap;
use std::time::Duration;

use subagents_core::wire;
use subagents_plugin::host::Identity;
use subagents_plugin::paint::theme::{self, Theme};
use subagents_plugin::{App, Input};
use zellij_tile::prelude::*;

const COMMAND_PREFIX: &str = "zellij-subagents:";
const TELL: &str = "tell";
const GRANTS_ARE_WRITTEN_WITHIN: Duration = Duration::from_millis(30);

#[derive(Default)]
pub struct Plugin {
    app: App,
    zellij: Zellij,
    theme: Option<Theme>,
}

#[derive(Default)]
struct Zellij {
    me: Identity,
    server: u32,
    bridge: String,
    /// People whose usual mode is locked need the keys there too.
    rests_locked: bool,
    /// The keys that the user's own configuration binds.
    bound: Vec<KeyWithModifier>,
}

impl ZellijPlugin for Plugin {
    fn load(&mut self, mut configuration: BTreeMap<String, String>) {
        // On an older Zellij, the first newer call that awaits a reply would hang every pipe.
        let version = get_zellij_version();
        if is_too_old(&version) {
            set_selectable(false);
            let reason = format!("Zellij {version} is too old. The sidebar needs 0.45 or newer.");
            self.app.handle(Input::Unusable(reason), &mut self.zellij);
            return;
        }
        let ids = get_plugin_ids();
        self.zellij.me = Identity { plugin: ids.plugin_id, client: ids.client_id };
        self.zellij.server = ids.zellij_pid;
        self.zellij.bridge =
            configuration.remove("bridge").unwrap_or_else(|| "zellij-subagents".into());
        self.app = App::new(self.zellij.me);
        subscribe(&[
            EventType::PermissionRequestResult,
            EventType::InitialKeybinds,
            EventType::ModeUpdate,
            EventType::TabUpdate,
            EventType::PaneUpdate,
            EventType::PaneClosed,
            EventType::CwdChanged,
            EventType::Visible,
            EventType::BeforeClose,
            EventType::Timer,
            EventType::RunCommandResult,
            EventType::Key,
            EventType::PastedText,
            EventType::Mouse,
        ]);
        ask_for_permissions();
    }

    fn update(&mut self, event: Event) -> bool {
        self.translate(event).is_some_and(|input| self.app.handle(input, &mut self.zellij))
    }

    fn pipe(&mut self, message: PipeMessage) -> bool {
        // `load` stops short of asking for the server's pid on a Zellij that is too old.
        if self.zellij.server == 0 {
            return false;
        }
        let input = match (&message.source, message.name.strip_prefix(COMMAND_PREFIX)) {
            // Only a key that a person pressed is a command. Its payload names that client.
            (PipeSource::Keybind, Some(command)) => {
                let own_client = self.zellij.me.client.to_string();
                if message.payload.is_some_and(|client| client != own_client) {
                    return false;
                }
                Input::Command(command.into())
            }
            (PipeSource::Cli(_), _) if message.name == wire::PIPE => Input::Piped(message.payload),
            _ => return false,
        };
        self.app.handle(input, &mut self.zellij)
    }

    fn render(&mut self, rows: usize, columns: usize) {
        let theme = if self.app.settings().color { self.theme } else { None };
        // Host calls share stdout with the picture, so they all come before it.
        let picture = theme::ansi(self.app.paint(rows, columns, &mut self.zellij), theme.as_ref());
        print!("{picture}");
    }
}

/// Zellij empties its file of grants and writes it anew each time that a plugin asks. A sidebar
/// that asks while the file is empty gets the permission prompt, although it was granted. No
/// rewrite can begin while a plugin loads, so only the one for the plugin before must be waited out.
fn ask_for_permissions() {
    std::thread::sleep(GRANTS_ARE_WRITTEN_WITHIN);
    let permissions = wire::PERMISSIONS.iter().filter_map(|name| name.parse().ok());
    request_permission(&permissions.collect::<Vec<_>>());
}

fn is_too_old(version: &str) -> bool {
    let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0_u32));
    let major = numbers.next().unwrap_or(0);
    let minor = numbers.next().unwrap_or(0);
    (major, minor) < (0, 45)
}
