//! Tests of schemas, keys and filters.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod avro;
mod evolution;
mod keys;
mod predicates;
mod support;

/// The same cases on every run.
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases: 128, rng_seed, failure_persistence: None, ..Default::default() }
}
