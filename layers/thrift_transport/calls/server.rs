//! What the server is, its settings, and its notification log.

use super::super::peer::{Fault, Outcome, Peer};
use super::diagnose;
use super::dialect::fields;
use crate::error::{Error, ErrorKind};
use crate::model::{CatalogName, Generation, Notification, PartitionName, ServerInfo};
use crate::protocol::*;
use crate::wire::Only;
use crate::wire::message::Refusal;
use crate::wire::methods as thrift;

pub(super) async fn generation(peer: &mut Peer<'_>) -> Outcome<Generation> {
    if !peer.connection.has_catalogs {
        return Ok(Generation::Hive2);
    }
    match peer
        .try_call(|_| thrift::GetDatabaseReq {
            name: "default".to_owned(),
            // Without a catalog, Hive 4 logs a NullPointerException.
            catalog_name: Some(CatalogName::default()),
        })
        .await
    {
        Ok(None) => Ok(Generation::Hive3),
        Ok(Some(_)) | Err(Fault::Refused(..)) => Ok(Generation::Hive4),
        Err(fault) => Err(fault),
    }
}

pub(super) async fn info(peer: &mut Peer<'_>, _: &GetServerInfo) -> Outcome<ServerInfo> {
    let uuid = peer.try_call(|_| thrift::GetUuid {}).await?.flatten();
    Ok(ServerInfo::new(generation(peer).await?, uuid))
}

pub(super) async fn config_value(
    peer: &mut Peer<'_>,
    call: &GetConfigValue,
) -> Outcome<Option<String>> {
    peer.call(thrift::GetConfigValue { name: call.name.clone(), default_value: None }).await
}

pub(super) async fn current_event_id(peer: &mut Peer<'_>, _: &GetCurrentEventId) -> Outcome<i64> {
    Ok(peer.call(thrift::GetCurrentEventId {}).await.map_err(log_refused)?.0)
}

pub(super) async fn notifications(
    peer: &mut Peer<'_>,
    call: &GetNotifications,
) -> Outcome<Vec<Notification>> {
    // Servers take zero for no limit.
    if call.row_limit() == 0 {
        return Ok(Vec::new());
    }
    peer.reply_limit = peer.reply_limit.min(call.max_bytes.unwrap_or(usize::MAX));
    let max_events = i32::try_from(call.row_limit()).unwrap_or(i32::MAX);
    Ok(peer
        .call(thrift::GetNextNotification { last_event: call.after, max_events })
        .await
        .map_err(log_refused)?
        .0)
}

/// The log's methods declare no exceptions, so a refusal arrives as an internal error.
fn log_refused(fault: Fault) -> Fault {
    let Fault::Refused(_, Refusal::Internal(message)) = &fault else { return fault };
    let advice = "the server may not let this user read the notification log: add this host to its \
        hadoop.proxyuser.USER.hosts, or set hive.metastore.event.db.notification.api.auth to false";
    Error::new(ErrorKind::Refused, format!("{message}; {advice}")).into()
}

pub(super) async fn fire_insert(peer: &mut Peer<'_>, call: &FireInsertEvent) -> Outcome<()> {
    // The method declares no exceptions, so its failure would not say what is missing.
    diagnose::require(peer, &call.table, call.partition.as_ref()).await?;
    let (db_name, table_name, cat_name) = fields(&call.table);
    let (files_added, partition_vals) =
        (call.files.clone(), call.partition.as_ref().map(PartitionName::values));
    // Before Hive 4 the listener fails unless each file has a checksum, which may be empty.
    let files_added_checksum = Some(vec![String::new(); files_added.len()]);
    if peer.connection.has_catalogs {
        let data =
            Only(thrift::Insert { replace: call.replace, files_added, files_added_checksum });
        peer.call(thrift::FireEvent {
            successful: true,
            data,
            db_name,
            table_name,
            partition_vals,
            cat_name,
        })
        .await
    } else {
        let data = Only(thrift::InsertHive2 { files_added, files_added_checksum });
        peer.call(thrift::FireEventHive2 {
            successful: true,
            data,
            db_name,
            table_name,
            partition_vals,
        })
        .await
    }
}
