//! Dropping a database with the tables that have hooks. It is not atomic.

use std::sync::Arc;

use super::writes::Open;
use super::{MetaHook, Run};
use crate::error::{Error, ErrorKind, Result};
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
        let mut has_dropped = false;
        let dropped = self.drop_tables_first(&drop, &mut has_dropped).await;
        let outcome = match dropped {
            Ok(hooked) if hooked.is_empty() => self.ask(drop).await,
            Ok(hooked) => match self.drop_together(hooked, drop).await {
                Err(error) if error.kind() == ErrorKind::CommitHookFailed => return Err(error),
                outcome => outcome,
            },
            Err(error) => Err(error),
        };
        outcome.map_err(|error| {
            if !has_dropped && error.kind() != ErrorKind::CommitHookFailed {
                return error;
            }
            let message = format!("some of its tables were dropped, and then: {}", error.message());
            error.with_kind(ErrorKind::MayHaveBeenApplied).with_message(message)
        })
    }

    /// Drops the tables that must go one by one, and returns the hooked ones that go with the
    /// database, whose pre callbacks have run.
    async fn drop_tables_first(
        &self,
        drop: &DropDatabase,
        has_dropped: &mut bool,
    ) -> Result<Vec<Hooked>> {
        // Without the session, no temporary table hides a permanent one.
        let permanent = self.with_context(|context| context.session = None);
        let views = ListTables::new(&drop.name).table_type(TableType::MaterializedView);
        let views = match permanent.ask(views).await {
            // Temporary tables need no database.
            Err(error) if error.kind() == ErrorKind::NotFound && drop.if_exists => None,
            views => Some(views?),
        };
        let temporary = self.temporary_tables(&drop.name).await?;
        let temporary = temporary.into_iter().map(|name| (name, Binding::Temporary));
        let view_names = views.iter().flat_map(|views| views.iter());
        let view_names = view_names.map(|view| (drop.name.table(view), Binding::Permanent));
        for (name, binding) in temporary.chain(view_names).collect::<Vec<_>>() {
            self.bound(&name, binding).drop_table(drop_of(&name, drop)).await?;
            *has_dropped = true;
        }
        if views.is_none() {
            return Ok(Vec::new());
        }
        let names = permanent.ask(ListTables::new(&drop.name)).await?;
        if names.len() <= BATCH {
            let hooked = self.open_all(permanent.hooked(&names, drop).await?).await?;
            return self.drop_edited(hooked, drop, has_dropped).await;
        }
        for batch in names.chunks(BATCH) {
            for Hooked { hook, table, drop } in permanent.hooked(batch, drop).await? {
                self.bound(&table.name, Binding::Permanent)
                    .drop_hooked(&*hook, &table, drop)
                    .await?;
                *has_dropped = true;
            }
        }
        Ok(Vec::new())
    }

    async fn temporary_tables(&self, database: &DatabaseName) -> Result<Vec<TableName>> {
        if self.context.session.is_none() {
            return Ok(Vec::new());
        }
        let resolved = |name: &DatabaseName| name.resolved(self.context.default_catalog());
        let mut names = self.ask(ListTemporaryTables::new()).await?.to_vec();
        names.retain(|name| resolved(name.database_name()) == resolved(database));
        Ok(names)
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

    /// Runs every pre, or else every rollback.
    async fn open_all(&self, mut hooked: Vec<Hooked>) -> Result<Vec<Hooked>> {
        for at in 0..hooked.len() {
            let Hooked { hook, table, drop } = &mut hooked[at];
            if let Err(cause) = self.pre_drop(&**hook, table, drop).await {
                return Err(self.roll_back_all(&hooked, cause).await);
            }
        }
        Ok(hooked)
    }

    /// The database's drop has one setting for all data, so a table whose hook chose another goes
    /// alone. Returns the others.
    async fn drop_edited(
        &self,
        hooked: Vec<Hooked>,
        database: &DropDatabase,
        has_dropped: &mut bool,
    ) -> Result<Vec<Hooked>> {
        let (mut others, mut edited): (Vec<_>, Vec<_>) =
            hooked.into_iter().partition(|it| it.drop == drop_of(&it.table.name, database));
        while let Some(Hooked { hook, table, drop }) = edited.pop() {
            let bound = self.bound(&table.name, Binding::Permanent);
            if let Err(cause) = bound.drop_opened(&*hook, &table, drop).await {
                others.append(&mut edited);
                return Err(self.roll_back_all(&others, cause).await);
            }
            *has_dropped = true;
        }
        Ok(others)
    }

    async fn roll_back_all(&self, hooked: &[Hooked], cause: Error) -> Error {
        for Hooked { hook, table, drop } in hooked {
            self.rollback(&**hook, Open::Drop(table, drop), &cause).await;
        }
        cause
    }

    /// One call, and then every commit or every rollback.
    async fn drop_together(&self, hooked: Vec<Hooked>, database: DropDatabase) -> Result<()> {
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
