//! What retention removes, and what nothing may remove.

pub mod clock;
mod newer;
mod spending;

const DAY: u64 = 86_400;
