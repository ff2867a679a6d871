//! A Hive Metastore client built from Tower layers.

mod error;
mod telemetry;
#[cfg(test)]
mod testing;

pub mod model;

pub mod protocol;

mod caching;
mod memory;
mod wire;

#[path = "../layers/mod.rs"]
pub mod layers;

mod client;

pub mod embedded;
pub mod events;
pub mod ids;

pub use client::*;
pub use error::{Error, ErrorKind, Result};
#[cfg(fuzzing)]
pub use wire::fuzz::fuzz_thrift;
