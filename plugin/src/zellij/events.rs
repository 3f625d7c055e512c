//! Zellij's events, as the sidebar's inputs.

use subagents_plugin::Input;
use subagents_plugin::host::{self, Job, Key, Pane, Point, Tab};
use subagents_plugin::paint::theme::{Color, Theme};
use zellij_tile::prelude::actions::Action;
use zellij_tile::prelude::*;

use super::{Plugin, TELL, Zellij};

impl Plugin {
    pub(super) fn translate(&mut self, event: Event) -> Option<Input> {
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
                self.zellij.bound = keys_bound_by_user(modes);
                Input::KeybindsReloaded
            }
            Event::ModeUpdate(mode) => {
                self.theme = Some(theme_of(&mode.style.colors));
                self.zellij.rests_locked = mode.base_mode == Some(InputMode::Locked);
                Input::SessionName(mode.session_name?)
            }
            Event::TabUpdate(tabs) => Input::Tabs(tabs.into_iter().map(tab).collect()),
            Event::PaneUpdate(manifest) => Input::Panes(self.zellij.describe_all(manifest)),
            Event::PaneClosed(PaneId::Terminal(pane)) => Input::PaneClosed(pane),
            Event::CwdChanged(PaneId::Terminal(pane), cwd, _) => {
                Input::CwdChanged(pane, cwd.to_string_lossy().into_owned())
            }
            Event::Visible(visible) => Input::Visible(visible),
            Event::BeforeClose => Input::Visible(false),
            Event::Timer(_) => Input::Timer,
            Event::RunCommandResult(status, stdout, stderr, context) => {
                let request = context.get(TELL).and_then(|json| serde_json::from_str(json).ok());
                let stderr = String::from_utf8_lossy(&stderr).into_owned();
                Input::Finished {
                    job: request.map_or(Job::Relay, Job::Tell),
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

impl Zellij {
    /// The server's pid tells this session's viewers from those of a resurrected layout.
    pub(super) fn viewer_arguments(&self) -> String {
        format!("viewer --server {} --pane ", self.server)
    }

    /// The pane whose place a viewer has taken, if `command` is one of this session's viewers.
    fn viewed_pane(&self, command: &str) -> Option<u32> {
        let (_, pane) = command.split_once(&self.viewer_arguments())?;
        pane.trim().parse().ok()
    }

    fn describe_all(&self, manifest: PaneManifest) -> Vec<Pane> {
        let mut placed = Vec::new();
        for (tab, panes) in manifest.panes {
            placed.extend(panes.into_iter().map(|pane| (tab, pane)));
        }
        placed.sort_unstable_by_key(|(_, pane)| pane.id);
        placed.into_iter().map(|(tab, pane)| self.describe(tab, pane)).collect()
    }

    pub(super) fn describe(&self, tab: usize, info: PaneInfo) -> Pane {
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
            views: info.terminal_command.and_then(|command| self.viewed_pane(&command)),
            top_left: Point { line: info.pane_y, column: info.pane_x },
        }
    }
}

/// The keys of the normal mode, without those that we may have bound ourselves.
fn keys_bound_by_user(modes: KeybindsVec) -> Vec<KeyWithModifier> {
    let normal = modes.into_iter().filter(|(mode, _)| *mode == InputMode::Normal);
    let mut keys = Vec::new();
    for (key, actions) in normal.flat_map(|(_, bindings)| bindings) {
        let is_ours = actions.iter().all(|action| matches!(action, Action::KeybindPipe { .. }));
        if !is_ours {
            keys.push(key);
        }
    }
    keys
}

fn color(color: PaletteColor) -> Color {
    match color {
        PaletteColor::Rgb((red, green, blue)) => Color::Rgb(red, green, blue),
        PaletteColor::EightBit(index) => Color::Indexed(index),
    }
}

fn theme_of(colors: &Styling) -> Theme {
    Theme {
        accent: color(colors.text_unselected.emphasis_1),
        busy: color(colors.exit_code_success.base),
        waiting: color(colors.text_unselected.emphasis_0),
        bad: color(colors.exit_code_error.base),
        selected_text: color(colors.text_selected.base),
        selected_background: color(colors.text_selected.background),
    }
}

pub(super) fn tab(info: TabInfo) -> Tab {
    Tab {
        id: info.tab_id,
        position: info.position,
        name: info.name,
        active: info.active,
        floats_shown: info.are_floating_panes_visible,
        other_clients: info.other_focused_clients,
        columns: info.display_area_columns,
        arranged_by_hand: info.is_swap_layout_dirty,
        swapped: info.active_swap_layout_name.is_some_and(|name| name != "BASE"),
        fullscreen: info.is_fullscreen_active,
    }
}

fn key(pressed: &KeyWithModifier) -> Option<Key> {
    let shifted = pressed.key_modifiers.contains(&KeyModifier::Shift);
    Some(match pressed.bare_key {
        BareKey::Char('c') if pressed.key_modifiers.contains(&KeyModifier::Ctrl) => Key::Escape,
        _ if pressed.key_modifiers.len() > usize::from(shifted) => return None,
        BareKey::Char(letter) if shifted => Key::Char(letter.to_uppercase().next()?),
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
