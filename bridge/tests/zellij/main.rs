//! The whole chain in real Zellij, asserted on an emulated screen.

mod acting;
mod claude;
mod dialogs;
mod door;
mod faults;
mod rig;
mod sidebar;
mod views;
