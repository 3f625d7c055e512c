//! Harnesses, reporters and set-up, through the command line.

mod captures;
mod claude;
mod doctor;
mod examples;
mod hooks;
mod journal;
mod keys;
mod kit;
mod live;
mod mcp;
mod opencode;
mod replay;
mod report;
mod run;
mod screen;
mod setup;
mod table;
mod tasks;
mod zellij;
