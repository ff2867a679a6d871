//! The usual form of each operation, as a method.

use std::sync::Arc;

use super::MetaStoreClient;
use crate::error::{ErrorKind, Result};
use crate::model::{
    Catalog, CatalogName, ColumnStatistics, Constraint, Database, DatabaseName, Function,
    FunctionName, List, Partition, PartitionName, PartitionSelector, PartitionStatistics,
    ServerInfo, Table, TableName, ValidWriteIds,
};
use crate::protocol::*;

fn collect<T>(items: impl IntoIterator<Item = impl Into<T>>) -> Vec<T> {
    items.into_iter().map(Into::into).collect()
}

/// # Catalogs
impl MetaStoreClient {
    /// Creates a catalog. From Hive 3 on.
    pub async fn create_catalog(&self, catalog: Catalog) -> Result<()> {
        self.execute(CreateCatalog::new(catalog)).await
    }

    /// Reads a catalog.
    pub async fn get_catalog(&self, name: impl Into<CatalogName>) -> Result<Arc<Catalog>> {
        self.execute(GetCatalog::new(name)).await
    }

    /// Lists the catalogs' names.
    pub async fn list_catalogs(&self) -> Result<List<String>> {
        self.execute(ListCatalogs::new()).await
    }

    /// Drops an empty catalog.
    pub async fn drop_catalog(&self, name: impl Into<CatalogName>) -> Result<()> {
        self.execute(DropCatalog::new(name)).await
    }
}

/// # Databases
impl MetaStoreClient {
    /// Creates a database.
    pub async fn create_database(&self, database: Database) -> Result<()> {
        self.execute(CreateDatabase::new(database)).await
    }

    /// Reads a database.
    pub async fn get_database(&self, name: impl Into<DatabaseName>) -> Result<Arc<Database>> {
        self.execute(GetDatabase::new(name)).await
    }

    /// Lists the names of the default catalog's databases.
    pub async fn list_databases(&self) -> Result<List<String>> {
        self.execute(ListDatabases::new()).await
    }

    /// Reads a database past the caches, lets `change` edit it, and writes it back. See [`AlterDatabase`].
    pub async fn update_database(
        &self,
        name: impl Into<DatabaseName>,
        change: impl FnOnce(&mut Database),
    ) -> Result<()> {
        let name = name.into();
        let mut database = Arc::unwrap_or_clone(self.before_write().get_database(&name).await?);
        change(&mut database);
        self.execute(AlterDatabase::new(name, database)).await
    }

    /// Drops an empty database. [`DropDatabase`] can cascade.
    pub async fn drop_database(&self, name: impl Into<DatabaseName>) -> Result<()> {
        self.execute(DropDatabase::new(name)).await
    }
}

/// # Tables
impl MetaStoreClient {
    /// Creates a table, or a temporary one in a [`Session`](super::Session).
    pub async fn create_table(&self, table: Table) -> Result<()> {
        self.execute(CreateTable::new(table)).await
    }

    /// Reads a table.
    pub async fn get_table(&self, name: impl Into<TableName>) -> Result<Arc<Table>> {
        self.execute(GetTable::new(name)).await
    }

    /// Whether [`get_table`](Self::get_table) finds the table.
    pub async fn table_exists(&self, name: impl Into<TableName>) -> Result<bool> {
        match self.get_table(name).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            found => found.map(|_| true),
        }
    }

    /// Reads several tables of a database, leaving out those that do not exist.
    pub async fn get_tables(
        &self,
        database: impl Into<DatabaseName>,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<List<Arc<Table>>> {
        self.execute(GetTables::new(database, collect(names))).await
    }

    /// Lists the names of a database's tables. [`ListTables`] takes a pattern and a type.
    pub async fn list_tables(&self, database: impl Into<DatabaseName>) -> Result<List<String>> {
        self.execute(ListTables::new(database)).await
    }

    /// Reads a table as stored, past the caches and hooks, lets `change` edit it, and writes it back.
    ///
    /// Another client's alter between the two is overwritten. To prevent that, hold a
    /// [lock](Self::lock) or use [`AlterTable::expected_parameter`](field@AlterTable::expected_parameter).
    pub async fn update_table(
        &self,
        name: impl Into<TableName>,
        change: impl FnOnce(&mut Table),
    ) -> Result<()> {
        let name = name.into();
        let mut table = Arc::unwrap_or_clone(self.before_write().get_table(&name).await?);
        let bound = self.with_context(|context| context.bind(&name, Binding::of(&table)));
        change(&mut table);
        bound.execute(AlterTable::new(name, table)).await
    }

    /// Renames a table, or moves it to another database.
    pub async fn rename_table(
        &self,
        from: impl Into<TableName>,
        to: impl Into<TableName>,
    ) -> Result<()> {
        let to = to.into();
        self.update_table(from, |table| table.name = to).await
    }

    /// Deletes a managed table's data. From Hive 3 on.
    pub async fn truncate_table(&self, name: impl Into<TableName>) -> Result<()> {
        self.execute(TruncateTable::new(name)).await
    }

    /// Drops a table, with its files if it [owns them](Table::owns_data).
    pub async fn drop_table(&self, name: impl Into<TableName>) -> Result<()> {
        self.execute(DropTable::new(name)).await
    }
}

/// # Partitions
impl MetaStoreClient {
    /// Adds partitions, and returns them as stored.
    pub async fn add_partitions(
        &self,
        table: impl Into<TableName>,
        partitions: impl IntoIterator<Item = Partition>,
    ) -> Result<List<Arc<Partition>>> {
        self.execute(AddPartitions::new(table, collect(partitions))).await
    }

