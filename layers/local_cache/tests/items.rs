use super::*;

fn asked(probe: &Probe) -> Vec<Operation> {
    probe.requests().into_iter().map(|request| request.operation).collect()
}

#[tokio::test]
async fn only_missing_partitions_are_requested_and_siblings_stay() {
    let (client, _, probe) = cached().await;
    client.get_partitions(T, days(&["2", "1"])).await.unwrap();
    set_partition_version(&client, "2", 7).await;
    probe.calls();
    let names = days(&["3", "9", "1", "2", "1"]);
    let answer = client.get_partitions(T, names.clone()).await.unwrap();
    assert_eq!(answer, probe.elsewhere().get_partitions(T, names).await.unwrap());
    assert_eq!(asked(&probe), [GetPartitions::new(T, days(&["2", "3", "9"])).into()]);
    assert!(Arc::ptr_eq(&client.get_partition(T, ["3"]).await.unwrap(), &answer[2]));
    assert_eq!(probe.calls(), NO_CALLS);
}

#[tokio::test]
async fn a_name_with_other_keys_finds_no_cached_partition() {
    let (client, _, _) = cached().await;
    client.get_partitions(T, days(&["1"])).await.unwrap();
    client.get_partition(T, ["2"]).await.unwrap();
    let hour = |value| PartitionName::new([("hour", value)]);
    assert!(client.get_partitions(T, [hour("1"), hour("2")]).await.unwrap().is_empty());
    let mixed = client.get_partitions(T, [hour("3"), days(&["3"]).remove(0)]).await.unwrap();
    assert_eq!(mixed.len(), 1);
}

#[tokio::test]
async fn an_empty_value_and_the_default_value_are_one_partition() {
    let (client, cache, probe) = cached().await;
    let null = client.get_table(T).await.unwrap().new_partition([DEFAULT_PARTITION_VALUE]);
    client.add_partitions(T, [null]).await.unwrap();
    assert_eq!(client.get_partitions(T, days(&[""])).await.unwrap().len(), 1);
    probe.elsewhere().drop_partitions(T, days(&[""])).await.unwrap();
    cache.invalidate(&Dirty::partition(&name("t"), &[""]));
    assert!(client.get_partitions(T, days(&[""])).await.unwrap().is_empty());
}

#[tokio::test]
async fn tables_are_shared_between_the_single_and_the_batch_read() {
    let (client, _, probe) = cached().await;
    probe.elsewhere().create_table(table(("default", "s")).build().unwrap()).await.unwrap();
    client.get_table(T).await.unwrap();
    probe.calls();
    let tables = client.get_tables("default", ["T", " s", "none", "t"]).await.unwrap();
    assert_eq!(tables.iter().map(|table| table.name.table()).collect::<Vec<_>>(), ["s", "t"]);
    client.get_table(("default", "s")).await.unwrap();
    assert_eq!(asked(&probe), [GetTables::new("default", ["none", "s"].map(String::from)).into()]);
}

#[tokio::test]
async fn statistics_are_kept_by_partition_column_and_engine() {
    let (client, _, probe) = cached().await;
    let update = |day, column, nulls| {
        UpdateStatistics::new(T, [statistics(column, nulls)]).partition(days(&[day]).remove(0))
    };
    for (day, column) in [("1", "a"), ("1", "b"), ("3", "b")] {
        client.execute(update(day, column, 1)).await.unwrap();
    }
    let get = |all: &[&str], columns: &[&str]| {
        GetPartitionStatistics::new(
            T,
            days(all),
            columns.iter().map(|c| c.to_string()).collect::<Vec<_>>(),
        )
    };
    let whole = get(&["3", "2", "1"], &["B", "a"]);
    let check = async |request: &GetPartitionStatistics,
                       expected: Option<GetPartitionStatistics>| {
        probe.calls();
        let answer = client.execute(request.clone()).await.unwrap();
        assert_eq!(answer, probe.elsewhere().execute(request.clone()).await.unwrap());
        assert_eq!(asked(&probe), Vec::from_iter(expected.map(Operation::from)));
    };
    check(&get(&["1", "2", "3"], &["a"]), Some(get(&["1", "2", "3"], &["a"]))).await;
    check(&whole, Some(get(&["1", "2", "3"], &["b"]))).await;
    check(&whole, None).await;
    client.execute(update("2", "a", 2)).await.unwrap();
    check(&whole, Some(get(&["2"], &["a", "b"]))).await;
    check(&get(&["1"], &["a"]).engine("impala"), Some(get(&["1"], &["a"]).engine("impala"))).await;
}

#[tokio::test]
async fn table_statistics_are_kept_by_column() {
    let (client, _, probe) = cached().await;
    let u = ("default", "u");
    client.create_table(table(u).build().unwrap()).await.unwrap();
    assert!(client.get_table_statistics(u, ["a"]).await.unwrap().is_empty());
    client.update_table_statistics(u, [statistics("a", 1), statistics("b", 2)]).await.unwrap();
    client.get_table_statistics(u, ["b"]).await.unwrap();
    probe.calls();
    let answer = client.get_table_statistics(u, ["b", "A"]).await.unwrap();
    assert_eq!(*answer, [statistics("a", 1), statistics("b", 2)]);
    assert_eq!(asked(&probe), [GetTableStatistics::new(u, ["a".to_owned()]).into()]);
}

#[tokio::test]
async fn a_partition_that_was_not_asked_for_is_passed_on_but_not_kept() {
    let ignores_case = tower::service_fn(async |request: Request| {
        let partition = Arc::new(Partition::from(PartitionFields {
            values: vec!["a".into()],
            ..<_>::default()
        }));
        crate::Result::<_>::Ok(match request.operation {
            Operation::GetPartition(_) => Response::GetPartition(partition),
            _ => Response::GetPartitions([partition].into()),
        })
    });
    let cache = LocalCacheLayer::default();
    let client = MetaStoreClient::new(cache.layer(ignores_case));
    assert_eq!(client.get_partition(T, ["A"]).await.unwrap().values(), ["a"]);
    assert_eq!(client.get_partitions(T, days(&["A"])).await.unwrap().len(), 1);
    assert_eq!(cache.stats().entries, 0);
    assert_eq!(kind(client.get_table(T).await), ErrorKind::Protocol);
}
