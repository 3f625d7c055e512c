//! The one file that touches Zellij: its events become `Input`, and `Host` becomes its calls.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::{Duration, Instant, SystemTime};

use subagents_core::time::Time;
use subagents_core::wire;
use subagents_plugin::host::{self, Errand, Host, Identity, Key, Pane, Tab};
use subagents_plugin::paint::theme::{self, Color, Theme};
use subagents_plugin::{App, Input};
use zellij_tile::prelude::actions::Action;
use zellij_tile::prelude::*;

const COMMAND_PREFIX: &str = "zellij-subagents:";
const ERRAND: &str = "tell";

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
        let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0_u32));
        if (numbers.next(), numbers.next()) < (Some(0), Some(45)) {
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
            EventType::Visible,
            EventType::Timer,
            EventType::RunCommandResult,
            EventType::Key,
            EventType::PastedText,
            EventType::Mouse,
        ]);
        let permissions = wire::PERMISSIONS.iter().filter_map(|name| name.parse().ok());
        request_permission(&permissions.collect::<Vec<_>>());
    }

    fn update(&mut self, event: Event) -> bool {
        self.translate(event).is_some_and(|input| self.app.handle(input, &mut self.zellij))
    }

    fn pipe(&mut self, message: PipeMessage) -> bool {
        let input = match (&message.source, message.name.strip_prefix(COMMAND_PREFIX)) {
            // Only a key that a person pressed is a command. Its payload says whose.
            (PipeSource::Keybind, Some(command)) => {
                let client = self.zellij.me.client.to_string();
                message
                    .payload
                    .is_none_or(|whose| whose == client)
                    .then(|| Input::Command(command.into()))
            }
            (PipeSource::Cli(_), _) if message.name == wire::PIPE => {
                Some(Input::Piped(message.payload))
            }
            _ => None,
        };
        self.zellij.server != 0
            && input.is_some_and(|input| self.app.handle(input, &mut self.zellij))
    }

    fn render(&mut self, rows: usize, columns: usize) {
        let theme = self.theme.filter(|_| self.app.settings().color);
        // Host calls share stdout with the picture, so they all come before it.
        let picture = theme::ansi(self.app.paint(rows, columns, &mut self.zellij), theme.as_ref());
        print!("{picture}");
    }
}

impl Plugin {
    fn translate(&mut self, event: Event) -> Option<Input> {
        Some(match event {
            Event::PermissionRequestResult(PermissionStatus::Granted) => Input::Granted,
            Event::PermissionRequestResult(PermissionStatus::Denied) => {
                set_selectable(false);
                Input::Unusable(
                    "The sidebar was not allowed to run. `zellij-subagents setup` grants it."
                        .into(),
                )
            }
            Event::InitialKeybinds(modes) => {
                let normal = modes.into_iter().filter(|(mode, _)| *mode == InputMode::Normal);
                let is_ours = |actions: &[Action]| {
                    actions.iter().all(|a| matches!(a, Action::KeybindPipe { .. }))
                };
                let bindings = normal.flat_map(|(_, bindings)| bindings);
                self.zellij.bound =
                    bindings.filter(|(_, actions)| !is_ours(actions)).map(|(key, _)| key).collect();
                Input::KeybindsReloaded
            }
            Event::ModeUpdate(mode) => {
                self.theme = Some(theme_of(&mode.style.colors));
                self.zellij.rests_locked = mode.base_mode == Some(InputMode::Locked);
                Input::SessionName(mode.session_name?)
            }
            Event::TabUpdate(tabs) => Input::Tabs(tabs.into_iter().map(tab).collect()),
            Event::PaneUpdate(manifest) => {
                let by_tab = manifest.panes.into_iter();
                let placed =
                    by_tab.flat_map(|(tab, panes)| panes.into_iter().map(move |pane| (tab, pane)));
                let mut placed: Vec<_> = placed.collect();
                placed.sort_unstable_by_key(|(_, pane)| pane.id);
                Input::Panes(
                    placed.into_iter().map(|(tab, pane)| self.zellij.describe(tab, pane)).collect(),
                )
            }
            Event::PaneClosed(PaneId::Terminal(pane)) => Input::PaneClosed(pane),
            Event::Visible(visible) => Input::Visible(visible),
            Event::Timer(_) => Input::Timer,
            Event::RunCommandResult(status, stdout, stderr, context) => {
                let request = context.get(ERRAND).and_then(|json| serde_json::from_str(json).ok());
                let stderr = String::from_utf8_lossy(&stderr).into_owned();
                Input::Finished {
                    errand: request.map_or(Errand::Relay, Errand::Tell),
                    status,
                    stdout,
                    stderr,
                }
            }
            Event::Key(pressed) => Input::Key(key(&pressed)?),
            Event::PastedText(text) => Input::Paste(text),
            Event::Mouse(Mouse::LeftClick(line, column)) => {
                Input::Click { line: line.try_into().ok()?, column }
            }
            Event::Mouse(Mouse::Hover(line, column)) => {
                Input::Hover { line: line.try_into().ok()?, column }
            }
            Event::Mouse(Mouse::ScrollUp(lines)) => Input::Scroll(-lines.cast_signed()),
            Event::Mouse(Mouse::ScrollDown(lines)) => Input::Scroll(lines.cast_signed()),
            _ => return None,
        })
    }
}

