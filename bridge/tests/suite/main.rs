//! The same scenarios against every real harness, on its defaults, in real Zellij.

/// Makes a test of each scenario that a harness `runs`. For the others it gives the reason.
macro_rules! suite {
    ($harness:expr; runs: $($scenario:ident)*; $(cannot $missing:ident: $why:literal;)*) => {
        pub const COVERAGE: &[(&str, Option<&str>)] =
            &[$((stringify!($scenario), None),)* $((stringify!($missing), Some($why)),)*];
        $(
            #[test]
            #[ignore = "needs the harness and Zellij"]
            fn $scenario() {
                crate::scenarios::$scenario(&$harness);
            }
        )*
    };
}

mod approvals;
mod billing;
mod claude;
mod claude_background;
mod claude_control;
mod claude_mod;
mod claude_paths;
mod codex;
mod codex_control;
mod codex_paths;
mod control;
mod copilot;
mod discards;
mod edits;
mod extensions;
mod gemini;
mod glance;
mod grok;
mod hermes;
mod hook_control;
mod opencode;
mod opencode1;
mod opencode2;
mod opencode_paths;
mod pi;
mod pi_subagents;
mod pi_tintinweb;
mod prices;
mod qwen;
mod run;
mod scenarios;
mod shell_edits;
mod side_paths;
mod table;
mod tmux;
mod together;
mod upgrade;
mod versions;
