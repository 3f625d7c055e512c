//! The browser replay of zellij-subagents.
