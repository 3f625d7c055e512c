//! The benchmark's baseline: the least that a plugin can do to show a line from a pipe.

#[cfg(target_family = "wasm")]
use zellij_tile::prelude::*;

#[cfg(target_family = "wasm")]
#[derive(Default)]
struct Minimal(String);

#[cfg(target_family = "wasm")]
impl ZellijPlugin for Minimal {
    fn pipe(&mut self, message: PipeMessage) -> bool {
        self.0 = message.payload.unwrap_or_default();
        true
    }

    fn render(&mut self, _: usize, _: usize) {
        print!("minimal {}", self.0);
    }
}

#[cfg(target_family = "wasm")]
register_plugin!(Minimal);

#[cfg(not(target_family = "wasm"))]
fn main() {}