/// A busy Zellij gives up on a query after 100 ms, and answers as if it had found nothing.
fn patiently<T>(query: impl Fn() -> Option<T>) -> Option<T> {
    let attempt = |_| {
        let began = Instant::now();
        let answer = query();
        (answer.is_some() || began.elapsed() < Duration::from_millis(90)).then_some(answer)
    };
    (0..20).find_map(attempt).flatten()
}

fn theme_of(colors: &Styling) -> Theme {
    let color = |color| match color {
        PaletteColor::Rgb((r, g, b)) => Color::Rgb(r, g, b),
        PaletteColor::EightBit(index) => Color::Indexed(index),
    };
    Theme {
        accent: color(colors.text_unselected.emphasis_1),
        busy: color(colors.exit_code_success.base),
        waiting: color(colors.text_unselected.emphasis_0),
        bad: color(colors.exit_code_error.base),
        selected: (color(colors.text_selected.base), color(colors.text_selected.background)),
    }
}

fn tab(info: TabInfo) -> Tab {
    Tab {
        id: info.tab_id,
        position: info.position,
        name: info.name,
        active: info.active,
        floats_shown: info.are_floating_panes_visible,
        other_clients: info.other_focused_clients,
    }
}

fn key(pressed: &KeyWithModifier) -> Option<Key> {
    let shifted = pressed.key_modifiers.contains(&KeyModifier::Shift);
    Some(match pressed.bare_key {
        BareKey::Char('c') if pressed.key_modifiers.contains(&KeyModifier::Ctrl) => Key::Escape,
        _ if pressed.key_modifiers.len() > usize::from(shifted) => return None,
        BareKey::Char(letter) if shifted => Key::Char(letter.to_ascii_uppercase()),
        BareKey::Char(letter) => Key::Char(letter),
        BareKey::Up => Key::Up,
        BareKey::Down => Key::Down,
        BareKey::Left => Key::Left,
        BareKey::Right => Key::Right,
        BareKey::PageUp => Key::PageUp,
        BareKey::PageDown => Key::PageDown,
        BareKey::Home => Key::Home,
        BareKey::End => Key::End,
        BareKey::Enter => Key::Enter,
        BareKey::Esc => Key::Escape,
        BareKey::Tab => Key::Tab,
        BareKey::Backspace => Key::Backspace,
        _ => return None,
    })
}

impl Zellij {
    /// The server's pid tells this session's viewers from those of a resurrected layout.
    fn viewer_arguments(&self) -> String {
        format!("viewer --server {} --pane ", self.server)
    }

    fn describe(&self, tab: usize, info: PaneInfo) -> Pane {
        let viewed =
            |command: String| command.split_once(&self.viewer_arguments())?.1.trim().parse().ok();
        Pane {
            id: if info.is_plugin {
                host::PaneId::Plugin(info.id)
            } else {
                host::PaneId::Terminal(info.id)
            },
            tab,
            titled: !info.title.starts_with("Pane #")
                && info.terminal_command.as_ref() != Some(&info.title),
            title: info.title,
            focused: info.is_focused,
            floating: info.is_floating,
            hidden: info.is_suppressed,
            selectable: info.is_selectable,
            exited: info.exited || info.is_held,
            views: info.terminal_command.and_then(viewed),
        }
    }
}

impl Host for Zellij {
    fn now(&self) -> Time {
        Time::from_system(SystemTime::now())
    }

    fn set_timer(&mut self, after: Duration) {
        set_timeout(after.as_secs_f64());
    }

    fn run(&mut self, errand: Errand) {
        let (arguments, context) = match errand {
            Errand::Relay => (vec!["relay".to_owned()], BTreeMap::new()),
            Errand::Tell(request) => {
                let json = serde_json::to_string(&request).unwrap_or_default();
                (vec![ERRAND.to_owned(), json.clone()], BTreeMap::from([(ERRAND.to_owned(), json)]))
            }
        };
        let command: Vec<&str> =
            [&self.bridge].into_iter().chain(&arguments).map(String::as_str).collect();
        // The folder that the session began in may be gone by now.
        run_command_with_env_variables_and_cwd(&command, BTreeMap::new(), "/".into(), context);
    }

