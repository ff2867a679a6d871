//! What a node reports about itself.

use std::fmt;

use serde::Serialize;
use tokio::sync::watch;

use crate::error::Error;
use crate::telemetry::{Counter, Gauge};

/// A node's part in its cluster.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// It has read the journal, and not yet tried to lead.
    #[default]
    Starting,
    /// It replays the journal.
    Follower,
    /// It holds the lease, reads the metastore and writes the journal.
    Leader,
    /// It was shut down. Look-ups still answer, as of the last event.
    Stopped,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Starting => "starting",
            Self::Follower => "follower",
            Self::Leader => "leader",
            Self::Stopped => "stopped",
        })
    }
}

/// How far a listing of the metastore has come, in databases, tables and partitions.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ListingProgress {
    /// The objects whose names are known. It grows as the listing descends.
    pub found: u64,
    /// Those of them that have been read.
    pub done: u64,
}

/// A snapshot of a [`MetaIdManager`](super::MetaIdManager)'s state.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct IdStatus {
    /// Whether this node leads.
    pub role: Role,
    /// The last event that the ids reflect. `None` until the first listing is committed.
    pub event_id: Option<i64>,
    /// The metastore's newest event, when this node last asked.
    pub head_event_id: Option<i64>,
    /// How many databases, tables and partitions have an id.
    pub ids: u64,
    /// Of all names with their ids. Nodes that agree show the same one.
    pub checksum: u32,
    /// Set while this node lists the metastore.
    pub listing: Option<ListingProgress>,
    /// The batches of events that this node has read as leader.
    pub batches: u64,
    /// The records that this node has written, those of listings and snapshots included.
    pub records: u64,
    /// Why the node is making no progress, until it does again. It keeps trying.
    pub error: Option<Error>,
    /// Counts the errors, so that a waiter can tell a new one.
    pub(super) failures: u64,
    /// Counts the snapshots that this node has written.
    pub(super) snapshots: u64,
}

impl IdStatus {
    /// How many events the ids are behind the metastore, if both ends are known.
    pub fn lag(&self) -> Option<u64> {
        Some(self.head_event_id?.saturating_sub(self.event_id?).try_into().unwrap_or(0))
    }
}

/// Keeps the status, and the metrics that mirror it.
pub(super) struct Reporter {
    status: watch::Sender<IdStatus>,
    pub(super) batches: Counter,
    pub(super) records: Counter,
    errors: Counter,
    leader: Gauge,
    lag: Gauge,
    ids: Gauge,
}

impl Reporter {
    pub(super) fn new() -> Self {
        Self {
            status: watch::Sender::default(),
            batches: Counter::new("hms_id_batches_total"),
            records: Counter::new("hms_id_records_total"),
            errors: Counter::new("hms_id_errors_total"),
            leader: Gauge::new("hms_id_leader"),
            lag: Gauge::new("hms_id_lag_events"),
            ids: Gauge::new("hms_ids"),
        }
    }

    pub(super) fn status(&self) -> IdStatus {
        let (batches, records) = (self.batches.get(), self.records.get());
        IdStatus { batches, records, ..self.status.borrow().clone() }
    }

    pub(super) fn subscribe(&self) -> watch::Receiver<IdStatus> {
        self.status.subscribe()
    }

    /// Changes the status, and wakes nobody.
    pub(super) fn note(&self, change: impl FnOnce(&mut IdStatus)) {
        self.status.send_if_modified(|status| {
            change(status);
            self.leader.set((status.role == Role::Leader).into());
            self.lag.set(status.lag().unwrap_or(0));
            self.ids.set(status.ids);
            false
        });
    }

    /// Changes the status, and wakes those who wait.
    pub(super) fn announce(&self, change: impl FnOnce(&mut IdStatus)) {
        self.note(change);
        self.status.send_modify(|_| {});
    }

    pub(super) fn set_role(&self, role: Role) {
        if self.status.borrow().role != role {
            tracing::info!(%role, "ids");
            self.announce(|status| (status.role, status.listing) = (role, None));
        }
    }

    pub(super) fn fail(&self, error: Error) {
        tracing::warn!("ids: {error}");
        self.errors.add(1);
        self.announce(|status| (status.error, status.failures) = (Some(error), self.errors.get()));
    }
}
