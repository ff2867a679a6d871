//! Loads, shared among simultaneous misses.

use std::sync::Arc;

use foldhash::HashMap;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, WeakShared};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use super::store::{Claim, Store};
use crate::caching::{Cache, Item, Key, Keys, Loaded, Subject};
use crate::error::{Error, ErrorKind, Result};
use crate::model::PartitionName;
use crate::protocol::{Operation, Request, SharedService};

/// Whichever caller is awake drives it, and it is cancelled when the last has gone.
type Load = BoxFuture<'static, Result<Loaded>>;

#[derive(Clone, PartialEq, Eq, Hash)]
struct FlightKey {
    operation: &'static str,
    items: Arc<[Key]>,
    /// An item's key has only a partition's values, but a name with the wrong keys finds nothing.
    first_partition: Option<PartitionName>,
}

struct Flight {
    load: WeakShared<Load>,
    claim: Arc<Claim>,
    has_deadline: bool,
}

/// One place of the cache in a stack. Each has flights of its own, or a cache that stands twice
/// would wait for itself.
pub(super) struct Loader {
    pub(super) store: Arc<Store>,
    pub(super) inner: SharedService,
    flights: Mutex<HashMap<FlightKey, Flight>>,
}

impl Loader {
    pub(super) fn new(store: Arc<Store>, inner: SharedService) -> Self {
        Self { store, inner, flights: Mutex::default() }
    }

    /// Joins a load that is still current, or starts one. Also says whether it runs under another
    /// caller's deadline.
    fn board(self: &Arc<Self>, request: &Request) -> (Shared<Load>, bool) {
        let (subjects, keys) = (Subject::all(request), Keys::new(&request.context));
        let key = FlightKey {
            operation: request.operation.name(),
            items: subjects.iter().map(|subject| keys.owned(subject)).collect(),
            first_partition: match &request.operation {
                Operation::GetPartitions(get) => get.names.first().cloned(),
                _ => None,
            },
        };
        let claim = Arc::new(self.store.claim(&subjects, &request.context));

        let mut flights = self.flights.lock();
        if let Some(flight) = flights.get(&key)
            && self.store.may_share(&flight.claim)
            && let Some(load) = flight.load.upgrade()
        {
            return (load, flight.has_deadline);
        }
        let landing = Landing { loader: self.clone(), key: key.clone(), claim: claim.clone() };
        let load = landing.fly(request.clone()).boxed().shared();
        if let Some(weak) = load.downgrade() {
            let has_deadline = request.context.deadline().is_some();
            flights.insert(key, Flight { load: weak, claim, has_deadline });
        }
        (load, false)
    }
}

/// Takes a flight off the board, however it ends.
struct Landing {
    loader: Arc<Loader>,
    key: FlightKey,
    claim: Arc<Claim>,
}

impl Landing {
    async fn fly(self, request: Request) -> Result<Loaded> {
        let Loader { store, inner, .. } = &*self.loader;
        store.counters.loads.add(1);
        let operation = request.operation.clone();
        let loaded = Loaded::new(&operation, inner.send(request).await)?;
        if let Loaded::Items(items) = &loaded {
            store.keep(&self.key.items, &self.claim, items);
        }
        Ok(loaded)
    }
}

impl Drop for Landing {
    fn drop(&mut self) {
        let mut flights = self.loader.flights.lock();
        if flights.get(&self.key).is_some_and(|flight| Arc::ptr_eq(&flight.claim, &self.claim)) {
            flights.remove(&self.key);
        }
    }
}

impl Cache for Arc<Loader> {
    const CHECKS_PARTITION_KEYS: bool = false;

    fn inner(&self) -> &SharedService {
        &self.inner
    }

    #[inline]
    fn get(&self, key: &[u8]) -> Option<Item> {
        self.store.get(key)
    }

    async fn load(&self, request: Request) -> Result<Loaded> {
        loop {
            let (load, under_anothers_deadline) = self.board(&request);
            let outcome = match request.context.deadline() {
                None => load.await,
                Some(deadline) => timeout_at(Instant::from_std(deadline), load)
                    .await
                    .map_err(|_| Error::new(ErrorKind::Timeout, "the deadline passed"))?,
            };
            let cut_short =
                |error: &Error| matches!(error.kind(), ErrorKind::Timeout | ErrorKind::NotSent);
            if !(under_anothers_deadline && outcome.as_ref().is_err_and(cut_short)) {
                return outcome;
            }
        }
    }

    #[inline]
    fn count(&self, hits: usize, misses: usize) {
        self.store.counters.hits.add(hits as u64);
        if misses > 0 {
            self.store.counters.misses.add(misses as u64);
        }
    }
}
