//! Column statistics.

use serde::{Deserialize, Serialize};

use super::PartitionName;

/// The statistics of one column of a table or partition.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ColumnStatistics {
    /// The column's name.
    pub column: String,
    /// The column's type as Hive writes it.
    pub column_type: String,
    /// The figures.
    pub data: StatisticsData,
}

impl ColumnStatistics {
    /// Statistics to store.
    pub fn new(column: &str, column_type: impl Into<String>, data: StatisticsData) -> Self {
        Self { column: column.trim().to_lowercase(), column_type: column_type.into(), data }
    }
}

/// The statistics of some columns of one partition.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PartitionStatistics {
    /// The partition.
    pub partition: PartitionName,
    /// Those of the columns asked for that have statistics.
    pub columns: Vec<ColumnStatistics>,
}

impl PartitionStatistics {
    /// The statistics of `partition`.
    pub fn new(partition: PartitionName, columns: Vec<ColumnStatistics>) -> Self {
        Self { partition, columns }
    }
}

/// A column's figures, by the family of its type.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StatisticsData {
    /// For `boolean`.
    Boolean(BooleanStatistics),
    /// For the integer types, and for `timestamp` before Hive 4.
    Long(RangeStatistics<i64>),
    /// For `float` and `double`.
    Double(RangeStatistics<f64>),
    /// For `decimal`.
    Decimal(RangeStatistics<Decimal>),
    /// For `date`, in days since the Unix epoch.
    Date(RangeStatistics<i64>),
    /// For `timestamp`, in seconds since the Unix epoch, from Hive 4 on.
    Timestamp(RangeStatistics<i64>),
    /// For `string`, `varchar` and `char`.
    String(LengthStatistics),
    /// For `binary`, which has no count of distinct values.
    Binary(LengthStatistics),
    /// A family that this crate does not know. It cannot be stored.
    #[default]
    Unknown,
}

/// Counts of a boolean column.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BooleanStatistics {
    /// Rows that hold true.
    pub trues: i64,
    /// Rows that hold false.
    pub falses: i64,
    /// Rows that hold null.
    pub nulls: i64,
}

impl BooleanStatistics {
    /// The three counts.
    pub fn new(trues: i64, falses: i64, nulls: i64) -> Self {
        Self { trues, falses, nulls }
    }
}

/// Bounds and counts of an ordered column.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RangeStatistics<T> {
    /// The least value.
    pub min: Option<T>,
    /// The greatest value.
    pub max: Option<T>,
    /// Rows that hold null.
    pub nulls: i64,
    /// An estimate of the number of distinct values.
    pub distinct: i64,
    /// Hive's serialised sketch of the distinct values.
    pub sketch: Option<Vec<u8>>,
    /// Hive's serialised histogram, from Hive 4 on.
    pub histogram: Option<Vec<u8>>,
}

impl<T> RangeStatistics<T> {
    /// Bounds and counts, without sketches.
    pub fn new(min: Option<T>, max: Option<T>, nulls: i64, distinct: i64) -> Self {
        Self { min, max, nulls, distinct, sketch: None, histogram: None }
    }
}

/// Lengths and counts of a text or binary column.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LengthStatistics {
    /// The greatest length.
    pub max_length: i64,
    /// The mean length.
    pub average_length: f64,
    /// Rows that hold null.
    pub nulls: i64,
    /// An estimate of the number of distinct values; zero for a binary column.
    pub distinct: i64,
    /// Hive's serialised sketch of the distinct values.
    pub sketch: Option<Vec<u8>>,
}

impl LengthStatistics {
    /// Lengths and counts, without a sketch.
    pub fn new(max_length: i64, average_length: f64, nulls: i64, distinct: i64) -> Self {
        Self { max_length, average_length, nulls, distinct, sketch: None }
    }
}

/// The number `unscaled / 10^scale`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Decimal {
    /// The digits.
    pub unscaled: i128,
    /// How many of them stand after the point.
    pub scale: i16,
}

impl Decimal {
    /// The number `unscaled / 10^scale`.
    pub fn new(unscaled: i128, scale: i16) -> Self {
        Self { unscaled, scale }
    }
}
