//! The flight recorder, through the real binary.

mod claude;
mod export;
mod history;
mod replay;
mod rig;
mod samples;
mod watch;
