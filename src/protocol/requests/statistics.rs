use crate::model::{ColumnStatistics, PartitionName, TableName};

pub(crate) const DEFAULT_ENGINE: &str = "hive";

request! {
    /// Reads a table's column statistics, leaving out columns that have none.
    GetTableStatistics {
        /// The table.
        table: TableName,
        /// The columns, in any letter case.
        columns: Vec<String>,
    }
    options {
        /// Whose statistics, on Hive 4; `hive` by default.
        engine: String = DEFAULT_ENGINE.to_owned(),
    }
}

request! {
    /// Reads partitions' column statistics, leaving out columns and partitions that have none.
    GetPartitionStatistics {
        /// The table.
        table: TableName,
        /// The partitions.
        partitions: Vec<PartitionName>,
        /// The columns, in any letter case.
        columns: Vec<String>,
    }
    options {
        /// Whose statistics, on Hive 4; `hive` by default.
        engine: String = DEFAULT_ENGINE.to_owned(),
    }
}

request! {
    /// Replaces the statistics of some columns of a table or partition.
    UpdateStatistics {
        /// The table.
        table: TableName,
        /// The new statistics.
        columns: Vec<ColumnStatistics>,
    }
    options {
        /// The partition that they describe, if not the whole table.
        partition: Option<PartitionName> = None,
        /// Whose statistics, on Hive 4; `hive` by default.
        engine: String = DEFAULT_ENGINE.to_owned(),
    }
}

request! {
    /// Deletes the statistics of one column of a table or partition, if it has any.
    DeleteStatistics {
        /// The table.
        table: TableName,
        /// The column.
        column: String,
    }
    options {
        /// The partition that they describe, if not the whole table.
        partition: Option<PartitionName> = None,
        /// Whose statistics, on Hive 4; `hive` by default.
        engine: String = DEFAULT_ENGINE.to_owned(),
    }
}
