//! A read through a cache.

use super::subject::Values;
use super::{Fences, Item, Keys, Loaded, Subject, What, batch};
use crate::error::Result;
use crate::protocol::{Dirty, Operation, Request, ResponseFuture, SharedService};

/// What a cache does with a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Treatment {
    Read,
    /// It holds what the request touches.
    Write,
    /// It calls [`Fences::forget_table`], and passes the request on.
    Forget,
    Pass,
}

impl Treatment {
    #[inline]
    pub(crate) fn of(request: &Request) -> Self {
        use Operation::*;
        let context = &request.context;
        match &request.operation {
            GetCatalog(_)
            | ListCatalogs(_)
            | GetDatabase(_)
            | ListDatabases(_)
            | GetTable(_)
            | GetTables(_)
            | ListTables(_)
            | GetPartition(_)
            | GetPartitions(_)
            | ListPartitions(_)
            | ListPartitionNames(_)
            | CountPartitions(_)
            | GetTableStatistics(_)
            | GetPartitionStatistics(_)
            | GetConstraints(_)
            | GetFunction(_)
            | ListFunctions(_) => {
                if context.forget_table {
                    Self::Forget
                } else if context.bypasses_caches() || context.binding.is_some() {
                    Self::Pass
                } else {
                    Self::Read
                }
            }
            CreateCatalog(_) | AlterCatalog(_) | DropCatalog(_) | CreateDatabase(_)
            | AlterDatabase(_) | DropDatabase(_) | CreateTable(_) | AlterTable(_)
            | TruncateTable(_) | DropTable(_) | AddPartitions(_) | AlterPartitions(_)
            | RenamePartition(_) | DropPartitions(_) | UpdateStatistics(_)
            | DeleteStatistics(_) | AddConstraint(_) | DropConstraint(_) | CreateFunction(_)
            | AlterFunction(_) | DropFunction(_) | CommitTransaction(_) | AbortTransaction(_)
            | FireInsertEvent(_) => Self::Write,
            ListTemporaryTables(_)
            | Lock(_)
            | CheckLock(_)
            | Heartbeat(_)
            | Unlock(_)
            | OpenTransaction(_)
            | AllocateWriteId(_)
            | GetValidWriteIds(_)
            | GetServerInfo(_)
            | GetConfigValue(_)
            | GetCurrentEventId(_)
            | GetNotifications(_) => Self::Pass,
        }
    }
}

impl Fences {
    /// Invalidates the table that `request` is about.
    pub(crate) fn forget_table(&self, request: &Request) {
        if let Some(table) = request.operation.table() {
            self.invalidate(&Dirty::TableTree(table.resolved(request.context.default_catalog())));
        }
    }
}

/// A store of items over a service.
pub(crate) trait Cache: Clone + Send + Sync + 'static {
    /// Whether partition names are known to have their table's keys. If not, a partition is a hit
    /// by name only if it was found under the same keys.
    const CHECKS_PARTITION_KEYS: bool;

    fn inner(&self) -> &SharedService;

    /// The item under `key`, if it may be served.
    fn get(&self, key: &[u8]) -> Option<Item>;

    /// Asks for all of the request's subjects, and keeps what it may.
    fn load(&self, request: Request) -> impl Future<Output = Result<Loaded>> + Send;

    fn count(&self, _hits: usize, _misses: usize) {}
}

/// Answers a request whose treatment is [`Treatment::Read`], asking only for what is missing.
#[inline]
pub(crate) fn read(cache: &impl Cache, request: Request) -> ResponseFuture {
    let Some(subject) = Subject::of(&request) else { return read_batch(cache, request) };
    match Keys::new(&request.context).with(&subject, |key| cache.get(key)) {
        Some(item) => {
            cache.count(1, 0);
            ResponseFuture::ready(item.answer(&request.operation))
        }
        None => complete(cache, request, vec![None]),
    }
}

fn read_batch<C: Cache>(cache: &C, mut request: Request) -> ResponseFuture {
    if !batch::normalise(&mut request.operation) {
        return cache.inner().send(request);
    }
    let keys = Keys::new(&request.context);
    let look_up = |subject: Subject<'_>| {
        keys.with(&subject, |key| cache.get(key)).filter(|item| match (item, subject.what) {
            // Its parent may be what was missing, and then the batch must fail.
            (Item::Absent(Some(_)), _) => false,
            (Item::Partition(_, found_as), What::Partition(Values::Named(name))) => {
                C::CHECKS_PARTITION_KEYS
                    || found_as.as_ref().is_some_and(|known| known.keys().eq(name.keys()))
            }
            _ => true,
        })
    };
    let held: Vec<_> = Subject::all(&request).into_iter().map(look_up).collect();
    if held.iter().any(Option::is_none) {
        return complete(cache, request, held);
    }
    cache.count(held.len(), 0);
    ResponseFuture::ready(Ok(Item::join(held.into_iter().flatten().collect(), &request.operation)))
}

fn complete(cache: &impl Cache, request: Request, mut held: Vec<Option<Item>>) -> ResponseFuture {
    let cache = cache.clone();
    ResponseFuture::new(async move {
        let missing: Vec<bool> = held.iter().map(Option::is_none).collect();
        let (operation, places) = batch::narrow(&request.operation, &missing);
        cache.count(held.len() - places.len(), places.len());
        let items =
            match cache.load(Request { operation, context: request.context.clone() }).await? {
                Loaded::Items(items) => items,
                Loaded::Unexpected(response) if places.len() == held.len() => return Ok(response),
                Loaded::Unexpected(_) => return cache.inner().send(request).await,
            };
        if !batch::is_batch(&request.operation) {
            return items[0].clone().answer(&request.operation);
        }
        for (place, item) in places.into_iter().zip(items.iter()) {
            held[place] = Some(item.clone());
        }
        Ok(Item::join(held.into_iter().flatten().collect(), &request.operation))
    })
}
