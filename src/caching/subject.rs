//! The things that a cache holds, and their keys.

use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::LazyLock;

use smallvec::SmallVec;

use crate::model::{
    CatalogName, DatabaseName, NamePattern, Partition, PartitionName, PartitionSelector, TableName,
    TableType, canonical_value,
};
use crate::protocol::{Capabilities, Context, Operation, Request};

/// The names of a catalog, a database and a table, as far as they apply.
#[derive(Debug, Clone, Copy, Default, Hash)]
pub(super) struct Path<'a>(pub(super) [Option<&'a str>; 3]);

impl<'a> Path<'a> {
    pub(super) fn catalog(name: &'a CatalogName) -> Self {
        Self([Some(name.as_str()), None, None])
    }

    pub(super) fn database(name: &'a DatabaseName, default: &'a CatalogName) -> Self {
        Self([Some(name.catalog().unwrap_or(default).as_str()), Some(name.database()), None])
    }

    pub(super) fn table(name: &'a TableName, default: &'a CatalogName) -> Self {
        Self::database(name.database_name(), default).with_table(name.table())
    }

    fn with_table(mut self, table: &'a str) -> Self {
        self.0[2] = Some(table);
        self
    }
}

/// A partition's values. They hash alike in either form.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Values<'a> {
    Raw(&'a [String]),
    Named(&'a PartitionName),
    Of(&'a Partition),
}

impl Hash for Values<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let mut next = |value: &str| Some(canonical_value(value)).hash(state);
        match self {
            Self::Of(partition) => partition.each_value().for_each(next),
            Self::Raw(values) => values.iter().for_each(|value| next(value)),
            Self::Named(name) => name.pairs().for_each(|(_, value)| next(&value)),
        }
        None::<&str>.hash(state);
    }
}

