//! Everything on the screen but the transcript. Each row is built with its click targets.

mod foot;
mod head;
mod help;

pub use self::foot::foot;
pub use self::head::head;
pub use self::help::help;
use crate::input::Command;

pub type Bar = crate::bar::Bar<Command>;
