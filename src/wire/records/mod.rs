//! The Thrift fields of the model's types.

mod constraints;
mod objects;
mod statistics;
mod storage;

pub(crate) use constraints::{
    CheckRow, ConstraintRow, ConstraintRows, DefaultRow, ForeignKeyRow, NotNullRow, PrimaryKeyRow,
    UniqueRow,
};
pub(crate) use statistics::StatisticsUpdate;
#[cfg(any(test, fuzzing))]
pub(super) use storage::Unshared;
