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

    /// Also spells its names as the server stores them.
    fn check_constraint(
        &self,
        owner: &StoredTable,
        constraint: &mut Constraint,
        host: &dyn Host,
    ) -> Result<()> {
        constraint.name = column_name(&constraint.name);
        if owner.constraints.contains_key(&constraint.name) {
            return Err(already_exists(format_args!("the constraint {:?}", constraint.name)));
        }
        let columns = match &mut constraint.kind {
            ConstraintKind::PrimaryKey { columns }
            | ConstraintKind::Unique { columns }
            | ConstraintKind::ForeignKey { columns, .. } => columns.as_mut_slice(),
            ConstraintKind::NotNull { column } | ConstraintKind::Default { column, .. } => {
                slice::from_mut(column)
            }
            ConstraintKind::Check { column, .. } => column.as_mut_slice(),
        };
        resolve_columns(Some(&owner.table), columns)?;
        match &mut constraint.kind {
            ConstraintKind::PrimaryKey { .. } if owner.kinds().any(is_primary_key) => {
                Err(already_exists(format_args!("a primary key of {}", owner.table.name)))
            }
            ConstraintKind::ForeignKey { parent, parent_columns, .. } => {
                match if *parent == owner.table.name { Ok(owner) } else { self.get(parent) } {
                    Err(_) if host.is_session() => resolve_columns(None, parent_columns),
                    parent => parent?.require_key(parent_columns),
                }
            }
            _ => Ok(()),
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
        self.kinds().any(|kind| matches!(kind, ConstraintKind::ForeignKey { .. }))
    }

    fn kinds(&self) -> impl Iterator<Item = &ConstraintKind> {
        self.constraints.values().map(|constraint| &constraint.kind)
    }

    fn require_key(&self, wanted: &mut [String]) -> Result<()> {
        resolve_columns(Some(&self.table), wanted)?;
        let is_key = |kind: &ConstraintKind| match kind {
            ConstraintKind::PrimaryKey { columns } | ConstraintKind::Unique { columns } => {
                columns.len() == wanted.len() && columns.iter().all(|c| wanted.contains(c))
            }
            _ => false,
        };
        if self.kinds().any(is_key) {
            return Ok(());
        }
        let table = &self.table.name;
        Err(Error::invalid_input(format!("{wanted:?} is not a primary or unique key of {table}")))
    }
}

fn is_primary_key(kind: &ConstraintKind) -> bool {
    matches!(kind, ConstraintKind::PrimaryKey { .. })
}

/// Lower-cases the names, and checks them against the table if it is at hand.
fn resolve_columns(table: Option<&Table>, names: &mut [String]) -> Result<()> {
    for name in names {
        *name = column_name(name);
        if let Some(table) = table
            && !table.storage.columns.iter().chain(&table.partition_keys).any(|c| c.name == *name)
        {
            return Err(Error::invalid_input(format!("{} has no column {name:?}", table.name)));
        }
    }
    Ok(())
}
