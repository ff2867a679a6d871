use std::sync::Arc;

use async_trait::async_trait;

use crate::error::Result;
use crate::model::{
    Catalog, CatalogName, Database, DatabaseName, List, Partition, PartitionName, Table, TableName,
};
use crate::protocol::Context;

/// Hides objects from reads. It is not access control: writes, counts, statistics, constraints
/// and functions are not filtered.
///
/// Implement it with [`#[async_trait]`](macro@super::async_trait). A hidden object is left out of
/// lists, and is [`NotFound`](crate::ErrorKind::NotFound) when read alone. By default a catalog,
/// database or table is shown if its name passes the name filter, so that one method hides it.
#[cfg_attr(test, mockall::automock)]
#[async_trait]
#[allow(unused_variables)]
pub trait FilterHook: Send + Sync + 'static {
    /// Returns the catalog names to show.
    async fn filter_catalog_names(
        &self,
        names: List<String>,
        context: &Context,
    ) -> Result<List<String>> {
        Ok(names)
    }

    /// Whether to show a catalog.
    async fn shows_catalog(&self, catalog: &Catalog, context: &Context) -> Result<bool> {
        Ok(!self.filter_catalog_names(only(catalog.name.as_str()), context).await?.is_empty())
    }

    /// Returns the database names to show.
    async fn filter_database_names(
        &self,
        catalog: &CatalogName,
        names: List<String>,
        context: &Context,
    ) -> Result<List<String>> {
        Ok(names)
    }

    /// Whether to show a database.
    async fn shows_database(&self, database: &Database, context: &Context) -> Result<bool> {
        database_name_passes(self, &database.name, context).await
    }

    /// Returns the table names to show.
    async fn filter_table_names(
        &self,
        database: &DatabaseName,
        names: List<String>,
        context: &Context,
    ) -> Result<List<String>> {
        Ok(names)
    }

    /// Whether to show a table.
    async fn shows_table(&self, table: &Table, context: &Context) -> Result<bool> {
        table_name_passes(self, &table.name, context).await
    }

    /// Returns the tables to show; by default, those that [`shows_table`](Self::shows_table) does.
    async fn filter_tables(
        &self,
        tables: List<Arc<Table>>,
        context: &Context,
    ) -> Result<List<Arc<Table>>> {
        let mut shown = Vec::with_capacity(tables.len());
        for table in tables.iter() {
            if self.shows_table(table, context).await? {
                shown.push(table.clone());
            }
        }
        Ok(shown.into())
    }

    /// Returns the partition names to show.
    async fn filter_partition_names(
        &self,
        table: &TableName,
        names: List<PartitionName>,
        context: &Context,
    ) -> Result<List<PartitionName>> {
        Ok(names)
    }

    /// Returns the partitions to show. A partition that is read alone comes as a list of one.
    async fn filter_partitions(
        &self,
        partitions: List<Arc<Partition>>,
        context: &Context,
    ) -> Result<List<Arc<Partition>>> {
        Ok(partitions)
    }
}

fn only(name: &str) -> List<String> {
    [name.to_owned()].into()
}

pub(super) async fn database_name_passes(
    filter: &(impl FilterHook + ?Sized),
    name: &DatabaseName,
    context: &Context,
) -> Result<bool> {
    let catalog = name.catalog().unwrap_or(context.default_catalog());
    Ok(!filter.filter_database_names(catalog, only(name.database()), context).await?.is_empty())
}

pub(super) async fn table_name_passes(
    filter: &(impl FilterHook + ?Sized),
    name: &TableName,
    context: &Context,
) -> Result<bool> {
    let database = name.database_name().resolved(context.default_catalog());
    Ok(!filter.filter_table_names(&database, only(name.table()), context).await?.is_empty())
}
