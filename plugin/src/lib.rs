//! The Zellij sidebar of zellij-subagents.
