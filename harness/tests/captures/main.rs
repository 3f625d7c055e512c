//! Captures of the real harnesses, replayed through their adapters and the reducer, in process.
//! What also needs the bridge, such as `/clear` and `run`, is replayed in `bridge/tests/harnesses`.

mod abilities;
mod claude;
mod codex;
mod copilot;
mod gemini;
mod grok;
mod hermes;
mod opencode;
mod pi;
mod qwen;
mod replay;
mod stand_ins;
