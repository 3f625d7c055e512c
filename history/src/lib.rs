//! The SQLite history of zellij-subagents.
