//! Events in, tree out. No I/O and no clock, so that the bridge, the plugin and the browser
//! page all run the same code and cannot disagree.

pub mod alike;
pub mod comment;
mod content;
pub mod diff;
pub mod event;
pub mod id;
pub mod limits;
pub mod names;
pub mod registry;
pub mod secrets;
pub mod text;
pub mod time;
pub mod transcript;
pub mod tree;
pub mod wire;

pub use self::content::UNNAMED;
pub use self::id::AgentId;
pub use self::time::Time;
pub use self::tree::Agent;

/// Whether a value is its default, so that `skip_serializing_if` can leave it out.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
