//! The sidebar's effects, as calls to Zellij.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::{Duration, Instant, SystemTime};

use subagents_core::id::AgentId;
use subagents_core::time::Time;
use subagents_plugin::host::{self, Focused, Host, Job, Layer, Pane, Replaced, Side, Visibility};
use zellij_tile::prelude::*;

use super::{COMMAND_PREFIX, TELL, Zellij, events};

impl Host for Zellij {
    fn now(&self) -> Time {
        Time::from_system(SystemTime::now())
    }

    fn set_timer(&mut self, after: Duration) {
        set_timeout(after.as_secs_f64());
    }

    fn run(&mut self, job: Job) {
        match job {
            Job::Relay => self.run_bridge(&["relay"], BTreeMap::new()),
            Job::Tell(request) => {
                let json = serde_json::to_string(&request).unwrap_or_default();
                // Zellij hands the context back with the result, which tells what was asked.
                let context = BTreeMap::from([(TELL.to_owned(), json.clone())]);
                self.run_bridge(&[TELL, &json], context);
            }
        }
    }

    fn is_bound(&self, key: &str) -> bool {
        KeyWithModifier::from_str(key).is_ok_and(|key| self.bound.contains(&key))
    }

    fn bind(&mut self, keys: &[(&str, &str)]) {
        let client = self.me.client;
        let mut bindings = String::new();
        for (key, command) in keys {
            let action = format!("name \"{COMMAND_PREFIX}{command}\"; payload \"{client}\";");
            bindings += &format!("bind \"{key}\" {{ MessagePlugin {{ {action} }}; }}\n");
        }
        let modes = if self.rests_locked { "shared" } else { "shared_except \"locked\"" };
        reconfigure(format!("keybinds {{\n{modes} {{\n{bindings}}}\n}}\n"), false);
    }

    fn focused(&mut self) -> Option<Focused> {
        let (tab_id, pane) = retry_on_timeout(|| get_focused_pane_info().ok())?;
        let pane = match pane {
            PaneId::Terminal(id) => host::PaneId::Terminal(id),
            PaneId::Plugin(id) => host::PaneId::Plugin(id),
        };
        Some(Focused { tab_id, pane })
    }

    fn pane(&mut self, id: u32) -> Option<Pane> {
        retry_on_timeout(|| get_pane_info(PaneId::Terminal(id))).map(|info| self.describe(0, info))
    }

    fn has_ended(&mut self, pane: u32) -> bool {
        get_pane_pid(PaneId::Terminal(pane)).is_err_and(|why| why.contains("not found"))
    }

    fn pid(&mut self, pane: u32) -> Option<u32> {
        get_pane_pid(PaneId::Terminal(pane)).ok()?.try_into().ok()
    }

    fn cwd(&mut self, pane: u32) -> Option<String> {
        Some(get_pane_cwd(PaneId::Terminal(pane)).ok()?.to_string_lossy().into_owned())
    }

