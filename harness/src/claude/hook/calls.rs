//! The hooks around a tool call.

use serde::Deserialize;
use serde_json::value::RawValue;
use subagents_core::event::{About, Fact, Parent, ToolEnd, ToolStart};
use subagents_core::limits::{MESSAGE_BYTES, TOOL_TEXT_BYTES};
use subagents_core::text;

use super::{DONE, Payload};
use crate::claude::tools::{self, Input};
use crate::claude::{background, files, permission, workflow};
use crate::{AgentFact, Environment, payload};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spawned {
    agent_id: String,
    #[serde(default)]
    status: String,
    name: Option<String>,
}

impl Payload<'_> {
    pub(super) fn tool_start(&self) -> Fact {
        let input = Input::of(self.tool_input);
        Fact::ToolStart(ToolStart {
            id: text::label(&self.tool_use_id),
            name: text::label(&self.tool_name),
            summary: input.summary(self.cwd.as_deref()),
            description: input.description.map(payload::label),
            input: self.tool_input.map(|input| payload::excerpt(input, TOOL_TEXT_BYTES)),
        })
    }

    pub(super) fn tool_end(&self, failed: bool, result: Option<&RawValue>) -> Fact {
        let changed = !failed && tools::changes_a_file(&self.tool_name);
        Fact::ToolEnd(ToolEnd {
            id: text::label(&self.tool_use_id),
            failed,
            changed: changed.then(|| Input::of(self.tool_input).file()).flatten(),
            result: result.map(|result| payload::excerpt(result, TOOL_TEXT_BYTES)),
        })
    }

    /// What a call that has ended did to other agents.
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
