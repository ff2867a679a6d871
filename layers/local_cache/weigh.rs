//! The memory that an item keeps alive.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::{HashMap, HashSet};
use smol_str::SmolStr;

use crate::caching::Item;
use crate::model::*;
use crate::protocol::Response;

/// The bytes that an allocator takes for `size`, with its header and rounding.
pub(super) fn block(size: usize) -> usize {
    if size == 0 { 0 } else { (size + 8).next_multiple_of(16).max(32) }
}

/// The block of an `Arc<T>`.
pub(super) fn shared<T>() -> usize {
    block(16 + size_of::<T>())
}

/// The heap that a value owns, without its own size.
trait Heap {
    fn heap(&self) -> usize;
}

impl Heap for String {
    fn heap(&self) -> usize {
        block(self.capacity())
    }
}

impl Heap for Box<str> {
    fn heap(&self) -> usize {
        block(self.len())
    }
}

impl Heap for PartitionName {
    fn heap(&self) -> usize {
        block(self.capacity())
    }
}

/// Of text in a `SmolStr`, which holds short text in itself.
fn small(text: &str) -> usize {
    if text.len() < size_of::<SmolStr>() { 0 } else { block(16 + text.len()) }
}

impl Heap for Identifier {
    fn heap(&self) -> usize {
        small(self.as_str())
    }
}

impl Heap for CatalogName {
    fn heap(&self) -> usize {
        self.0.heap()
    }
}

impl Heap for Parameters {
    fn heap(&self) -> usize {
        let texts: usize = self.iter().map(|(key, value)| small(key) + small(value)).sum();
        // The keys count in full, as those who share them may be evicted first.
        let keys = if self.is_empty() { 0 } else { shared::<Vec<SmolStr>>() };
        let lists = [self.capacity(), self.len()].map(|slots| block(slots * size_of::<SmolStr>()));
        keys + lists[0] + lists[1] + texts
    }
}

impl Heap for Retained {
    fn heap(&self) -> usize {
        self.fields.as_ref().map_or(0, |fields| shared::<Box<[u8]>>() + block(fields.len()))
    }
}

impl<T: Heap> Heap for Option<T> {
    fn heap(&self) -> usize {
        self.as_ref().map_or(0, T::heap)
    }
}

impl<A: Heap, B: Heap> Heap for (A, B) {
    fn heap(&self) -> usize {
        self.0.heap() + self.1.heap()
    }
}

impl<T: Heap> Heap for Vec<T> {
    fn heap(&self) -> usize {
        block(self.capacity() * size_of::<T>()) + self.iter().map(T::heap).sum::<usize>()
    }
}

impl<T: Heap> Heap for Arc<T> {
    fn heap(&self) -> usize {
        shared::<T>() + T::heap(self)
    }
}

impl<T: Heap> Heap for List<T> {
    fn heap(&self) -> usize {
        block(16 + size_of_val::<[T]>(self)) + self.iter().map(T::heap).sum::<usize>()
    }
}

/// Sums the fields before the semicolon. All are named, so that a new one cannot be forgotten.
macro_rules! heap_of_fields {
    ($($type:ident { $($field:ident),+; $($flat:ident),* })+) => {$(
        impl Heap for $type {
            fn heap(&self) -> usize {
                let Self { $($field,)+ $($flat: _,)* } = self;
                0 $(+ $field.heap())+
            }
        }
    )+};
}

// A storage's layout and a partition's template are weighed apart, since partitions share them.
heap_of_fields! {
    DatabaseName { catalog, database; }
    TableName { database, table; }
    FunctionName { database, function; }
    Catalog { name, description, location, retained; }
    Database {
        name, description, location, managed_location, parameters, owner, retained;
        owner_type, create_time
    }
    Table {
        name, table_type, storage, partition_keys, parameters, owner, view_original_text,
        view_expanded_text, retained;
        owner_type, create_time, last_access_time, temporary, server_id
    }
    Partition { own, retained; template, create_time, last_access_time }
    PartitionFields { table, values, storage, parameters, retained; create_time, last_access_time }
    Storage { location; layout }
    StorageLayout {
        columns, input_format, output_format, serde, bucket_columns, sort_columns, skew,
        parameters, retained;
        compressed, bucket_count, stored_as_subdirectories
    }
    Column { name, data_type, comment, retained; }
    SerDe { name, library, parameters, retained; }
    SortColumn { column, retained; order }
    Skew { columns, values, locations, retained; }
    Function { name, class_name, resources, owner, retained; owner_type, create_time, language }
    Resource { uri, retained; resource_type }
    Constraint { name, kind; enabled, validated, rely }
    ColumnStatistics { column, column_type, data; }
}

impl Heap for TableType {
    fn heap(&self) -> usize {
        if let Self::Other(name) = self { name.heap() } else { 0 }
    }
}

impl Heap for ConstraintKind {
    fn heap(&self) -> usize {
        match self {
            Self::PrimaryKey { columns } | Self::Unique { columns } => columns.heap(),
            Self::ForeignKey { columns, parent, parent_columns } => {
                columns.heap() + parent.heap() + parent_columns.heap()
            }
            Self::NotNull { column } => column.heap(),
            Self::Default { column, value } => column.heap() + value.heap(),
            Self::Check { column, expression } => column.heap() + expression.heap(),
        }
    }
}

