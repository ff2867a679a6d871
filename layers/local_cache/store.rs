//! The entries, and the rules for serving and keeping them.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use moka::policy::EvictionPolicy;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::freshness::{Freshness, logged_from};
use super::weigh::{self, HeldShares, Reserve};
use super::write::Doubts;
use super::{CacheSettings, CacheStats};
use crate::caching::{Fences, Item, Key, Subject, Ticket, What};
use crate::model::{CatalogName, Generation};
use crate::protocol::Context;
use crate::telemetry::{Counter, Gauge};

/// What moka spends on an entry: its table slot, its records and its two queue nodes.
const MOKA_BYTES: usize = 384;

/// moka only frees expired entries; [`Freshness`] decides what is served. It panics on a huge time.
const LONGEST_STAY: Duration = Duration::from_secs(365 * 24 * 3600);

/// Evicting after every small load would slow each miss.
const MAX_UNSETTLED: u64 = 128 << 10;

struct Entry {
    item: Item,
    ticket: Ticket,
    asked_at: Instant,
    logged_from: Option<Generation>,
    bytes: u32,
    _shares: HeldShares,
}

/// What a load notes before it asks.
pub(super) struct Claim {
    tickets: Vec<Ticket>,
    asked_at: Instant,
    logged_from: Option<Generation>,
    /// Most columns have no statistics, so that is worth keeping. A missing object is not: whoever
    /// asks again usually expects it to have been created.
    keeps_absence: bool,
}

pub(super) struct Counters {
    pub(super) hits: Counter,
    pub(super) misses: Counter,
    pub(super) loads: Counter,
    pub(super) invalidations: Counter,
    entries: Gauge,
    bytes: Gauge,
}

pub(super) struct Store {
    entries: moka::sync::Cache<Key, Arc<Entry>, foldhash::fast::RandomState>,
    capacity: u64,
    reserve: Reserve,
    /// The bytes that were let in since the last eviction, and the most that may be.
    unsettled: AtomicU64,
    max_unsettled: u64,
    pub(super) fences: Arc<Fences>,
    pub(super) freshness: Freshness,
    pub(super) doubts: Mutex<Doubts>,
    /// What a name without a catalog has meant to the clients that loaded something.
    pub(super) default_catalogs: Mutex<BTreeSet<CatalogName>>,
    pub(super) counters: Counters,
}

impl Store {
    pub(super) fn new(settings: CacheSettings) -> Self {
        let reserved = settings.max_bytes / 8;
        let max_unsettled = MAX_UNSETTLED.min(settings.max_bytes / 64);
        let capacity = settings.max_bytes - reserved - max_unsettled;
        // By frequency, entries that were popular before they went stale would keep new ones out.
        let entries = moka::sync::Cache::builder()
            .eviction_policy(EvictionPolicy::lru())
            .max_capacity(capacity)
            .weigher(|_, entry: &Arc<Entry>| entry.bytes)
            .time_to_live(settings.ttl.min(LONGEST_STAY))
            .build_with_hasher(foldhash::fast::RandomState::default());
        Self {
            entries,
            capacity,
            reserve: Reserve::new(reserved),
            unsettled: AtomicU64::new(0),
            max_unsettled,
            fences: Arc::default(),
            freshness: Freshness::new(&settings),
            doubts: Mutex::default(),
            default_catalogs: Mutex::default(),
            counters: Counters {
                hits: Counter::new("hms_cache_hits_total"),
                misses: Counter::new("hms_cache_misses_total"),
                loads: Counter::new("hms_cache_loads_total"),
                invalidations: Counter::new("hms_cache_invalidations_total"),
                entries: Gauge::new("hms_cache_entries"),
                bytes: Gauge::new("hms_cache_bytes"),
            },
        }
    }

    #[inline]
    pub(super) fn get(&self, key: &[u8]) -> Option<Item> {
        let entry = self.entries.get(key)?;
        let servable = self.freshness.allows(entry.asked_at, entry.logged_from)
            && self.fences.is_current(&entry.ticket);
        servable.then(|| entry.item.clone())
    }

    /// Begins a load of subjects of one kind.
    pub(super) fn claim(&self, subjects: &[Subject<'_>], context: &Context) -> Claim {
        self.settle_doubts();
        self.default_catalogs.lock().insert(context.default_catalog().clone());
        let kind = subjects.first().map(|subject| &subject.what);
        Claim {
            asked_at: Instant::now(),
            tickets: subjects.iter().map(|subject| self.fences.ticket(subject)).collect(),
            logged_from: kind.and_then(logged_from),
            keeps_absence: matches!(
                kind,
                Some(What::TableStatistics { .. } | What::PartitionStatistics { .. })
            ),
        }
    }

    /// Whether the answer to a load in flight will do for a caller who arrives now.
    pub(super) fn may_share(&self, claim: &Claim) -> bool {
        self.freshness.allows(claim.asked_at, claim.logged_from)
            && claim.tickets.iter().all(|ticket| self.fences.is_current(ticket))
    }

    /// Keeps the items that are still current. One that goes stale meanwhile is never served.
    pub(super) fn keep(&self, keys: &[Key], claim: &Claim, items: &[Item]) {
        let Claim { asked_at, logged_from, .. } = *claim;
        let shares = self.reserve.share(items);
        for ((key, ticket), item) in keys.iter().zip(&claim.tickets).zip(items) {
            let ticket = ticket.clone().for_item(item);
            if matches!(item, Item::Absent(_)) && !claim.keeps_absence
                || !self.fences.is_current(&ticket)
            {
                continue;
            }
            let (item_bytes, held) = shares.weigh(item);
            let bytes = item_bytes
                + weigh::block(key.len())
                + weigh::shared::<Entry>()
                + ticket.fences() * Ticket::FENCE_BYTES
                + MOKA_BYTES;
            if let Ok(bytes) = u32::try_from(bytes)
                && u64::from(bytes) <= self.capacity
            {
                let item = item.clone();
                let entry = Entry { item, ticket, asked_at, logged_from, bytes, _shares: held };
                self.entries.insert(key.clone(), Arc::new(entry));
                self.unsettled.fetch_add(bytes.into(), Relaxed);
                self.counters.entries.raise(1);
                self.counters.bytes.raise(bytes.into());
            }
        }
        // Left to itself, moka would let dozens of entries of any size in before it evicts.
        if self.unsettled.load(Relaxed) > self.max_unsettled {
            self.measure();
        }
    }

    /// Evicts what is due, and returns the entries and bytes that remain.
    fn measure(&self) -> (u64, u64) {
        self.unsettled.store(0, Relaxed);
        self.entries.run_pending_tasks();
        let entries = self.entries.entry_count();
        let bytes = self.entries.weighted_size() + self.reserve.used();
        self.counters.entries.set(entries);
        self.counters.bytes.set(bytes);
        (entries, bytes)
    }

    pub(super) fn stats(&self) -> CacheStats {
        let (entries, bytes) = self.measure();
        let Counters { hits, misses, loads, invalidations, .. } = &self.counters;
        CacheStats {
            hits: hits.get(),
            misses: misses.get(),
            loads: loads.get(),
            invalidations: invalidations.get(),
            entries,
            bytes,
        }
    }
}
