//! A mock model, sandboxes and terminals for testing zellij-subagents.
