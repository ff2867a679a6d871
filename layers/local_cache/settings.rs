use std::time::Duration;

/// The bounds of a [`LocalCacheLayer`](super::LocalCacheLayer). Zero for any of them keeps nothing.
///
/// ```
/// # use std::time::Duration;
/// # use hms_stack::layers::CacheSettings;
/// let settings = CacheSettings::default().max_bytes(1 << 30).max_staleness(Duration::from_secs(5));
/// assert_eq!(settings.ttl, Duration::from_secs(600));
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheSettings {
    /// The most memory to hold, with keys and bookkeeping; 256 MiB by default.
    pub max_bytes: u64,
    /// How long a change made elsewhere may go unseen; 30 seconds by default.
    pub max_staleness: Duration,
    /// How long an entry is served at most, even while events vouch for it; 10 minutes by default.
    pub ttl: Duration,
}

impl Default for CacheSettings {
    fn default() -> Self {
        Self {
            max_bytes: 256 << 20,
            max_staleness: Duration::from_secs(30),
            ttl: Duration::from_secs(600),
        }
    }
}

impl CacheSettings {
    /// Sets [`max_bytes`](field@Self::max_bytes).
    #[must_use]
    pub fn max_bytes(self, max_bytes: u64) -> Self {
        Self { max_bytes, ..self }
    }

    /// Sets [`max_staleness`](field@Self::max_staleness).
    #[must_use]
    pub fn max_staleness(self, max_staleness: Duration) -> Self {
        Self { max_staleness, ..self }
    }

    /// Sets [`ttl`](field@Self::ttl).
    #[must_use]
    pub fn ttl(self, ttl: Duration) -> Self {
        Self { ttl, ..self }
    }
}

/// A snapshot of a cache's counters. A batch counts once for each of its items.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheStats {
    /// Items that were served from the cache.
    pub hits: u64,
    /// Items that had to be loaded.
    pub misses: u64,
    /// Calls made to load them. Simultaneous misses share one.
    pub loads: u64,
    /// Changes that writes, events and callers have reported.
    pub invalidations: u64,
    /// Entries held, with stale ones that have not been evicted yet.
    pub entries: u64,
    /// Their estimated memory.
    pub bytes: u64,
}
