//! Generation fences: a tree of catalogs, databases, tables and partitions, marked when they change.
//!
//! A load takes a [`Ticket`] before it asks, and its answer is current while no fence above it has
//! been marked since. A fence exists only while a ticket or a write refers to it, so the tree
//! grows with the cache, not with the changes.

use std::hash::{BuildHasher, Hash};
use std::iter::successors;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, Weak};

use foldhash::HashMap;
use parking_lot::Mutex;

use super::subject::{Path, Values};
use super::{Item, Subject, What};
use crate::model::{CatalogName, ConstraintKind};
use crate::protocol::{Dirty, Response};

/// The part of an object that changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Aspect(u8);

impl Aspect {
    /// The object and all that it holds.
    const TREE: Self = Self(0);
    /// The listings of what it holds.
    const LISTS: Self = Self(1);
    const DEFINITION: Self = Self(2);
    const FUNCTIONS: Self = Self(3);
    /// Of the root, which has no definition: the end of any transaction.
    const TRANSACTIONS: Self = Self(2);
    /// Of the root, which has no functions: a change to any table.
    const ANY_TABLE: Self = Self(3);
}

#[derive(Default)]
struct Fence {
    parent: Option<Arc<Fence>>,
    /// The hash of its name. Siblings that collide share a fence, which costs only a miss.
    name: u64,
    children: Mutex<HashMap<u64, Weak<Fence>>>,
    marked_at: [AtomicU64; 4],
    holds: [AtomicU32; 4],
    /// One more than the tick of a load that found this table not transactional.
    plain_before: AtomicU64,
}

impl Fence {
    /// The tick of the last change, which for a write in progress is still to come.
    #[inline]
    fn changed_at(&self, Aspect(aspect): Aspect) -> u64 {
        let held = self.holds[usize::from(aspect)].load(SeqCst) > 0;
        if held { u64::MAX } else { self.marked_at[usize::from(aspect)].load(SeqCst) }
    }

    #[inline]
    fn lineage(&self) -> impl Iterator<Item = &Fence> {
        successors(Some(self), |fence| fence.parent.as_deref())
    }

    #[inline]
    fn tree_changed_at(&self) -> u64 {
        self.lineage().fold(0, |latest, fence| latest.max(fence.changed_at(Aspect::TREE)))
    }

    fn is_plain_table(&self) -> bool {
        self.plain_before.load(SeqCst)
            > self.changed_at(Aspect::DEFINITION).max(self.tree_changed_at())
    }
}

impl Drop for Fence {
    fn drop(&mut self) {
        let Some(parent) = &self.parent else { return };
        let mut siblings = parent.children.lock();
        // A successor may already stand in its place.
        if siblings.get(&self.name).is_some_and(|fence| fence.strong_count() == 0) {
            siblings.remove(&self.name);
        }
        if siblings.len() * 4 < siblings.capacity() {
            siblings.shrink_to_fit();
        }
    }
}

/// Says whether what one load read is still current.
#[derive(Clone)]
pub(crate) struct Ticket {
    fence: Arc<Fence>,
    aspect: Aspect,
    /// An aspect of the root that it depends on too.
    also: Option<Aspect>,
    tick: u64,
}

impl Ticket {
    /// The bytes of one fence with its place in its parent.
    pub(crate) const FENCE_BYTES: usize = size_of::<Fence>() + 96;

    /// Drops a dependency that `item` turns out not to have.
    pub(crate) fn for_item(mut self, item: &Item) -> Self {
        match item {
            Item::Table(table) if table.is_transactional() => {
                self.fence.plain_before.store(0, SeqCst);
            }
            Item::Table(_) => {
                self.fence.plain_before.fetch_max(self.tick + 1, SeqCst);
                self.also = None;
            }
            Item::Whole(Response::GetConstraints(all))
                if !all.iter().any(|one| matches!(one.kind, ConstraintKind::ForeignKey { .. })) =>
            {
                self.also = None;
            }
            _ => {}
        }
        self
    }

    /// How many fences it keeps alive that few other tickets share: its table's and partition's.
    pub(crate) fn fences(&self) -> usize {
        self.fence.lineage().count().saturating_sub(3).max(1)
    }
}

/// Keeps what a write touches from being current, until it is dropped.
pub(crate) struct Hold {
    fences: Arc<Fences>,
    held: Vec<(Arc<Fence>, Aspect)>,
}

impl Hold {
    pub(crate) fn len(&self) -> usize {
        self.held.len()
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let tick = self.fences.advance();
        for (fence, Aspect(aspect)) in &self.held {
            fence.marked_at[usize::from(*aspect)].fetch_max(tick, SeqCst);
            fence.holds[usize::from(*aspect)].fetch_sub(1, SeqCst);
        }
    }
}

/// What a walk does where there is no fence.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Missing {
    Make,
    Stop,
}

/// The fences of one cache.
#[derive(Default)]
pub(crate) struct Fences {
    root: Arc<Fence>,
    clock: AtomicU64,
    hasher: foldhash::quality::RandomState,
}

