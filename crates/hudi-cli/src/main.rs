//! The `hudi` program.
fn main() {}
