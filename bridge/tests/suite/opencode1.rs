//! OpenCode 1.
