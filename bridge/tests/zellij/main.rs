//! The whole chain in real Zellij, asserted on an emulated screen.

mod access;
mod acting;
mod changes;
mod claude;
mod dialogs;
mod faults;
mod hiding;
mod holds;
mod hosts;
mod outcome;
mod places;
mod review;
mod rig;
mod sidebar;
mod stopping;
mod views;
