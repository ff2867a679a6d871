//! Dividing an answer into items, and joining items into an answer.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;

use crate::error::{Error, ErrorKind, Result};
use crate::model::{
    ColumnStatistics, List, Partition, PartitionName, PartitionStatistics, Table, canonical_value,
};
use crate::protocol::{Operation, Response};

/// What a cache holds for one [`Subject`](super::Subject). Cloning allocates nothing.
#[derive(Debug, Clone)]
pub(crate) enum Item {
    /// An answer that has no batch form.
    Whole(Response),
    Table(Arc<Table>),
    /// If it was found by name, it comes with a name that shows the table's partition keys.
    Partition(Arc<Partition>, Option<Arc<PartitionName>>),
    Statistics(Arc<ColumnStatistics>),
    /// A batch left it out, or a read of it alone failed with this error.
    Absent(Option<Error>),
}

/// An answer, divided.
#[derive(Debug, Clone)]
pub(crate) enum Loaded {
    /// One item for each subject of the request.
    Items(List<Item>),
    /// It holds something that was not asked for, as it may from a server whose database ignores
    /// letter case. No fence would guard that, so it is not kept.
    Unexpected(Response),
}

impl Loaded {
    pub(crate) fn new(operation: &Operation, answer: Result<Response>) -> Result<Self> {
        match answer {
            Ok(response) => Ok(match divide(operation, &response) {
                Some(items) => Self::Items(items),
                None => Self::Unexpected(response),
            }),
            Err(error)
                if error.kind() == ErrorKind::NotFound && !super::batch::is_batch(operation) =>
            {
                Ok(Self::Items([Item::Absent(Some(error))].into()))
            }
            Err(error) => Err(error),
        }
    }
}

fn canonical(values: &[impl AsRef<str>]) -> Vec<&str> {
    values.iter().map(|value| canonical_value(value.as_ref())).collect()
}

fn divide(operation: &Operation, response: &Response) -> Option<List<Item>> {
    let statistics = |column: &ColumnStatistics| Item::Statistics(Arc::new(column.clone()));
    match (operation, response) {
        (Operation::GetTable(_), Response::GetTable(table)) => {
            Some([Item::Table(table.clone())].into())
        }
        (Operation::GetPartition(get), Response::GetPartition(partition)) => {
            (canonical(&get.values) == canonical(&partition.values()))
                .then(|| [Item::Partition(partition.clone(), None)].into())
        }
        (Operation::GetTables(get), Response::GetTables(tables)) => align(
            get.names.iter().map(String::as_str),
            tables.iter().map(|table| (table.name.table(), Item::Table(table.clone()))),
        ),
        (Operation::GetPartitions(get), Response::GetPartitions(partitions)) => {
            let asked: Vec<_> = get.names.iter().map(PartitionName::values).collect();
            let keys = get.names.first().cloned().map(Arc::new);
            let item = |one: &Arc<Partition>| Item::Partition(one.clone(), keys.clone());
            align(
                asked.iter().map(|values| canonical(values)),
                partitions
                    .iter()
                    .map(|one| (one.each_value().map(canonical_value).collect(), item(one))),
            )
        }
        (Operation::GetTableStatistics(get), Response::GetTableStatistics(columns)) => align(
            get.columns.iter(),
            columns.iter().map(|column| (&column.column, statistics(column))),
        ),
        (Operation::GetPartitionStatistics(get), Response::GetPartitionStatistics(all)) => align(
            get.partitions.iter().flat_map(|name| get.columns.iter().map(move |c| (name, c))),
            all.iter().flat_map(|PartitionStatistics { partition, columns }| {
                columns.iter().map(move |c| ((partition, &c.column), statistics(c)))
            }),
        ),
        (Operation::ListCatalogs(_), Response::ListCatalogs(_))
        | (Operation::GetCatalog(_), Response::GetCatalog(_))
        | (Operation::ListDatabases(_), Response::ListDatabases(_))
        | (Operation::GetDatabase(_), Response::GetDatabase(_))
        | (Operation::ListFunctions(_), Response::ListFunctions(_))
        | (Operation::GetFunction(_), Response::GetFunction(_))
        | (Operation::ListTables(_), Response::ListTables(_))
        | (Operation::GetConstraints(_), Response::GetConstraints(_))
        | (Operation::ListPartitionNames(_), Response::ListPartitionNames(_))
        | (Operation::ListPartitions(_), Response::ListPartitions(_))
        | (Operation::CountPartitions(_), Response::CountPartitions(_)) => {
            Some([Item::Whole(response.clone())].into())
        }
        _ => None,
    }
}

/// One item for each name asked, or `None` if something else was found too.
fn align<K: Hash + Eq>(
    asked: impl Iterator<Item = K>,
    found: impl Iterator<Item = (K, Item)>,
) -> Option<List<Item>> {
    let mut found: HashMap<K, Item> = found.collect();
    let items = asked.map(|name| found.remove(&name).unwrap_or(Item::Absent(None))).collect();
    found.is_empty().then_some(items)
}

impl Item {
    /// The answer to a read of this item alone.
    #[inline]
    pub(super) fn answer(self, operation: &Operation) -> Result<Response> {
        match (self, operation) {
            (Self::Whole(response), _) => Ok(response),
            (Self::Table(table), _) => Ok(Response::GetTable(table)),
            (Self::Partition(partition, _), _) => Ok(Response::GetPartition(partition)),
            (Self::Absent(Some(error)), _) => Err(error),
            (_, Operation::GetPartition(get)) => Err(Error::not_found(format_args!(
                "the partition {:?} of {}",
                get.values, get.table
            ))),
            _ => Err(Error::not_found(format_args!(
                "the table {}",
                operation.target().label().unwrap_or_default()
            ))),
        }
    }

    /// The answer to a batch, from one item for each of its subjects.
    pub(super) fn join(items: Vec<Self>, operation: &Operation) -> Response {
        let columns = |items: &[Self]| -> Vec<ColumnStatistics> {
            let present = items.iter().filter_map(|item| match item {
                Self::Statistics(column) => Some(ColumnStatistics::clone(column)),
                _ => None,
            });
            present.collect()
        };
        match operation {
            Operation::GetTableStatistics(_) => {
                Response::GetTableStatistics(columns(&items).into())
            }
            Operation::GetPartitionStatistics(get) => {
                let rows = get.partitions.iter().zip(items.chunks(get.columns.len()).map(columns));
                let rows = rows.filter(|(_, columns)| !columns.is_empty());
                let rows =
                    rows.map(|(name, columns)| PartitionStatistics::new(name.clone(), columns));
                Response::GetPartitionStatistics(rows.collect())
            }
            Operation::GetPartitions(_) => Response::GetPartitions(
                items.into_iter().filter_map(Self::into_partition).collect(),
            ),
            _ => Response::GetTables(items.into_iter().filter_map(Self::into_table).collect()),
        }
    }

    fn into_table(self) -> Option<Arc<Table>> {
        if let Self::Table(table) = self { Some(table) } else { None }
    }

    pub(crate) fn into_partition(self) -> Option<Arc<Partition>> {
        if let Self::Partition(partition, _) = self { Some(partition) } else { None }
    }
}
