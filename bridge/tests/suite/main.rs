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

mod claude;
mod codex;
mod copilot;
mod gemini;
mod hermes;
mod opencode1;
mod opencode2;
mod pi;
mod run;
mod scenarios;
mod table;
mod together;
