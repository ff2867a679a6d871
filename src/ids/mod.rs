//! Ids for databases, tables and partitions that all nodes agree on. Start at [`MetaIdManager`].

mod draft;
pub mod journal;
mod leader;
mod list;
mod listing;
mod manager;
mod names;
mod node;
mod origin;
mod path;
mod plan;
mod record;
mod registry;
mod replica;
mod settings;
mod shared;
#[cfg(test)]
mod simulation;
mod status;
mod tree;

pub use list::{IdEntry, IdList};
pub use manager::MetaIdManager;
pub use names::{Lookup, MetaId, ObjectName};
pub use settings::IdSettings;
pub use status::{IdStatus, ListingProgress, Role};
