use crate::model::{LockComponent, LockId, TableName, TransactionId};

request! {
    /// Asks for a lock on all of the components, and answers at once, perhaps that it is waiting.
    Lock {
        /// What to lock.
        components: Vec<LockComponent>,
    }
    options {
        /// The transaction whose end releases it.
        transaction: Option<TransactionId> = None,
    }
}

request! {
    /// Reads a lock's state, acquiring it if its turn has come.
    CheckLock {
        /// The lock.
        lock: LockId,
    }
}

request! {
    /// Keeps a lock, a transaction or both from timing out.
    Heartbeat {}
    options {
        /// The lock.
        lock: Option<LockId> = None,
        /// The transaction.
        transaction: Option<TransactionId> = None,
    }
}

impl Default for Heartbeat {
    fn default() -> Self {
        Self::new()
    }
}

request! {
    /// Releases a lock, or stops waiting for it.
    Unlock {
        /// The lock.
        lock: LockId,
    }
}

request! {
    /// Opens a transaction.
    OpenTransaction;
}

request! {
    /// Gives a transaction its write id for a table. From Hive 3 on.
    AllocateWriteId {
        /// The transaction.
        transaction: TransactionId,
        /// The transactional table.
        table: TableName,
    }
}

request! {
    /// Commits a transaction.
    CommitTransaction {
        /// The transaction.
        transaction: TransactionId,
    }
}

request! {
    /// Aborts a transaction.
    AbortTransaction {
        /// The transaction.
        transaction: TransactionId,
    }
}

request! {
    /// Takes one snapshot of transactional tables, answering in the order asked. From Hive 3 on.
    GetValidWriteIds {
        /// The tables.
        tables: Vec<TableName>,
    }
    options {
        /// The reader's transaction, whose own writes it sees.
        transaction: Option<TransactionId> = None,
    }
}
