//! The sidebar against a fake Zellij.

mod behaviour;
mod rig;
mod screens;
