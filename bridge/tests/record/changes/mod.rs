//! Who changed what, and undo.

pub mod checkout;
mod interleaved;
// Only Linux has strace, with which they send a signal at an exact step.
#[cfg(target_os = "linux")]
mod killed;
mod reading;
mod safety;
mod sharing;
mod shell;
mod undoing;
