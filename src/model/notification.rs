use std::fmt;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// One row of the notification log, as the server stores it.
///
/// [`events`](crate::events) turns these into typed changes.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Notification {
    /// Its position in the log, from 1.
    pub id: i64,
    /// Seconds since the Unix epoch, by the clock of the server that wrote it.
    pub time: i64,
    /// The type, such as `ALTER_TABLE`.
    pub event_type: String,
    /// The catalog, from Hive 3 on.
    pub catalog: Option<String>,
    /// The database, not always in lower case.
    pub database: Option<String>,
    /// The table, not always in lower case.
    pub table: Option<String>,
    /// The body's encoding, such as `json-0.2` or `gzip(json-2.0)`.
    pub format: Option<String>,
    /// A slice of the reply that carried it, so holding it holds the reply.
    pub(crate) message: Bytes,
}

impl Notification {
    /// A row, as a test double answers with.
    pub fn new(id: i64, event_type: impl Into<String>, message: impl Into<Vec<u8>>) -> Self {
        Self {
            id,
            event_type: event_type.into(),
            message: message.into().into(),
            ..Self::default()
        }
    }

    /// The body, encoded as [`format`](Self::format) says.
    pub fn message(&self) -> &[u8] {
        &self.message
    }
}

/// Leaves out the body, which holds table parameters and so may hold credentials.
impl fmt::Debug for Notification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Notification")
            .field("id", &self.id)
            .field("event_type", &self.event_type)
            .field("database", &self.database)
            .field("table", &self.table)
            .finish_non_exhaustive()
    }
}
