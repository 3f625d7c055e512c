//! Who changed what, and undo.

pub mod checkout;
mod credit;
mod crowd;
mod discarding;
mod hunks;
mod identity;
mod killed;
mod limits;
mod listing;
mod reading;
mod released;
mod restoring;
mod reviewing;
mod safety;
mod sharing;
mod staging;
mod undoing;
