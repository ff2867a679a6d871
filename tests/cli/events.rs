use serde_json::json;

use crate::support::{Embedded, Finished, Launch, Server, assert_has, hms, object};

/// The ids that were printed, and the one warning.
fn warned(finished: Finished) -> (Vec<i64>, String) {
    assert!(finished.code == Some(0) && finished.stderr.len() == 1, "{finished:?}");
    let ids = finished.stdout.iter().map(|line| object(line)["event_id"].as_i64().unwrap());
    (ids.collect(), finished.stderr.concat())
}

#[test]
fn prints_the_whole_log_or_what_follows_an_id() {
    let server = Embedded::with_orders();
    server.call(server.client.rename_table(("sales", "orders"), ("sales", "bills")));
    let events = server.hms(&["events", "--json"]).run().objects();
    let expected = [
        json!({"event_id": 1, "kind": "create-database", "database": "sales", "table": null}),
        json!({"event_id": 2, "kind": "create-table", "database": "sales", "table": "orders"}),
        json!({"kind": "add-partitions", "partitions": ["day=2026-01-01", "day=2026-02%2F01"]}),
        json!({"event_id": 4, "kind": "rename-table", "catalog": "hive", "table": "bills"}),
    ];
    assert_eq!(events.len(), expected.len());
    events.iter().zip(expected).for_each(|(event, expected)| assert_has(event, expected));
    assert_eq!(events[3]["from_table"]["table"], "orders");

    assert_eq!(server.hms(&["events", "--json", "--from", "2"]).run().column("event_id"), [3, 4]);
    assert!(server.hms(&["events", "--from", "4"]).run().lines().is_empty());
    let lines = server.hms(&["events", "--from", "3"]).run().lines();
    assert!(lines[1].ends_with("rename-table      sales.bills (was sales.orders)"), "{lines:?}");
}

#[test]
fn reads_more_than_one_batch() {
    let server = Embedded::new();
    (1..=2500).for_each(|number| server.create_database(&format!("d{number}")));
    let ids = server.hms(&["events", "--json"]).run().column("event_id");
    assert_eq!(ids, (1..=2500).collect::<Vec<_>>());
}

#[test]
fn a_loss_is_told_only_to_whoever_asked_for_the_lost() {
    let server = Embedded::with_orders();
    server.metastore.expire_events(2);
    assert_eq!(server.hms(&["events", "--json"]).run().column("event_id"), [3]);
    let (ids, warning) = warned(server.hms(&["events", "--json", "--from", "0"]).run());
    assert!(ids == [3] && warning.contains("events 1 to 2"), "{ids:?} {warning}");

    server.metastore.expire_events(3);
    assert!(server.hms(&["events"]).run().lines().is_empty());
    let (ids, warning) = warned(server.hms(&["events", "--json", "--from", "1"]).run());
    assert!(ids.is_empty() && warning.contains("events 2 to 3"), "{ids:?} {warning}");
}

#[test]
fn an_id_beyond_the_log_is_told() {
    let server = Embedded::with_orders();
    let (ids, warning) = warned(server.hms(&["events", "--from", &i64::MAX.to_string()]).run());
    assert!(ids.is_empty() && warning.contains("ends at event 3"), "{ids:?} {warning}");
}

#[test]
fn following_prints_changes_as_they_come_and_across_a_reset() {
    let server = Embedded::with_orders();
    let following = server.hms(&["events", "--follow", "--json", "--from", "2"]).start();
    assert_eq!(object(&following.line())["event_id"], 3);
    server.create_database("later");
    assert_has(&object(&following.line()), json!({"event_id": 4, "database": "later"}));

    server.metastore.reset_events();
    server.create_database("anew");
    following.complains("the log was reset");
    assert_has(&object(&following.line()), json!({"event_id": 1, "database": "anew"}));
    assert!(following.stop("INT").lines().is_empty());
}

#[test]
fn following_outlasts_an_outage() {
    let serving = hms(&["serve", "--listen", "127.0.0.1:0"]).start();
    let server = Server::at(serving.line());
    server.create_database("before");
    let following = server.hms(&["events", "--follow", "--json", "--timeout", "3"]).start();
    assert_eq!(object(&following.line())["database"], "before");

    serving.signal("STOP");
    following.complains("trying again");
    serving.signal("CONT");
    server.create_database("after");
    assert_eq!(object(&following.line())["database"], "after");
    assert_eq!(following.stop("TERM").code, Some(0));
}
