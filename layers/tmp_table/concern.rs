use crate::protocol::{Binding, Operation, Request};

/// How temporary tables bear on an operation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Concern {
    /// It is about one table, which is temporary or not.
    Table,
    /// Its answer holds tables of both kinds.
    Listing,
    OwnListing,
    /// It drops what may hold temporary tables.
    Container,
    Lock,
    /// It names a lock, which may be on temporary tables only.
    HeldLock,
    WriteIds,
    TransactionEnd,
}

impl Concern {
    /// There is no wildcard, so that a new operation cannot reach a shadowed table unnoticed.
    #[inline]
    pub(super) fn of(operation: &Operation) -> Option<Self> {
        use Operation::*;
        Some(match operation {
            CreateTable(_)
            | GetTable(_)
            | AlterTable(_)
            | TruncateTable(_)
            | DropTable(_)
            | AddPartitions(_)
            | GetPartition(_)
            | GetPartitions(_)
            | ListPartitions(_)
            | ListPartitionNames(_)
            | CountPartitions(_)
            | AlterPartitions(_)
            | RenamePartition(_)
            | DropPartitions(_)
            | GetTableStatistics(_)
            | GetPartitionStatistics(_)
            | UpdateStatistics(_)
            | DeleteStatistics(_)
            | GetConstraints(_)
            | AddConstraint(_)
            | DropConstraint(_)
            | AllocateWriteId(_)
            | FireInsertEvent(_) => Self::Table,
            GetTables(_) | ListTables(_) => Self::Listing,
            ListTemporaryTables(_) => Self::OwnListing,
            DropCatalog(_) | DropDatabase(_) => Self::Container,
            Lock(_) => Self::Lock,
            CheckLock(_) | Heartbeat(_) | Unlock(_) => Self::HeldLock,
            GetValidWriteIds(_) => Self::WriteIds,
            CommitTransaction(_) | AbortTransaction(_) => Self::TransactionEnd,
            CreateCatalog(_) | GetCatalog(_) | ListCatalogs(_) | AlterCatalog(_)
            | CreateDatabase(_) | GetDatabase(_) | ListDatabases(_) | AlterDatabase(_)
            | CreateFunction(_) | GetFunction(_) | ListFunctions(_) | AlterFunction(_)
            | DropFunction(_) | OpenTransaction(_) | GetServerInfo(_) | GetConfigValue(_)
            | GetCurrentEventId(_) | GetNotifications(_) => return None,
        })
    }

    pub(super) fn is_about_tables(self) -> bool {
        !matches!(self, Self::HeldLock | Self::TransactionEnd)
    }

    /// Whether the request must not be passed on even when there are no temporary tables.
    #[inline]
    pub(super) fn is_only_temporary(self, request: &Request) -> bool {
        let is_bound = request.context.binding == Some(Binding::Temporary) && !request.context.raw;
        match &request.operation {
            Operation::CreateTable(create) => create.table.temporary,
            Operation::AlterTable(alter) => alter.table.temporary || is_bound,
            _ => self == Self::OwnListing || (self == Self::Table && is_bound),
        }
    }
}
