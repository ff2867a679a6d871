//! Against the server that `tests/hive/with` started.

use std::process::Command;

use hms_stack::MetaStoreClient;
use hms_stack::layers::{ThriftTransport, TransportSettings};
use hms_stack::model::{Database, PartitionSelector};
use hms_stack::protocol::{Capabilities, DropDatabase};

fn variable(name: &str) -> String {
    std::env::var(name)
        .unwrap_or_else(|_| panic!("{name} is unset: run this under tests/hive/with"))
}

fn java_client(command: &str, database: &str) -> String {
    let mut java = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hive/java-run"));
    let output = java
        .args([
            &variable("HMS_TEST_HIVE"),
            "RoundTrip",
            &variable("HMS_TEST_URI"),
            command,
            database,
        ])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
#[ignore = "needs a Hive metastore: tests/hive/with"]
async fn what_hives_java_client_wrote_is_unchanged_by_our_alter_in_every_other_field() {
    let transport =
        ThriftTransport::new(TransportSettings::new(&variable("HMS_TEST_URI")).unwrap()).unwrap();
    // With capabilities, Hive 4 would erase the bucketing unless we asked it not to.
    let client = MetaStoreClient::builder()
        .capabilities(Capabilities::new(["EXTREAD", "EXTWRITE"]))
        .build(transport)
        .unwrap();
    let database = format!("round_trip_{}", std::process::id());
    client.create_database(Database::new(&database)).await.unwrap();
    let before = java_client("write", &database);
    assert!(before.contains("retention:7") && before.contains("numBuckets:4"), "{before}");

    let name = (&database, "rich");
    client.update_table(name, |table| table.parameters.insert("edited", "yes")).await.unwrap();
    let mut partition =
        (*client.list_partitions(name, PartitionSelector::All).await.unwrap()[0]).clone();
    partition.edit(|it| it.parameters.insert("edited", "yes"));
    client.alter_partitions(name, [partition]).await.unwrap();

    assert_eq!(before.matches("edited=no").count(), 2);
    assert_eq!(java_client("read", &database), before.replace("edited=no", "edited=yes"));
    client.execute(DropDatabase::new(database).cascade(true)).await.unwrap();
}

#[tokio::test]
#[ignore = "needs a Hive metastore: tests/hive/with"]
async fn two_hundred_calls_share_the_pool() {
    let client = crate::fake::client(
        TransportSettings::new(&variable("HMS_TEST_URI")).unwrap().max_connections(8),
    );
    let calls = (0..200).map(|_| client.get_database("default"));
    futures_util::future::try_join_all(calls).await.unwrap();
    assert_eq!(client.stats().transport.unwrap().connections_opened, 8);
}
