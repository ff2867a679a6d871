use super::*;

/// Creates the database `d` with these tables, and returns a client with a logging hook on all but `plain`.
async fn database(
    tables: &[&str],
    failing: &'static [&'static str],
) -> (MetaStoreClient, Probe, Log) {
    let (hook, log) = logging(failing);
    let (client, probe) =
        with(HookLayer::new().hook_where(|table| table.name.table() != "plain", hook)).await;
    probe.elsewhere().create_database(Database::new("d")).await.unwrap();
    for name in tables {
        let mut table = table(("d", name)).build().unwrap();
        if *name == "view" {
            table.table_type = TableType::MaterializedView;
        }
        probe.elsewhere().create_table(table).await.unwrap();
    }
    (client, probe, log)
}

fn cascade(name: &str) -> DropDatabase {
    DropDatabase::new(name).cascade(true)
}

#[tokio::test]
async fn views_go_first_and_then_the_tables_in_one_call() {
    let (client, probe, log) = database(&["a", "b", "plain", "view"], &[]).await;
    assert_eq!(kind(client.drop_database("d").await), ErrorKind::InvalidOperation);
    probe.calls();
    client.execute(cascade("d")).await.unwrap();
    assert_eq!(*log.lock(), ["pre view", "commit view", "pre a", "pre b", "commit a", "commit b"]);
    let writes: Vec<_> =
        probe.calls().into_iter().filter(|name| name.starts_with("drop")).collect();
    assert_eq!(writes, ["drop-table", "drop-database"]);
    assert_eq!(kind(client.execute(cascade("d")).await), ErrorKind::NotFound);
    client.execute(cascade("d").if_exists(true)).await.unwrap();
}

#[tokio::test]
async fn a_failure_closes_every_hook() {
    use ErrorKind::*;
    for (failing, call, expected, callbacks) in [
        (&["pre a"][..], None, Refused, "pre a, rollback a, rollback b"),
        (&["rollback a"], Some(Conflict), Conflict, "pre a, pre b, rollback a, rollback b"),
        (&[], Some(MayHaveBeenApplied), MayHaveBeenApplied, "pre a, pre b, unknown a, unknown b"),
        (&["commit a"], None, CommitHookFailed, "pre a, pre b, commit a, rollback a, commit b"),
    ] {
        let (client, probe, log) = database(&["a", "b"], failing).await;
        call.inspect(|kind| probe.refuse("drop-database", *kind));
        assert_eq!(kind(client.execute(cascade("d")).await), expected);
        assert_eq!(log.lock().join(", "), callbacks);
        assert_eq!(client.get_database("d").await.is_ok(), expected != CommitHookFailed);
    }
}

#[tokio::test]
async fn a_large_database_goes_table_by_table() {
    let names: Vec<_> = (0..301).map(|n| format!("t{n:03}")).collect();
    let (client, _, log) =
        database(&names.iter().map(String::as_str).collect::<Vec<_>>(), &[]).await;
    client.execute(cascade("d")).await.unwrap();
    let expected = names.iter().flat_map(|name| [format!("pre {name}"), format!("commit {name}")]);
    assert_eq!(*log.lock(), expected.collect::<Vec<_>>());
    assert_eq!(kind(client.get_database("d").await), ErrorKind::NotFound);
}

#[tokio::test]
async fn the_default_database_loses_no_table() {
    let (client, probe) = hooked(MockMetaHook::new()).await;
    assert_eq!(kind(client.execute(cascade("default")).await), ErrorKind::InvalidOperation);
    assert_eq!(probe.calls(), NO_CALLS);
}

#[tokio::test]
async fn a_table_whose_hook_keeps_its_data_goes_alone() {
    for refused in [false, true] {
        let (_, probe, _) = database(&["kept", "other"], &[]).await;
        let mut hook = MockMetaHook::new();
        hook.expect_pre_drop_table().times(2).returning(|table, drop, _| {
            drop.delete_data = table.name.table() != "kept";
            Ok(())
        });
        if refused {
            probe.refuse("drop-table", ErrorKind::Refused);
            hook.expect_rollback_drop_table().times(2).returning(|_, _, _, _| Ok(()));
        } else {
            hook.expect_commit_drop_table().times(2).returning(|_, _, _| Ok(()));
        }
        let drops = Arc::new(Mutex::new(Vec::new()));
        let noting = tower::util::MapRequest::new(probe, {
            let drops = drops.clone();
            move |request: Request| {
                if let Operation::DropTable(drop) = &request.operation {
                    drops.lock().push((drop.name.table().to_owned(), drop.delete_data));
                }
                request
            }
        });
        let client = MetaStoreClient::new(HookLayer::new().hook(hook).layer(noting));
        assert_eq!(client.execute(cascade("d").delete_data(true)).await.is_err(), refused);
        assert_eq!(*drops.lock(), [("kept".to_owned(), false)]);
        assert_eq!(client.get_database("d").await.is_ok(), refused);
    }
}
