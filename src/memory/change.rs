use std::sync::Arc;

use crate::model::{Constraint, Partition, PartitionName, Table, TransactionId};
use crate::protocol::UpdateStatistics;

/// What a write did to one table.
#[derive(Debug, Clone)]
pub(crate) struct Change {
    /// The table after the write, or as it was when dropped.
    pub(crate) table: Arc<Table>,
    pub(crate) what: TableChange,
}

#[derive(Debug, Clone)]
pub(crate) enum TableChange {
    Created,
    Altered { before: Arc<Table>, truncated: bool },
    Dropped,
    PartitionsAdded(Vec<Arc<Partition>>),
    PartitionsAltered { partitions: Vec<Arc<Partition>>, truncated: bool },
    PartitionRenamed { before: Arc<Partition>, after: Arc<Partition> },
    PartitionsDropped(Vec<Arc<Partition>>),
    StatisticsUpdated(UpdateStatistics),
    StatisticsDeleted { partition: Option<PartitionName>, column: String },
    ConstraintAdded(Constraint),
    ConstraintDropped(String),
    WriteIdAllocated { transaction: TransactionId, write_id: i64 },
    Inserted { partition: Option<Arc<Partition>>, files: Vec<String>, replace: bool },
}
