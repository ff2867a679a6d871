//! A queue for each subscriber, bounded in bytes, that never makes the processor wait.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Waker};

use futures_util::{Stream, StreamExt};
use parking_lot::Mutex;

use super::builder::DatabaseFilter;
use crate::events::{Batch, Change, Resync};

/// What a subscriber is told, after the cache has been invalidated for it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Notice {
    /// Changes in the log's order, not merged.
    Batch(Arc<Batch>),
    /// The log broke off, so anything may have changed.
    Resync(Resync),
    /// The subscriber read too slowly and its queue was emptied, so anything may have changed.
    #[non_exhaustive]
    Lagged {
        /// How many changes it missed.
        missed: u64,
    },
}

/// The notices of an [`EventProcessor`](super::EventProcessor). It ends when that stops.
#[derive(Debug)]
#[must_use = "streams do nothing unless polled"]
pub struct Subscription(Arc<Mutex<Queue>>);

#[derive(Debug, Default)]
struct Queue {
    notices: VecDeque<(Notice, usize)>,
    bytes: usize,
    closed: bool,
    reader: Option<Waker>,
}

impl Subscription {
    /// The next notice, for callers without a stream library. Dropping the future loses nothing.
    pub async fn recv(&mut self) -> Option<Notice> {
        self.next().await
    }
}

impl Stream for Subscription {
    type Item = Notice;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Notice>> {
        let mut queue = self.0.lock();
        if let Some((notice, bytes)) = queue.notices.pop_front() {
            queue.bytes -= bytes;
            return Poll::Ready(Some(notice));
        }
        queue.reader = Some(cx.waker().clone());
        if queue.closed { Poll::Ready(None) } else { Poll::Pending }
    }
}

impl Queue {
    fn push(&mut self, notice: Notice, bytes: usize, max_bytes: usize) {
        if self.bytes > 0 && self.bytes.saturating_add(bytes) > max_bytes {
            let missed = self.notices.drain(..).map(|(notice, _)| match notice {
                Notice::Batch(batch) => batch.changes.len() as u64,
                Notice::Resync(_) => 0,
                Notice::Lagged { missed } => missed,
            });
            let lagged = Notice::Lagged { missed: missed.sum() };
            self.notices.push_back((lagged, 0));
            self.bytes = 0;
        }
        self.notices.push_back((notice, bytes));
        self.bytes += bytes;
    }
}

#[derive(Debug)]
pub(super) struct Subscribers {
    /// `None` once the processor has stopped.
    queues: Mutex<Option<Vec<Weak<Mutex<Queue>>>>>,
    databases: DatabaseFilter,
    max_bytes: usize,
}

impl Subscribers {
    pub(super) fn new(databases: DatabaseFilter, max_bytes: usize) -> Self {
        Self { queues: Mutex::new(Some(Vec::new())), databases, max_bytes }
    }

    pub(super) fn add(&self) -> Subscription {
        let queue = Arc::<Mutex<Queue>>::default();
        match &mut *self.queues.lock() {
            Some(queues) => queues.push(Arc::downgrade(&queue)),
            None => queue.lock().closed = true,
        }
        Subscription(queue)
    }

    pub(super) fn send_batch(&self, mut batch: Batch) {
        // Any one change keeps the whole reply, so those that are filtered out count too.
        let bytes = batch.changes.iter().map(weight).sum();
        batch.changes.retain(|change| self.databases.admits(change.kind()));
        if !batch.changes.is_empty() {
            self.send(&Notice::Batch(Arc::new(batch)), bytes);
        }
    }

    pub(super) fn send_resync(&self, resync: Resync) {
        self.send(&Notice::Resync(resync), size_of::<Notice>());
    }

    pub(super) fn close(&self) {
        let queues = self.queues.lock().take();
        for queue in queues.into_iter().flatten() {
            update(&queue, |queue| queue.closed = true);
        }
    }

    fn send(&self, notice: &Notice, bytes: usize) {
        if let Some(queues) = &mut *self.queues.lock() {
            queues
                .retain(|it| update(it, |queue| queue.push(notice.clone(), bytes, self.max_bytes)));
        }
    }
}

/// Changes a queue and wakes its reader; false if the subscriber is gone.
fn update(queue: &Weak<Mutex<Queue>>, change: impl FnOnce(&mut Queue)) -> bool {
    let Some(queue) = queue.upgrade() else { return false };
    let mut queue = queue.lock();
    change(&mut queue);
    let reader = queue.reader.take();
    drop(queue);
    reader.into_iter().for_each(Waker::wake);
    true
}

fn weight(change: &Change) -> usize {
    let names =
        change.kind().partitions().iter().map(|name| size_of_val(name) + name.as_str().len());
    size_of::<Change>() + change.notification().message().len() + names.sum::<usize>()
}