/// What is read of the object at a path.
#[derive(Debug, Clone, Copy, Hash)]
pub(crate) enum What<'a> {
    CatalogNames,
    Catalog,
    DatabaseNames(Option<&'a NamePattern>),
    Database,
    FunctionNames(Option<&'a NamePattern>),
    Function(&'a str),
    TableNames(Option<&'a NamePattern>, Option<&'a TableType>),
    Table,
    Constraints,
    TableStatistics { engine: &'a str, column: &'a str },
    PartitionNames(&'a PartitionSelector, Option<u32>),
    Partitions(&'a PartitionSelector, Option<u32>),
    PartitionCount(&'a PartitionSelector),
    Partition(Values<'a>),
    PartitionStatistics { engine: &'a str, partition: &'a PartitionName, column: &'a str },
}

/// One thing that a cache can hold, borrowed from the request for it.
#[derive(Debug, Clone, Copy, Hash)]
pub(crate) struct Subject<'a> {
    pub(super) path: Path<'a>,
    pub(crate) what: What<'a>,
}

impl<'a> Subject<'a> {
    /// The subject of a read that has just one.
    #[inline]
    pub(crate) fn of(request: &'a Request) -> Option<Self> {
        let default = request.context.default_catalog();
        let database = |name| Path::database(name, default);
        let table = |name| Path::table(name, default);
        let (path, what) = match &request.operation {
            Operation::ListCatalogs(_) => (Path::default(), What::CatalogNames),
            Operation::GetCatalog(get) => (Path::catalog(&get.name), What::Catalog),
            Operation::ListDatabases(list) => (
                Path::catalog(list.catalog.as_ref().unwrap_or(default)),
                What::DatabaseNames(list.pattern.as_ref()),
            ),
            Operation::GetDatabase(get) => (database(&get.name), What::Database),
            Operation::ListFunctions(list) => {
                (database(&list.database), What::FunctionNames(list.pattern.as_ref()))
            }
            Operation::GetFunction(get) => {
                (database(get.name.database_name()), What::Function(get.name.function()))
            }
            Operation::ListTables(list) => (
                database(&list.database),
                What::TableNames(list.pattern.as_ref(), list.table_type.as_ref()),
            ),
            Operation::GetTable(get) => (table(&get.name), What::Table),
            Operation::GetConstraints(get) => (table(&get.table), What::Constraints),
            Operation::ListPartitionNames(list) => {
                (table(&list.table), What::PartitionNames(&list.selector, list.limit))
            }
            Operation::ListPartitions(list) => {
                (table(&list.table), What::Partitions(&list.selector, list.limit))
            }
            Operation::CountPartitions(count) => {
                (table(&count.table), What::PartitionCount(&count.selector))
            }
            Operation::GetPartition(get) => {
                (table(&get.table), What::Partition(Values::Raw(&get.values)))
            }
            _ => return None,
        };
        Some(Self { path, what })
    }

    /// The subjects of any cacheable read, in the order of its answer.
    pub(crate) fn all(request: &'a Request) -> Vec<Self> {
        let default = request.context.default_catalog();
        let of_table = |name, what| Self { path: Path::table(name, default), what };
        match &request.operation {
            Operation::GetTables(get) => {
                let database = Path::database(&get.database, default);
                let paths = get.names.iter().map(|name| database.with_table(name));
                paths.map(|path| Self { path, what: What::Table }).collect()
            }
            Operation::GetPartitions(get) => {
                let names = get.names.iter().map(Values::Named);
                names.map(|name| of_table(&get.table, What::Partition(name))).collect()
            }
            Operation::GetTableStatistics(get) => {
                let what =
                    |column: &'a String| What::TableStatistics { engine: &get.engine, column };
                get.columns.iter().map(|column| of_table(&get.table, what(column))).collect()
            }
            Operation::GetPartitionStatistics(get) => {
                let engine = &get.engine;
                let cells = get.partitions.iter().flat_map(|partition| {
                    let columns = get.columns.iter();
                    columns.map(move |column| What::PartitionStatistics {
                        engine,
                        partition,
                        column,
                    })
                });
                cells.map(|what| of_table(&get.table, what)).collect()
            }
            _ => Self::of(request).into_iter().collect(),
        }
    }

    /// A partition of this subject's table.
    pub(crate) fn partition(self, partition: &'a Partition) -> Self {
        Self { what: What::Partition(Values::Of(partition)), ..self }
    }
}

/// A subject, with all else that changes the answer, as bytes.
pub(crate) type Key = Box<[u8]>;

/// Makes the keys of one request.
pub(crate) struct Keys<'a> {
    capabilities: Option<&'a Capabilities>,
    /// A keyed 128-bit digest, since a list can be long and a request can have many items.
    write_ids: Option<[u64; 2]>,
}

impl<'a> Keys<'a> {
    #[inline]
    pub(crate) fn new(context: &'a Context) -> Self {
        static SECRET: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        let write_ids = context.write_ids().map(|ids| {
            let snapshot = (ids.high_watermark, &ids.open, &ids.aborted);
            [0_u8, 1].map(|half| SECRET.hash_one((half, snapshot)))
        });
        Self { capabilities: context.capabilities(), write_ids }
    }

    /// Lends the key, which is on the stack unless it is unusually long.
    #[inline]
    pub(crate) fn with<T>(&self, subject: &Subject<'_>, read: impl FnOnce(&[u8]) -> T) -> T {
        let mut transcript = Transcript(SmallVec::new());
        (subject, self.capabilities, self.write_ids).hash(&mut transcript);
        read(&transcript.0)
    }

    pub(crate) fn owned(&self, subject: &Subject<'_>) -> Key {
        self.with(subject, |key| key.into())
    }
}

/// Records what a value feeds a hasher. `Hash` is prefix-free, so unequal values differ in it.
struct Transcript(SmallVec<[u8; 512]>);

impl Hasher for Transcript {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    #[inline]
    fn write_u8(&mut self, byte: u8) {
        self.0.push(byte);
    }

    /// Discriminants come this way, and nearly always fit a byte.
    #[inline]
    fn write_isize(&mut self, number: isize) {
        let byte = u8::try_from(number).unwrap_or(u8::MAX);
        self.write_u8(byte);
        if byte == u8::MAX {
            self.write(&number.to_ne_bytes());
        }
    }

    fn finish(&self) -> u64 {
        foldhash::fast::FixedState::default().hash_one(&self.0)
    }
}
