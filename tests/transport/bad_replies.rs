//! Replies that are malformed, hostile, or from another protocol.

use hms_stack::{Error, ErrorKind};

use crate::fake::{Action, Fake, T, header, holds, metastore, string};

const GET: &str = "get_table_req";

/// A reply to `get_table_req` whose table has these fields besides its name.
fn table_reply(fields: &[u8]) -> Action {
    let names = [&[11, 0, 1][..], &string(b"t"), &[11, 0, 2], &string(b"default")].concat();
    Action::Reply([&[12, 0, 0, 12, 0, 1][..], &names, fields, &[0, 0, 0]].concat())
}

fn nested(levels: usize) -> Vec<u8> {
    [[12, 0, 99].repeat(levels), vec![0; levels]].concat()
}

/// The error of a call that gets this reply. The next call must succeed.
async fn error_of(method: &'static str, action: Action) -> Error {
    let fake = Fake::failing(&metastore().await, method, 1, action).await;
    let client = crate::fake::client(fake.settings().retries(0));
    let call = || async {
        match method {
            GET => client.get_table(T).await.map(drop),
            "drop_table_with_environment_context" => client.drop_table(T).await,
            _ => client.list_tables("default").await.map(drop),
        }
    };
    let error = call().await.unwrap_err();
    assert!(error.to_string().contains(&fake.address), "{error}");
    call().await.unwrap();
    error
}

#[track_caller]
fn assert_error(error: Error, kind: ErrorKind, cause: &str) {
    assert!(error.kind() == kind && error.message().contains(cause), "{error:?}");
}

#[tokio::test]
async fn absurd_lengths_are_refused_without_waiting_or_allocating() {
    for (start, length, kind, cause) in [
        (&[15, 0, 0, 11][..], i32::MAX, ErrorKind::TooLarge, "limit"),
        (&[15, 0, 0, 12], i32::MAX, ErrorKind::TooLarge, "limit"),
        (&[13, 0, 0, 11, 11], i32::MAX, ErrorKind::TooLarge, "limit"),
        (&[11, 0, 0], i32::MAX, ErrorKind::TooLarge, "limit"),
        (&[15, 0, 0, 11], -1, ErrorKind::Protocol, "negative"),
        (&[11, 0, 0], -1, ErrorKind::Protocol, "negative"),
    ] {
        let reply = Action::Reply([start, &length.to_be_bytes()].concat());
        assert_error(error_of("get_all_tables", reply).await, kind, cause);
    }
}

#[tokio::test]
async fn a_reply_cut_in_half_is_a_clear_error() {
    assert_error(
        error_of(GET, Action::Cut(50)).await,
        ErrorKind::Unavailable,
        "in the middle of a reply",
    );
}

#[tokio::test]
async fn nesting_is_skipped_up_to_the_limit_and_refused_beyond() {
    let fake = Fake::failing(&metastore().await, GET, 1, table_reply(&nested(50))).await;
    assert_eq!(fake.client().get_table(T).await.unwrap().name.table(), "t");
    for levels in [100, 100_000] {
        assert_error(
            error_of(GET, table_reply(&nested(levels))).await,
            ErrorKind::TooLarge,
            "64 levels",
        );
    }
}

#[tokio::test]
async fn text_that_is_not_utf8_is_refused() {
    let owner = [&[11, 0, 3][..], &string(b"caf\xE9")].concat();
    assert_error(error_of(GET, table_reply(&owner)).await, ErrorKind::Protocol, "UTF-8");
}

#[tokio::test]
async fn a_result_of_another_type_is_an_error_and_not_an_empty_value() {
    let two_zeros = Action::Reply([&[15, 0, 0, 8, 0, 0, 0, 2][..], &[0; 9]].concat());
    assert_error(error_of("get_all_tables", two_zeros).await, ErrorKind::Protocol, "another type");
    let text = Action::Reply([&[11, 0, 0][..], &string(b"t"), &[0]].concat());
    assert_error(error_of(GET, text).await, ErrorKind::Protocol, "another type");
    assert_error(error_of(GET, Action::Reply(vec![0])).await, ErrorKind::Protocol, "lacks");
}

