//! Signals and closed pipes.

use std::io::{BufRead, BufReader, pipe};

use crate::support::{Embedded, Launch, hms, silent_port};

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let server = Embedded::with_orders();
    let commands: [&[&str]; 7] = [
        &["databases"],
        &["partitions", "sales.orders", "--json"],
        &["table", "sales.orders"],
        &["events", "--follow"],
        &["completions", "bash"],
        &["demo"],
        &["--help"],
    ];
    for command in commands {
        let (_, writer) = pipe().unwrap();
        server.hms(command).stdout(writer).run().lines();
    }
}

#[test]
fn a_closed_standard_error_changes_no_exit_status() {
    let (_, writer) = pipe().unwrap();
    let finished = Embedded::new().hms(&["tables", "nowhere", "-v"]).stderr(writer).run();
    assert_eq!(finished.code, Some(1));
}

#[cfg(target_os = "linux")]
#[test]
fn following_an_idle_log_ends_when_its_reader_leaves() {
    let (server, (reader, writer)) = (Embedded::with_orders(), pipe().unwrap());
    let following = server.hms(&["events", "--follow", "--json"]).stdout(writer).start();
    assert_eq!(BufReader::new(reader).lines().take(3).count(), 3);
    following.finish().lines();

    let (folder, (reader, writer)) = (tempfile::tempdir().unwrap(), pipe().unwrap());
    let journal = folder.path().join("ids.db");
    let command = ["ids", "sync", "--follow", "--json", "--journal", journal.to_str().unwrap()];
    let following = server.hms(&command).stdout(writer).start();
    let is_last = |line: &String| line.contains("leader") && !line.contains(r#""event_id":null"#);
    assert!(BufReader::new(reader).lines().map(Result::unwrap).any(|line| is_last(&line)));
    following.finish().lines();
}

#[test]
fn a_signal_ends_a_wait_with_the_status_that_shells_use() {
    for (signal, code) in [("INT", 130), ("TERM", 143)] {
        let (listener, address) = silent_port();
        let waiting = hms(&["databases", "--uri", &address, "--timeout", "1000"]).start();
        let _connection = listener.accept().unwrap();
        let finished = waiting.stop(signal);
        assert!(finished.code == Some(code) && finished.stderr.is_empty(), "{finished:?}");
    }
}

#[test]
fn a_signal_ends_a_command_that_is_stuck_on_a_full_pipe() {
    let (server, (reader, writer)) = (Embedded::with_orders(), pipe().unwrap());
    server.call(server.client.update_table(("sales", "orders"), |table| {
        table.parameters.insert("large", "x".repeat(4 << 20));
    }));
    let stuck = server.hms(&["table", "sales.orders"]).stdout(writer).start();
    let mut reader = BufReader::new(reader);
    reader.fill_buf().unwrap();
    assert_eq!(stuck.stop("TERM").code, Some(143));
}
