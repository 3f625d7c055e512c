//! Nodes and other sessions: over a local prefix, over real ssh, and in real Zellij.

mod enrol;
mod faults;
mod limits;
mod product;
mod rig;
mod sessions;
mod ssh;
mod sshd;
