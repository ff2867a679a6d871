//! Helpers for unit tests.

pub(crate) mod probe;

use proptest::test_runner::{Config, RngSeed};

/// Runs the same `cases` every time, and leaves no files behind.
pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(9083), failure_persistence: None, ..Config::default() }
}