impl Fences {
    /// Take it before asking for `subject`.
    pub(crate) fn ticket(&self, subject: &Subject<'_>) -> Ticket {
        let transactions = Some(Aspect::TRANSACTIONS);
        let (partition, aspect, also) = match subject.what {
            What::Catalog => (None, Aspect::TREE, None),
            What::Database => (None, Aspect::DEFINITION, None),
            What::Function(_) | What::FunctionNames(_) => (None, Aspect::FUNCTIONS, None),
            What::CatalogNames | What::DatabaseNames(_) | What::TableNames(_, None) => {
                (None, Aspect::LISTS, None)
            }
            // An alter can change a table's type, and a foreign key changes with its parent.
            What::TableNames(_, Some(_)) => (None, Aspect::LISTS, Some(Aspect::ANY_TABLE)),
            What::Constraints => (None, Aspect::DEFINITION, Some(Aspect::ANY_TABLE)),
            What::Table | What::TableStatistics { .. } => (None, Aspect::DEFINITION, transactions),
            What::PartitionNames(..) | What::Partitions(..) | What::PartitionCount(_) => {
                (None, Aspect::LISTS, transactions)
            }
            What::Partition(values) => (Some(values), Aspect::TREE, transactions),
            What::PartitionStatistics { partition, .. } => {
                (Some(Values::Named(partition)), Aspect::TREE, transactions)
            }
        };
        let names = subject.path.0.iter().flatten().map(|name| self.hash(name));
        let names = names.chain(partition.map(|values| self.hash(values)));
        let fence = names.fold(self.root.clone(), |parent, name| make_child(&parent, name));
        Ticket { fence, aspect, also, tick: self.clock.load(SeqCst) }
    }

    /// Whether nothing that the ticket depends on has changed since it was taken.
    #[inline]
    pub(crate) fn is_current(&self, ticket: &Ticket) -> bool {
        let Ticket { fence, aspect, also, tick } = ticket;
        fence.changed_at(*aspect).max(fence.tree_changed_at()) <= *tick
            && also.is_none_or(|also| {
                self.root.changed_at(also) <= *tick
                    || also == Aspect::TRANSACTIONS && fence.lineage().any(Fence::is_plain_table)
            })
    }

    pub(crate) fn invalidate(&self, dirty: &Dirty) {
        let tick = self.advance();
        self.visit(dirty, Missing::Stop, |fence, Aspect(aspect)| {
            fence.marked_at[usize::from(aspect)].fetch_max(tick, SeqCst);
        });
    }

    pub(crate) fn hold(self: &Arc<Self>, touched: &[Dirty]) -> Hold {
        let mut held = Vec::new();
        for dirty in touched {
            self.visit(dirty, Missing::Make, |fence, aspect| {
                fence.holds[usize::from(aspect.0)].fetch_add(1, SeqCst);
                held.push((fence.clone(), aspect));
            });
        }
        Hold { fences: self.clone(), held }
    }

    fn advance(&self) -> u64 {
        self.clock.fetch_add(1, SeqCst) + 1
    }

    /// Visits what `dirty` changes, an object's listings before the object.
    fn visit(&self, dirty: &Dirty, missing: Missing, mut visit: impl FnMut(&Arc<Fence>, Aspect)) {
        let hive = &CatalogName::default();
        let (path, partition, aspect) = match dirty {
            Dirty::Everything => (Path::default(), None, Aspect::TREE),
            Dirty::TransactionalTables => (Path::default(), None, Aspect::TRANSACTIONS),
            Dirty::CatalogTree(name) => (Path::catalog(name), None, Aspect::TREE),
            Dirty::DatabaseTree(name) => (Path::database(name, hive), None, Aspect::TREE),
            Dirty::Database(name) => (Path::database(name, hive), None, Aspect::DEFINITION),
            Dirty::Functions(name) => (Path::database(name, hive), None, Aspect::FUNCTIONS),
            Dirty::TableTree(name) => (Path::table(name, hive), None, Aspect::TREE),
            Dirty::Table(name) => (Path::table(name, hive), None, Aspect::DEFINITION),
            Dirty::Partition(name, values) => {
                (Path::table(name, hive), Some(Values::Raw(values)), Aspect::TREE)
            }
        };
        if matches!(dirty, Dirty::DatabaseTree(_) | Dirty::TableTree(_) | Dirty::Table(_)) {
            visit(&self.root, Aspect::ANY_TABLE);
        }
        let names = path.0.iter().flatten().map(|name| self.hash(name));
        let mut names = names.chain(partition.map(|values| self.hash(values))).peekable();
        let mut fence = self.root.clone();
        while let Some(name) = names.next() {
            if aspect == Aspect::TREE && names.peek().is_none() {
                visit(&fence, Aspect::LISTS);
            }
            let child = match missing {
                Missing::Make => Some(make_child(&fence, name)),
                Missing::Stop => fence.children.lock().get(&name).and_then(Weak::upgrade),
            };
            let Some(child) = child else { return };
            fence = child;
        }
        visit(&fence, aspect);
    }

    fn hash(&self, name: impl Hash) -> u64 {
        self.hasher.hash_one(name)
    }

    /// How many fences there are.
    #[cfg(test)]
    pub(crate) fn count(&self) -> usize {
        fn count(fence: &Fence) -> usize {
            let children: Vec<_> = fence.children.lock().values().map(Weak::upgrade).collect();
            1 + children.iter().map(|child| child.as_deref().map_or(1, count)).sum::<usize>()
        }
        count(&self.root)
    }
}

fn make_child(parent: &Arc<Fence>, name: u64) -> Arc<Fence> {
    let mut children = parent.children.lock();
    children.get(&name).and_then(Weak::upgrade).unwrap_or_else(|| {
        let mut child = Fence::default();
        (child.parent, child.name) = (Some(parent.clone()), name);
        let child = Arc::new(child);
        children.insert(name, Arc::downgrade(&child));
        child
    })
}
