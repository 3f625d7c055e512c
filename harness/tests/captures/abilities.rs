//! What an adapter claims to read is what its captures show.

use subagents_core::Agent;
use subagents_core::event::View;
use subagents_harness::Support;
use testkit::capture::Capture;

use crate::replay::Replay;

/// Every child that a harness's captures of hooks and extensions give.
fn captured_children(harness: &str) -> Vec<Agent> {
    let mut children = Vec::new();
    for scenario in Capture::scenarios(harness) {
        let replay = Replay::of(harness, &scenario);
        if replay.capture.has("hooks.jsonl") {
            let agents = replay.with_meta_files().play(None).with_final_files().agents();
            children.extend(agents.into_iter().filter(|agent| agent.depth > 0));
        }
    }
    children
}

fn has_tokens(child: &Agent) -> bool {
    child.usage.tokens.is_some_and(|tokens| tokens.output > Some(0))
}

#[test]
fn an_adapter_says_yes_exactly_where_a_capture_shows_it() {
    for adapter in subagents_harness::ALL {
        let children = captured_children(adapter.name);
        let can = adapter.abilities;
        let claims = [
            ("children", can.children, !children.is_empty()),
            ("nesting", can.nesting, children.iter().any(|child| child.depth > 1)),
            ("tools", can.tools, children.iter().any(|child| child.tools > 0)),
            ("tokens", can.tokens, children.iter().any(has_tokens)),
            ("view", can.view, children.iter().any(|child| child.view != View::None)),
        ];
        for (ability, claim, is_shown) in claims {
            assert_eq!(is_shown, claim == Support::Yes, "{ability} of {}", adapter.name);
        }
    }
}
