//! Finds out what a vague refusal means.
//!
//! Hive reports a missing object as any of five exceptions, depending on method and version. Its
//! texts are no contract, so the objects that the operation needed are read instead.

use super::super::peer::{Fault, Outcome, Peer};
use super::{databases, functions, partition_reads, tables};
use crate::error::{Error, ErrorKind};
use crate::model::{CatalogName, DatabaseName, Partition, PartitionName, Table, TableName};
use crate::protocol::{Operation, Target};
use crate::wire::message::Refusal;
use crate::wire::methods::{self as thrift, CONFLICT_MARK, Exception};

/// A more exact fault than the server's, if there is one.
pub(super) async fn explain(peer: &mut Peer<'_>, operation: &Operation, fault: Fault) -> Fault {
    match &fault {
        Fault::Refused(
            _,
            Refusal::Thrown(Exception::NoSuchObject | Exception::UnknownDb, message),
        ) => {
            return missing(operation)
                .map_or_else(|| Error::new(ErrorKind::NotFound, message), Error::not_found)
                .into();
        }
        Fault::Refused(_, Refusal::Thrown(_, message)) if message.contains(CONFLICT_MARK) => {
            return fault;
        }
        Fault::Refused(
            _,
            Refusal::Thrown(Exception::AlreadyExists, _) | Refusal::UnknownMethod,
        ) => return fault,
        _ => {}
    }
    match check(peer, operation).await {
        Err(exact @ Fault::Failed(_)) if !peer.is_broken() => exact,
        _ => fault,
    }
}

/// What must be missing when the server finds no such object; its own text is often a bare name.
fn missing(operation: &Operation) -> Option<String> {
    match (operation, operation.target()) {
        (Operation::GetTable(_) | Operation::DropTable(_), Target::Table(name)) => {
            Some(format!("table {name}"))
        }
        (_, Target::Database(name)) if !matches!(operation, Operation::CreateDatabase(_)) => {
            Some(format!("database {name}"))
        }
        _ => None,
    }
}

async fn check(peer: &mut Peer<'_>, operation: &Operation) -> Outcome<()> {
    match (operation, operation.target()) {
        (Operation::CreateCatalog(_) | Operation::GetTable(_) | Operation::GetDatabase(_), _)
        | (_, Target::Server) => Ok(()),
        (Operation::CreateDatabase(_), Target::Database(name)) => {
            catalog(peer, name.catalog.unwrap_or_default()).await
        }
        (Operation::CreateTable(_), Target::Table(name)) => database(peer, &name.database).await,
        (Operation::CreateFunction(_), Target::Function(name)) => {
            database(peer, &name.database).await
        }
        (_, Target::Catalog(name)) => catalog(peer, name).await,
        (_, Target::Database(name)) => database(peer, &name).await,
        (_, Target::Function(name)) => {
            present(functions::fetch(peer, &name).await, format!("function {name}")).map(drop)
        }
        (_, Target::Table(name)) => {
            let table = require(peer, &name, None).await?;
            check_table(peer, operation, &table).await
        }
    }
}

async fn check_table(peer: &mut Peer<'_>, operation: &Operation, table: &Table) -> Outcome<()> {
    let names = |partitions: &[Partition]| -> Result<Vec<_>, _> {
        partitions.iter().map(|partition| table.partition_name(&partition.values)).collect()
    };
    match operation {
        Operation::AlterTable(alter) if alter.table.name != alter.name => {
            database(peer, &alter.table.name.database).await?;
            tables::fetch(peer, &alter.table.name)
                .await
                .map_or(Ok(()), |other| exists(format!("table {}", other.name)))
        }
        Operation::TruncateTable(_) if !table.owns_data() => {
            Err(Error::new(ErrorKind::InvalidOperation, "the table does not own its data").into())
        }
        Operation::AddPartitions(add) => Ok(names(&add.partitions).map(drop)?),
        Operation::GetPartition(get) => Ok(table.partition_name(&get.values).map(drop)?),
        Operation::ListPartitions(list) => Ok(list.selector.check(&table.partition_keys)?),
        Operation::ListPartitionNames(list) => Ok(list.selector.check(&table.partition_keys)?),
        Operation::CountPartitions(count) => Ok(count.selector.check(&table.partition_keys)?),
        Operation::AlterPartitions(alter) => {
            partitions(peer, &table.name, &names(&alter.partitions)?).await
        }
        Operation::RenamePartition(rename) => {
            let (old, new) = (
                table.partition_name(&rename.values)?,
                table.partition_name(&rename.partition.values)?,
            );
            partitions(peer, &table.name, &[old]).await?;
            partitions(peer, &table.name, std::slice::from_ref(&new))
                .await
                .map_or(Ok(()), |()| exists(format!("partition {new}")))
        }
        Operation::UpdateStatistics(update) => {
            partitions(peer, &table.name, update.partition.as_slice()).await?;
            let is_known =
                |name: &str| table.storage.columns.iter().any(|column| column.name == name);
            match update.columns.iter().find(|statistics| !is_known(&statistics.column)) {
                Some(unknown) => Err(Error::invalid_input(format!(
                    "the table has no column {:?}",
                    unknown.column
                ))
                .into()),
                None => Ok(()),
            }
        }
        Operation::DeleteStatistics(delete) => {
            partitions(peer, &table.name, delete.partition.as_slice()).await
        }
        _ => Ok(()),
    }
}

/// Reads a table, and fails unless it and the partition exist.
pub(super) async fn require(
    peer: &mut Peer<'_>,
    name: &TableName,
    partition: Option<&PartitionName>,
) -> Outcome<Table> {
    let table = present(tables::fetch(peer, name).await, format!("table {name}"))?;
    partitions(peer, name, partition.map_or(&[], std::slice::from_ref)).await.map(|()| table)
}

async fn catalog(peer: &mut Peer<'_>, name: CatalogName) -> Outcome<()> {
    let what = format!("catalog {name}");
    present(peer.call(thrift::GetCatalog { name }).await, what).map(drop)
}

async fn database(peer: &mut Peer<'_>, name: &DatabaseName) -> Outcome<()> {
    present(databases::fetch(peer, name).await, format!("database {name}")).map(drop)
}

async fn partitions(
    peer: &mut Peer<'_>,
    table: &TableName,
    names: &[PartitionName],
) -> Outcome<()> {
    let found = partition_reads::by_names(peer, table, names).await?;
    let key = |values: &[String]| PartitionName::new(values.iter().map(|value| ("", value)));
    let found: std::collections::HashSet<_> =
        found.iter().map(|partition| key(&partition.values)).collect();
    match names.iter().find(|name| !found.contains(&key(&name.values()))) {
        Some(name) => Err(Error::not_found(format_args!("partition {name}")).into()),
        None => Ok(()),
    }
}

fn present<T>(outcome: Outcome<T>, what: String) -> Outcome<T> {
    outcome
        .map_err(|fault| if fault.is_not_found() { Error::not_found(what).into() } else { fault })
}

fn exists(what: String) -> Outcome<()> {
    Err(Error::new(ErrorKind::AlreadyExists, format!("{what} exists")).into())
}
