//! From a Thrift call to its handler, and from an error to the exception that the method declares.

use std::ops::Deref;
use std::sync::Arc;

use bytes::Bytes;

use super::{constraints, databases, partitions, server, statistics, tables, transactions};
use crate::MetaStoreClient;
use crate::embedded::EmbeddedMetastore;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{CatalogName, DatabaseName, List, TableName};
use crate::wire::message::{Header, Refusal, read_arguments, write_refusal, write_result};
use crate::wire::methods::{self as thrift, CONFLICT_MARK, Exception, Method};
use crate::wire::{Reader, WireError};

/// The metastore, with a client that adds no layer to it.
pub(super) struct Backend {
    pub(super) metastore: EmbeddedMetastore,
    client: MetaStoreClient,
}

impl Backend {
    pub(super) fn new(metastore: EmbeddedMetastore) -> Self {
        Self { client: MetaStoreClient::new(metastore.clone()), metastore }
    }
}

impl Deref for Backend {
    type Target = MetaStoreClient;

    fn deref(&self) -> &MetaStoreClient {
        &self.client
    }
}

pub(super) async fn answer(backend: &Backend, call: &Bytes) -> Result<Vec<u8>> {
    let mut reader = Reader::new(call);
    let header = Header::read(&mut reader)?;
    if !header.is_call() {
        return Err(WireError::Malformed("header: it is not a call").into());
    }
    macro_rules! route {
        ($($($alias:literal)|* $method:ident => $handler:path,)+) => {
            match header.method {
                $($($alias |)* <thrift::$method as Method>::NAME => {
                    let outcome = match read_arguments::<thrift::$method>(&mut reader) {
                        Ok(arguments) => Box::pin($handler(backend, arguments)).await,
                        Err(error) => Err(error.into()),
                    };
                    reply::<thrift::$method>(header, outcome)
                })+
                _ => write_refusal(header, &[], Refusal::UnknownMethod),
            }
        };
    }
    // An alias is an older method with the same arguments, less the environment context.
    Ok(route! {
        CreateCatalog => databases::create_catalog,
        GetCatalog => databases::get_catalog,
        GetCatalogs => databases::list_catalogs,
        AlterCatalog => databases::alter_catalog,
        DropCatalog => databases::drop_catalog,
        CreateDatabase => databases::create,
        GetDatabase => databases::get,
        GetDatabaseReq => databases::get_req,
        GetDatabases => databases::list,
        GetAllDatabases => databases::list_all,
        AlterDatabase => databases::alter,
        DropDatabase => databases::drop,
        CreateFunction => databases::create_function,
        GetFunction => databases::get_function,
        GetFunctions => databases::list_functions,
        AlterFunction => databases::alter_function,
        DropFunction => databases::drop_function,
        CreateTableReq => tables::create_req,
        "create_table" CreateTable => tables::create,
        GetTableReq => tables::get_req,
        GetTable => tables::get,
        GetTablesReq => tables::get_several_req,
        GetTableObjects => tables::get_several,
        GetAllTables => tables::list_all,
        GetTables => tables::list,
        GetTablesByType => tables::list_by_type,
        AlterTableReq => tables::alter_req,
        "alter_table" AlterTable => tables::alter,
        TruncateTable => tables::truncate,
        "drop_table" DropTable => tables::drop,
        AddPartitionsReq => partitions::add_req,
        AddPartitions => partitions::add_several,
        AddPartition => partitions::add,
        GetPartition => partitions::get,
        GetPartitions => partitions::list,
        GetPartitionsPs => partitions::list_by_values,
        GetPartitionsByFilter => partitions::list_by_filter,
        GetPartitionsByNames => partitions::get_several,
        GetPartitionNames => partitions::names,
        GetPartitionNamesPs => partitions::names_by_values,
        CountPartitions => partitions::count,
        "alter_partitions" AlterPartitions => partitions::alter,
        RenamePartition => partitions::rename,
        DropPartitionsReq => partitions::drop_several,
        DropPartition => partitions::drop,
        GetTableStatistics => statistics::of_table,
        GetPartitionStatistics => statistics::of_partitions,
        UpdateTableStatistics => statistics::update_table,
        UpdatePartitionStatistics => statistics::update_partition,
        DeleteTableStatistics => statistics::delete_of_table,
        DeletePartitionStatistics => statistics::delete_of_partition,
        GetPrimaryKeys => constraints::primary_keys,
        GetForeignKeys => constraints::foreign_keys,
        GetUniques => constraints::uniques,
        GetNotNulls => constraints::not_nulls,
        GetDefaults => constraints::defaults,
        GetChecks => constraints::checks,
        AddPrimaryKey => constraints::add_primary_key,
        AddForeignKey => constraints::add_foreign_key,
        AddUnique => constraints::add_unique,
        AddNotNull => constraints::add_not_null,
        AddDefault => constraints::add_default,
        AddCheck => constraints::add_check,
        DropConstraint => constraints::drop,
        Lock => transactions::lock,
        CheckLock => transactions::check_lock,
        Heartbeat => transactions::heartbeat,
        Unlock => transactions::unlock,
        OpenTxns => transactions::open,
        CommitTxn => transactions::commit,
        AbortTxn => transactions::abort,
        GetOpenTxns => transactions::list_open,
        GetValidWriteIds => transactions::valid_write_ids,
        AllocateWriteIds => transactions::allocate_write_ids,
        SetUgi => server::set_ugi,
        GetUuid => server::uuid,
        GetConfigValue => server::config_value,
        GetCurrentEventId => server::current_event_id,
        GetNextNotification => server::notifications,
        FireEvent => server::fire_insert,
    })
}

