//! Harnesses, reporters and set-up, through the command line.

mod captures;
mod doctor;
mod kit;
mod live;
mod mcp;
mod opencode;
mod replay;
mod run;
mod setup;
mod table;
mod tasks;
mod zellij;
