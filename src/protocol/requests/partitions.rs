use crate::model::{Parameters, Partition, PartitionName, PartitionSelector, TableName};

request! {
    /// Adds partitions, and answers with those that were added.
    AddPartitions {
        /// The table.
        table: TableName,
        /// The new partitions, all of that table.
        partitions: Vec<Partition>,
    }
    options {
        /// Skips those that exist.
        if_not_exists: bool = false,
    }
}

request! {
    /// Reads a partition by its values.
    GetPartition {
        /// The table.
        table: TableName,
        /// One raw value for each partition key.
        values: Vec<String>,
    }
}

request! {
    /// Reads partitions by name, leaving out those that do not exist.
    GetPartitions {
        /// The table.
        table: TableName,
        /// The partitions.
        names: Vec<PartitionName>,
    }
}

request! {
    /// Reads the selected partitions in one answer.
    ListPartitions {
        /// The table.
        table: TableName,
    }
    options {
        /// Which partitions.
        selector: PartitionSelector = PartitionSelector::All,
        /// Answers with the first so many only.
        limit: Option<u32> = None,
    }
}

request! {
    /// Lists the names of the selected partitions.
    ListPartitionNames {
        /// The table.
        table: TableName,
    }
    options {
        /// Which partitions.
        selector: PartitionSelector = PartitionSelector::All,
        /// Answers with the first so many only.
        limit: Option<u32> = None,
    }
}

request! {
    /// Counts the selected partitions.
    CountPartitions {
        /// The table.
        table: TableName,
    }
    options {
        /// Which partitions.
        selector: PartitionSelector = PartitionSelector::All,
    }
}

request! {
    /// Replaces the definitions of partitions, which are found by their values.
    AlterPartitions {
        /// The table.
        table: TableName,
        /// The partitions as they should be, all of that table.
        partitions: Vec<Partition>,
    }
    options {
        /// Hive's environment context, for the server.
        environment: Parameters = Parameters::new(),
    }
}

request! {
    /// Gives a partition other values.
    RenamePartition {
        /// The table.
        table: TableName,
        /// The partition's present values.
        values: Vec<String>,
        /// The partition with its new values.
        partition: Box<Partition>,
    }
}

request! {
    /// Drops partitions.
    DropPartitions {
        /// The table.
        table: TableName,
        /// The partitions.
        names: Vec<PartitionName>,
    }
    options {
        /// Deletes the files, if the table owns them. On by default.
        delete_data: bool = true,
        /// Deletes them for good, past the trash.
        purge: bool = false,
        /// Skips those that do not exist.
        if_exists: bool = false,
        /// Hive's environment context, for hooks and the server.
        environment: Parameters = Parameters::new(),
    }
}
