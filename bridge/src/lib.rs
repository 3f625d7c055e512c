//! The bridge between harnesses and the sidebar. This library exists for the binary, its tests
//! and its fuzz targets; the supported interface is the command line.
#![doc(hidden)]

pub mod adapters;
pub mod cli;
pub mod clock;
pub mod commands;
pub mod config;
pub mod demo;
pub mod door;
pub mod files;
pub mod identity;
pub mod journal;
pub mod listing;
pub mod lookup;
pub mod node;
pub mod observe;
pub mod origin;
pub mod paths;
pub mod payload;
pub mod present;
pub mod problems;
pub mod process;
pub mod record;
pub mod relay;
pub mod run;
pub mod setup;
pub mod snapshot;
pub mod tasks;
pub mod wake;
pub mod warnings;
pub mod zellij;
