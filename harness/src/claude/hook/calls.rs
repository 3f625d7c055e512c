//! The hooks around a tool call.

use serde::Deserialize;
use serde_json::Value;
use subagents_core::event::{About, Ending, Fact, Parent, ToolEnd, ToolStart};
use subagents_core::limits::{MESSAGE_BYTES, TOOL_TEXT_BYTES};
use subagents_core::text;

use super::Hook;
use crate::claude::tools::{self, Input};
use crate::claude::{background, edits, files, permission, workflow};
use crate::edits::{FileCall, Stage};
use crate::facts;
use crate::payload::{self, parse};

/// The rest of an edit's result is the file itself.
const EDIT_RESULT_BYTES: usize = 256;

/// The result of a call that starts a child.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spawned {
    agent_id: String,
    #[serde(default)]
    status: String,
    name: Option<String>,
}

impl Hook<'_> {
    pub(super) fn call_starting(&mut self) {
        let call = self.payload;
        if call.child().is_some() {
            let about = self.about_caller();
            self.lifecycle.push(Fact::Describe(about));
        }

        let input = Input::of(call.tool_input);
        let cwd = call.cwd.as_deref();
        self.lifecycle.push(Fact::ToolStart(ToolStart {
            id: self.call_id(),
            name: text::label(&call.tool_name),
            summary: input.summary(cwd),
            description: input.description.map(payload::label),
            input: call.tool_input.map(|input| payload::excerpt(input, TOOL_TEXT_BYTES)),
            digest: call.tool_input.and_then(|input| payload::digest(input.get())),
        }));
        if tools::needs_its_own_dialog(&call.tool_name) {
            let question = permission::question(self.env, &call.tool_name, call.tool_input, cwd);
            self.lifecycle.push(Fact::Question(question));
        }

        self.lifecycle.facts.file_calls.extend(self.file_call(Stage::Before));
        self.lifecycle.call_starting();
    }

    pub(super) fn call_succeeded(&mut self) {
        let call = self.payload;
        self.read_effects();
        // A `cd` should show before the turn's end.
        if call.child().is_none() && call.tool_name == "Bash" {
            self.lifecycle.push(Fact::Describe(call.about_main()));
        }

        let mut end = ToolEnd { id: self.call_id(), failed: false, changed: None, result: None };
        let mut result_bytes = TOOL_TEXT_BYTES;
        if edits::is_edit_tool(&call.tool_name) {
            end.changed = Input::of(call.tool_input).file();
            result_bytes = EDIT_RESULT_BYTES;
        }
        end.result = call.tool_response.map(|result| payload::excerpt(result, result_bytes));
        self.lifecycle.push(Fact::ToolEnd(end));

        self.lifecycle.facts.file_calls.extend(self.file_call(Stage::Succeeded));
        self.lifecycle.call_returned();
    }

    pub(super) fn call_failed(&mut self) {
        let result = self.payload.error.map(|error| payload::excerpt(error, TOOL_TEXT_BYTES));
        let end = ToolEnd { id: self.call_id(), failed: true, changed: None, result };
        self.lifecycle.push(Fact::ToolEnd(end));
        self.lifecycle.facts.file_calls.extend(self.file_call(Stage::Failed));
    }

    pub(super) fn permission_requested(&mut self) {
        let call = self.payload;
        let about = self.about_caller();
        let may_be_background = call.child().is_some() && about.background != Some(false);
        self.lifecycle.push(Fact::Describe(about));
        self.lifecycle.permission_requested(permission::request(
            self.env,
            &call.tool_name,
            call.tool_input,
            call.permission_suggestions,
            call.cwd.as_deref(),
            may_be_background,
        ));
    }

    fn call_id(&self) -> String {
        text::label(&self.payload.tool_use_id)
    }

    /// Without a meta file the transcript's path is a guess, which must not replace a known path.
    fn about_caller(&mut self) -> About {
        let mut caller = self.read_agent();
        if !caller.has_meta {
            caller.about.transcript = None;
        }
        caller.about
    }

    fn file_call(&self, stage: Stage) -> Option<FileCall> {
        let call = self.payload;
        let tool = call.tool_name.as_str();
        let id = self.call_id();
        let found = if stage == Stage::Before {
            // The arguments of any other tool may be large, and say nothing of files.
            let needs_input = edits::is_edit_tool(tool) || tool == "Bash";
            let input = if needs_input { parse(call.tool_input)? } else { Value::Null };
            let claims = Vec::from_iter(edits::claim(tool, &input));
            FileCall::start(call.child(), &id, tool, &input, claims)
        } else if edits::is_edit_tool(tool) {
            let response = parse(call.tool_response).unwrap_or_default();
            edits::file_call(call.child(), &id, stage, tool, &parse(call.tool_input)?, response)?
        } else {
            return None;
        };
        Some(FileCall { cwd: call.cwd.clone(), ..found })
    }

    /// What a call that succeeded did to other agents, or to the caller's plan.
    fn read_effects(&mut self) {
        let call = self.payload;
        match call.tool_name.as_str() {
            tool if tools::spawns(tool) => {
                if let Some(spawned) = parse(call.tool_response) {
                    self.child_spawned(spawned);
                }
            }
            "Workflow" => {
                if let Some(launched) = parse(call.tool_response) {
                    self.workflow_launched(launched);
                }
            }
            "TodoWrite" => {
                let input: Value = parse(call.tool_input).unwrap_or_default();
                if let Some(plan) = facts::plan(&input["todos"]) {
                    self.others.push((call.child().map(str::to_owned), plan));
                }
            }
            "TaskStop" => {
                if let Some(task) = parse(call.tool_response) {
                    let asked_for = Input::of(call.tool_input).task_id.map(payload::label);
                    self.others.extend(background::stopped(&task, asked_for, &self.known_agents()));
                }
            }
            "EnterWorktree" | "ExitWorktree" if call.child().is_none() => {
                self.others.push((None, Fact::Describe(call.about_main())));
                self.follow_transcripts(&self.known_agents());
            }
            _ => {}
        }
    }

    fn caller_as_parent(&self) -> Parent {
        self.payload.child().map_or(Parent::Main, |id| Parent::Child(id.to_owned()))
    }

    fn workflow_launched(&mut self, run: workflow::Launched) {
        let about = About {
            parent: Some(self.caller_as_parent()),
            spawned_by: Some(self.call_id()),
            ..workflow::about(run.workflow_name.as_deref(), run.summary.as_deref())
        };
        self.others.push((Some(run.run_id), Fact::Start(about)));
    }

    /// The call's result names the child. It comes at the launch of a background child, and after
    /// the end of any other.
    fn child_spawned(&mut self, spawned: Spawned) {
        let is_teammate = spawned.status == "teammate_spawned";
        let is_background = is_teammate || spawned.status == "async_launched";
        let input = Input::of(self.payload.tool_input);
        let kind = match spawned.name {
            Some(name) if is_teammate => Some(name),
            _ => input.subagent_type.map(payload::label),
        };
        let description = input.description.map(payload::label);
        let named = files::naming(kind.as_deref(), description.as_deref());
        let main_transcript = self.payload.transcript_path.as_deref().unwrap_or_default();
        let transcript = files::child_transcript(main_transcript, &spawned.agent_id);

        let mut facts = vec![Fact::Describe(About {
            name: named.name,
            activity: named.activity,
            task: named.task,
            parent: Some(self.caller_as_parent()),
            // A teammate belongs to its team, and not to a call.
            spawned_by: if is_teammate { None } else { Some(self.call_id()) },
            background: Some(is_background),
            ..files::Child::read(kind.as_deref(), transcript).about
        })];
        if let Some(prompt) = input.prompt {
            facts.push(Fact::Prompt { text: payload::excerpt(prompt, MESSAGE_BYTES) });
        }
        if is_background {
            // Not `Start`: this hook races with the child's own, and must not undo its stop.
            facts.push(Fact::Alive);
        }
        if spawned.status == "completed" {
            facts.push(Fact::End { status: Ending::Done, reason: None });
        }
        for fact in facts {
            self.others.push((Some(spawned.agent_id.clone()), fact));
        }
    }
}
