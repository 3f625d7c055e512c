//! Our hooks among the user's own.

use std::path::Path;

use anyhow::Result;
use jsonc_parser::cst::{CstNode, CstObjectProp};
use serde_json::{Value, json};

use super::Edit;
use super::json::{input, list, member, object, parse};
use crate::settings::{NAME, hook_command};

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
        let hook =
            |event| json!({"type": "command", "command": command, "timeout": timeout(event)});
        Self {
            harness,
            keeps_places: false,
            wanted: events.iter().map(|event| (*event, hook(event))).collect(),
        }
    }

    /// For a harness that trusts a hook by its place: one of ours leaves a gap if others follow it.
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

    /// Takes our hooks out of one event, but for one that is `wanted` or is made so, in its
    /// place. Says whether it kept one.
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
                match wanted.filter(|_| !std::mem::replace(&mut kept, true)) {
                    Some(wanted) if *wanted == found => {}
                    Some(wanted) => _ = hook.replace_with(input(wanted)),
                    None if self.keeps_places && place + 1 < listed.len() => {
                        hook.replace_with(input(&json!({"type": "command", "command": "true"})));
                    }
                    None if self.keeps_places && nth + 1 < groups.len() => hook.remove(),
                    None if hooks.elements().len() == 1 => group.clone().remove(),
                    None => hook.remove(),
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
        let events = || hooks.object_value().map(|events| events.properties()).unwrap_or_default();
        let had_any = !events().is_empty();
        events().iter().for_each(|event| _ = self.sweep(event, None));
        if had_any && events().is_empty() && !hooks.to_string().contains('/') {
            hooks.remove();
        }
        Ok(root.to_string())
    }
}
