//! Dropping a database with the tables that have hooks. It is not atomic.

use std::sync::Arc;

use super::writes::Open;
use super::{MetaHook, Run};
use crate::error::{ErrorKind, Result};
use crate::model::{DatabaseName, Table, TableName, TableType};
use crate::protocol::{
    Binding, DropDatabase, DropTable, GetTables, ListTables, ListTemporaryTables, Request,
};

/// The most tables to hold at once, as Hive's `batch.retrieve.max` has it.
const BATCH: usize = 300;

struct Hooked {
    hook: Arc<dyn MetaHook>,
    table: Arc<Table>,
    drop: DropTable,
}

fn drop_of(table: &TableName, database: &DropDatabase) -> DropTable {
    DropTable::new(table).delete_data(database.delete_data).if_exists(true)
}

impl Run {
    pub(super) async fn drop_database(self, drop: DropDatabase) -> Result<()> {
        // What would be refused at the end must not lose its tables first.
        Request::new(drop.clone(), self.context.clone()).prepare()?;
        // Without the session, no temporary table hides a permanent one.
        let permanent = self.with_context(|context| {
            context.session = None;
            context.binding = Some(Binding::Permanent);
        });
        let views = ListTables::new(&drop.name).table_type(TableType::MaterializedView);
        let views = match permanent.ask(views).await {
            Err(error) if error.kind() == ErrorKind::NotFound => return self.ask(drop).await,
            views => views?,
        };
        self.drop_temporary_tables(&drop).await?;
        let writer = self.with_context(|context| context.binding = Some(Binding::Permanent));
        for view in views.iter() {
            writer.clone().drop_table(drop_of(&drop.name.table(view), &drop)).await?;
        }
        let names = permanent.ask(ListTables::new(&drop.name)).await?;
        if names.len() <= BATCH {
            let hooked = permanent.hooked(&names, &drop).await?;
            return self.drop_together(hooked, drop).await;
        }
        for batch in names.chunks(BATCH) {
            for Hooked { hook, table, drop } in permanent.hooked(batch, &drop).await? {
                writer.drop_hooked(&*hook, &table, drop).await?;
            }
        }
        self.ask(drop).await
    }

    async fn drop_temporary_tables(&self, drop: &DropDatabase) -> Result<()> {
        if self.context.session.is_none() {
            return Ok(());
        }
        let resolved = |name: &DatabaseName| name.resolved(self.context.default_catalog());
        for name in self.ask(ListTemporaryTables::new()).await?.iter() {
            if resolved(name.database_name()) == resolved(&drop.name) {
                let bound = self.with_context(|context| context.binding = Some(Binding::Temporary));
                bound.drop_table(drop_of(name, drop)).await?;
            }
        }
        Ok(())
    }

    /// Those of the named tables that have a hook.
    async fn hooked(&self, names: &[String], database: &DropDatabase) -> Result<Vec<Hooked>> {
        let mut hooked = Vec::new();
        if !names.is_empty() {
            for table in self.ask(GetTables::new(&database.name, names)).await?.iter() {
                let (drop, table) = (drop_of(&table.name, database), table.clone());
                hooked.extend(self.hooks.hook_of(&table)?.map(|hook| Hooked { hook, table, drop }));
            }
        }
        Ok(hooked)
    }

    /// Every pre, one call, and then every commit or every rollback.
    async fn drop_together(&self, mut hooked: Vec<Hooked>, database: DropDatabase) -> Result<()> {
        for at in 0..hooked.len() {
            let Hooked { hook, table, drop } = &mut hooked[at];
            if let Err(cause) = self.pre_drop(&**hook, table, drop).await {
                for Hooked { hook, table, drop } in &hooked {
                    self.rollback(&**hook, Open::Drop(table, drop), &cause).await;
                }
                return Err(cause);
            }
        }
        let if_exists = database.if_exists;
        let called = self.ask(database.if_exists(false)).await;
        let mut outcome = called.clone();
        for Hooked { hook, table, drop } in &hooked {
            outcome =
                outcome.and(self.close(&**hook, Open::Drop(table, drop), called.clone()).await);
        }
        match outcome {
            Err(error) if if_exists && error.kind() == ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        }
    }
}
