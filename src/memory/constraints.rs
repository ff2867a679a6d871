use std::slice;

use super::rules::{already_exists, column_name};
use super::stored::StoredTable;
use super::{Host, TableChange, Tables};
use crate::error::{Error, Result};
use crate::model::{Constraint, ConstraintKind, Table, TableName};
use crate::protocol::AddConstraint;

impl Tables {
    /// Adds constraints in Hive's order, keys first, and returns them in that order.
    pub(super) fn constrain_new_table(
        &self,
        stored: &mut StoredTable,
        mut constraints: Vec<Constraint>,
        host: &dyn Host,
    ) -> Result<Vec<Constraint>> {
        constraints.sort_by_key(|constraint| match constraint.kind {
            ConstraintKind::PrimaryKey { .. } => 0,
            ConstraintKind::Unique { .. } => 1,
            _ => 2,
        });
        for constraint in &mut constraints {
            self.check_constraint(stored, constraint, host)?;
            stored.constraints.insert(constraint.name.clone(), constraint.clone());
        }
        Ok(constraints)
    }

    pub(super) fn add_constraint(
        &mut self,
        call: AddConstraint,
        host: &mut dyn Host,
    ) -> Result<()> {
        let mut constraint = *call.constraint;
        self.check_constraint(self.get(&call.table)?, &mut constraint, host)?;
        let stored = self.get_mut(&call.table)?;
        stored.constraints.insert(constraint.name.clone(), constraint.clone());
        stored.report(host, TableChange::ConstraintAdded(constraint));
        if stored.has_foreign_key() {
            self.referrers.insert(call.table);
        }
        Ok(())
    }

    /// Points the foreign keys that refer to `from` at its new name, or drops them with it.
    pub(super) fn redirect_foreign_keys(&mut self, from: &TableName, to: Option<&TableName>) {
        for name in &self.referrers {
            let Some(stored) = self.by_name.get_mut(name) else { continue };
            stored.constraints.retain(|_, constraint| match &mut constraint.kind {
                ConstraintKind::ForeignKey { parent, .. } if parent == from => {
                    to.inspect(|to| parent.clone_from(to)).is_some()
                }
                _ => true,
            });
        }
    }

    fn check_constraint(
        &self,
        owner: &StoredTable,
        constraint: &mut Constraint,
        host: &dyn Host,
    ) -> Result<()> {
        check_constraint(&owner.table, owner.constraints.values(), constraint)?;
        let ConstraintKind::ForeignKey { parent, parent_columns, .. } = &constraint.kind else {
            return Ok(());
        };
        match if *parent == owner.table.name { Ok(owner) } else { self.get(parent) } {
            Ok(stored) => require_key(parent, stored.constraints.values(), parent_columns),
            Err(_) if host.is_session() => Ok(()),
            Err(error) => Err(error),
        }
    }
}

impl StoredTable {
    pub(super) fn drop_constraint(&mut self, name: &str, host: &mut dyn Host) -> Result<()> {
        let name = column_name(name);
        if self.constraints.remove(&name).is_none() {
            return Err(Error::not_found(format_args!("the constraint {name:?}")));
        }
        self.report(host, TableChange::ConstraintDropped(name));
        Ok(())
    }

    pub(super) fn has_foreign_key(&self) -> bool {
        let mut kinds = self.constraints.values().map(|constraint| &constraint.kind);
        kinds.any(|kind| matches!(kind, ConstraintKind::ForeignKey { .. }))
    }
}

/// Checks a new constraint against its table and those that it has, and lower-cases its names.
pub(crate) fn check_constraint<'a>(
    table: &Table,
    existing: impl IntoIterator<Item = &'a Constraint>,
    new: &mut Constraint,
) -> Result<()> {
    let is_primary = |each: &Constraint| matches!(each.kind, ConstraintKind::PrimaryKey { .. });
    new.name = column_name(&new.name);
    let clashes = |old: &&Constraint| old.name == new.name || (is_primary(old) && is_primary(new));
    if let Some(old) = existing.into_iter().find(clashes) {
        return Err(already_exists(format_args!("the constraint {:?}", old.name)));
    }
    let columns = match &mut new.kind {
        ConstraintKind::ForeignKey { columns, parent_columns, .. } => {
            parent_columns.iter_mut().for_each(|name| *name = column_name(name));
            columns.as_mut_slice()
        }
        ConstraintKind::PrimaryKey { columns } | ConstraintKind::Unique { columns } => columns,
        ConstraintKind::NotNull { column } | ConstraintKind::Default { column, .. } => {
            slice::from_mut(column)
        }
        ConstraintKind::Check { column, .. } => column.as_mut_slice(),
    };
    for name in columns {
        *name = column_name(name);
        let mut known = table.storage.columns.iter().chain(&table.partition_keys);
        if !known.any(|column| column.name.eq_ignore_ascii_case(name)) {
            return Err(Error::invalid_input(format!("the table has no column {name:?}")));
        }
    }
    Ok(())
}

/// Fails unless a foreign key may refer to these columns of `parent`.
pub(crate) fn require_key<'a>(
    parent: &TableName,
    constraints: impl IntoIterator<Item = &'a Constraint>,
    wanted: &[String],
) -> Result<()> {
    let is_key = |constraint: &Constraint| match &constraint.kind {
        ConstraintKind::PrimaryKey { columns } | ConstraintKind::Unique { columns } => {
            columns.len() == wanted.len() && columns.iter().all(|column| wanted.contains(column))
        }
        _ => false,
    };
    if constraints.into_iter().any(is_key) {
        return Ok(());
    }
    Err(Error::invalid_input(format!("{wanted:?} is not a primary or unique key of {parent}")))
}
