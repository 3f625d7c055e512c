//! Our hooks among the user's own.

use std::path::Path;

use anyhow::Result;
use jsonc_parser::cst::{CstNode, CstObjectProp};
use serde_json::{Value, json};
use subagents_files::{Edit, NAME};

use super::hook_command;
use super::json::{input, list, member, object, parse};

/// The end of every hook command of ours.
pub const HARMLESS: &str = " 2>/dev/null || true";

/// `{"hooks": {EVENT: [{"hooks": [{"type": "command", …}]}]}}`, which several harnesses share.
pub struct Hooks {
    harness: &'static str,
    wanted: Vec<(&'static str, Value)>,
    keeps_places: bool,
}

impl Hooks {
    /// `timeout` gives each event's limit, in the harness's own unit.
    pub fn new(
        bridge: &Path,
        harness: &'static str,
        events: &[&'static str],
        timeout: fn(&str) -> u64,
    ) -> Self {
        let command = hook_command(bridge, harness);
        let mut wanted = Vec::new();
        for &event in events {
            let hook = json!({"type": "command", "command": command, "timeout": timeout(event)});
            wanted.push((event, hook));
        }
        Self { harness, wanted, keeps_places: false }
    }

    /// Makes removing our hook leave a placeholder, if other hooks follow it. Some harnesses
    /// trust a hook by its position.
    pub fn keeping_places(self) -> Self {
        Self { keeps_places: true, ..self }
    }

    /// Whether a hook runs the bridge, from whatever path, be it written by set-up or by hand.
    pub fn is_ours(hook: &Value, harness: &str) -> bool {
        let Some(command) = hook["command"].as_str() else { return false };
        let by_setup = command.ends_with(HARMLESS);
        match &shlex::split(command.trim_end_matches(HARMLESS)).unwrap_or_default()[..] {
            [program, verb, name] => {
                verb == "hook"
                    && name.eq_ignore_ascii_case(harness)
                    && (by_setup || Path::new(program).ends_with(NAME))
            }
            _ => false,
        }
    }

    /// Removes our hooks from one event. With `wanted`, the first of them stays in its place and is
    /// brought up to date. Returns whether a hook was kept.
    fn sweep(&self, event: &CstObjectProp, wanted: Option<&Value>) -> bool {
        let mut kept = false;
        let groups = event.array_value().map(|groups| groups.elements()).unwrap_or_default();
        for (nth, group) in groups.iter().enumerate() {
            let Some(hooks) = group.as_object().and_then(|group| group.array_value("hooks")) else {
                continue;
            };
            let listed = hooks.elements();
            for (place, hook) in listed.iter().filter_map(CstNode::as_object).enumerate() {
                let found = hook.to_serde_value().unwrap_or_default();
                if !Self::is_ours(&found, self.harness) {
                    continue;
                }
                if !kept && let Some(wanted) = wanted {
                    kept = true;
                    if *wanted != found {
                        hook.replace_with(input(wanted));
                    }
                } else if self.keeps_places && place + 1 < listed.len() {
                    hook.replace_with(input(&json!({"type": "command", "command": "true"})));
                } else if self.keeps_places && nth + 1 < groups.len() {
                    // The empty group keeps the positions of the groups after it.
                    hook.remove();
                } else if hooks.elements().len() == 1 {
                    group.clone().remove();
                } else {
                    hook.remove();
                }
            }
        }
        if !groups.is_empty() && event.array_value().is_some_and(|left| left.elements().is_empty())
        {
            event.clone().remove();
        }
        kept
    }
}

impl Edit for Hooks {
    fn add(&self, text: &str) -> Result<String> {
        let (root, top) = parse(text)?;
        let events = object(&top, "hooks")?;
        for event in events.properties() {
            if !self.wanted.iter().any(|(name, _)| event.decoded_name().as_deref() == Some(name)) {
                self.sweep(&event, None);
            }
        }
        for (name, hook) in &self.wanted {
            if !member(&events, name).is_some_and(|event| self.sweep(&event, Some(hook))) {
                list(&events, name)?.append(input(&json!({"hooks": [hook]})));
            }
        }
        Ok(root.to_string())
    }

    fn remove(&self, text: &str) -> Result<String> {
        if !text.contains(" hook ") {
            return Ok(text.to_owned());
        }
        let (root, top) = parse(text)?;
        let Some(hooks) = member(&top, "hooks") else { return Ok(text.to_owned()) };

        let events = events_of(&hooks);
        for event in &events {
            self.sweep(event, None);
        }
        let is_emptied = !events.is_empty() && events_of(&hooks).is_empty();
        // A slash in an empty object can only be the user's comment.
        if is_emptied && !hooks.to_string().contains('/') {
            hooks.remove();
        }
        Ok(root.to_string())
    }
}

fn events_of(hooks: &CstObjectProp) -> Vec<CstObjectProp> {
    hooks.object_value().map(|events| events.properties()).unwrap_or_default()
}
