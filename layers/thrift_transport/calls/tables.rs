use std::sync::Arc;

use super::super::peer::{Fault, Outcome, Peer};
use super::dialect::{environment, fields, with_switch};
use super::{
    constraints, databases, diagnose, lower_cased, matching, server, server_pattern, unsupported,
};
use crate::error::{Error, ErrorKind};
use crate::memory::require_partitioned;
use crate::model::{Column, Generation, Parameters, Table, TableName};
use crate::protocol::*;
use crate::wire::Only;
use crate::wire::message::Refusal;
use crate::wire::methods::environment::{CASCADE, KEEP_DATA, PURGE, SNAPSHOT};
use crate::wire::methods::{self as thrift, CONFLICT_MARK, Exception};
use crate::wire::records::ConstraintRows;

/// The client capability without which Hive refuses to hand out an insert-only table.
const INSERT_ONLY_TABLES: i32 = 2;

pub(super) async fn create(peer: &mut Peer<'_>, call: &CreateTable) -> Outcome<()> {
    let table = || Table { server_id: None, ..(*call.table).clone() };
    let rows = || ConstraintRows::new(&call.table.name, &call.constraints);
    if rows().needs_hive_3() && !peer.connection.has_catalogs {
        return unsupported(
            "this server has only primary and foreign keys; other constraints came with Hive 3",
        );
    }
    constraints::check(peer, &call.table, Vec::new(), &call.constraints).await?;
    let request = |peer: &Peer<'_>| {
        let (rows, (processor_capabilities, processor_identifier)) = (rows(), peer.processor());
        thrift::CreateTableReq {
            table: table(),
            env_context: environment(call.environment.clone()),
            primary_keys: rows.primary,
            foreign_keys: rows.foreign,
            unique_constraints: rows.unique,
            not_null_constraints: rows.not_null,
            default_constraints: rows.default,
            check_constraints: rows.check,
            processor_capabilities,
            processor_identifier,
        }
    };
    if peer.try_call(request).await?.is_some() {
        return Ok(());
    }
    if call.constraints.is_empty() {
        let environment_context = environment(call.environment.clone());
        return peer.fall_back(thrift::CreateTable { tbl: table(), environment_context }).await;
    }
    if !call.environment.is_empty() {
        return unsupported(
            "before Hive 4 a create takes constraints or an environment context, not both",
        );
    }
    let rows = rows();
    peer.fall_back(thrift::CreateTableWithConstraints {
        tbl: table(),
        primary_keys: rows.primary,
        foreign_keys: rows.foreign,
        unique_constraints: rows.unique,
        not_null_constraints: rows.not_null,
        default_constraints: rows.default,
        check_constraints: rows.check,
    })
    .await
}

pub(super) async fn get(peer: &mut Peer<'_>, call: &GetTable) -> Outcome<Table> {
    fetch(peer, &call.name).await
}

pub(super) async fn fetch(peer: &mut Peer<'_>, name: &TableName) -> Outcome<Table> {
    let request = |peer: &Peer<'_>| {
        let ((db_name, tbl_name, cat_name), (processor_capabilities, processor_identifier)) =
            (fields(name), peer.processor());
        let (capabilities, valid_write_id_list) =
            (Only(vec![INSERT_ONLY_TABLES]), peer.write_ids(name));
        thrift::GetTableReq {
            db_name,
            tbl_name,
            capabilities,
            cat_name,
            valid_write_id_list,
            processor_capabilities,
            processor_identifier,
        }
    };
    let mut table = match peer.try_call(request).await? {
        Some(Only(table)) => table,
        None => {
            let (db_name, tbl_name) = peer.positional(name);
            peer.fall_back(thrift::GetTable { db_name, tbl_name }).await?
        }
    };
    table.name.database.catalog.clone_from(&name.database.catalog);
    Ok(table)
}

pub(super) async fn get_several(peer: &mut Peer<'_>, call: &GetTables) -> Outcome<Vec<Arc<Table>>> {
    let mut tables = Vec::new();
    for names in lower_cased(&call.names).chunks(peer.settings.batch_size) {
        let request = |peer: &Peer<'_>| {
            let (processor_capabilities, processor_identifier) = peer.processor();
            thrift::GetTablesReq {
                db_name: call.database.database().to_owned(),
                tbl_names: names.to_vec(),
                capabilities: Only(vec![INSERT_ONLY_TABLES]),
                cat_name: call.database.catalog.clone(),
                processor_capabilities,
                processor_identifier,
            }
        };
        tables.extend(match peer.try_call(request).await? {
            Some(Only(batch)) => batch,
            None => {
                let db_name = peer.database(&call.database);
                peer.fall_back(thrift::GetTableObjects { db_name, tbl_names: names.to_vec() })
                    .await?
            }
        });
    }
    if tables.is_empty() {
        databases::fetch(peer, &call.database).await?;
    }
    tables
        .iter_mut()
        .for_each(|table| table.name.database.catalog.clone_from(&call.database.catalog));
    tables.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(tables.into_iter().map(Arc::new).collect())
}

