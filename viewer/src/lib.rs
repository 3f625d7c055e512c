//! The terminal viewer of zellij-subagents.
