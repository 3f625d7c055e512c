//! Which reasons for an ending may be shared without content. A harness's reason can quote
//! anything, so a reason stays only if it is made of the words that failures are commonly told in.

const WORDS: &[&str] = &[
    "a",
    "aborted",
    "agent",
    "allowed",
    "an",
    "another",
    "api",
    "authentication",
    "away",
    "bad",
    "began",
    "billing",
    "by",
    "call",
    "cancelled",
    "cleared",
    "closed",
    "code",
    "command",
    "connection",
    "context",
    "conversation",
    "denied",
    "down",
    "ended",
    "ending",
    "error",
    "exceeded",
    "exit",
    "exited",
    "failed",
    "failure",
    "found",
    "from",
    "gateway",
    "gone",
    "has",
    "heard",
    "in",
    "internal",
    "interrupted",
    "invalid",
    "is",
    "it",
    "its",
    "killed",
    "limit",
    "limited",
    "link",
    "long",
    "lost",
    "main",
    "many",
    "max",
    "min",
    "model",
    "more",
    "network",
    "new",
    "no",
    "node",
    "not",
    "nothing",
    "of",
    "order",
    "out",
    "output",
    "overloaded",
    "pane",
    "parent",
    "passed",
    "permission",
    "person",
    "process",
    "prompt",
    "quota",
    "rate",
    "reached",
    "record",
    "refused",
    "repeat",
    "repeats",
    "removed",
    "reporter",
    "request",
    "requests",
    "resumed",
    "s",
    "server",
    "service",
    "session",
    "sighup",
    "sigint",
    "sigkill",
    "signal",
    "sigterm",
    "status",
    "stopped",
    "subagent",
    "the",
    "timed",
    "timeout",
    "tokens",
    "too",
    "turn",
    "turns",
    "unavailable",
    "unknown",
    "usage",
    "user",
    "was",
    "went",
    "when",
    "with",
];
/// Enough for a status or a limit, and too few for a pid.
const DIGITS: usize = 3;

/// The reason, if it has only common words and small numbers.
pub fn if_plain(reason: &Option<String>) -> Option<String> {
    let separators = [' ', ':', ',', '.', '_', '-', '$', '\'', '(', ')'];
    reason.clone().filter(|reason| reason.split(separators).all(is_common))
}

fn is_common(word: &str) -> bool {
    let is_small_number = word.len() <= DIGITS && word.bytes().all(|byte| byte.is_ascii_digit());
    is_small_number || WORDS.contains(&word.to_lowercase().as_str())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_reason_stays_only_if_it_quotes_nothing() {
        let stays = |reason: &str| super::if_plain(&Some(reason.to_owned())).is_some();
        assert!(stays("API Error: 529 overloaded_error"));
        assert!(stays("passed the limit of $2.5"));
        assert!(stays("it was gone when its parent's turn ended"));
        assert!(!stays("not found: /error/output"));
        assert!(!stays("process 48213 exited"));
        assert!(!stays("the merger request failed"));
    }
}
