//! Several servers over one metastore.

use hms_stack::ErrorKind;
use hms_stack::layers::TransportSettings;
use hms_stack::protocol::AlterTable;

use crate::fake::{Action, Fake, SHORT, T, client, metastore};

fn both(first: &Fake, second: &Fake) -> TransportSettings {
    TransportSettings::new(&format!("thrift://{},thrift://{}", first.address, second.address))
        .unwrap()
}

#[tokio::test]
async fn a_conditional_alter_whose_reply_is_lost_is_not_sent_to_the_next_server() {
    let metastore = metastore().await;
    metastore
        .client()
        .update_table(T, |table| table.parameters.insert("metadata", "v1"))
        .await
        .unwrap();
    let first = Fake::failing(&metastore, "alter_table_req", 1, Action::Cut(0)).await;
    let second = Fake::start(&metastore, |_| Action::Forward).await;
    let client = client(both(&first, &second));
    let mut table = (*client.get_table(T).await.unwrap()).clone();
    table.parameters.insert("metadata", "v2");
    let commit =
        AlterTable::new(T, table).expected_parameter(("metadata".to_owned(), "v1".to_owned()));
    assert_eq!(client.execute(commit).await.unwrap_err().kind(), ErrorKind::MayHaveBeenApplied);
    assert_eq!(
        (first.calls("alter_table_req").len(), second.calls("alter_table_req").len()),
        (1, 0)
    );
    assert_eq!(client.get_table(T).await.unwrap().parameters.get("metadata"), Some("v2"));
}

#[tokio::test]
async fn a_silent_server_is_passed_over_and_then_avoided() {
    let metastore = metastore().await;
    let silent = Fake::start(&metastore, |_| Action::Stall(0)).await;
    let healthy = Fake::start(&metastore, |_| Action::Forward).await;
    // With no idle time, each call chooses a server anew.
    let client =
        client(both(&silent, &healthy).connect_timeout(SHORT).idle_timeout(Default::default()));
    client.get_table(T).await.unwrap();
    client.drop_table(T).await.unwrap();
    assert_eq!((silent.calls("set_ugi").len(), healthy.calls("set_ugi").len()), (1, 2));
}

#[tokio::test]
async fn a_read_moves_on_when_its_server_dies_or_falls_silent() {
    for action in [Action::Cut(50), Action::Stall(0)] {
        let metastore = metastore().await;
        let failing = Fake::failing(&metastore, "get_table_req", usize::MAX, action).await;
        let healthy = Fake::start(&metastore, |_| Action::Forward).await;
        client(both(&failing, &healthy).timeout(SHORT * 2)).get_table(T).await.unwrap();
        assert_eq!(
            (failing.calls("get_table_req").len(), healthy.calls("get_table_req").len()),
            (1, 1)
        );
    }
}

#[tokio::test]
async fn when_all_fail_each_is_named_with_its_cause() {
    let metastore = metastore().await;
    let closing = Fake::start(&metastore, |_| Action::Cut(0)).await;
    let web = Fake::start(&metastore, |_| Action::Raw(b"HTTP/1.1 400".to_vec())).await;
    let text = client(both(&closing, &web).retries(0)).get_table(T).await.unwrap_err().to_string();
    for part in [&closing.address, "closed the connection", &web.address, "speak HTTP"] {
        assert!(text.contains(part), "{text}");
    }
}

#[tokio::test]
async fn callers_who_give_up_first_still_leave_a_stalled_server() {
    for by_deadline in [true, false] {
        let metastore = metastore().await;
        let stalled =
            Fake::failing(&metastore, "get_table_req", usize::MAX, Action::Stall(0)).await;
        let healthy = Fake::start(&metastore, |_| Action::Forward).await;
        let client = client(both(&stalled, &healthy));
        if by_deadline {
            client.with_deadline(std::time::Instant::now() + SHORT).get_table(T).await.unwrap_err();
        } else {
            tokio::time::timeout(SHORT, client.get_table(T)).await.unwrap_err();
        }
        client.get_table(T).await.unwrap();
        assert_eq!(stalled.calls("get_table_req").len(), 1);
    }
}
