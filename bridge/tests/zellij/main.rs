//! The whole chain in real Zellij, asserted on an emulated screen.

mod access;
mod acting;
mod claude;
mod dialogs;
mod faults;
mod rig;
mod sidebar;
mod views;
