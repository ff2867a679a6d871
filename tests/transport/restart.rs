//! A server that goes away and comes back at the same address.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use hms_stack::ErrorKind;
use hms_stack::layers::TransportSettings;
use hms_stack::model::Database;

use crate::fake::{T, client, metastore};

#[tokio::test]
async fn a_restart_costs_the_next_read_no_error() {
    let metastore = metastore().await;
    let listener = metastore.listen("127.0.0.1:0").await.unwrap();
    let address = listener.address().to_string();
    let client = client(TransportSettings::new(&address).unwrap().retries(0));
    futures_util::future::try_join_all((0..8).map(|_| client.get_table(T))).await.unwrap();
    listener.close().await;
    let _listener = metastore.listen(&address).await.unwrap();
    client.get_table(T).await.unwrap();
}

struct Hive(Child);

impl Hive {
    fn start(version: &str, port: u16) -> (Self, u16) {
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hive/start"));
        let mut hive = Self(
            command
                .args([version, "--port", &port.to_string()])
                .stdout(Stdio::piped())
                .spawn()
                .unwrap(),
        );
        let ready = BufReader::new(hive.0.stdout.take().unwrap())
            .lines()
            .next()
            .expect("Hive did not start")
            .unwrap();
        (hive, ready.trim_start_matches("ready on port ").parse().unwrap())
    }
}

impl Drop for Hive {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[tokio::test]
#[ignore = "starts Hive metastores: tests/hive/start"]
async fn real_servers_can_be_restarted_upgraded_and_downgraded_under_a_client() {
    let (mut hive, port) = Hive::start("2.3", 0);
    let client = client(TransportSettings::new(&format!("127.0.0.1:{port}")).unwrap());
    for (version, reads_first) in [("4", true), ("2.3", false)] {
        client
            .create_table(hms_stack::model::Table::builder(T).column("c", "int").build().unwrap())
            .await
            .unwrap();
        drop(hive);
        (hive, _) = Hive::start(version, port);
        if reads_first {
            assert_eq!(*client.list_databases().await.unwrap(), ["default"]);
        }
        client.create_database(Database::new("d")).await.unwrap();
        assert_eq!(*client.list_databases().await.unwrap(), ["d", "default"]);
    }
    drop(hive);
    assert_eq!(client.list_databases().await.unwrap_err().kind(), ErrorKind::NotSent);
}