    /// Reads a partition by its raw values.
    pub async fn get_partition(
        &self,
        table: impl Into<TableName>,
        values: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Arc<Partition>> {
        self.execute(GetPartition::new(table, collect(values))).await
    }

    /// Reads partitions by name, leaving out those that do not exist.
    pub async fn get_partitions(
        &self,
        table: impl Into<TableName>,
        names: impl IntoIterator<Item = impl Into<PartitionName>>,
    ) -> Result<List<Arc<Partition>>> {
        self.execute(GetPartitions::new(table, collect(names))).await
    }

    /// Reads the selected partitions in one answer. For very many, [stream](Self::stream_partitions) them.
    pub async fn list_partitions(
        &self,
        table: impl Into<TableName>,
        selector: impl Into<PartitionSelector>,
    ) -> Result<List<Arc<Partition>>> {
        self.execute(ListPartitions::new(table).selector(selector)).await
    }

    /// Lists the names of the selected partitions.
    pub async fn list_partition_names(
        &self,
        table: impl Into<TableName>,
        selector: impl Into<PartitionSelector>,
    ) -> Result<List<PartitionName>> {
        self.execute(ListPartitionNames::new(table).selector(selector)).await
    }

    /// Counts the selected partitions.
    pub async fn count_partitions(
        &self,
        table: impl Into<TableName>,
        selector: impl Into<PartitionSelector>,
    ) -> Result<u64> {
        self.execute(CountPartitions::new(table).selector(selector)).await
    }

    /// Replaces the definitions of partitions, which are found by their values.
    pub async fn alter_partitions(
        &self,
        table: impl Into<TableName>,
        partitions: impl IntoIterator<Item = Partition>,
    ) -> Result<()> {
        self.execute(AlterPartitions::new(table, collect(partitions))).await
    }

    /// Gives a partition other values.
    pub async fn rename_partition(
        &self,
        table: impl Into<TableName>,
        from: impl IntoIterator<Item = impl Into<String>>,
        to: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<()> {
        let (name, from, to): (_, Vec<String>, _) = (table.into(), collect(from), collect(to));
        let bound = self.before_write().bound_to(&name).await?;
        let mut partition = Arc::unwrap_or_clone(bound.get_partition(&name, &from).await?);
        partition.edit(|fields| fields.values = to);
        bound.execute(RenamePartition::new(name, from, partition)).await
    }

    /// Drops partitions, with their files if the table [owns them](Table::owns_data).
    pub async fn drop_partitions(
        &self,
        table: impl Into<TableName>,
        names: impl IntoIterator<Item = impl Into<PartitionName>>,
    ) -> Result<()> {
        self.execute(DropPartitions::new(table, collect(names))).await
    }
}

/// # Statistics and constraints
impl MetaStoreClient {
    /// Reads a table's column statistics, leaving out columns that have none.
    pub async fn get_table_statistics(
        &self,
        table: impl Into<TableName>,
        columns: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<List<ColumnStatistics>> {
        self.execute(GetTableStatistics::new(table, collect(columns))).await
    }

    /// Reads partitions' column statistics, leaving out columns and partitions that have none.
    pub async fn get_partition_statistics(
        &self,
        table: impl Into<TableName>,
        partitions: impl IntoIterator<Item = impl Into<PartitionName>>,
        columns: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<List<PartitionStatistics>> {
        self.execute(GetPartitionStatistics::new(table, collect(partitions), collect(columns)))
            .await
    }

    /// Replaces the statistics of some columns of a table. [`UpdateStatistics`] takes a partition.
    pub async fn update_table_statistics(
        &self,
        table: impl Into<TableName>,
        columns: impl IntoIterator<Item = ColumnStatistics>,
    ) -> Result<()> {
        self.execute(UpdateStatistics::new(table, collect(columns))).await
    }

    /// Reads a table's constraints.
    pub async fn get_constraints(&self, table: impl Into<TableName>) -> Result<List<Constraint>> {
        self.execute(GetConstraints::new(table)).await
    }
}

/// # Functions
impl MetaStoreClient {
    /// Creates a function.
    pub async fn create_function(&self, function: Function) -> Result<()> {
        self.execute(CreateFunction::new(function)).await
    }

    /// Reads a function.
    pub async fn get_function(&self, name: impl Into<FunctionName>) -> Result<Arc<Function>> {
        self.execute(GetFunction::new(name)).await
    }

    /// Lists the names of a database's functions.
    pub async fn list_functions(&self, database: impl Into<DatabaseName>) -> Result<List<String>> {
        self.execute(ListFunctions::new(database)).await
    }

    /// Drops a function.
    pub async fn drop_function(&self, name: impl Into<FunctionName>) -> Result<()> {
        self.execute(DropFunction::new(name)).await
    }
}

/// # The server
impl MetaStoreClient {
    /// Takes one snapshot of transactional tables. From Hive 3 on.
    pub async fn get_valid_write_ids(
        &self,
        tables: impl IntoIterator<Item = impl Into<TableName>>,
    ) -> Result<List<ValidWriteIds>> {
        self.execute(GetValidWriteIds::new(collect(tables))).await
    }

    /// Asks what the server is.
    pub async fn server_info(&self) -> Result<ServerInfo> {
        self.execute(GetServerInfo::new()).await
    }

    /// Reads one of the server's settings.
    pub async fn get_config_value(&self, name: impl Into<String>) -> Result<Option<String>> {
        self.execute(GetConfigValue::new(name)).await
    }

    /// Reads the id of the newest event ever logged, or zero.
    pub async fn current_event_id(&self) -> Result<i64> {
        self.execute(GetCurrentEventId::new()).await
    }
}
