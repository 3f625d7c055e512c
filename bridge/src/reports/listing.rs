//! An agent as the commands' JSON gives it.

use serde::Serialize;
use subagents_core::AgentId;
use subagents_core::event::{Checkout, Lines, Plan, Tokens, View};
use subagents_core::tree::{self, Agent, State, Unseen};

use crate::control::connection;
use crate::monitor::warnings::Warning;
use crate::store::lookup;
use crate::system::clock;

#[derive(Serialize)]
pub struct Listing<T> {
    pub agents: Vec<T>,
}

/// One agent in `ps --json`. Fields may be added, but never renamed or removed.
#[derive(Serialize)]
pub struct Listed<'a> {
    pub id: AgentId,
    source_id: Option<&'a str>,
    parent: Option<AgentId>,
    depth: usize,
    harness: &'a str,
    session: Option<&'a str>,
    pane: Option<u32>,
    node: Option<&'a str>,
    name: &'a str,
    status: State,
    activity: Option<&'a str>,
    tool: Option<ListedTool<'a>>,
    question: Option<&'a str>,
    reason: Option<&'a str>,
    started_at: String,
    updated_at: String,
    ended_at: Option<String>,
    tokens: Option<Tokens>,
    cost_usd: Option<f64>,
    view: View,
    model: Option<&'a str>,
    /// Names the open request, for `answer --request`.
    request: Option<&'a str>,
    steering: Option<&'static str>,
    cancelling: bool,
    offline: bool,
    group: bool,
    turn_failed: bool,
    can: Vec<&'static str>,
    /// The sum of the agent's edits.
    lines: Option<Lines>,
    pub warnings: Vec<Warning>,
    task: Option<&'a str>,
    title: Option<&'a str>,
    repo: Option<String>,
    branch: Option<&'a str>,
    worktree: Option<&'a str>,
    unseen: Option<Unseen>,
    plan: Option<Plan>,
    rate_limits: Vec<ListedLimit<'a>>,
}

#[derive(Serialize)]
struct ListedLimit<'a> {
    window: &'a str,
    used_percent: u8,
    resets_at: Option<String>,
}

#[derive(Serialize)]
struct ListedTool<'a> {
    name: &'a str,
    summary: &'a str,
    started_at: String,
}

impl<'a> Listed<'a> {
    /// Lists the first of these agents, which are in display order. The rest decide whether it has
    /// anything to cancel.
    pub fn first_of(agents: &'a [Agent]) -> Self {
        let agent = &agents[0];
        let checkout = agent.checkout.as_deref();
        Self {
            id: agent.id,
            source_id: lookup::source_id(agent),
            parent: agent.parent,
            depth: agent.depth,
            harness: &agent.origin.harness,
            session: agent.session.as_deref(),
            pane: agent.pane,
            node: agent.origin.node.as_deref(),
            name: &agent.name,
            status: agent.state,
            activity: agent.activity.as_deref(),
            tool: agent.tool.as_ref().map(|tool| ListedTool {
                name: &tool.name,
                summary: &tool.summary,
                started_at: clock::rfc3339(tool.started_at),
            }),
            question: agent.question.as_ref().map(|question| question.text.as_str()),
            reason: agent.reason.as_deref(),
            started_at: clock::rfc3339(agent.started_at),
            updated_at: clock::rfc3339(agent.updated_at),
            ended_at: agent.ended_at.map(clock::rfc3339),
            tokens: agent.usage.tokens,
            cost_usd: agent.usage.cost_usd,
            view: agent.view,
            model: agent.model.as_deref(),
            request: agent.question.as_ref().map(|question| question.key.as_str()),
            steering: agent.steering.map(|steering| match steering {
                tree::Steering::Pending => "pending",
                tree::Steering::Delivered(_) => "delivered",
                tree::Steering::Undelivered => "undelivered",
            }),
            cancelling: agent.cancelling,
            offline: agent.offline,
            group: agent.is_group,
            turn_failed: agent.turn_failed,
            can: connection::can(agents),
            lines: agent.lines,
            warnings: Vec::new(),
            task: agent.task.as_deref(),
            title: agent.title.as_deref(),
            repo: checkout.map(Checkout::repo),
            branch: checkout.and_then(|checkout| checkout.branch.as_deref()),
            worktree: checkout.and_then(|checkout| checkout.worktree.as_deref()),
            unseen: agent.unseen,
            plan: agent.plan,
            rate_limits: agent
                .rate_limits
                .iter()
                .map(|limit| ListedLimit {
                    window: &limit.window,
                    used_percent: limit.used_percent,
                    resets_at: limit.resets_at.map(clock::rfc3339),
                })
                .collect(),
        }
    }
}
