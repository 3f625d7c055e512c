//! The hooks around a tool call.

use serde::Deserialize;
use serde_json::value::RawValue;
use subagents_core::event::{About, Fact, Parent, ToolEnd, ToolStart};
use subagents_core::limits::{MESSAGE_BYTES, TOOL_TEXT_BYTES};
use subagents_core::text;

use super::{DONE, Payload};
use crate::claude::tools::{self, Input};
use crate::claude::{background, dialogs, edits, files, permission, workflow};
use crate::edits::{FileCall, Stage};
use crate::{AgentFact, Environment, facts, payload};

/// The rest of an edit's result is the file itself.
const EDIT_RESULT_BYTES: usize = 256;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spawned {
    agent_id: String,
    #[serde(default)]
    status: String,
    name: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Batched {
    #[serde(default)]
    tool_use_id: String,
}

impl Payload<'_> {
    /// Nothing waits for this hook, so the next call may have begun. It must stay open.
    pub(super) fn batch_end(&self) -> Vec<Fact> {
        let Some(calls) = self.tool_calls.as_ref().filter(|calls| !calls.is_empty()) else {
            return vec![Fact::Settled { key: String::new() }];
        };
        let ids = calls.iter().map(|call| text::label(&call.tool_use_id)).collect();
        vec![Fact::ToolsOver { ids, keys: dialogs::KEYS.map(str::to_owned).into() }]
    }

    pub(super) fn tool_start(&self) -> Fact {
        let input = Input::of(self.tool_input);
        Fact::ToolStart(ToolStart {
            id: text::label(&self.tool_use_id),
            name: text::label(&self.tool_name),
            summary: input.summary(self.cwd.as_deref()),
            description: input.description.map(payload::label),
            input: self.tool_input.map(|input| payload::excerpt(input, TOOL_TEXT_BYTES)),
            digest: self.tool_input.and_then(|input| payload::digest(input.get())),
        })
    }

    pub(super) fn tool_end(&self, failed: bool, result: Option<&RawValue>) -> Fact {
        let changed = !failed && tools::changes_a_file(&self.tool_name);
        let kept = if changed { EDIT_RESULT_BYTES } else { TOOL_TEXT_BYTES };
        Fact::ToolEnd(ToolEnd {
            id: text::label(&self.tool_use_id),
            failed,
            changed: changed.then(|| Input::of(self.tool_input).file()).flatten(),
            result: result.map(|result| payload::excerpt(result, kept)),
        })
    }

    pub(super) fn file_call(&self, event: &str) -> Option<FileCall> {
        let stage = match event {
            "PreToolUse" => Stage::Before,
            "PostToolUse" => Stage::Succeeded,
            "PostToolUseFailure" => Stage::Failed,
            _ => return None,
        };
        let response = self.tool_response.map_or("", RawValue::get);
        let input = match self.tool_name.as_str() {
            tool if tools::changes_a_file(tool) => payload::value(self.tool_input?.get()).ok()?,
            "Bash" if response.contains("bashEditDiff") => serde_json::Value::Null,
            _ => return None,
        };
        let (tool, response) =
            (&*self.tool_name, serde_json::from_str(response).unwrap_or_default());
        let id = text::label(&self.tool_use_id);
        let call = edits::file_call(self.child(), &id, stage, (tool, &input), response)?;
        Some(FileCall { cwd: self.cwd.clone(), ..call })
    }

    /// What else a call that has ended did.
    pub(super) fn effects(&self, env: &Environment) -> Option<Vec<AgentFact>> {
        let response = || self.tool_response.map_or("", RawValue::get);
        match self.tool_name.as_str() {
            tool if tools::spawns(tool) => {
                Some(self.spawned(serde_json::from_str(response()).ok()?))
            }
            "Workflow" => {
                let run: workflow::Launched = serde_json::from_str(response()).ok()?;
                let about = About {
                    parent: Some(self.as_parent()),
                    spawned_by: Some(text::label(&self.tool_use_id)),
                    ..workflow::about(run.workflow_name.as_deref(), run.summary.as_deref())
                };
                Some(vec![(Some(run.run_id), Fact::Start(about))])
            }
            "TodoWrite" => {
                let plan = facts::plan(&payload::value(self.tool_input?.get()).ok()?["todos"])?;
                Some(vec![(self.child().map(str::to_owned), plan)])
            }
            "TaskStop" => {
                let asked = Input::of(self.tool_input).task_id.map(payload::label);
                Some(background::stopped(
                    &serde_json::from_str(response()).ok()?,
                    asked,
                    &self.known(env),
                ))
            }
            "EnterWorktree" | "ExitWorktree" if self.child().is_none() => {
                let main = (None, Fact::Describe(self.about_main()));
                Some([vec![main], self.follow_transcripts(&self.known(env))].concat())
            }
            _ => None,
        }
    }

    fn as_parent(&self) -> Parent {
        self.child().map_or(Parent::Main, |id| Parent::Child(id.to_owned()))
    }

    /// The spawn call's result gives the child its label: at launch for a background child,
    /// after its end for any other.
    fn spawned(&self, Spawned { agent_id, status, name }: Spawned) -> Vec<AgentFact> {
        let is_teammate = status == "teammate_spawned";
        let background = is_teammate || status == "async_launched";
        let input = Input::of(self.tool_input);
        let [kind, label] = [input.subagent_type, input.description].map(|v| v.map(payload::label));
        let kind = name.filter(|_| is_teammate).or(kind);
        let named = files::naming(kind.as_deref(), label.as_deref());
        let transcript =
            files::child_transcript(self.transcript_path.as_deref().unwrap_or(""), &agent_id);
        let mut facts = vec![Fact::Describe(About {
            name: named.name,
            activity: named.activity,
            task: named.task,
            parent: Some(self.as_parent()),
            // A teammate belongs to its team, and not to a call.
            spawned_by: (!is_teammate).then(|| text::label(&self.tool_use_id)),
            background: Some(background),
            ..files::Child::read(kind.as_deref(), transcript).about
        })];
        let prompt = input.prompt.map(|prompt| payload::excerpt(prompt, MESSAGE_BYTES));
        facts.extend(prompt.map(|text| Fact::Prompt { text }));
        // Not `Start`: this races with the child's own hooks, and must not undo its stop.
        facts.extend(background.then_some(Fact::Alive));
        facts.extend((status == "completed").then_some(DONE));
        facts.into_iter().map(|fact| (Some(agent_id.clone()), fact)).collect()
    }

    pub(super) fn own_dialog(&self, env: &Environment) -> Option<Fact> {
        let asked =
            || permission::question(env, &self.tool_name, self.tool_input, self.cwd.as_deref());
        tools::needs_its_own_dialog(&self.tool_name).then(|| Fact::Question(asked()))
    }
}
