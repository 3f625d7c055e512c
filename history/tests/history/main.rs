//! The store, fed by a journal in memory.

mod finding;
mod keeping;
mod pruning;
mod rig;
