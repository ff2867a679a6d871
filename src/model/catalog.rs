use serde::{Deserialize, Serialize};

use super::{CatalogName, Retained};

/// A namespace of databases, from Hive 3 on.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Catalog {
    /// The catalog's name.
    pub name: CatalogName,
    /// Free text.
    pub description: Option<String>,
    /// The directory under which its databases lie by default.
    pub location: String,
    #[serde(skip)]
    pub(crate) retained: Retained,
}

impl Catalog {
    /// A catalog to create.
    pub fn new(name: impl Into<CatalogName>, location: impl Into<String>) -> Self {
        Self { name: name.into(), location: location.into(), ..Self::default() }
    }
}
