//! The bound on connections, their identity, and batching.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use hms_stack::ErrorKind;
use hms_stack::model::PartitionName;
use tokio::sync::Semaphore;

use crate::fake::{Action, Fake, T, client, holds, metastore};

#[tokio::test]
async fn two_hundred_calls_share_a_few_connections_that_each_declare_the_user_once() {
    let fake = Fake::start(&metastore().await, |_| Action::Forward).await;
    let client = client(fake.settings().max_connections(4).user("alice").groups(["analysts"]));
    for table in join_all((0..200).map(|_| client.get_table(T))).await {
        assert_eq!(table.unwrap().name.table(), "t");
    }
    let mut greeted = fake.calls("set_ugi");
    greeted.sort_by_key(|call| call.connection);
    assert_eq!(
        greeted.iter().map(|call| (call.connection, call.sequence)).collect::<Vec<_>>(),
        [(0, 1), (1, 1), (2, 1), (3, 1)]
    );
    assert!(
        greeted.iter().all(|call| holds(&call.bytes, "alice") && holds(&call.bytes, "analysts"))
    );
    let stats = client.stats().transport.unwrap();
    assert_eq!(
        (stats.connections_opened, stats.connections_idle, stats.connections_in_use),
        (4, 4, 0)
    );
    assert_eq!(stats.calls, 200 + 4 * 2);
}

#[tokio::test]
async fn waiting_for_a_connection_ends_at_the_deadline_with_nothing_sent() {
    let gate = Arc::new(Semaphore::new(0));
    let fake =
        Fake::failing(&metastore().await, "get_table_req", 1, Action::Hold(gate.clone())).await;
    let client = client(fake.settings().max_connections(1));
    let (read, write) = tokio::join!(client.get_table(T), async {
        fake.wait_for("get_table_req", 1).await;
        let write =
            client.with_deadline(Instant::now() + Duration::from_millis(50)).drop_table(T).await;
        gate.add_permits(1);
        write
    });
    read.unwrap();
    assert_eq!(write.unwrap_err().kind(), ErrorKind::NotSent);
}

#[tokio::test]
async fn three_hundred_thousand_names_go_a_thousand_at_a_time() {
    let script = |call: &crate::fake::Call| match call.method.as_str() {
        "get_partitions_by_names" if !holds(&call.bytes, "k=299999") => {
            Action::Reply(vec![15, 0, 0, 12, 0, 0, 0, 0, 0])
        }
        _ => Action::Forward,
    };
    let fake = Fake::start(&metastore().await, script).await;
    let client = fake.client();
    client
        .add_partitions(T, [client.get_table(T).await.unwrap().new_partition(["299999"])])
        .await
        .unwrap();
    let names = (0..300_000).map(|value| PartitionName::new([("k", value.to_string())]));
    assert_eq!(client.get_partitions(T, names).await.unwrap().len(), 1);
    let sizes = fake
        .calls("get_partitions_by_names")
        .into_iter()
        .map(|call| memchr::memmem::find_iter(&call.bytes, "k=").count());
    assert_eq!(sizes.collect::<Vec<_>>(), [1000; 300]);
}

#[test]
fn settings_that_could_never_work_are_refused() {
    let settings = || hms_stack::layers::TransportSettings::new("localhost").unwrap();
    for wrong in [
        settings().max_connections(0),
        settings().batch_size(0),
        settings().timeout(Duration::ZERO),
    ] {
        assert_eq!(
            hms_stack::layers::ThriftTransport::new(wrong).unwrap_err().kind(),
            ErrorKind::Config
        );
    }
}
