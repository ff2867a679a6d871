use futures_util::FutureExt;

use super::*;
use crate::model::*;
use crate::protocol::*;
use crate::testing::probe::*;
use crate::{ErrorKind, MetaStoreClient, Query};

const U: (&str, &str) = ("default", "u");

/// A query through the layer alone, over a metastore that has the partitioned table `default.t`.
async fn query() -> (Query, Probe) {
    let probe = Probe::new();
    create_partitioned(&probe.elsewhere(), T).await;
    let client = MetaStoreClient::new(SessionFeatureLayer::new().layer(probe.clone()));
    (client.session().query(), probe)
}

#[tokio::test]
async fn a_query_sees_one_version_apart_from_its_own_writes() {
    let (query, probe) = query().await;
    assert_eq!(version(&query, T).await, 0);
    set_version(&probe.elsewhere(), T, 1).await.unwrap();
    assert_eq!(version(&query, T).await, 0);
    assert_eq!(probe.calls(), ["get-table"]);

    let session = query.session();
    for other in [&*session, &*session.query(), &query.bypassing_caches(), &query.raw()] {
        assert_eq!(version(other, T).await, 1);
    }
    assert_eq!(version(&query, T).await, 0);
    set_version(&query, T, 2).await.unwrap();
    assert_eq!(version(&query, T).await, 2);
}

#[tokio::test]
async fn what_was_missing_stays_missing_until_the_query_creates_it() {
    let (query, probe) = query().await;
    assert!(!query.table_exists(U).await.unwrap());
    assert!(query.get_tables("default", ["v"]).await.unwrap().is_empty());
    for name in ["u", "v"] {
        probe.elsewhere().create_table(table(("default", name)).build().unwrap()).await.unwrap();
        assert!(!query.table_exists(("default", name)).await.unwrap());
    }
    assert!(query.get_tables("default", ["u", "v"]).await.unwrap().is_empty());
    probe.elsewhere().drop_table(U).await.unwrap();
    query.create_table(table(U).build().unwrap()).await.unwrap();
    assert!(query.table_exists(U).await.unwrap());
}

#[tokio::test]
async fn a_missing_table_does_not_hide_that_its_database_is_missing() {
    let (query, _) = query().await;
    assert!(!query.table_exists(("none", "t")).await.unwrap());
    assert_eq!(kind(query.get_tables("none", ["t"]).await), ErrorKind::NotFound);
}

#[tokio::test]
async fn a_failure_is_not_a_version() {
    let (query, probe) = query().await;
    probe.refuse("get-table", ErrorKind::Unavailable);
    assert_eq!(kind(query.get_table(T).await), ErrorKind::Unavailable);
    assert_eq!(version(&query, T).await, 0);
}

#[tokio::test]
async fn every_form_of_a_read_gives_the_same_partition() {
    let read = async |query: &Query, form| match form {
        0 => query.get_partition(T, ["1"]).await.unwrap(),
        1 => query.get_partitions(T, days(&["1", "2"])).await.unwrap()[0].clone(),
        2 => query.list_partitions(T, PartitionSelector::All).await.unwrap()[0].clone(),
        _ => query.list_partitions(T, Filter::key("day").eq("1")).await.unwrap()[0].clone(),
    };
    for first in 0..4 {
        let (query, probe) = query().await;
        let seen = read(&query, first).await;
        set_partition_version(&probe.elsewhere(), "1", 1).await;
        // Its own write to a sibling changes nothing of this one.
        set_partition_version(&query, "2", 1).await;
        for then in 0..4 {
            assert_eq!(read(&query, then).await, seen, "{first}, then {then}");
        }
        set_partition_version(&query, "1", 2).await;
        for then in 0..4 {
            assert_eq!(read(&query, then).await.parameter("version"), Some("2"));
        }
    }
}

#[tokio::test]
async fn a_name_with_other_keys_says_nothing_of_a_partition() {
    let (query, _) = query().await;
    let wrong = PartitionName::new([("hour", "1")]);
    for _ in 0..2 {
        assert!(query.get_partitions(T, [wrong.clone()]).await.unwrap().is_empty());
        query.get_partition(T, ["1"]).await.unwrap();
    }
}

#[tokio::test]
async fn concurrent_reads_agree_and_do_not_undo_the_querys_own_write() {
    for own in [false, true] {
        let (query, probe) = query().await;
        let gate = probe.hold_reply("get-tables");
        let mut slow = Box::pin(query.get_tables("default", ["t"]));
        assert!(slow.as_mut().now_or_never().is_none());
        if own {
            set_version(&query, T, 1).await.unwrap();
        } else {
            set_version(&probe.elsewhere(), T, 1).await.unwrap();
            assert_eq!(version(&query, T).await, 1);
        }
        drop(gate);
        let late = slow.await.unwrap();
        assert_eq!(late[0].parameters.get("version"), Some(if own { "0" } else { "1" }));
        assert_eq!(version(&query, T).await, 1);
    }
}

#[tokio::test]
async fn reads_of_a_table_carry_its_snapshot_and_nothing_else_does() {
    let (query, probe) = query().await;
    probe.elsewhere().create_table(table(U).build().unwrap()).await.unwrap();
    query.set_write_ids(ValidWriteIds::new(T, 5));
    let watermarks = || -> Vec<_> {
        let watermark =
            |request: &Request| request.context.write_ids().map(|ids| ids.high_watermark);
        probe
            .requests()
            .iter()
            .map(|request| (request.operation.name(), watermark(request)))
            .collect()
    };
    let both = query.get_tables("default", ["u", "t", "T"]).await.unwrap();
    assert_eq!(watermarks(), [("get-tables", None), ("get-table", Some(5))]);
    assert_eq!(*both, [query.get_table(T).await.unwrap(), query.get_table(U).await.unwrap()]);

    let named = TableName::from(T).in_catalog("hive");
    query
        .execute(GetPartitionStatistics::new(named, days(&["1"]), ["a".to_owned()]))
        .await
        .unwrap();
    query.bypassing_caches().get_partition(T, ["1"]).await.unwrap();
    query.drop_partitions(T, days(&["1"])).await.unwrap();
    query.set_write_ids(ValidWriteIds::new(T, 6));
    query.get_table(T).await.unwrap();
    let expected = [
        ("get-partition-statistics", Some(5)),
        ("get-partition", Some(5)),
        ("drop-partitions", None),
        ("get-table", Some(6)),
    ];
    assert_eq!(watermarks(), expected);
}
