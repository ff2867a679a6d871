use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::stream::{self, BoxStream, Stream, StreamExt};

use super::{EventSettings, EventStream, Update};
use crate::error::Result;

/// Decides how long to wait between polls.
#[derive(Debug, Default)]
pub(super) struct Pace {
    failures: u32,
}

impl Pace {
    /// The wait after a poll with this outcome; none while there is more to read.
    pub(super) fn wait(
        &mut self,
        outcome: &Result<Update>,
        settings: &EventSettings,
    ) -> Option<Duration> {
        self.failures = if outcome.is_ok() { 0 } else { self.failures.saturating_add(1) };
        let behind = matches!(outcome, Ok(Update::Batch(batch)) if !batch.caught_up);
        (!behind).then(|| settings.wait(self.failures))
    }
}

/// The outcome of every poll of an [`EventStream`]. It never ends, and backs off after an error.
#[must_use = "streams do nothing unless polled"]
pub struct Following(BoxStream<'static, Result<Update>>);

impl Following {
    pub(super) fn new(events: EventStream) -> Self {
        let start = (events, Pace::default(), None);
        let polls = stream::unfold(start, |(mut events, mut pace, wait)| async move {
            if let Some(wait) = wait {
                tokio::time::sleep(wait).await;
            }
            let outcome = events.poll().await;
            let wait = pace.wait(&outcome, &events.settings);
            Some((outcome, (events, pace, wait)))
        });
        Self(polls.boxed())
    }

    /// The next outcome, for callers without a stream library. Dropping the future loses nothing.
    pub async fn next_update(&mut self) -> Result<Update> {
        self.0.next().await.unwrap_or(Ok(Update::CaughtUp))
    }
}

impl Stream for Following {
    type Item = Result<Update>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_next_unpin(cx)
    }
}

impl fmt::Debug for Following {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Following").finish_non_exhaustive()
    }
}
