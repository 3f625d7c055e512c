//! The plugin's entry points.

#[cfg(target_family = "wasm")]
mod zellij;

#[cfg(target_family = "wasm")]
use zellij_tile::prelude::*;

#[cfg(target_family = "wasm")]
register_plugin!(zellij::Plugin);

#[cfg(not(target_family = "wasm"))]
fn main() {
    eprintln!("This is a Zellij plugin. Build it with --target wasm32-wasip1.");
}
