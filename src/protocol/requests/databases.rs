use crate::model::{CatalogName, Database, DatabaseName, NamePattern};

request! {
    /// Creates a database.
    CreateDatabase {
        /// The new database.
        database: Box<Database>,
    }
}

request! {
    /// Reads a database.
    GetDatabase {
        /// The database.
        name: DatabaseName,
    }
}

request! {
    /// Lists the names of a catalog's databases.
    ListDatabases {}
    options {
        /// The catalog, if not the default one.
        catalog: Option<CatalogName> = None,
        /// Keeps only the names that match.
        pattern: Option<NamePattern> = None,
    }
}

impl Default for ListDatabases {
    fn default() -> Self {
        Self::new()
    }
}

request! {
    /// Replaces a database's properties and owner, and from Hive 3 on its description and location.
    ///
    /// No Hive renames a database, so another name is [`Unsupported`](crate::ErrorKind::Unsupported).
    AlterDatabase {
        /// The database.
        name: DatabaseName,
        /// The database as it should be.
        database: Box<Database>,
    }
}

request! {
    /// Drops a database.
    DropDatabase {
        /// The database.
        name: DatabaseName,
    }
    options {
        /// Drops its tables and functions too. Without this, it must have none.
        cascade: bool = false,
        /// Deletes the files that it owns. On by default.
        delete_data: bool = true,
        /// Succeeds if there is no such database.
        if_exists: bool = false,
    }
}