    fn is_tab_empty(&mut self, tab: usize) -> bool {
        let Some(tab) = retry_on_timeout(|| get_tab_info(tab)) else { return false };
        tab.selectable_tiled_panes_count + tab.selectable_floating_panes_count == 0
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

    fn own_visibility(&mut self) -> Visibility {
        match self.own_pane() {
            Some(pane) if pane.is_suppressed => Visibility::Hidden,
            Some(_) => Visibility::Shown,
            None => Visibility::Unknown,
        }
    }

    fn hide_self(&mut self) {
        self.suspend_auto_layout();
        hide_self();
    }

    fn show_self(&mut self) {
        self.wake_self();
        self.suspend_auto_layout();
        // While floating panes are shown, Zellij would lay those out instead of the tiled panes.
        let floats_were_shown = hide_floating_panes(None) == Ok(true);
        next_swap_layout();
        if floats_were_shown {
            let _ = show_floating_panes(None);
        }
    }

    fn wake_self(&mut self) {
        show_pane_with_id(PaneId::Plugin(self.me.plugin), false, false);
    }

    fn own_columns(&mut self) -> Option<usize> {
        Some(self.own_pane()?.pane_columns)
    }

    fn resize_self(&mut self, resize: host::Resize, side: Side) {
        let resize = match resize {
            host::Resize::Wider => Resize::Increase,
            host::Resize::Narrower => Resize::Decrease,
        };
        let inner_edge = match side {
            Side::Left => Direction::Right,
            Side::Right => Direction::Left,
        };
        let strategy =
            ResizeStrategy { resize, direction: Some(inner_edge), invert_on_boundaries: false };
        resize_pane_with_id(strategy, PaneId::Plugin(self.me.plugin));
    }

    fn set_fullscreen(&mut self, on: bool) {
        if self.own_pane().is_some_and(|pane| pane.is_fullscreen != on) {
            toggle_pane_id_fullscreen(PaneId::Plugin(self.me.plugin));
        }
    }

    fn toggle_fullscreen(&mut self, pane: host::PaneId) {
        toggle_pane_id_fullscreen(match pane {
            host::PaneId::Terminal(id) => PaneId::Terminal(id),
            host::PaneId::Plugin(id) => PaneId::Plugin(id),
        });
    }

    fn tab(&mut self, id: usize) -> Option<host::Tab> {
        retry_on_timeout(|| get_tab_info(id)).map(events::tab)
    }

    fn resume(&mut self, agent: AgentId, exited: Option<u32>) {
        let args = vec!["resume".to_owned(), agent.to_string(), "--run".to_owned()];
        let command = CommandToRun { path: self.bridge.clone().into(), args, cwd: None };
        let opened = match exited.map(PaneId::Terminal) {
            Some(exited) => {
                open_command_pane_in_place_of_pane_id(exited, command, true, BTreeMap::new())
            }
            None => open_command_pane(command, BTreeMap::new()),
        };
        if let Some(PaneId::Terminal(pane)) = opened {
            focus_terminal_pane(pane, false, false);
        }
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

    fn replace(&mut self, pane: u32, with: u32, replaced: Replaced) {
        let keep = replaced == Replaced::Park;
        replace_pane_with_existing_pane(PaneId::Terminal(pane), PaneId::Terminal(with), keep);
    }

    fn cover_focused(&mut self, with: u32) {
        focus_terminal_pane(with, false, true);
    }

    fn reveal(&mut self, pane: u32, layer: Layer) {
        show_pane_with_id(PaneId::Terminal(pane), layer == Layer::Floating, false);
    }

    fn close(&mut self, pane: u32) {
        close_terminal_pane(pane);
    }
}

impl Zellij {
    fn run_bridge(&self, arguments: &[&str], context: BTreeMap<String, String>) {
        let command = [&[self.bridge.as_str()], arguments].concat();
        // The folder that the session began in may be gone by now.
        run_command_with_env_variables_and_cwd(&command, BTreeMap::new(), "/".into(), context);
    }

    fn own_pane(&self) -> Option<PaneInfo> {
        retry_on_timeout(|| get_pane_info(PaneId::Plugin(self.me.plugin)))
    }

    /// A stack of one pane moves nothing, but marks the tab as arranged by hand. Zellij then puts
    /// no terminal in the sidebar's place, and takes the "next" layout to mean the current layout.
    fn suspend_auto_layout(&self) {
        if self.own_pane().is_some_and(|pane| !pane.is_floating) {
            stack_panes(vec![PaneId::Plugin(self.me.plugin)]);
        }
    }
}

/// A busy Zellij gives up on a query after 100 ms, and answers as if it had found nothing.
fn retry_on_timeout<T>(query: impl Fn() -> Option<T>) -> Option<T> {
    for _ in 0..20 {
        let began = Instant::now();
        let answer = query();
        if answer.is_some() || began.elapsed() < Duration::from_millis(90) {
            return answer;
        }
    }
    None
}
