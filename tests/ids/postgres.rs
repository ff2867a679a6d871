use std::time::Duration;

use hms_stack::embedded::EmbeddedMetastore;
use hms_stack::ids::journal::{Journal, PostgresJournal, check_conformance};
use hms_stack::ids::{IdSettings, MetaIdManager};
use tokio_postgres::{Client, NoTls};

use crate::servers::Postgres;
use crate::support::*;

const T: (&str, &str) = ("default", "t");

async fn administrator(server: &Postgres) -> Client {
    let (client, connection) = tokio_postgres::connect(&server.url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

/// Every row with the transaction that last wrote it.
async fn contents(client: &Client) -> Vec<String> {
    let sql = "SELECT xmin || t::text FROM hms_id_format t UNION SELECT xmin || t::text FROM hms_id_logs t
        UNION SELECT xmin || t::text FROM hms_id_records t ORDER BY 1";
    client
        .query(&sql.replace("xmin", "xmin::text"), &[])
        .await
        .unwrap()
        .iter()
        .map(|row| row.get(0))
        .collect()
}

#[tokio::test]
#[ignore = "starts PostgreSQL"]
async fn conforms_and_may_be_created_by_several_at_once() {
    let server = Postgres::start();
    assert_refused(PostgresJournal::connect_read_only(&server.url).await, "holds no id journal");
    let connect = || PostgresJournal::connect(&server.url);
    let (a, b, _, _) = tokio::try_join!(connect(), connect(), connect(), connect()).unwrap();
    check_conformance(&a, &b).await.unwrap();

    let reader = PostgresJournal::connect_read_only(&server.url).await.unwrap();
    assert_refused(reader.acquire("new", Duration::ZERO).await, "read-only");

    let epoch = a.acquire("large", Duration::MAX).await.unwrap().unwrap();
    for position in 1..=3 {
        assert!(a.append("large", epoch, position, &vec![7; 3 << 20]).await.unwrap());
    }
    let page = reader.read("large", 0).await.unwrap();
    assert_eq!((page.records.len(), page.end), (2, 3), "a page is bounded in bytes");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "starts PostgreSQL"]
async fn ids_are_served_through_an_outage_and_a_held_lock_and_catch_up_after_them() {
    let (server, client) = (Postgres::start(), EmbeddedMetastore::new().client());
    let journal = PostgresJournal::connect(&server.url).await.unwrap();
    let ids = synced(&client, journal.clone(), IdSettings::default()).await;
    let known = ids.database_id("default");

    server.run("stop", &[]);
    create_table(&client, T, &["1"]).await;
    assert_refused(ids.sync().await, "journal postgres://127.0.0.1:");
    assert_eq!((ids.database_id("default"), ids.table_id(T).value), (known, None));
    server.run("start", &[]);
    until("the ids catch up", async || ids.sync().await.is_ok()).await;
    assert_eq!(all_ids(&journal).await.len(), 3);
    ids.shutdown().await;

    let frozen = administrator(&server).await;
    frozen.batch_execute("BEGIN; SELECT FROM hms_id_logs FOR UPDATE").await.unwrap();
    assert_eq!(all_ids(&journal).await.len(), 3);
    assert_refused(journal.acquire("default", Duration::ZERO).await, "lock timeout");
    frozen.batch_execute("ROLLBACK").await.unwrap();
    assert!(journal.acquire("default", Duration::ZERO).await.unwrap().is_some());
}

#[tokio::test]
#[ignore = "starts PostgreSQL"]
async fn a_foreign_damaged_or_newer_journal_is_refused_and_untouched() {
    let server = Postgres::start();
    let (client, administrator) = (EmbeddedMetastore::new().client(), administrator(&server).await);
    sync_once(
        &EmbeddedMetastore::new().client(),
        PostgresJournal::connect(&server.url).await.unwrap(),
    )
    .await;
    for (sql, cause) in [
        ("", "belongs to another metastore"),
        ("UPDATE hms_id_records SET record = record || 'x'::bytea WHERE log <> ''", "is damaged"),
        ("UPDATE hms_id_format SET version = 2", "newer format 2"),
    ] {
        administrator.batch_execute(sql).await.unwrap();
        let before = contents(&administrator).await;
        let start = async {
            let journal = PostgresJournal::connect(&server.url).await?;
            MetaIdManager::start(&client, journal, IdSettings::default()).await
        };
        assert_refused(start.await, cause);
        assert_eq!(contents(&administrator).await, before);
    }

    let password = std::fs::read_to_string(server.folder.path().join("password")).unwrap();
    let error = PostgresJournal::connect(&server.url.replace(password.trim(), "wrong-secret"))
        .await
        .unwrap_err();
    let shown = format!("{error:?} {:?}", std::error::Error::source(&error));
    assert!(shown.contains("password authentication failed") && !shown.contains("wrong-secret"));
}

#[cfg(feature = "tls")]
#[tokio::test]
#[ignore = "starts PostgreSQL"]
async fn sslmode_is_honoured() {
    let server = Postgres::start();
    let administrator = administrator(&server).await;
    let connect = async |host: &str, query: &str| {
        let query = query.replace("DIR", server.folder.path().to_str().unwrap());
        PostgresJournal::connect(&format!("{}?{query}", server.url.replace("127.0.0.1", host)))
            .await
    };
    for (name, host, query, is_encrypted) in [
        ("a", "127.0.0.1", "sslmode=disable", false),
        ("b", "127.0.0.1", "sslmode=prefer", true),
        ("c", "127.0.0.1", "sslmode=require", true),
        ("d", "127.0.0.1", "sslmode=verify-ca&sslrootcert=DIR/ca.pem", true),
        ("e", "localhost", "sslmode=verify-full&sslrootcert=DIR/ca.pem", true),
    ] {
        let journal = connect(host, &format!("{query}&application_name={name}")).await.unwrap();
        let sql = "SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = $1";
        assert_eq!(
            administrator.query_one(sql, &[&name]).await.unwrap().get::<_, bool>(0),
            is_encrypted
        );
        assert!(!format!("{journal:?}").contains("hms:"));
    }
    assert_refused(
        connect("127.0.0.1", "sslmode=verify-full&sslrootcert=DIR/ca.pem").await,
        "not valid for name",
    );
    assert_refused(
        connect("localhost", "sslmode=require&sslrootcert=DIR/server.pem").await,
        "UnknownIssuer",
    );

    let required = connect("127.0.0.1", "sslmode=require").await.unwrap();
    server.run("restart", &["ssl=off"]);
    required.read("default", 0).await.unwrap_err();
    assert_refused(required.read("default", 0).await, "does not support TLS");
    connect("127.0.0.1", "sslmode=prefer").await.unwrap();
}
