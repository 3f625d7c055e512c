//! One folder for each harness. Its adapter turns the harness's own shapes into facts, and says
//! what `setup` must write for it. An adapter reads the harness's files, and none of ours.

mod common;
#[cfg(test)]
mod sample;

pub use self::common::*;

macro_rules! register {
    ($($folder:ident,)*) => {
        $(mod $folder;)*
        pub const ALL: &[&Adapter] = &[$(&$folder::ADAPTER),*];
    };
}

register! {
    claude,
    codex,
    opencode,
    pi,
    hermes,
    gemini,
    copilot,
    qwen,
    grok,
    antigravity,
}

pub fn find(name: &str) -> Option<&'static Adapter> {
    ALL.iter().copied().find(|adapter| adapter.name.eq_ignore_ascii_case(name))
}
