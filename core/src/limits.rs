//! The stated limits. `docs/protocol.md` says what happens past each.

pub const PAYLOAD_BYTES: usize = 64 << 20;
/// The longest line of the journal. The largest edit, with the longest paths, fits.
pub const EVENT_BYTES: usize = 64 << 20;
pub const PAYLOAD_NESTING: usize = 128;
/// A parsed value takes many times the room of its text.
pub const PAYLOAD_VALUES: usize = 250_000;
pub const CHILDREN_PER_PANE: usize = 1024;
pub const DEPTH: usize = 32;
pub const ID_CHARS: usize = 256;
pub const LABEL_CHARS: usize = 160;
/// How much of a tool's input or result an event keeps.
pub const TOOL_TEXT_BYTES: usize = 4 << 10;
/// How much of a prompt or reply an event keeps.
pub const MESSAGE_BYTES: usize = 32 << 10;
/// How far the same call in a row is counted.
pub const REPEATS: usize = 1000;
/// The largest file whose edits are kept.
pub const FILE_BYTES: u64 = 4 << 20;
/// How many files of one call are recorded, and how many of one agent are checked for collisions.
pub const EDITED_FILES: usize = 512;
/// How many files may change at once, or during one call, and still be recorded.
pub const CHANGED_FILES: usize = 2000;
/// The largest folder outside git that is watched. Each of its files is copied.
pub const FILES_OUTSIDE_GIT: usize = 5000;
/// The largest checkout that is watched, not counting the folders that git ignores.
pub const WATCHED_FOLDERS: usize = 50_000;
/// The windows of one account's rate limit.
pub const RATE_LIMITS: usize = 8;
/// At how many prices an agent's tokens are counted. Further tokens count as its latest model's.
pub const CHARGES: usize = 64;
