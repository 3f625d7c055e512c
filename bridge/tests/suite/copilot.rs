//! Copilot CLI.
