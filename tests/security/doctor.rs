//! `hms doctor` against real servers that are set up well and badly.

use serde_json::{Value, json};

use crate::support::*;

const LISTENERS: &str = "hive.metastore.transactional.event.listeners";
const AUTHORIZATION: &str = "hive.metastore.event.db.notification.api.auth";

/// The exit status, and each endpoint's report.
fn doctor(uris: &str, user: &str) -> (i32, Vec<Value>) {
    let output = hms(&["doctor", "--json", "--uri", uris], &[("HADOOP_USER_NAME", user)]);
    let reports = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    (output.status.code().unwrap(), reports.map(Result::unwrap).collect())
}

#[track_caller]
fn assert_has(report: &Value, expected: Value, problems: &[&str]) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&report[key], value, "{key} in {report}");
    }
    let found = report["problems"].as_array().unwrap();
    assert_eq!(found.len(), problems.len(), "{report}");
    for (found, setting) in found.iter().zip(problems) {
        assert!(found["message"].as_str().unwrap().contains(setting), "{report}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn each_endpoint_is_reported_and_a_dead_one_fails_the_command() {
    // Bound, so that nobody else gets the port, but not listening.
    let dead = tokio::net::TcpSocket::new_v4().unwrap();
    dead.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let dead = dead.local_addr().unwrap().to_string();
    let live = hms_stack::embedded::EmbeddedMetastore::new().listen("127.0.0.1:0").await.unwrap();
    let (status, reports) = doctor(&format!("{dead},{}", live.uri()), "ann");
    assert_eq!((status, reports.len()), (1, 2));
    let down =
        json!({"endpoint": dead, "reachable": false, "connected": false, "latency_ms": null});
    assert_has(&reports[0], down, &["hive.metastore.uris"]);
    assert_has(
        &reports[1],
        json!({"reachable": true, "log_readable": true, "listener": true}),
        &[],
    );
}

#[test]
#[ignore = "starts Hive: tests/security/run"]
fn a_missing_listener_is_named() {
    for (version, generation, day) in [("2.3", "hive2", "86400s"), ("4", "hive4", "1d")] {
        let hive = Hive::start(version, &[format!("{LISTENERS}= ")]);
        let (status, reports) = doctor(&hive.uri(), "ann");
        assert_eq!(status, 0);
        let expected = json!({"generation": generation, "listener": false, "retention": day});
        assert_has(&reports[0], expected, &[LISTENERS]);
        assert!(reports[0]["latency_ms"].as_f64().unwrap() > 0.0);
    }
}

#[test]
#[ignore = "starts Hive: tests/security/run"]
fn a_closed_log_is_named_and_the_advice_opens_it() {
    for (version, generation) in [("3.1", "hive3"), ("4", "hive4")] {
        let settings = [
            &format!("{AUTHORIZATION}=true"),
            "hadoop.proxyuser.admin.hosts=127.0.0.1",
            "metastore.event.db.listener.timetolive=7d",
        ];
        let hive = Hive::start(version, &settings);
        let expected = |may| json!({"generation": generation, "listener": true, "retention": "7d", "log_readable": may});
        assert_has(&doctor(&hive.uri(), "ann").1[0], expected(false), &[AUTHORIZATION]);
        assert_has(&doctor(&hive.uri(), "admin").1[0], expected(true), &[]);

        let text = String::from_utf8(hms(&["doctor", "--uri", &hive.uri()], &[]).stdout).unwrap();
        for line in [
            "reachable       yes",
            "log             not readable",
            "retention       7d",
            AUTHORIZATION,
        ] {
            assert!(text.contains(line), "{text}");
        }
    }
}
