//! The bridge between harnesses and the sidebar. This library exists for the binary, its tests
//! and its fuzz targets; the supported interface is the command line.
//!
//! `docs/architecture.md` gives the order of the layers, and `tests/layers.rs` holds them to it.
#![doc(hidden)]

mod adapters;
pub mod changes;
pub mod cli;
pub mod config;
pub mod control;
pub mod demo;
pub mod ingest;
pub mod monitor;
pub mod nodes;
pub mod relay;
pub mod reports;
pub mod setup;
pub mod store;
pub mod system;
pub mod views;
pub mod zellij;
