use std::fmt;

use serde::{Deserialize, Serialize};

/// A server's major version, judged by the methods that it answers. Its version string misleads.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Generation {
    /// No catalogs.
    Hive2,
    /// Catalogs, but no processor capabilities.
    Hive3,
    /// Catalogs and processor capabilities.
    Hive4,
}

impl fmt::Display for Generation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Hive2 => "Hive 2",
            Self::Hive3 => "Hive 3",
            Self::Hive4 => "Hive 4",
        })
    }
}

/// What a server is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ServerInfo {
    /// Its major version.
    pub generation: Generation,
    /// The identity of its backing database, from Hive 3 on.
    pub uuid: Option<String>,
}

impl ServerInfo {
    /// A description, as a test double answers with.
    pub fn new(generation: Generation, uuid: Option<String>) -> Self {
        Self { generation, uuid }
    }
}
