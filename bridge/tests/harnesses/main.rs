//! Harnesses, reporters and set-up, through the command line.

mod antigravity;
mod captures;
mod claude;
mod codex;
mod copilot;
mod doctor;
mod examples;
mod gemini;
mod hermes;
mod hooks;
mod identity;
mod journal;
mod keys;
mod kit;
mod mcp;
mod opencode;
mod pi;
mod report;
mod run;
mod screen;
mod setup;
mod table;
mod tasks;
mod zellij;
