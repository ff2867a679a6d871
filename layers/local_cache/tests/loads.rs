use futures_util::FutureExt;
use futures_util::future::join_all;

use super::*;

/// Polls once, far enough to reach the server or to join a load.
fn begin<F: Future>(read: F) -> std::pin::Pin<Box<F>> {
    let mut read = Box::pin(read);
    assert!(read.as_mut().now_or_never().is_none());
    read
}

#[tokio::test]
async fn simultaneous_misses_share_one_call_and_its_error() {
    let (client, _, probe) = cached().await;
    for (name, exists) in [(T, true), (("default", "none"), false)] {
        let gate = probe.hold_reply("get-table");
        let reads: Vec<_> = (0..10).map(|_| begin(client.table_exists(name))).collect();
        drop(gate);
        assert!(join_all(reads).await.into_iter().all(|found| found.unwrap() == exists));
        assert_eq!(probe.calls(), ["get-table"]);
    }
}

/// Trino's issue 10512.
#[tokio::test]
async fn a_load_in_flight_does_not_outlive_a_write_or_an_event() {
    for by_event in [false, true] {
        let (client, cache, probe) = cached().await;
        let gate = probe.hold_reply("get-table");
        let older = begin(version(&client, T));
        if by_event {
            set_version(&probe.elsewhere(), T, 1).await.unwrap();
            cache.invalidate(&Dirty::Table(name("t")));
        } else {
            set_version(&client, T, 1).await.unwrap();
        }
        assert_eq!(version(&client, T).now_or_never(), Some(1), "it joined the older load");
        drop(gate);
        assert_eq!((older.await, version(&client, T).await), (0, 1));
    }
}

#[tokio::test]
async fn a_dropped_or_idle_leader_does_not_fail_the_others() {
    for dropped in [true, false] {
        let (client, _, probe) = cached().await;
        let gate = probe.hold_reply("get-table");
        let (leader, follower) = (begin(version(&client, T)), begin(version(&client, T)));
        let _idle = (!dropped).then_some(leader);
        drop(gate);
        assert_eq!(follower.now_or_never(), Some(0));
        assert_eq!(probe.calls(), ["get-table"]);
    }
}

#[tokio::test]
async fn a_load_that_nobody_waits_for_is_cancelled() {
    let (client, cache, probe) = cached().await;
    let _gate = probe.hold_reply("get-table");
    drop(begin(version(&client, T)));
    assert_eq!(cache.store.fences.count(), 1);
    assert_eq!(version(&client, T).now_or_never(), Some(0));
}

#[tokio::test(start_paused = true)]
async fn each_caller_keeps_its_own_deadline() {
    let probe = Probe::new();
    create_partitioned(&probe.elsewhere(), T).await;
    let slow = tower::service_fn(move |request: Request| {
        let (server, deadline) = (SharedService::new(probe.clone()), request.context.deadline());
        async move {
            tokio::time::sleep(Duration::from_secs(5)).await;
            match deadline {
                Some(_) => Err(crate::Error::new(ErrorKind::Timeout, "the deadline passed")),
                None => server.send(request).await,
            }
        }
    });
    for hurried_leads in [true, false] {
        let service = LocalCacheLayer::default().layer(slow.clone());
        let (patient, mut hurried) = (Context::default(), Context::default());
        hurried.limit_deadline(Instant::now().into_std() + Duration::from_secs(1));
        let (hurried, patient) =
            (service.ask(&hurried, GetTable::new(T)), service.ask(&patient, GetTable::new(T)));
        let (hurried, patient) = if hurried_leads {
            (begin(hurried), begin(patient))
        } else {
            let patient = begin(patient);
            (begin(hurried), patient)
        };
        let (hurried, patient) = tokio::join!(hurried, patient);
        assert_eq!(kind(hurried), ErrorKind::Timeout);
        patient.unwrap();
    }
}

#[tokio::test]
async fn a_write_in_flight_is_not_hidden_and_outlives_its_caller() {
    let (client, cache, probe) = cached().await;
    version(&client, T).await;
    let mut gate = probe.hold_reply("alter-table");
    tokio::select! {
        _ = set_version(&client, T, 1) => panic!("the reply was held"),
        () = gate.reached() => {}
    }
    assert_eq!((version(&client, T).await, version(&client, T).await), (1, 1));
    assert_eq!(cache.stats().hits, 0);
    drop(gate);
    tokio::task::yield_now().await;
    assert_eq!((version(&client, T).await, version(&client, T).await), (1, 1));
    assert_eq!(cache.stats().hits, 1);
}

#[tokio::test]
async fn a_cache_that_stands_twice_does_not_wait_for_itself() {
    let (_, cache, probe) = cached().await;
    let client = MetaStoreClient::new(cache.layer(cache.layer(probe)));
    assert_eq!(version(&client, T).now_or_never(), Some(0));
}
