//! What a session's files may lack. `import` prints these after the session's name.

pub type Gap = &'static str;

pub const MAIN_GONE: Gap = "the main agent's transcript is gone, so only its children are counted";
pub const CHILD_GONE: Gap =
    "a child's transcript is gone, so only what its parent's shows of it is counted";
pub const PARENT_GONE: Gap =
    "it is a child whose parent's transcript is gone, so it is listed as a session";
pub const SOURCE_GONE: Gap =
    "it goes on from a transcript that is gone, and the work in that one is not counted here";
pub const SOURCE_GONE_BUT_BILLED: Gap =
    "it goes on from a transcript that is gone, of which only the copied requests are counted";
pub const INPUT_UNKNOWN: Gap = "of some requests, only the output tokens were recorded";