impl Heap for StatisticsData {
    fn heap(&self) -> usize {
        let blobs = match self {
            Self::Long(range) | Self::Date(range) | Self::Timestamp(range) => {
                [&range.sketch, &range.histogram]
            }
            Self::Double(range) => [&range.sketch, &range.histogram],
            Self::Decimal(range) => [&range.sketch, &range.histogram],
            Self::String(lengths) | Self::Binary(lengths) => [&lengths.sketch, &None],
            Self::Boolean(_) | Self::Unknown => return 0,
        };
        blobs.into_iter().flatten().map(|blob| block(blob.capacity())).sum()
    }
}

/// What a partition may have in common with others.
#[derive(Clone, Copy)]
enum Part<'a> {
    Template(&'a Arc<PartitionFields>),
    Layout(&'a Arc<StorageLayout>),
}

type PartId = *const ();

impl<'a> Part<'a> {
    fn of(partition: &'a Partition) -> [Self; 2] {
        [Self::Template(&partition.template), Self::Layout(&partition.template.storage.layout)]
    }

    fn id(self) -> PartId {
        match self {
            Self::Template(template) => Arc::as_ptr(template).cast(),
            Self::Layout(layout) => Arc::as_ptr(layout).cast(),
        }
    }

    fn heap(self) -> usize {
        match self {
            Self::Template(template) => template.heap(),
            Self::Layout(layout) => layout.heap(),
        }
    }
}

fn weigh_whole(response: &Response) -> usize {
    match response {
        Response::ListCatalogs(names)
        | Response::ListDatabases(names)
        | Response::ListTables(names)
        | Response::ListFunctions(names) => names.heap(),
        Response::GetCatalog(catalog) => catalog.heap(),
        Response::GetDatabase(database) => database.heap(),
        Response::GetFunction(function) => function.heap(),
        Response::GetConstraints(constraints) => constraints.heap(),
        Response::ListPartitionNames(names) => names.heap(),
        Response::ListPartitions(partitions) => {
            let mut seen = HashSet::default();
            let parts = partitions.iter().flat_map(|one| Part::of(one));
            let distinct = parts.filter(|part| seen.insert(part.id()));
            partitions.heap() + distinct.map(Part::heap).sum::<usize>()
        }
        Response::CountPartitions(_) => 0,
        // What cannot be weighed is too heavy to keep.
        _ => u32::MAX as usize,
    }
}

/// The portion of the bound that pays for each [`Part`] which several entries share.
///
/// Such a part lives until the last of them is evicted, so no one entry's weight can carry it.
/// When the reserve is full, each entry is charged for the whole part instead.
pub(super) struct Reserve {
    limit: u64,
    used: Arc<AtomicU64>,
}

/// One part's bytes in the [`Reserve`].
pub(super) struct Share {
    bytes: u64,
    used: Arc<AtomicU64>,
}

impl Drop for Share {
    fn drop(&mut self) {
        self.used.fetch_sub(self.bytes, Relaxed);
    }
}

/// The shares that one entry keeps alive.
pub(super) type HeldShares = [Option<Arc<Share>>; 2];

/// The parts of one load that the reserve pays for.
pub(super) struct Shares(HashMap<PartId, Arc<Share>>);

impl Reserve {
    pub(super) fn new(limit: u64) -> Self {
        Self { limit, used: Arc::default() }
    }

    pub(super) fn used(&self) -> u64 {
        self.used.load(Relaxed)
    }

    pub(super) fn share(&self, items: &[Item]) -> Shares {
        let mut uses = HashMap::<PartId, usize>::default();
        let mut shares = HashMap::default();
        let parts = items.iter().filter_map(|item| match item {
            Item::Partition(partition, _) => Some(Part::of(partition)),
            _ => None,
        });
        for part in parts.flatten() {
            let uses = uses.entry(part.id()).or_default();
            *uses += 1;
            if *uses == 2 {
                let bytes = (part.heap() + shared::<Share>()) as u64;
                let share = Share { bytes, used: self.used.clone() };
                if self.used.fetch_add(bytes, Relaxed) + bytes <= self.limit {
                    shares.insert(part.id(), Arc::new(share));
                }
            }
        }
        Shares(shares)
    }
}

impl Shares {
    /// The bytes to charge the item's entry, and the shares that it must hold.
    pub(super) fn weigh(&self, item: &Item) -> (usize, HeldShares) {
        let bytes = match item {
            Item::Whole(response) => weigh_whole(response),
            Item::Table(table) => table.heap() + table.storage.layout.heap(),
            Item::Statistics(column) => column.heap(),
            Item::Absent(_) => 0,
            Item::Partition(partition, name) => {
                let parts = Part::of(partition);
                let held = parts.map(|part| self.0.get(&part.id()).cloned());
                let unpaid = parts.iter().zip(&held).filter(|(_, share)| share.is_none());
                let unpaid: usize = unpaid.map(|(part, _)| part.heap()).sum();
                return (partition.heap() + name.heap() + unpaid, held);
            }
        };
        (bytes, HeldShares::default())
    }
}
