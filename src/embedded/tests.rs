//! What only the embedded metastore does. `tests/behaviour` holds it against real Hive.

use std::time::Duration;

use super::EmbeddedMetastore;
use crate::model::{Database, LockComponent, LockMode, LockState, Table};
use crate::protocol::*;
use crate::{ErrorKind, MetaStoreClient};

async fn event_ids(client: &MetaStoreClient, call: GetNotifications) -> Vec<i64> {
    client.execute(call).await.unwrap().iter().map(|event| event.id).collect()
}

#[tokio::test]
async fn the_log_expires_and_resets() {
    let metastore = EmbeddedMetastore::new();
    let client = MetaStoreClient::new(metastore.clone());
    for name in ["a", "b", "c"] {
        client.create_database(Database::new(name)).await.unwrap();
    }
    let too_long = client.execute(GetNotifications::new(0).max_bytes(10)).await;
    assert_eq!(too_long.unwrap_err().kind(), ErrorKind::TooLarge);

    metastore.expire_events(2);
    assert_eq!(event_ids(&client, GetNotifications::new(0)).await, [3]);
    metastore.expire_events(i64::MAX);
    assert_eq!(client.current_event_id().await.unwrap(), 3);

    metastore.reset_events();
    assert_eq!(client.current_event_id().await.unwrap(), 0);
    client.drop_database("a").await.unwrap();
    assert_eq!(event_ids(&client, GetNotifications::new(0)).await, [1]);
}

#[tokio::test(start_paused = true)]
async fn locks_and_transactions_time_out_without_heartbeats() {
    let client = MetaStoreClient::new(EmbeddedMetastore::new());
    let lock = || Lock::new([LockComponent::table(("d", "t"), LockMode::EXCLUSIVE)]);
    let silent = client.execute(lock()).await.unwrap().id;
    let renewed = client.execute(lock()).await.unwrap().id;
    let transaction = client.execute(OpenTransaction::new()).await.unwrap();
    for expected in [LockState::WAITING, LockState::ACQUIRED] {
        tokio::time::advance(Duration::from_secs(200)).await;
        assert_eq!(client.execute(CheckLock::new(renewed)).await.unwrap().state, expected);
    }
    let gone = client.execute(Heartbeat::new().lock(silent)).await;
    assert_eq!(gone.unwrap_err().kind(), ErrorKind::NotFound);
    let aborted = client.execute(CommitTransaction::new(transaction)).await;
    assert_eq!(aborted.unwrap_err().kind(), ErrorKind::Conflict);
}

#[tokio::test]
async fn a_temporary_table_is_never_stored() {
    let client = MetaStoreClient::new(EmbeddedMetastore::new());
    let table = Table::builder(("default", "t")).temporary().build().unwrap();
    assert!(client.create_table(table).await.unwrap_err().message().contains("TmpTableLayer"));
}
