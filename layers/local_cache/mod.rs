use tower::Layer;

use crate::protocol::{MetaService, SharedService};

/// Not built yet: forwards every request.
#[derive(Debug, Clone, Default)]
pub struct LocalCacheLayer {}

impl<S: MetaService> Layer<S> for LocalCacheLayer {
    type Service = SharedService;

    fn layer(&self, inner: S) -> SharedService {
        SharedService::new(inner)
    }
}

/// The bounds of a [`LocalCacheLayer`].
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct CacheSettings {}

/// A snapshot of a cache's counters.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct CacheStats {}

/// An event processor's word that it has applied every change up to a moment.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Assurance {
    /// It covers only entries whose load began at or after this.
    pub(crate) since: tokio::time::Instant,
    /// Everything committed before this has been invalidated.
    pub(crate) caught_up_at: tokio::time::Instant,
    /// Decides which kinds of object the server logs events for.
    pub(crate) generation: crate::model::Generation,
}

impl LocalCacheLayer {
    /// An empty cache.
    pub fn new(_settings: CacheSettings) -> Self {
        Self {}
    }

    /// The counters.
    pub fn stats(&self) -> CacheStats {
        CacheStats {}
    }

    pub(crate) fn invalidate(&self, _dirty: &crate::protocol::Dirty) {}

    /// Gives, renews or withdraws the assurance.
    pub(crate) fn vouch(&self, _assurance: Option<Assurance>) {}
}
