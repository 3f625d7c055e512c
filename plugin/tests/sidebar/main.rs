//! The sidebar against a fake Zellij.

mod acting;
mod behaviour;
mod glance;
mod review;
mod rig;
mod screens;
