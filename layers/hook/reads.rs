//! What happens to an answer on its way up: post-get, then the filter.

use std::fmt::Display;
use std::sync::Arc;

use super::filter_hook::{database_name_passes, table_name_passes};
use super::{FilterHook, Run};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Table, TableName};
use crate::protocol::{Operation, Request, Response, Target};

impl Run {
    pub(super) async fn read(self, operation: Operation) -> Result<Response> {
        let filter = self.hooks.filter.as_deref();
        if let (Some(filter), Operation::GetPartitions(get)) = (filter, &operation) {
            self.check_names(filter, &get.table).await?;
        }
        let parent = operation.target();
        let mut response = self.inner.send(Request::new(operation, self.context.clone())).await?;
        match &mut response {
            Response::GetTable(table) => self.post_get(table).await?,
            Response::GetTables(tables) if !self.hooks.loaders.is_empty() => {
                for table in Arc::make_mut(tables) {
                    self.post_get(table).await?;
                }
            }
            _ => {}
        }
        match filter {
            Some(filter) => self.filter(filter, parent, response).await,
            None => Ok(response),
        }
    }

    async fn post_get(&self, table: &mut Arc<Table>) -> Result<()> {
        let Some(hook) = self.hooks.hook_of(table)? else { return Ok(()) };
        self.step("post-get-table");
        hook.post_get_table(table, &self.context).await
    }

    async fn check_names(&self, filter: &dyn FilterHook, table: &TableName) -> Result<()> {
        let table = table.resolved(self.context.default_catalog());
        self.step("filter-database-names");
        let passes = database_name_passes(filter, table.database_name(), &self.context).await?;
        shown(passes, "table", &table)?;
        self.step("filter-table-names");
        shown(table_name_passes(filter, &table, &self.context).await?, "table", &table)
    }

    async fn filter(
        &self,
        filter: &dyn FilterHook,
        parent: Target,
        mut response: Response,
    ) -> Result<Response> {
        let context = &self.context;
        let default = context.default_catalog();
        match (&mut response, parent) {
            (Response::ListCatalogs(names), _) => {
                self.step("filter-catalog-names");
                *names = filter.filter_catalog_names(names.clone(), context).await?;
            }
            (Response::GetCatalog(catalog), _) => {
                self.step("filter-catalog");
                shown(filter.shows_catalog(catalog, context).await?, "catalog", &catalog.name)?;
            }
            (Response::ListDatabases(names), parent) => {
                let catalog = if let Target::Catalog(named) = &parent { named } else { default };
                self.step("filter-database-names");
                *names = filter.filter_database_names(catalog, names.clone(), context).await?;
            }
            (Response::GetDatabase(database), _) => {
                self.step("filter-database");
                shown(filter.shows_database(database, context).await?, "database", &database.name)?;
            }
            (Response::ListTables(names), Target::Database(database)) => {
                let database = database.resolved(default);
                self.step("filter-table-names");
                *names = filter.filter_table_names(&database, names.clone(), context).await?;
            }
            (Response::GetTable(table), _) => {
                self.step("filter-table");
                shown(filter.shows_table(table, context).await?, "table", &table.name)?;
            }
            (Response::GetTables(tables), _) => {
                self.step("filter-tables");
                *tables = filter.filter_tables(tables.clone(), context).await?;
            }
            (Response::ListPartitionNames(names), Target::Table(table)) => {
                let table = table.resolved(default);
                self.step("filter-partition-names");
                *names = filter.filter_partition_names(&table, names.clone(), context).await?;
            }
            (Response::GetPartition(one), _) => {
                self.step("filter-partitions");
                if filter.filter_partitions([one.clone()].into(), context).await?.is_empty() {
                    return Err(Error::not_found(format!(
                        "the partition {:?} of {}",
                        one.values(),
                        one.table()
                    )));
                }
            }
            (Response::GetPartitions(partitions) | Response::ListPartitions(partitions), _) => {
                self.step("filter-partitions");
                *partitions = filter.filter_partitions(partitions.clone(), context).await?;
            }
            (Response::AddPartitions(added), _) => {
                self.step("filter-partitions");
                *added =
                    filter.filter_partitions(added.clone(), context).await.map_err(|error| {
                        let message =
                            format!("the partitions were added, but their filter failed: {error}");
                        Error::new(ErrorKind::CommitHookFailed, message).with_source(error)
                    })?;
            }
            _ => {}
        }
        Ok(response)
    }
}

fn shown(passes: bool, kind: &str, name: &impl Display) -> Result<()> {
    if passes { Ok(()) } else { Err(Error::not_found(format_args!("the {kind} {name}"))) }
}
