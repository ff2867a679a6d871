//! Checks that need no catalog, so that a server, the embedded metastore and a temporary table agree.

use std::collections::HashSet;

use super::{EXPECTED_KEY, EXPECTED_VALUE, Operation, Request};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{
    Constraint, ConstraintKind, Partition, StatisticsData, TableName, canonical_value,
};

impl Request {
    /// Fills in the catalog, then refuses what no metastore should be asked. Whatever answers a
    /// request calls this first.
    pub(crate) fn prepare(&mut self) -> Result<()> {
        self.fill_catalog();
        // A condition given in Hive's way must not be ignored where ours would be checked.
        if let Operation::AlterTable(alter) = &mut self.operation {
            let [key, value] = [EXPECTED_KEY, EXPECTED_VALUE]
                .map(|key| alter.environment.get(key).map(str::to_owned));
            alter.expected_parameter = alter.expected_parameter.take().or(key.zip(value));
        }
        match &self.operation {
            Operation::AlterDatabase(alter) if alter.name != alter.database.name => {
                Err(Error::new(
                    ErrorKind::Unsupported,
                    "Hive cannot rename a database; create the new one and move the tables into it",
                ))
            }
            Operation::DropDatabase(drop)
                if drop.name.database() == "default"
                    && drop.name.catalog().is_some_and(|c| c.is_hive()) =>
            {
                Err(Error::new(
                    ErrorKind::InvalidOperation,
                    "the default database cannot be dropped",
                ))
            }
            Operation::DropCatalog(drop) if drop.name.is_hive() => {
                Err(Error::new(ErrorKind::InvalidOperation, "the catalog hive cannot be dropped"))
            }
            Operation::CreateTable(create) => {
                create.constraints.iter().try_for_each(|each| constraint(&create.table.name, each))
            }
            Operation::AlterTable(alter) if alter.name.catalog() != alter.table.name.catalog() => {
                Err(Error::new(
                    ErrorKind::InvalidOperation,
                    "a table cannot move to another catalog",
                ))
            }
            Operation::AlterTable(alter) => match &alter.expected_parameter {
                Some((key, _)) if alter.table.parameters.get(key).is_none() => Err(
                    Error::invalid_input(format!("the new definition lacks the expected {key:?}")),
                ),
                _ => Ok(()),
            },
            Operation::AddPartitions(add) => partitions(&add.table, &add.partitions),
            Operation::AlterPartitions(alter) => partitions(&alter.table, &alter.partitions),
            Operation::RenamePartition(rename) => {
                partitions(&rename.table, std::slice::from_ref(&rename.partition))
            }
            Operation::UpdateStatistics(update) => {
                let mut seen = HashSet::new();
                let mut columns = update.columns.iter();
                match columns.find(|c| c.data == StatisticsData::Unknown || !seen.insert(&c.column))
                {
                    None => Ok(()),
                    Some(bad) => Err(Error::invalid_input(format!(
                        "the statistics of {:?} are of an unknown family or given twice",
                        bad.column
                    ))),
                }
            }
            Operation::AddConstraint(add) => constraint(&add.table, &add.constraint),
            Operation::Lock(lock) if lock.components.is_empty() => {
                Err(Error::invalid_input("there is nothing to lock"))
            }
            _ => Ok(()),
        }
    }
}

fn partitions(table: &TableName, partitions: &[Partition]) -> Result<()> {
    let mut seen = HashSet::with_capacity(partitions.len());
    for partition in partitions {
        let (own_table, values) = (partition.table(), partition.values());
        if own_table != table {
            return Err(Error::invalid_input(format!(
                "the partition {values:?} is of {own_table}"
            )));
        }
        if !seen.insert(partition.each_value().map(canonical_value).collect::<Vec<_>>()) {
            return Err(Error::invalid_input(format!("the partition {values:?} is given twice")));
        }
    }
    Ok(())
}

fn constraint(table: &TableName, constraint: &Constraint) -> Result<()> {
    let problem = match &constraint.kind {
        _ if constraint.name.is_empty() => "has no name",
        ConstraintKind::PrimaryKey { columns }
        | ConstraintKind::Unique { columns }
        | ConstraintKind::ForeignKey { columns, .. }
            if columns.is_empty() =>
        {
            "has no columns"
        }
        ConstraintKind::ForeignKey { columns, parent_columns, .. }
            if columns.len() != parent_columns.len() =>
        {
            "needs one parent column for each of its own"
        }
        ConstraintKind::ForeignKey { parent, .. } if parent.catalog() != table.catalog() => {
            "refers to another catalog"
        }
        _ => return Ok(()),
    };
    Err(Error::invalid_input(format!("the constraint {:?} {problem}", constraint.name)))
}
