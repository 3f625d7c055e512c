//! Who changed what, and undo.

pub mod checkout;
mod interleaved;
mod reading;
mod safety;
mod shell;
mod undoing;
