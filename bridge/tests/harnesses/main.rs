//! Harnesses, reporters and set-up, through the command line.

mod doctor;
mod kit;
mod mcp;
mod replay;
mod run;
mod setup;
mod table;
mod tasks;
