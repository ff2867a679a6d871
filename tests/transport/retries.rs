//! Reads are repeated, writes are not, and nothing waits for ever.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hms_stack::layers::TransportSettings;
use hms_stack::model::*;
use hms_stack::protocol::*;
use hms_stack::{ErrorKind, LockOptions};
use tokio::sync::Semaphore;

use crate::fake::{Action, Fake, SHORT, T, client, metastore, string};

#[tokio::test]
async fn a_read_is_repeated_a_bounded_number_of_times() {
    let fake = Fake::failing(&metastore().await, "get_table_req", 6, Action::Cut(0)).await;
    let client = fake.client();
    assert_eq!(client.get_table(T).await.unwrap_err().kind(), ErrorKind::Unavailable);
    assert_eq!(fake.calls("get_table_req").len(), 4);
    client.get_table(T).await.unwrap();
    assert_eq!(client.stats().transport.unwrap().retries, 5);
}

#[tokio::test]
async fn a_write_whose_reply_is_lost_is_sent_once_and_may_have_been_applied() {
    for action in [Action::Cut(0), Action::Cut(50), Action::Stall(0)] {
        let fake = Fake::failing(&metastore().await, "create_database", 1, action).await;
        let client = client(fake.settings().timeout(SHORT));
        let error = client.create_database(Database::new("d")).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::MayHaveBeenApplied, "{error}");
        assert_eq!(fake.calls("create_database").len(), 1);
        client.get_database("d").await.unwrap();
    }
}

#[tokio::test]
async fn a_write_that_was_never_sent_is_tried_again() {
    let fake = Fake::failing(&metastore().await, "set_ugi", 2, Action::Cut(0)).await;
    fake.client().create_database(Database::new("d")).await.unwrap();
    assert_eq!(fake.calls("create_database").len(), 1);
}

#[tokio::test]
async fn a_bulk_write_that_fails_after_its_first_batch_says_so() {
    let fake = Fake::start(&metastore().await, |_| Action::Forward).await;
    let client = client(fake.settings().batch_size(1));
    let table = client.get_table(T).await.unwrap();
    let add = |values: [&str; 2]| {
        client.add_partitions(T, values.map(|value| table.new_partition([value])))
    };
    add(["a", "b"]).await.unwrap();
    assert_eq!(add(["a", "c"]).await.unwrap_err().kind(), ErrorKind::AlreadyExists);
    assert_eq!(add(["c", "a"]).await.unwrap_err().kind(), ErrorKind::MayHaveBeenApplied);

    let names = ["a", "missing"].map(|value| PartitionName::new([("k", value)]));
    assert_eq!(client.drop_partitions(T, names).await.unwrap_err().kind(), ErrorKind::NotFound);
    client.get_partition(T, ["a"]).await.unwrap();
}

#[tokio::test]
async fn a_lock_is_in_doubt_once_a_heartbeat_stalls() {
    let fake = Fake::failing(&metastore().await, "heartbeat", usize::MAX, Action::Stall(0)).await;
    let client = client(fake.settings().timeout(Duration::from_secs(600)));
    let options = LockOptions::default().heartbeat(Duration::from_millis(1));
    let guard = client.lock([LockComponent::table(T, LockMode::EXCLUSIVE)], options).await.unwrap();
    fake.wait_for("heartbeat", 1).await;
    guard.check().unwrap();
    tokio::time::pause();
    tokio::time::sleep(Duration::from_secs(11)).await;
    guard.check().unwrap_err();
}

#[tokio::test]
async fn a_closed_idle_connection_costs_no_error_and_no_retry() {
    let fake =
        Fake::failing(&metastore().await, "get_table_req", 2, Action::ForwardThenClose).await;
    let client = client(fake.settings().retries(0));
    client.get_table(T).await.unwrap();
    client.get_table(T).await.unwrap();
    client.create_database(Database::new("d")).await.unwrap();
    assert_eq!(client.stats().transport.unwrap().connections_opened, 3);
}

#[tokio::test]
async fn an_unreachable_server_is_named_and_nothing_was_sent() {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    let error = client(TransportSettings::new(&address).unwrap()).drop_table(T).await.unwrap_err();
    assert_eq!((error.kind(), error.endpoint()), (ErrorKind::NotSent, Some(&*address)));
}