    fn is_bound(&self, key: &str) -> bool {
        KeyWithModifier::from_str(key).is_ok_and(|key| self.bound.contains(&key))
    }

    fn bind(&mut self, keys: &[(&str, &str)]) {
        let client = self.me.client;
        let bind = |(key, command): &(&str, &str)| {
            format!(
                "bind \"{key}\" {{ MessagePlugin {{ name \"{COMMAND_PREFIX}{command}\"; payload \"{client}\"; }}; }}\n"
            )
        };
        let modes = if self.rests_locked { "shared" } else { "shared_except \"locked\"" };
        let bindings: String = keys.iter().map(bind).collect();
        reconfigure(format!("keybinds {{\n{modes} {{\n{bindings}}}\n}}\n"), false);
    }

    fn focused(&mut self) -> Option<(usize, host::PaneId)> {
        Some(match patiently(|| get_focused_pane_info().ok())? {
            (tab, PaneId::Terminal(id)) => (tab, host::PaneId::Terminal(id)),
            (tab, PaneId::Plugin(id)) => (tab, host::PaneId::Plugin(id)),
        })
    }

    fn pane(&mut self, id: u32) -> Option<Pane> {
        patiently(|| get_pane_info(PaneId::Terminal(id))).map(|info| self.describe(0, info))
    }

    fn has_ended(&mut self, pane: u32) -> bool {
        get_pane_pid(PaneId::Terminal(pane)).is_err_and(|why| why.contains("not found"))
    }

    fn pid(&mut self, pane: u32) -> Option<u32> {
        get_pane_pid(PaneId::Terminal(pane)).ok()?.try_into().ok()
    }

    fn focus(&mut self, pane: host::PaneId) {
        match pane {
            host::PaneId::Terminal(id) => focus_terminal_pane(id, false, false),
            host::PaneId::Plugin(id) => focus_plugin_pane(id, false, false),
        }
    }

    fn go_to_tab(&mut self, position: usize) {
        switch_tab_to(position as u32 + 1);
    }

    fn switch_session(&mut self, name: &str, pane: u32) {
        switch_session_with_focus(name, None, Some((pane, false)));
    }

    fn set_selectable(&mut self, selectable: bool) {
        set_selectable(selectable);
    }

    fn hide_self(&mut self) {
        self.suspend_auto_layout();
        hide_self();
    }

    fn show_self(&mut self) {
        self.suspend_auto_layout();
        show_pane_with_id(PaneId::Plugin(self.me.plugin), false, false);
        next_swap_layout();
    }

    fn close_self(&mut self) {
        close_self();
    }

    fn open_viewer(&mut self, pane: u32, title: &str, cwd: Option<&str>) -> Option<u32> {
        let args =
            format!("{}{pane}", self.viewer_arguments()).split(' ').map(str::to_owned).collect();
        let command =
            CommandToRun { path: self.bridge.clone().into(), args, cwd: cwd.map(Into::into) };
        let opened = open_command_pane_in_place_of_pane_id(
            PaneId::Terminal(pane),
            command,
            false,
            BTreeMap::new(),
        );
        let PaneId::Terminal(viewer) = opened? else { return None };
        rename_terminal_pane(viewer, title);
        Some(viewer)
    }

    fn replace(&mut self, pane: u32, with: u32, keep: bool) {
        replace_pane_with_existing_pane(PaneId::Terminal(pane), PaneId::Terminal(with), keep);
    }

    fn cover_focused(&mut self, with: u32) {
        focus_terminal_pane(with, false, true);
    }

    fn reveal(&mut self, pane: u32, floating: bool) {
        show_pane_with_id(PaneId::Terminal(pane), floating, false);
    }

    fn close(&mut self, pane: u32) {
        close_terminal_pane(pane);
    }
}

impl Zellij {
    /// Any resize, even this one that a fixed width refuses, marks the tab as arranged by hand.
    /// Otherwise Zellij would lay it out again at once, with a terminal in the sidebar's place.
    fn suspend_auto_layout(&self) {
        let outwards = ResizeStrategy {
            resize: Resize::Increase,
            direction: Some(Direction::Up),
            invert_on_boundaries: false,
        };
        resize_pane_with_id(outwards, PaneId::Plugin(self.me.plugin));
    }
}
