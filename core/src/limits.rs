//! The stated limits. `docs/protocol.md` says what happens past each.

pub const PAYLOAD_BYTES: usize = 64 << 20;
pub const PAYLOAD_NESTING: usize = 128;
pub const CHILDREN_PER_PANE: usize = 1024;
pub const DEPTH: usize = 32;
pub const ID_CHARS: usize = 256;
pub const LABEL_CHARS: usize = 160;
/// How much of a tool's input or result an event keeps.
pub const TOOL_TEXT_BYTES: usize = 4 << 10;
/// How much of a prompt or reply an event keeps.
pub const MESSAGE_BYTES: usize = 32 << 10;
