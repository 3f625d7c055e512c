//! The flight recorder, through the real binary.

mod changes;
mod checkouts;
mod claude;
mod cost;
mod export;
mod history;
mod import;
mod replay;
mod retention;
mod rig;
mod samples;
mod usage;
mod waking;
mod watch;
