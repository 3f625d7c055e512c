//! The benchmark's baseline: a program that reads its input and does nothing else.

use std::io::Read;

fn main() {
    let mut input = Vec::new();
    let _ = std::io::stdin().read_to_end(&mut input);
    std::hint::black_box(input);
}
