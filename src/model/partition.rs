use serde::{Deserialize, Serialize};

use super::{Parameters, Retained, Storage, TableName};

/// One partition of a table. Make a new one with [`Table::new_partition`](super::Table::new_partition).
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Partition {
    /// The table that it belongs to.
    pub table: TableName,
    /// One raw, unescaped value for each of the table's partition keys.
    pub values: Vec<String>,
    /// Data columns, format and location.
    pub storage: Storage,
    /// Properties.
    pub parameters: Parameters,
    /// Seconds since the Unix epoch; set by the server.
    pub create_time: i64,
    /// Seconds since the Unix epoch; usually zero.
    pub last_access_time: i64,
    #[serde(skip)]
    pub(crate) retained: Retained,
}
