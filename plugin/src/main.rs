//! The plugin's program. Zellij calls the functions in `zellij::exports`.

#[cfg(target_family = "wasm")]
mod zellij;

#[cfg(target_family = "wasm")]
fn main() {
    std::panic::set_hook(Box::new(zellij_tile::shim::report_panic));
}

#[cfg(not(target_family = "wasm"))]
fn main() {
    eprintln!("This is a Zellij plugin. Build it with --target wasm32-wasip1.");
}
