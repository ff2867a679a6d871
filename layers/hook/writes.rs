//! Pre, call, then commit or rollback.

use std::sync::Arc;

use super::{MetaHook, Run};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Table, TableName};
use crate::protocol::{
    AlterTable, Binding, CreateTable, DropPartitions, DropTable, FireInsertEvent, GetTable,
    Operation, TruncateTable,
};

pub(super) fn skips_alter(alter: &AlterTable) -> bool {
    alter.environment.is_true("skip_metastore_alter")
}

pub(super) fn skips_drop(drop: &DropPartitions) -> bool {
    drop.environment.is_true("dropPartitionSkip")
}

/// A write that its hook must be told the end of.
#[derive(Clone, Copy)]
pub(super) enum Open<'a> {
    Create(&'a CreateTable),
    Alter(&'a AlterTable),
    Drop(&'a Table, &'a DropTable),
    Insert(&'a Table, &'a FireInsertEvent),
}

impl Run {
    pub(super) async fn create_table(self, mut create: CreateTable) -> Result<()> {
        let Some(hook) = self.hooks.hook_of(&create.table)? else { return self.ask(create).await };
        self.step("pre-create-table");
        hook.pre_create_table(&mut create, &self.context).await?;
        let by_hook = hook.creates_table_itself();
        let outcome = if by_hook { Ok(()) } else { self.ask(create.clone()).await };
        let outcome = self.close(&*hook, Open::Create(&create), outcome).await;
        if by_hook {
            self.bound(&create.table.name, Binding::of(&create.table))
                .forget(&create.table.name)
                .await;
        }
        outcome
    }

    pub(super) async fn alter_table(self, mut alter: AlterTable) -> Result<()> {
        let Some(hook) = self.hooks.hook_of(&alter.table)? else {
            return if skips_alter(&alter) { Ok(()) } else { self.ask(alter).await };
        };
        self.step("pre-alter-table");
        hook.pre_alter_table(&mut alter, &self.context).await?;
        let by_hook = skips_alter(&alter);
        let outcome = if by_hook { Ok(()) } else { self.ask(alter.clone()).await };
        let outcome = self.close(&*hook, Open::Alter(&alter), outcome).await;
        if by_hook {
            self.forget(&alter.name).await;
            if alter.table.name.table() != alter.name.table()
                || alter.table.name.database() != alter.name.database()
            {
                self.bound(&alter.table.name, Binding::of(&alter.table))
                    .forget(&alter.table.name)
                    .await;
            }
        }
        outcome
    }

    pub(super) async fn drop_table(mut self, drop: DropTable) -> Result<()> {
        // If it is gone, no drop will pass the caches to tell them.
        let fetched = self.forgetting().ask(GetTable::new(&drop.name)).await;
        let table = match fetched {
            Err(error) if drop.if_exists && error.kind() == ErrorKind::NotFound => return Ok(()),
            table => table?,
        };
        self.context.bind(&table.name, Binding::of(&table));
        match self.hooks.hook_of(&table)? {
            Some(hook) => self.drop_hooked(&*hook, &table, drop).await,
            None => self.ask(drop).await,
        }
    }

    pub(super) async fn drop_hooked(
        &self,
        hook: &dyn MetaHook,
        table: &Table,
        mut drop: DropTable,
    ) -> Result<()> {
        self.pre_drop(hook, table, &mut drop).await?;
        self.drop_opened(hook, table, drop).await
    }

    /// What follows the pre callback.
    pub(super) async fn drop_opened(
        &self,
        hook: &dyn MetaHook,
        table: &Table,
        drop: DropTable,
    ) -> Result<()> {
        // Only the client that really dropped the table may commit, and so delete its data.
        let outcome = self.ask(drop.clone().if_exists(false)).await;
        match self.close(hook, Open::Drop(table, &drop), outcome).await {
            Err(error) if drop.if_exists && error.kind() == ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        }
    }

    pub(super) async fn pre_drop(
        &self,
        hook: &dyn MetaHook,
        table: &Table,
        drop: &mut DropTable,
    ) -> Result<()> {
        self.step("pre-drop-table");
        hook.pre_drop_table(table, drop, &self.context).await
    }

    pub(super) async fn truncate_table(mut self, mut truncate: TruncateTable) -> Result<()> {
        if let Some((hook, table)) = self.bind(&truncate.name).await? {
            self.step("pre-truncate-table");
            hook.pre_truncate_table(&table, &mut truncate, &self.context).await?;
        }
        self.ask(truncate).await
    }

    pub(super) async fn drop_partitions(mut self, mut drop: DropPartitions) -> Result<()> {
        let hooked = self.bind(&drop.table).await?;
        if let Some((hook, table)) = &hooked {
            self.step("pre-drop-partitions");
            hook.pre_drop_partitions(table, &mut drop, &self.context).await?;
        }
        if !skips_drop(&drop) {
            return self.ask(drop).await;
        }
        if hooked.is_some() {
            self.forget(&drop.table).await;
        }
        Ok(())
    }

    pub(super) async fn insert(mut self, insert: FireInsertEvent) -> Result<()> {
        let Some((hook, table)) = self.bind(&insert.table).await? else {
            return self.ask(insert).await;
        };
        let outcome = self.ask(insert.clone()).await;
        self.close(&*hook, Open::Insert(&table, &insert), outcome).await
    }

    /// Fetches the table, and binds the write to it, so that it cannot reach another of that name.
    async fn bind(&mut self, name: &TableName) -> Result<Option<(Arc<dyn MetaHook>, Arc<Table>)>> {
        if self.hooks.loaders.is_empty() {
            return Ok(None);
        }
        let table = self.ask(GetTable::new(name)).await?;
        self.context.bind(&table.name, Binding::of(&table));
        Ok(self.hooks.hook_of(&table)?.map(|hook| (hook, table)))
    }

    pub(super) fn bound(&self, table: &TableName, binding: Binding) -> Self {
        self.with_context(|context| context.bind(table, binding))
    }

    fn forgetting(&self) -> Self {
        self.with_context(|context| context.forget_table = true)
    }

    /// Tells the caches of a write that a hook made in the call's place. The answer is of no use.
    async fn forget(&self, table: &TableName) {
        _ = self.forgetting().ask(GetTable::new(table)).await;
    }

    /// Tells the hook how the call ended, and returns what the caller is to see.
    pub(super) async fn close(
        &self,
        hook: &dyn MetaHook,
        open: Open<'_>,
        outcome: Result<()>,
    ) -> Result<()> {
        let cause = match outcome {
            Err(cause) if cause.kind() == ErrorKind::MayHaveBeenApplied => {
                self.outcome_unknown(hook, open, &cause).await;
                return Err(cause);
            }
            Err(cause) => cause,
            Ok(()) => {
                let Err(error) = self.commit(hook, open).await else { return Ok(()) };
                let message = format!("the change stands, but its commit hook failed: {error}");
                Error::new(ErrorKind::CommitHookFailed, message).with_source(error)
            }
        };
        self.rollback(hook, open, &cause).await;
        Err(cause)
    }

    async fn commit(&self, hook: &dyn MetaHook, open: Open<'_>) -> Result<()> {
        let context = &self.context;
        match open {
            Open::Create(create) => {
                self.step("commit-create-table");
                hook.commit_create_table(create, context).await
            }
            Open::Alter(alter) => {
                self.step("commit-alter-table");
                hook.commit_alter_table(alter, context).await
            }
            Open::Drop(table, drop) => {
                self.step("commit-drop-table");
                hook.commit_drop_table(table, drop, context).await
            }
            Open::Insert(table, insert) => {
                self.step("commit-insert");
                hook.commit_insert(table, insert, context).await
            }
        }
    }

    pub(super) async fn rollback(&self, hook: &dyn MetaHook, open: Open<'_>, cause: &Error) {
        let context = &self.context;
        let outcome = match open {
            Open::Create(create) => {
                self.step("rollback-create-table");
                hook.rollback_create_table(create, context, cause).await
            }
            Open::Alter(alter) => {
                self.step("rollback-alter-table");
                hook.rollback_alter_table(alter, context, cause).await
            }
            Open::Drop(table, drop) => {
                self.step("rollback-drop-table");
                hook.rollback_drop_table(table, drop, context, cause).await
            }
            Open::Insert(table, insert) => {
                self.step("rollback-insert");
                hook.rollback_insert(table, insert, context, cause).await
            }
        };
        if let Err(error) = outcome {
            tracing::warn!(operation = self.operation, %error, %cause, "a rollback hook failed");
        }
    }

    async fn outcome_unknown(&self, hook: &dyn MetaHook, open: Open<'_>, cause: &Error) {
        let (table, operation): (&Table, Operation) = match open {
            Open::Create(create) => (&create.table, create.clone().into()),
            Open::Alter(alter) => (&alter.table, alter.clone().into()),
            Open::Drop(table, drop) => (table, drop.clone().into()),
            Open::Insert(table, insert) => (table, insert.clone().into()),
        };
        self.step("outcome-unknown");
        hook.outcome_unknown(table, &operation, &self.context, cause).await;
    }
}
