//! Ids through the public API. The seeded simulation is in src/ids/simulation.

mod manager;
#[cfg(feature = "sqlite")]
mod sqlite;
mod support;
