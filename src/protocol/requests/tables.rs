use crate::model::{
    Constraint, DatabaseName, NamePattern, Parameters, PartitionName, Table, TableName, TableType,
};

/// The keys under which an alter's environment carries its condition.
pub(crate) const EXPECTED_KEY: &str = "expected_parameter_key";
pub(crate) const EXPECTED_VALUE: &str = "expected_parameter_value";

request! {
    /// Creates a table, or a temporary one in the session.
    CreateTable {
        /// The new table.
        table: Box<Table>,
    }
    options {
        /// Constraints to create with it.
        constraints: Vec<Constraint> = Vec::new(),
        /// Hive's environment context, for hooks and the server's listeners.
        environment: Parameters = Parameters::new(),
    }
}

request! {
    /// Reads a table.
    GetTable {
        /// The table.
        name: TableName,
    }
}

request! {
    /// Reads several tables of a database, leaving out those that do not exist.
    GetTables {
        /// The database.
        database: DatabaseName,
        /// The tables' own names, in any letter case.
        names: Vec<String>,
    }
}

request! {
    /// Lists the names of a database's tables and views.
    ListTables {
        /// The database.
        database: DatabaseName,
    }
    options {
        /// Keeps only the names that match.
        pattern: Option<NamePattern> = None,
        /// Keeps only tables of this type.
        table_type: Option<TableType> = None,
    }
}

request! {
    /// Lists the session's temporary tables.
    ListTemporaryTables;
}

request! {
    /// Replaces a table's definition. Another name in it renames or moves the table.
    AlterTable {
        /// The table.
        name: TableName,
        /// The table as it should be.
        table: Box<Table>,
    }
    options {
        /// Gives existing partitions the new columns too.
        cascade: bool = false,
        /// Hive's environment context, for hooks and the server.
        environment: Parameters = Parameters::new(),
        /// A table property and the value that it must still have, else the alter fails with
        /// [`Conflict`](crate::ErrorKind::Conflict). The new definition must hold the property too.
        expected_parameter: Option<(String, String)> = None,
    }
}

request! {
    /// Deletes a managed table's data and keeps its definition. From Hive 3 on.
    TruncateTable {
        /// The table.
        name: TableName,
    }
    options {
        /// Truncates only these partitions.
        partitions: Option<Vec<PartitionName>> = None,
        /// Hive's environment context, for hooks and, from Hive 4 on, the server. One that asks an
        /// older server to keep data is [`Unsupported`](crate::ErrorKind::Unsupported).
        environment: Parameters = Parameters::new(),
    }
}

request! {
    /// Drops a table with its partitions.
    DropTable {
        /// The table.
        name: TableName,
    }
    options {
        /// Deletes the files, if the table [owns them](Table::owns_data). On by default.
        delete_data: bool = true,
        /// Deletes them for good, past the trash.
        purge: bool = false,
        /// Succeeds if there is no such table.
        if_exists: bool = false,
    }
}
