//! Finds out what a vague refusal means.
//!
//! Hive reports a missing object as any of five exceptions, depending on method and version. Its
//! texts are no contract, so the objects that the operation needed are read instead.

use super::super::peer::{Fault, Outcome, Peer};
use super::partition_reads::keyless_name;
use super::{databases, functions, partition_reads, tables};
use crate::error::{Error, ErrorKind};
use crate::memory::{MAX_TABLE_NAME, check_columns, check_name, require_partitioned};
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
        // Which names are valid depends on the server's version and settings.
        Fault::Refused(_, Refusal::Thrown(Exception::InvalidOperation, message))
            if message.ends_with("is not a valid object name") =>
        {
            return Error::invalid_input(message).into();
        }
        Fault::Refused(
            _,
            Refusal::Thrown(
                Exception::AlreadyExists | Exception::NoSuchTxn | Exception::TxnAborted,
                _,
            )
            | Refusal::UnknownMethod,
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
        (Operation::CreateTable(create), Target::Table(name)) => {
            database(peer, &name.database).await?;
            check_columns(&create.table.storage.columns)?;
            Ok(check_columns(&create.table.partition_keys)?)
        }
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
        partitions.iter().map(|partition| table.partition_name(&partition.values())).collect()
    };
    match operation {
        Operation::AlterTable(alter) => {
            let name = &alter.table.name;
            if *name != alter.name {
                database(peer, &name.database).await?;
                if tables::fetch(peer, name).await.is_ok() {
                    return exists(format!("table {name}"));
                }
                check_name("table", name.table(), MAX_TABLE_NAME)?;
            }
            // A table with types that only the server knows is not refused for those.
            match check_columns(&table.storage.columns) {
                Ok(()) => Ok(check_columns(&alter.table.storage.columns)?),
                Err(_) => Ok(()),
            }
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
                table.partition_name(&rename.partition.values())?,
            );
            partitions(peer, &table.name, &[old]).await?;
            partitions(peer, &table.name, std::slice::from_ref(&new))
                .await
                .map_or(Ok(()), |()| exists(format!("partition {new}")))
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
    if partition.is_some() {
        require_partitioned(&table)?;
    }
    partitions(peer, name, partition.map_or(&[], std::slice::from_ref)).await.map(|()| table)
}

async fn catalog(peer: &mut Peer<'_>, name: CatalogName) -> Outcome<()> {
    let what = format!("catalog {name}");
    present(peer.call(thrift::GetCatalog { name }).await, what).map(drop)
}

pub(super) async fn database(peer: &mut Peer<'_>, name: &DatabaseName) -> Outcome<()> {
    present(databases::fetch(peer, name).await, format!("database {name}")).map(drop)
}

pub(super) async fn partitions(
    peer: &mut Peer<'_>,
    table: &TableName,
    names: &[PartitionName],
) -> Outcome<()> {
    let found = partition_reads::by_names(peer, table, names).await?;
    let found: std::collections::HashSet<_> =
        found.iter().map(|partition| keyless_name(partition.each_value())).collect();
    match names.iter().find(|name| !found.contains(&keyless_name(name.values()))) {
        Some(name) => Err(Error::not_found(format_args!("partition {name}")).into()),
        None => Ok(()),
    }
}

fn present<T>(outcome: Outcome<T>, what: String) -> Outcome<T> {
    outcome
        .map_err(|fault| if fault.is_not_found() { Error::not_found(what).into() } else { fault })
}

pub(super) fn exists(what: String) -> Outcome<()> {
    Err(Error::new(ErrorKind::AlreadyExists, format!("{what} exists")).into())
}
