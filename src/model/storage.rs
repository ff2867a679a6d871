//! Where and how the files of a table or partition are stored.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use super::{ColumnType, Parameters, Retained};
use crate::error::Result;

/// A data column or a partition key.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Column {
    /// The column's name. The server lower-cases it.
    pub name: String,
    /// Its type as Hive writes it, such as `map<string,int>`.
    #[serde(rename = "type")]
    pub data_type: String,
    /// Free text.
    pub comment: Option<String>,
    #[serde(skip)]
    pub(crate) retained: Retained,
}

impl Column {
    /// A column whose type is given as text or as a [`ColumnType`].
    pub fn new(name: impl Into<String>, data_type: impl Into<String>) -> Self {
        Self { name: name.into(), data_type: data_type.into(), ..Self::default() }
    }

    /// The same column with a comment.
    #[must_use]
    pub fn with_comment(mut self, comment: impl Into<String>) -> Self {
        self.comment = Some(comment.into());
        self
    }

    /// Parses [`data_type`](Self::data_type).
    pub fn parse_type(&self) -> Result<ColumnType> {
        self.data_type.parse()
    }
}

/// Hive's storage descriptor: a location and a [`StorageLayout`], to which it dereferences.
///
/// The partitions of a table share one layout in memory. Editing it through `storage.columns`
/// and the like copies it first, so that no other object changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Storage {
    /// The directory of the files. The server chooses one if unset.
    #[serde(default)]
    pub location: Option<String>,
    #[serde(flatten)]
    pub(crate) layout: Arc<StorageLayout>,
}

impl Default for Storage {
    fn default() -> Self {
        static EMPTY: LazyLock<Arc<StorageLayout>> = LazyLock::new(Arc::default);
        Self { location: None, layout: EMPTY.clone() }
    }
}

impl Deref for Storage {
    type Target = StorageLayout;

    fn deref(&self) -> &StorageLayout {
        &self.layout
    }
}

impl DerefMut for Storage {
    fn deref_mut(&mut self) -> &mut StorageLayout {
        Arc::make_mut(&mut self.layout)
    }
}

/// Everything in a [`Storage`] but its location.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct StorageLayout {
    /// The data columns, without the partition keys.
    pub columns: Vec<Column>,
    /// The Java class that reads the files.
    pub input_format: Option<String>,
    /// The Java class that writes the files.
    pub output_format: Option<String>,
    /// How rows are encoded.
    pub serde: SerDe,
    /// Whether the files are compressed.
    pub compressed: bool,
    /// The number of buckets; zero or negative if not bucketed.
    pub bucket_count: i32,
    /// The columns whose hash chooses the bucket.
    pub bucket_columns: Vec<String>,
    /// The order of rows within a bucket.
    pub sort_columns: Vec<SortColumn>,
    /// Frequent values that are stored apart.
    pub skew: Skew,
    /// Whether skewed values have directories of their own.
    pub stored_as_subdirectories: bool,
    /// Properties.
    pub parameters: Parameters,
    #[serde(skip)]
    pub(crate) retained: Retained,
}

/// The serialiser and deserialiser of rows.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct SerDe {
    /// A label, rarely set.
    pub name: Option<String>,
    /// The Java class.
    pub library: Option<String>,
    /// Properties, such as `field.delim`.
    pub parameters: Parameters,
    #[serde(skip)]
    pub(crate) retained: Retained,
}

open_enum! {
    /// The direction of a sort.
    SortOrder {
        /// Smallest first.
        ASCENDING = 1,
        /// Largest first.
        DESCENDING = 0,
    }
}

/// One column of a sort order.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct SortColumn {
    /// The column's name.
    pub column: String,
    /// The direction.
    pub order: SortOrder,
    #[serde(skip)]
    pub(crate) retained: Retained,
}

impl SortColumn {
    /// Sorts by `column`.
    pub fn new(column: impl Into<String>, order: SortOrder) -> Self {
        Self { column: column.into(), order, ..Self::default() }
    }
}

/// Frequent values of some columns.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Skew {
    /// The skewed columns.
    pub columns: Vec<String>,
    /// The frequent combinations, each with one value a column.
    pub values: Vec<Vec<String>>,
    /// The directory of each combination that has one.
    pub locations: Vec<(Vec<String>, String)>,
    #[serde(skip)]
    pub(crate) retained: Retained,
}
