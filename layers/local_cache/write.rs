//! Writes in progress, and those whose outcome is unknown.

use std::collections::VecDeque;

use tokio::time::Instant;

use super::store::Store;
use crate::caching::Hold;
use crate::error::{ErrorKind, Result};
use crate::protocol::{Dirty, Response};

/// The most fences to keep for doubtful writes. Past it, one hold on everything replaces them.
const MAX_DOUBTFUL_FENCES: usize = 10_000;

/// Keeps what a write touches out of the cache. Unless it is ended with a definite outcome, that
/// lasts for `max_staleness` more, as the server may still be at work.
pub(super) struct Write<'a> {
    store: &'a Store,
    hold: Option<Hold>,
}

impl<'a> Write<'a> {
    pub(super) fn begin(store: &'a Store, touched: &[Dirty]) -> Self {
        store.counters.invalidations.add(touched.len() as u64);
        Self { store, hold: Some(store.fences.hold(touched)) }
    }

    pub(super) fn end(mut self, outcome: &Result<Response>) {
        if !outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::MayHaveBeenApplied) {
            self.hold = None;
        }
    }
}

impl Drop for Write<'_> {
    fn drop(&mut self) {
        let Some(mut hold) = self.hold.take() else { return };
        self.store.settle_doubts();
        let mut doubts = self.store.doubts.lock();
        if doubts.fences + hold.len() > MAX_DOUBTFUL_FENCES {
            hold = self.store.fences.hold(&[Dirty::Everything]);
            *doubts = Doubts::default();
        }
        doubts.fences += hold.len();
        doubts.holds.push_back((Instant::now(), hold));
    }
}

/// The writes that may have been applied, oldest first.
#[derive(Default)]
pub(super) struct Doubts {
    holds: VecDeque<(Instant, Hold)>,
    fences: usize,
}

impl Store {
    /// Releases the doubtful writes that are older than `max_staleness`.
    pub(super) fn settle_doubts(&self) {
        let mut doubts = self.doubts.lock();
        while let Some((since, hold)) = doubts.holds.front()
            && since.elapsed() >= self.freshness.max_staleness
        {
            doubts.fences -= hold.len();
            doubts.holds.pop_front();
        }
    }
}