#[tokio::test]
async fn fields_of_a_newer_server_or_of_another_type_are_written_back() {
    let kept = [
        vec![8, 0, 3, 0, 0, 0, 7],
        [&[12, 0, 16, 11, 0, 1][..], &string(b"creation metadata"), &[0]].concat(),
        vec![10, 0, 19, 0, 0, 0, 0, 0, 0, 0, 42],
        [&[11, 0, 99][..], &string(b"vendor")].concat(),
    ];
    let serde_description = [&[11, 0, 4][..], &string(b"serde description")].concat();
    let storage = [&[12, 0, 7, 12, 0, 7][..], &serde_description, &[0, 0]].concat();
    let created = [8, 0, 4, 0, 0, 0, 5];
    let reply = table_reply(&[&kept.concat()[..], &created, &storage].concat());
    let script = move |call: &crate::fake::Call| match call.method.as_str() {
        GET => reply.clone(),
        "alter_table_req" => Action::Reply(vec![0]),
        _ => Action::Forward,
    };
    let fake = Fake::start(&metastore().await, script).await;
    let name = hms_stack::model::TableName::from(T).in_catalog("spark");
    fake.client().update_table(name, |table| assert_eq!(table.create_time, 5)).await.unwrap();
    let sent = &fake.calls("alter_table_req")[0].bytes;
    let catalog = [&[11, 0, 17][..], &string(b"spark")].concat();
    for field in kept.iter().chain([&serde_description, &catalog]) {
        assert!(holds(sent, field), "{field:?}");
    }
}

#[tokio::test]
async fn an_undeclared_exception_is_never_success_and_keeps_its_message() {
    let reply = || Action::Reply([&[12, 0, 9, 11, 0, 1][..], &string(b"quota"), &[0, 0]].concat());
    assert_error(error_of(GET, reply()).await, ErrorKind::Refused, "quota");
    let error = error_of("drop_table_with_environment_context", reply()).await;
    assert_error(error, ErrorKind::MayHaveBeenApplied, "quota");
}

#[tokio::test]
async fn a_reply_to_another_call_is_refused() {
    // The call follows `set_ugi` and `get_catalogs`.
    for (method, sequence, cause) in
        [("get_database", 3, "another method"), (GET, 77, "sequence number")]
    {
        let reply = Action::Raw([header(method, 2, sequence), vec![0]].concat());
        assert_error(error_of(GET, reply).await, ErrorKind::Protocol, cause);
    }
}

#[tokio::test]
async fn another_protocol_is_named() {
    for (bytes, cause) in [
        (&b"HTTP/1.1 400 Bad Request\r\n\r\n"[..], "HTTP"),
        (&[0x15, 3, 3, 0, 2, 2, 10], "TLS"),
        (b"\x04\0\0\0\x13Invalid status -128", "SASL"),
        (&[0, 0, 0, 20, 0x80, 1, 0, 2], "framed"),
        (&[0x82, 0x41, 1, 0, 0], "compact"),
        (b"SSH-2.0-OpenSSH\r\n", "other than Thrift"),
    ] {
        assert_error(
            error_of("set_ugi", Action::Raw(bytes.to_vec())).await,
            ErrorKind::Protocol,
            cause,
        );
    }
}

#[tokio::test]
async fn a_peer_that_hangs_up_at_once_gets_the_likely_causes() {
    let error = error_of("set_ugi", Action::RawThenClose(Vec::new())).await;
    assert_error(error, ErrorKind::NotSent, "SASL, TLS, HTTP, or another framing");
}

#[tokio::test]
async fn the_size_limit_holds_both_ways() {
    let metastore = metastore().await;
    let grow =
        |table: &mut hms_stack::model::Table| table.parameters.insert("big", "x".repeat(5000));
    let fake = Fake::start(&metastore, |_| Action::Forward).await;
    let client = crate::fake::client(fake.settings().max_message_size(4000));
    assert_error(
        client.update_table(T, grow).await.unwrap_err(),
        ErrorKind::TooLarge,
        "max_message_size",
    );
    assert!(fake.calls("alter_table_req").is_empty());
    metastore.client().update_table(T, grow).await.unwrap();
    assert_error(client.get_table(T).await.unwrap_err(), ErrorKind::TooLarge, "4000 bytes");
}