pub(super) async fn list(peer: &mut Peer<'_>, call: &ListTables) -> Outcome<Vec<String>> {
    let (db_name, pattern) = (peer.database(&call.database), server_pattern(call.pattern.as_ref()));
    let names = match (&call.table_type, &call.pattern) {
        (None, None) => peer.call(thrift::GetAllTables { db_name }).await?,
        (None, Some(_)) => peer.call(thrift::GetTables { db_name, pattern }).await?,
        (Some(wanted), _) => {
            let request = |_: &Peer<'_>| thrift::GetTablesByType {
                db_name,
                pattern,
                table_type: wanted.clone(),
            };
            match peer.try_call(request).await? {
                Some(names) => names,
                None => {
                    let names = peer
                        .call(thrift::GetAllTables { db_name: peer.database(&call.database) })
                        .await?;
                    let tables = get_several(peer, &GetTables::new(&call.database, names)).await?;
                    let of_type = tables.iter().filter(|table| table.table_type == *wanted);
                    of_type.map(|table| table.name.table().to_owned()).collect()
                }
            }
        }
    };
    // A missing database is listed as an empty one.
    if names.is_empty() {
        databases::fetch(peer, &call.database).await?;
    }
    Ok(matching(names, call.pattern.as_ref()))
}

pub(super) async fn alter(peer: &mut Peer<'_>, call: &AlterTable) -> Outcome<()> {
    let mut properties = with_switch(call.environment.clone(), CASCADE, call.cascade);
    if let Some((key, value)) = &call.expected_parameter {
        require_conditional_alter(peer, call, key).await?;
        properties.extend([(EXPECTED_KEY, key), (EXPECTED_VALUE, value)]);
    }
    let request = |peer: &Peer<'_>| {
        let ((db_name, table_name, cat_name), (processor_capabilities, processor_identifier)) =
            (fields(&call.name), peer.processor());
        let (expected_parameter_key, expected_parameter_value) =
            call.expected_parameter.clone().unzip();
        thrift::AlterTableReq {
            cat_name,
            db_name,
            table_name,
            table: (*call.table).clone(),
            environment_context: environment(properties.clone()),
            processor_capabilities,
            processor_identifier,
            expected_parameter_key,
            expected_parameter_value,
        }
    };
    match peer.try_call(request).await? {
        Some(()) => Ok(()),
        None => {
            peer.fall_back(positional_alter(peer, &call.name, (*call.table).clone(), properties))
                .await
        }
    }
}

fn positional_alter(
    peer: &Peer<'_>,
    name: &TableName,
    new_tbl: Table,
    properties: Parameters,
) -> thrift::AlterTable {
    let (db_name, tbl_name) = peer.positional(name);
    thrift::AlterTable { db_name, tbl_name, new_tbl, environment_context: environment(properties) }
}

/// Hive 4 and 2.3.10 check an alter's condition; 3.1 and earlier 2.3 ignore it in silence, and
/// report the same version. So an older server is sent an alter that it must refuse either way: a
/// false condition, other partition keys, and a move into a database that does not exist. The
/// reason that it gives tells which kind it is.
async fn require_conditional_alter(
    peer: &mut Peer<'_>,
    call: &AlterTable,
    key: &str,
) -> Outcome<()> {
    if !peer.connection.checks_conditions && server::generation(peer).await? < Generation::Hive4 {
        let nonce = format!("hms_probe_{:032x}", fastrand::u128(..));
        let mut impossible = fetch(peer, &call.name).await?;
        impossible.name.database.database = nonce.clone().into();
        impossible.partition_keys.push(Column::new(&nonce, "string"));
        impossible.parameters.insert(key, &nonce);
        let properties = Parameters::from([(EXPECTED_KEY, key), (EXPECTED_VALUE, &nonce)]);
        match peer.call(positional_alter(peer, &call.name, impossible, properties)).await {
            Err(Fault::Refused(_, Refusal::Thrown(_, message)))
                if message.contains(CONFLICT_MARK) => {}
            Err(Fault::Refused(_, Refusal::Thrown(Exception::InvalidOperation, _))) | Ok(()) => {
                return unsupported(
                    "this server ignores the condition of an alter; hold a lock instead",
                );
            }
            Err(fault) => return Err(fault),
        }
    }
    peer.connection.checks_conditions = true;
    Ok(())
}

pub(super) async fn truncate(peer: &mut Peer<'_>, call: &TruncateTable) -> Outcome<()> {
    if !peer.connection.has_catalogs {
        return unsupported("truncating came with Hive 3");
    }
    // The server does not ask who owns the data, skips missing partitions, and empties an
    // unpartitioned table whatever partitions are named.
    let table = fetch(peer, &call.name).await?;
    if !table.owns_data() {
        let message = "only a table that owns its data can be truncated";
        return Err(Error::new(ErrorKind::InvalidOperation, message).into());
    }
    if let Some(names) = &call.partitions {
        require_partitioned(&table)?;
        if names.is_empty() {
            return Ok(());
        }
        diagnose::partitions(peer, &call.name, names).await?;
    }
    let ((db_name, table_name), part_names) =
        (peer.positional(&call.name), call.partitions.clone());
    let old = thrift::TruncateTable { db_name, table_name, part_names };
    let request = |_: &Peer<'_>| {
        let thrift::TruncateTable { db_name, table_name, part_names } = old.clone();
        thrift::TruncateTableReq {
            db_name,
            table_name,
            part_names,
            environment_context: environment(call.environment.clone()),
        }
    };
    match peer.try_call(request).await? {
        Some(()) => Ok(()),
        // The older method has no environment, and would delete what that says to keep.
        None if call.environment.is_true(KEEP_DATA) || call.environment.get(SNAPSHOT).is_some() => {
            unsupported("before Hive 4 a truncate always deletes all of the data")
        }
        None => peer.fall_back(old).await,
    }
}

pub(super) async fn drop(peer: &mut Peer<'_>, call: &DropTable) -> Outcome<()> {
    let (db_name, name) = peer.positional(&call.name);
    let environment_context = environment(with_switch(Parameters::new(), PURGE, call.purge));
    peer.call(thrift::DropTable {
        db_name,
        name,
        delete_data: call.delete_data,
        environment_context,
    })
    .await
}