fn reply<M: Method>(call: Header<'_>, outcome: Result<M::Output>) -> Vec<u8> {
    match outcome {
        Ok(output) => write_result::<M>(call, &output),
        Err(error) => write_refusal(call, M::THROWS, refusal(&error, M::THROWS)),
    }
}

fn refusal(error: &Error, throws: &[Exception]) -> Refusal {
    use Exception::*;
    let suitable: &[Exception] = match error.kind() {
        ErrorKind::NotFound => {
            &[NoSuchObject, UnknownDb, NoSuchLock, NoSuchTxn, InvalidObject, InvalidOperation]
        }
        ErrorKind::AlreadyExists => &[AlreadyExists, InvalidOperation],
        ErrorKind::InvalidInput => &[InvalidObject, InvalidInput, InvalidOperation],
        ErrorKind::InvalidOperation => &[InvalidOperation, TxnOpen],
        ErrorKind::Conflict => &[TxnAborted],
        _ => &[ConfigValSecurity],
    };
    let exception =
        suitable.iter().copied().find(|exception| throws.contains(exception)).unwrap_or(Meta);
    let is_failed_condition = error.kind() == ErrorKind::Conflict && exception == Meta;
    let message = if is_failed_condition {
        format!("{CONFLICT_MARK}: {}", error.message())
    } else {
        error.message().to_owned()
    };
    Refusal::Thrown(exception, message)
}

/// Splits `@catalog#name`. The name may be a pattern.
pub(super) fn split_prefix(text: &str) -> (Option<CatalogName>, &str) {
    match text.strip_prefix('@').and_then(|rest| rest.split_once('#')) {
        Some((catalog, name)) => (Some(catalog.into()), name),
        None => (None, text),
    }
}

/// A database from an argument that may have a prefix.
pub(super) fn database(text: &str) -> DatabaseName {
    let (catalog, name) = split_prefix(text);
    DatabaseName { catalog, ..DatabaseName::new(name) }
}

/// A table from the fields of a request struct.
pub(super) fn table(catalog: Option<CatalogName>, database: &str, table: &str) -> TableName {
    DatabaseName { catalog, ..DatabaseName::new(database) }.table(table)
}

pub(super) fn owned<T: Clone>(list: List<Arc<T>>) -> Vec<T> {
    list.iter().map(|item| T::clone(item)).collect()
}