#[tokio::test]
async fn the_timeout_covers_the_whole_reply() {
    let stalled = async |action| {
        let fake = Fake::failing(&metastore().await, "get_table_req", 1, action).await;
        let client = client(fake.settings().timeout(SHORT));
        assert_eq!(client.get_table(T).await.unwrap_err().kind(), ErrorKind::Timeout);
        client.get_table(T).await.unwrap();
    };
    tokio::join!(stalled(Action::Stall(0)), stalled(Action::Stall(50)), stalled(Action::Trickle));
}

#[tokio::test]
async fn the_default_settings_do_not_wait_for_ever() {
    for (method, kind) in [("set_ugi", ErrorKind::NotSent), ("get_table_req", ErrorKind::Timeout)] {
        let fake = Fake::failing(&metastore().await, method, usize::MAX, Action::Stall(0)).await;
        let client = client(TransportSettings::new(&fake.address).unwrap());
        let call = tokio::spawn(async move { client.get_table(T).await });
        fake.wait_for(method, 1).await;
        tokio::time::pause();
        let outcome = tokio::time::timeout(Duration::from_secs(121), call).await;
        assert_eq!(outcome.unwrap().unwrap().unwrap_err().kind(), kind);
        tokio::time::resume();
    }
}

#[tokio::test]
async fn a_deadline_that_has_passed_sends_no_write() {
    let fake = Fake::start(&metastore().await, |_| Action::Forward).await;
    let error = fake.client().with_deadline(Instant::now()).drop_table(T).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotSent);
    assert!(fake.calls("set_ugi").is_empty());
}

#[tokio::test]
async fn a_late_reply_never_answers_the_next_call() {
    let gate = Arc::new(Semaphore::new(0));
    for action in [Action::Hold(gate.clone()), Action::Stall(50)] {
        let fake = Fake::failing(&metastore().await, "get_table_req", 1, action).await;
        let client = fake.client();
        tokio::select! {
            _ = client.get_table(T) => panic!("the reply is held"),
            () = fake.wait_for("get_table_req", 1) => gate.add_permits(1),
        }
        assert_eq!(
            client.get_table(("default", "other")).await.unwrap_err().kind(),
            ErrorKind::NotFound
        );
        let connections: Vec<usize> =
            fake.calls("get_table_req").iter().map(|call| call.connection).collect();
        assert_eq!(connections, [0, 1]);
    }
}

#[tokio::test]
async fn a_meta_exception_is_a_refusal_only_if_the_object_shows_no_change() {
    let drop = "drop_table_with_environment_context";
    let tables = [("alter_table_req", 2), ("create_table_req", 3), (drop, 2)];
    let others = [("drop_database", 3), ("drop_function", 2), ("rename_partition", 2)];
    for (method, exception) in tables.into_iter().chain(others) {
        let thrown =
            [&[12, 0, exception, 11, 0, 1][..], &string(b"a listener failed"), &[0, 0]].concat();
        for (action, kind) in [
            (Action::Reply(thrown.clone()), ErrorKind::Refused),
            (Action::ForwardThenReply(thrown), ErrorKind::MayHaveBeenApplied),
        ] {
            let fake = Fake::failing(&metastore().await, method, 1, action).await;
            let outcome = match method {
                "alter_table_req" => {
                    fake.client().update_table(T, |table| table.parameters.insert("v", "2")).await
                }
                "create_table_req" => {
                    fake.client()
                        .create_table(Table::builder(("default", "u")).build().unwrap())
                        .await
                }
                "drop_database" => {
                    fake.client().create_database(Database::new("d")).await.unwrap();
                    fake.client().execute(DropDatabase::new("d").if_exists(true)).await
                }
                "drop_function" => {
                    let name = DatabaseName::new("default").function("f");
                    let function = Function::new(name.clone(), "a.Class");
                    fake.client().execute(CreateFunction::new(function)).await.unwrap();
                    fake.client().execute(DropFunction::new(name)).await
                }
                "rename_partition" => {
                    let table = fake.client().get_table(T).await.unwrap();
                    let [old, new] = ["a", "b"].map(|value| table.new_partition([value]));
                    fake.client().add_partitions(T, [old.clone()]).await.unwrap();
                    fake.client()
                        .execute(RenamePartition::new(T, old.to_fields().values, new))
                        .await
                }
                _ => fake.client().execute(DropTable::new(T).if_exists(true)).await,
            };
            assert_eq!(outcome.unwrap_err().kind(), kind, "{method}");
        }
    }
}
