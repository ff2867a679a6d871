use std::sync::Arc;

use super::super::peer::{Outcome, Peer};
use super::dialect::{environment, fields, with_switch};
use super::partition_reads::in_order;
use super::{diagnose, distinct, tables};
use crate::memory::require_partitioned;
use crate::model::{Partition, TableName};
use crate::protocol::*;
use crate::wire::Only;
use crate::wire::methods::{self as thrift, environment::PURGE};

/// Hive 2 and 3 nest one SQL condition for each name, and a few hundred overflow Derby's stack.
const MAX_DROPPED: usize = 100;

/// Splits a write into calls. With nothing to write, it still finds a missing table.
async fn batches<'a, T>(
    peer: &mut Peer<'_>,
    table: &TableName,
    items: &'a [T],
) -> Outcome<std::slice::Chunks<'a, T>> {
    if items.is_empty() {
        tables::fetch(peer, table).await?;
    }
    Ok(items.chunks(peer.settings.batch_size))
}

pub(super) async fn add(peer: &mut Peer<'_>, call: &AddPartitions) -> Outcome<Vec<Arc<Partition>>> {
    let mut added = Vec::new();
    for batch in batches(peer, &call.table, &call.partitions).await? {
        let (db_name, tbl_name, cat_name) = fields(&call.table);
        let (parts, if_not_exists) = (batch.to_vec(), call.if_not_exists);
        let request = thrift::AddPartitionsReq {
            db_name,
            tbl_name,
            parts,
            if_not_exists,
            need_result: Some(true),
            cat_name,
        };
        added.extend(peer.call(request).await?.0.unwrap_or_default());
    }
    Ok(in_order(added, &call.table))
}

pub(super) async fn alter(peer: &mut Peer<'_>, call: &AlterPartitions) -> Outcome<()> {
    for batch in batches(peer, &call.table, &call.partitions).await? {
        let (db_name, tbl_name) = peer.positional(&call.table);
        let environment_context = environment(call.environment.clone());
        peer.call(thrift::AlterPartitions {
            db_name,
            tbl_name,
            new_parts: batch.to_vec(),
            environment_context,
        })
        .await?;
    }
    Ok(())
}

pub(super) async fn rename(peer: &mut Peer<'_>, call: &RenamePartition) -> Outcome<()> {
    // Given no values, the server alters the other partition instead. And afterwards, a missing
    // partition could not be told from a renamed one.
    require_old(peer, call).await?;
    let (db_name, tbl_name) = peer.positional(&call.table);
    peer.call(thrift::RenamePartition {
        db_name,
        tbl_name,
        part_vals: call.values.clone(),
        new_part: (*call.partition).clone(),
    })
    .await
}

pub(super) async fn require_old(peer: &mut Peer<'_>, call: &RenamePartition) -> Outcome<()> {
    let name = tables::fetch(peer, &call.table).await?.partition_name(&call.values)?;
    diagnose::partitions(peer, &call.table, &[name]).await
}

pub(super) async fn drop(peer: &mut Peer<'_>, call: &DropPartitions) -> Outcome<()> {
    let table = tables::fetch(peer, &call.table).await?;
    if !call.names.is_empty() {
        require_partitioned(&table)?;
    }
    let batch_size = peer.settings.batch_size.min(MAX_DROPPED);
    let names = distinct(call.names.iter().cloned());
    // A name that is missing from a later call must not cost the earlier ones their data.
    if names.len() > batch_size && !call.if_exists {
        diagnose::partitions(peer, &call.table, &names).await?;
    }
    for batch in names.chunks(batch_size) {
        let (db_name, tbl_name, cat_name) = fields(&call.table);
        peer.call(thrift::DropPartitionsReq {
            db_name,
            tbl_name,
            parts: Only(batch.to_vec()),
            delete_data: call.delete_data,
            if_exists: Some(call.if_exists),
            environment_context: environment(with_switch(
                call.environment.clone(),
                PURGE,
                call.purge,
            )),
            need_result: false,
            cat_name,
        })
        .await?;
    }
    Ok(())
}
