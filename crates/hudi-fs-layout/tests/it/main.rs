//! Tests of names and slices.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod names;
mod slices;

/// The same cases on every run.
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases: 128, rng_seed, failure_persistence: None, ..Default::default() }
}
