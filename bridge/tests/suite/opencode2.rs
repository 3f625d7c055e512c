//! OpenCode 2.
