//! The table of operations. Each is declared here once.

use std::sync::Arc;

use super::requests::*;
use super::target::Named;
use super::{Dirty, Target};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{
    Catalog, CatalogName, ColumnStatistics, Constraint, Database, Function, List, LockStatus,
    Notification, Partition, PartitionName, PartitionStatistics, ServerInfo, Table, TableName,
    TransactionId, ValidWriteIds,
};

/// A read may be sent twice. A write is sent again only if it certainly was never sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

/// A request struct, tied to the type of its answer. Only this crate implements it.
pub trait Call: Into<Operation> + sealed::Sealed + Send + 'static {
    /// What the operation answers with.
    type Output: Send + 'static;

    /// Wraps an answer, as a layer that answers by itself does.
    fn respond(output: Self::Output) -> Response;

    /// Unwraps an answer, or fails if it belongs to another operation.
    fn output(response: Response) -> Result<Self::Output>;
}

mod sealed {
    pub trait Sealed {}
}

/// A row is: request, name, access, answer, the fields that hold names (the first is the object
/// that the operation is about), and for a write what it makes stale.
macro_rules! operations {
    ($(
        $call:ident $name:literal $access:ident -> $output:ty, [$($target:ident $(, $other:ident)*)?]
        $(, |$write:pat_param| $touches:expr)?;
    )+) => {
        /// Every operation, each with its request struct.
        #[derive(Debug, Clone, PartialEq)]
        #[non_exhaustive]
        pub enum Operation {
            $(#[doc = concat!("See [`", stringify!($call), "`].")] $call($call),)+
        }

        /// The answer to each [`Operation`], under the same name. Cheap to clone.
        #[derive(Debug, Clone, PartialEq)]
        #[non_exhaustive]
        pub enum Response {
            $(#[doc = concat!("Answers [`", stringify!($call), "`].")] $call($output),)+
        }

        impl Operation {
            /// The name that traces and errors show, such as `get-table`.
            pub fn name(&self) -> &'static str {
                match self { $(Self::$call(_) => $name,)+ }
            }

            /// The table that the operation is about, if it is about one.
            pub fn table(&self) -> Option<&TableName> {
                match self {
                    $(Self::$call(_call) => None$(.or(_call.$target.table_name()))?,)+
                }
            }

            pub(crate) fn access(&self) -> Access {
                match self { $(Self::$call(_) => Access::$access,)+ }
            }

            pub(crate) fn target(&self) -> Target {
                match self {
                    $(Self::$call(_call) => operations!(@target $(_call.$target)?),)+
                }
            }

            pub(super) fn fill_catalog(&mut self, default: &CatalogName) {
                match self {
                    $(Self::$call(_call) => {
                        $(_call.$target.fill_catalog(default); $(_call.$other.fill_catalog(default);)*)?
                    })+
                }
            }

            pub(super) fn touches(&self) -> Vec<Dirty> {
                match self {
                    $(Self::$call(_call) => operations!(@touches $access _call $($write, $touches)?),)+
                }
            }
        }

        $(
            impl sealed::Sealed for $call {}

            impl From<$call> for Operation {
                fn from(call: $call) -> Self {
                    Self::$call(call)
                }
            }

            impl Call for $call {
                type Output = $output;

                fn respond(output: $output) -> Response {
                    Response::$call(output)
                }

                fn output(response: Response) -> Result<$output> {
                    match response {
                        Response::$call(output) => Ok(output),
                        _ => Err(wrong_response(Access::$access)),
                    }
                }
            }
        )+
    };
    (@target) => { Target::Server };
    (@target $named:expr) => { $named.target() };
    // A write that does not say what it touches matches neither rule, and does not compile.
    (@touches Read $call:ident) => { Vec::new() };
    (@touches Write $call:ident $write:pat_param, $touches:expr) => {{
        let $write = $call;
        $touches.into_iter().collect()
    }};
}

operations! {
    CreateCatalog "create-catalog" Write -> (), [catalog], |w| [Dirty::CatalogTree(w.catalog.name.clone())];
    GetCatalog "get-catalog" Read -> Arc<Catalog>, [name];
    ListCatalogs "list-catalogs" Read -> List<String>, [];
    AlterCatalog "alter-catalog" Write -> (), [catalog], |w| [Dirty::CatalogTree(w.catalog.name.clone())];
    DropCatalog "drop-catalog" Write -> (), [name], |w| [Dirty::CatalogTree(w.name.clone())];

    CreateDatabase "create-database" Write -> (), [database], |w| [Dirty::DatabaseTree(w.database.name.clone())];
    GetDatabase "get-database" Read -> Arc<Database>, [name];
    ListDatabases "list-databases" Read -> List<String>, [catalog];
    AlterDatabase "alter-database" Write -> (), [name, database], |w| [Dirty::Database(w.name.clone())];
    DropDatabase "drop-database" Write -> (), [name], |w| [Dirty::DatabaseTree(w.name.clone())];

    CreateTable "create-table" Write -> (), [table, constraints], |w| [Dirty::TableTree(w.table.name.clone())];
    GetTable "get-table" Read -> Arc<Table>, [name];
    GetTables "get-tables" Read -> List<Arc<Table>>, [database];
    ListTables "list-tables" Read -> List<String>, [database];
    ListTemporaryTables "list-temporary-tables" Read -> List<TableName>, [];
    AlterTable "alter-table" Write -> (), [name, table], |w| [&w.name, &w.table.name].map(|name| Dirty::TableTree(name.clone()));
    TruncateTable "truncate-table" Write -> (), [name], |w| [Dirty::TableTree(w.name.clone())];
    DropTable "drop-table" Write -> (), [name], |w| [Dirty::TableTree(w.name.clone())];

    AddPartitions "add-partitions" Write -> List<Arc<Partition>>, [table, partitions], |w| w.partitions.iter().map(|p| Dirty::partition(&w.table, &p.values()));
    GetPartition "get-partition" Read -> Arc<Partition>, [table];
    GetPartitions "get-partitions" Read -> List<Arc<Partition>>, [table];
    ListPartitions "list-partitions" Read -> List<Arc<Partition>>, [table];
    ListPartitionNames "list-partition-names" Read -> List<PartitionName>, [table];
    CountPartitions "count-partitions" Read -> u64, [table];
    AlterPartitions "alter-partitions" Write -> (), [table, partitions], |w| w.partitions.iter().map(|p| Dirty::partition(&w.table, &p.values()));
    RenamePartition "rename-partition" Write -> (), [table, partition], |w| [Dirty::partition(&w.table, &w.values), Dirty::partition(&w.table, &w.partition.values())];
    DropPartitions "drop-partitions" Write -> (), [table], |w| w.names.iter().map(|name| Dirty::partition(&w.table, &name.values()));

    GetTableStatistics "get-table-statistics" Read -> List<ColumnStatistics>, [table];
    GetPartitionStatistics "get-partition-statistics" Read -> List<PartitionStatistics>, [table];
    UpdateStatistics "update-statistics" Write -> (), [table], |w| [table_or_partition(&w.table, w.partition.as_ref())];
    DeleteStatistics "delete-statistics" Write -> (), [table], |w| [table_or_partition(&w.table, w.partition.as_ref())];

    GetConstraints "get-constraints" Read -> List<Constraint>, [table];
    AddConstraint "add-constraint" Write -> (), [table, constraint], |w| [Dirty::Table(w.table.clone())];
    DropConstraint "drop-constraint" Write -> (), [table], |w| [Dirty::Table(w.table.clone())];

    CreateFunction "create-function" Write -> (), [function], |w| [Dirty::Functions(w.function.name.database.clone())];
    GetFunction "get-function" Read -> Arc<Function>, [name];
    ListFunctions "list-functions" Read -> List<String>, [database];
    AlterFunction "alter-function" Write -> (), [name, function], |w| [&w.name, &w.function.name].map(|name| Dirty::Functions(name.database.clone()));
    DropFunction "drop-function" Write -> (), [name], |w| [Dirty::Functions(w.name.database.clone())];

    Lock "lock" Write -> LockStatus, [components], |_| [];
    CheckLock "check-lock" Read -> LockStatus, [];
    Heartbeat "heartbeat" Read -> (), [];
    Unlock "unlock" Write -> (), [], |_| [];
    OpenTransaction "open-transaction" Write -> TransactionId, [], |_| [];
    AllocateWriteId "allocate-write-id" Write -> i64, [table], |_| [];
    CommitTransaction "commit-transaction" Write -> (), [], |_| [Dirty::TransactionalTables];
    AbortTransaction "abort-transaction" Write -> (), [], |_| [Dirty::TransactionalTables];
    GetValidWriteIds "get-valid-write-ids" Read -> List<ValidWriteIds>, [tables];

    GetServerInfo "get-server-info" Read -> ServerInfo, [];
    GetConfigValue "get-config-value" Read -> Option<String>, [];
    GetCurrentEventId "get-current-event-id" Read -> i64, [];
    GetNotifications "get-notifications" Read -> List<Notification>, [];
    FireInsertEvent "fire-insert-event" Write -> (), [table], |w| [table_or_partition(&w.table, w.partition.as_ref())];
}

impl Operation {
    /// Whether the operation changes the metastore, and so must not be sent twice.
    pub fn is_write(&self) -> bool {
        self.access() == Access::Write
    }
}

fn table_or_partition(table: &TableName, partition: Option<&PartitionName>) -> Dirty {
    partition
        .map_or_else(|| Dirty::Table(table.clone()), |name| Dirty::partition(table, &name.values()))
}

fn wrong_response(access: Access) -> Error {
    let kind =
        if access == Access::Write { ErrorKind::MayHaveBeenApplied } else { ErrorKind::Protocol };
    Error::new(kind, "a layer answered with another operation's response")
}
