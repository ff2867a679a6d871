//! Everything that a request carries besides its operation. There is no ambient state.

use std::any::Any;
use std::collections::HashMap;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use parking_lot::RwLock;

use super::Access;
use crate::model::{CatalogName, TableName, ValidWriteIds};

/// The session, query, deadline and options of a request.
///
/// A request built with another request's context counts as made on its behalf: it takes the same
/// route through the stack, and bypasses the caches if the other is a write.
#[derive(Debug, Clone, Default)]
pub struct Context {
    pub(crate) default_catalog: Option<CatalogName>,
    pub(crate) session: Option<Arc<Scope>>,
    pub(crate) query: Option<Arc<Scope>>,
    pub(crate) deadline: Option<Instant>,
    pub(crate) capabilities: Option<Capabilities>,
    pub(crate) write_ids: Option<Arc<ValidWriteIds>>,
    pub(crate) bypass_caches: bool,
    /// Asks for the server's own answer: no hook, filter, temporary table or cache applies.
    pub(crate) raw: bool,
    /// On a read past the caches: they also forget its table, which may have changed behind them.
    pub(crate) forget_table: bool,
    pub(crate) binding: Option<Binding>,
    /// The table that `binding` is about. A request about anything else is not bound.
    pub(crate) bound_table: Option<Arc<TableName>>,
    /// Whether the caller's own operation reads or writes.
    pub(crate) origin: Option<Access>,
}

impl Context {
    /// The catalog that a name without one means.
    pub fn default_catalog(&self) -> &CatalogName {
        static HIVE: LazyLock<CatalogName> = LazyLock::new(CatalogName::default);
        self.default_catalog.as_ref().unwrap_or_else(|| &HIVE)
    }

    /// A number for the session, unique in this process.
    pub fn session_id(&self) -> Option<u64> {
        self.session.as_ref().map(|session| session.id)
    }

    /// A number for the query, unique in this process.
    pub fn query_id(&self) -> Option<u64> {
        self.query.as_ref().map(|query| query.id)
    }

    /// When the caller stops waiting.
    pub fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    /// Sets the deadline, unless there is an earlier one.
    pub fn limit_deadline(&mut self, deadline: Instant) {
        self.deadline = Some(self.deadline.map_or(deadline, |earlier| earlier.min(deadline)));
    }

    /// Whether reads go past both caches.
    pub fn bypasses_caches(&self) -> bool {
        self.bypass_caches || self.raw
    }

    /// Sends reads past both caches.
    pub fn bypass_caches(&mut self) {
        self.bypass_caches = true;
    }

    /// The processor capabilities, once a layer has filled them in.
    pub fn capabilities(&self) -> Option<&Capabilities> {
        self.capabilities.as_ref()
    }

    /// The snapshot at which the request's table is read, once a layer has filled it in.
    pub fn write_ids(&self) -> Option<&ValidWriteIds> {
        self.write_ids.as_deref()
    }

    pub(crate) fn bind(&mut self, table: &TableName, binding: Binding) {
        self.binding = Some(binding);
        self.bound_table = Some(Arc::new(table.resolved(self.default_catalog())));
    }

    /// Fills in what this context leaves open from `outer`.
    pub(crate) fn inherit(&mut self, outer: &Context) {
        if self.session.is_none() {
            self.session = outer.session.clone();
            self.query = outer.query.clone();
        }
        self.default_catalog =
            self.default_catalog.take().or_else(|| outer.default_catalog.clone());
        self.bypass_caches |= outer.bypass_caches;
        self.raw |= outer.raw;
        if let Some(deadline) = outer.deadline {
            self.limit_deadline(deadline);
        }
    }
}

/// Which of two tables with one name a request is about, once that has been decided.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Binding {
    Temporary,
    Permanent,
}

impl Binding {
    pub(crate) fn of(table: &crate::model::Table) -> Self {
        if table.temporary { Self::Temporary } else { Self::Permanent }
    }
}

/// What an engine can do, which Hive 4 checks before it creates or hands out a table.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Capabilities(Arc<[String]>);

impl Capabilities {
    /// Takes names such as `EXTREAD`.
    ///
    /// A list that is not empty gains `ACCEPTS_UNMODIFIED_METADATA`, without which Hive 4 hands
    /// out tables with their bucketing erased.
    pub fn new(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let names = names.into_iter().map(|name| name.as_ref().trim().to_uppercase());
        let mut names: Vec<String> = names.filter(|name| !name.is_empty()).collect();
        if !names.is_empty() {
            names.push("ACCEPTS_UNMODIFIED_METADATA".to_owned());
        }
        names.sort();
        names.dedup();
        Self(names.into())
    }

    /// The names, sorted.
    pub fn names(&self) -> &[String] {
        &self.0
    }
}

fn unique_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// Tells one layer's state in a [`Scope`] from another's. Copies of a layer share one key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct StateKey(u64);

impl Default for StateKey {
    fn default() -> Self {
        Self(unique_number())
    }
}

type State = Arc<dyn Any + Send + Sync>;

/// A session or a query. What layers keep in it is freed with its last handle.
pub(crate) struct Scope {
    id: u64,
    states: RwLock<Vec<(StateKey, State)>>,
    /// A query's snapshots, by name with catalog.
    pub(crate) write_ids: RwLock<HashMap<TableName, Arc<ValidWriteIds>>>,
}

impl Scope {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self {
            id: unique_number(),
            states: RwLock::default(),
            write_ids: RwLock::default(),
        })
    }

    /// The state under `key`, if any was made.
    pub(crate) fn existing_state<T: Any + Send + Sync>(&self, key: StateKey) -> Option<Arc<T>> {
        find(&self.states.read(), key)
    }

    /// The state under `key`, made on first use.
    pub(crate) fn state<T: Any + Send + Sync + Default>(&self, key: StateKey) -> Arc<T> {
        self.existing_state(key).unwrap_or_else(|| {
            let mut states = self.states.write();
            find(&states, key).unwrap_or_else(|| {
                let state = Arc::<T>::default();
                states.push((key, state.clone()));
                state
            })
        })
    }
}

fn find<T: Any + Send + Sync>(states: &[(StateKey, State)], key: StateKey) -> Option<Arc<T>> {
    let mut own = states.iter().filter(|(owner, _)| *owner == key);
    own.find_map(|(_, state)| state.clone().downcast().ok())
}

impl fmt::Debug for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.id)
    }
}
