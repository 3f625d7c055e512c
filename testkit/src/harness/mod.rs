//! Points real harnesses at the mock model, inside a sandbox, with nothing left to ask at start.

pub mod claude;
pub mod codex;
pub mod copilot;
pub mod gemini;
pub mod hermes;
pub mod opencode;
pub mod pi;

/// Accepted by the mock model and by nothing else.
const DUMMY_KEY: &str = "dummy-key-for-the-mock-model";
