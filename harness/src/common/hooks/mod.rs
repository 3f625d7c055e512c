//! Hooks: what an adapter makes of a payload, and how a reply carries a person's orders.

pub(crate) mod lifecycle;
pub(crate) mod reply;

use subagents_core::Time;
use subagents_core::event::{Connection, Question};
use subagents_core::wire::Choices;

use crate::facts::Facts;

/// The facts of one hook payload, and what the bridge must do about them.
#[derive(Default)]
pub struct HookReport {
    /// The harness's id for the main agent's conversation.
    pub root: String,
    /// When the event happened. Only set where the harness does not wait for the hook.
    pub at: Option<Time>,
    pub facts: Facts,
    /// The event is rare enough for the bridge to afford a search for the harness's process.
    pub locate: bool,
    /// The event begins a conversation in the place of another, whose children go on in this one.
    pub follows: Option<Follows>,
    /// The event begins a conversation in the background, which goes on from the one with this id.
    pub moved_from: Option<String>,
    /// The orders that the hook's reply can carry, and the child that they would be for.
    pub order_point: Option<(Option<String>, OrderPoint)>,
    /// How orders reach this conversation, where the adapter's abilities do not say.
    pub connection: Option<Connection>,
}

impl HookReport {
    pub fn new(root: &str, facts: Facts) -> Self {
        Self { root: root.to_owned(), facts, ..Self::default() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Follows {
    /// If there was another, the harness has reported its end.
    Ended,
    /// The harness's daemon keeps the other, and reports no end of it.
    Unended,
}

/// A moment at which a hook's reply can carry an order.
#[derive(Debug)]
pub enum OrderPoint {
    /// While the agent works. The reply can add a message to its next model request.
    Steer,
    /// At a turn's end. A message in the reply makes the agent work on.
    Continue,
    /// Before a call. The reply can deny the call and end the child.
    Cancel,
    /// Before a call. The reply can deny the call, but the child goes on. So its cancel stays in
    /// the mailbox, and denies each call until `End`.
    Deny,
    /// A child's end. If the child was cancelled and the reply can replace its result, the reply
    /// gets the cancel, and then the parent's notice as a steer. Otherwise the parent is steered.
    End { replaces_result: bool },
    /// A request for permission. Its `question` is not among the facts: the bridge records it once
    /// it knows whether the hook waits for an answer.
    Request { question: Question, in_full: String, choices: Choices, hold: Hold },
}

/// How long a hook may wait for a person's answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hold {
    No,
    /// Hold for `hold_seconds`. Nobody sits at the harness, so it would otherwise refuse at once.
    Configured,
    /// While nobody looks at the pane, since the harness shows no dialog meanwhile. If
    /// `hold_seconds` is set, for that long instead.
    WhileUnfocused,
    /// As `WhileUnfocused`, for a request that the harness has yet to make. If nobody answers,
    /// the harness reports its own dialog.
    Foreseen,
    /// Until the request is answered. The harness shows its own dialog meanwhile, so waiting costs
    /// nobody anything.
    UntilSettled,
}
