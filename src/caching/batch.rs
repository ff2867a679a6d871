//! Reads of several items at once.

use crate::model::Identifier;
use crate::protocol::Operation;

pub(super) fn is_batch(operation: &Operation) -> bool {
    matches!(
        operation,
        Operation::GetTables(_)
            | Operation::GetPartitions(_)
            | Operation::GetTableStatistics(_)
            | Operation::GetPartitionStatistics(_)
    )
}

/// Puts a batch's names in the form and order of its answer. Returns whether it can be cached:
/// an empty batch is left to the server to judge, and so are partition names that disagree on the keys.
pub(super) fn normalise(operation: &mut Operation) -> bool {
    match operation {
        Operation::GetTables(get) => identifiers(&mut get.names),
        Operation::GetPartitions(get) => {
            sort(&mut get.names) && get.names.iter().all(|name| name.keys().eq(get.names[0].keys()))
        }
        Operation::GetTableStatistics(get) => identifiers(&mut get.columns),
        Operation::GetPartitionStatistics(get) => {
            sort(&mut get.partitions) && identifiers(&mut get.columns)
        }
        _ => false,
    }
}

fn identifiers(names: &mut Vec<String>) -> bool {
    for name in names.iter_mut() {
        Identifier::new(name).as_str().clone_into(name);
    }
    sort(names)
}

fn sort<T: Ord>(names: &mut Vec<T>) -> bool {
    names.sort_unstable();
    names.dedup();
    !names.is_empty()
}

/// The smallest batch that covers the missing items, and where its items stand in the whole.
pub(super) fn narrow(operation: &Operation, missing: &[bool]) -> (Operation, Vec<usize>) {
    let mut narrowed = operation.clone();
    let places = match &mut narrowed {
        Operation::GetTables(get) => keep(&mut get.names, |at| missing[at]),
        Operation::GetPartitions(get) => keep(&mut get.names, |at| missing[at]),
        Operation::GetTableStatistics(get) => keep(&mut get.columns, |at| missing[at]),
        Operation::GetPartitionStatistics(get) => {
            let width = get.columns.len();
            let rows =
                keep(&mut get.partitions, |row| missing[row * width..][..width].contains(&true));
            let columns = keep(&mut get.columns, |column| {
                rows.iter().any(|row| missing[row * width + column])
            });
            rows.iter().flat_map(|row| columns.iter().map(move |at| row * width + at)).collect()
        }
        _ => vec![0],
    };
    (narrowed, places)
}

fn keep<T>(names: &mut Vec<T>, wanted: impl Fn(usize) -> bool) -> Vec<usize> {
    let places = (0..names.len()).filter(|at| wanted(*at)).collect();
    let mut at = 0..;
    names.retain(|_| at.next().is_some_and(&wanted));
    places
}
