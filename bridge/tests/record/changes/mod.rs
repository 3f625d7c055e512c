//! Who changed what, and undo.

pub mod checkout;
mod killed;
mod reading;
mod safety;
mod sharing;
mod shell;
mod undoing;
