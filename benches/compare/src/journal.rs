//! ADD_PARTITION events into a durable journal: a record for each batch, and one for each event.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hms_stack::MetaStoreClient;
use hms_stack::embedded::EmbeddedMetastore;
use hms_stack::ids::journal::SqliteJournal;
use hms_stack::ids::{IdSettings, MetaId, MetaIdManager};
use hms_stack::model::{Database, Table};
use hms_stack::protocol::{Operation, Request, SharedService};

use crate::Bench;
use crate::measure::{interleaved, seconds};
use crate::recording::DATABASE;
use crate::replay::{Content, Replay};
use crate::report::{Report, Target, rate, show};

pub fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let Bench { runtime, recording, .. } = bench;
    let replay =
        Replay::start(Content { events: recording.rows("add-events")?, ..<_>::default() })?;
    let rows = recording.rows("busy-partitions")?;
    let added: Vec<_> = rows.iter().filter_map(|row| row.label.split_once('/')).collect();
    let client = runtime.block_on(client(bench.client(replay.address)?, &added))?;

    let first_ids = std::cell::OnceCell::new();
    let side = |batch_size| {
        let (taken, ids) = runtime.block_on(follow(bench, &replay, &client, &added, batch_size))?;
        ensure!(*first_ids.get_or_init(|| ids.clone()) == ids, "the ids depend on the batches");
        Ok(taken)
    };
    let [batched, single] =
        interleaved(bench.rounds(12), 1, [&mut || side(1000), &mut || side(1)])?;
    show("a record for 1,000 events", rate(added.len(), batched));
    show("a record for each event", rate(added.len(), single));
    report.ratio(Target::AtLeast("batched_vs_per_event_journal", 30.0), single / batched);
    Ok(())
}

/// The log comes from the socket. The first listing, which is not timed, finds empty tables.
async fn client(log: MetaStoreClient, added: &[(&str, &str)]) -> Result<MetaStoreClient> {
    let objects = EmbeddedMetastore::new().client();
    objects.create_database(Database::new(DATABASE)).await?;
    for name in added.iter().map(|(table, _)| *table).collect::<BTreeSet<_>>() {
        let table = Table::builder((DATABASE, name)).column("id", "int");
        let table = table.partition_key("pday", "string").partition_key("hour", "string");
        objects.create_table(table.build()?).await?;
    }
    let (log, objects) = (SharedService::new(log), SharedService::new(objects));
    Ok(MetaStoreClient::new(tower::service_fn(move |request: Request| match request.operation {
        Operation::GetCurrentEventId(_) | Operation::GetNotifications(_) => log.send(request),
        _ => objects.send(request),
    })))
}

async fn follow(
    bench: &Bench,
    replay: &Replay,
    client: &MetaStoreClient,
    added: &[(&str, &str)],
    batch_size: u32,
) -> Result<(f64, Vec<MetaId>)> {
    // Not under TMPDIR, which may be in memory.
    let directory = tempfile::tempdir_in(bench.recording.path(""))?;
    let journal = SqliteJournal::open(directory.path().join("ids.db")).await?;
    replay.show_events(0);
    let settings = IdSettings::default().batch_size(batch_size);
    let manager = MetaIdManager::start(client, journal, settings).await?;
    manager.sync().await?;

    replay.show_events(added.len());
    // A waiter asks the server after each record, which would count against the small batches.
    let applied = async {
        _ = tokio::time::timeout(Duration::from_millis(1), manager.sync()).await;
        while manager.status().event_id != Some(added.len() as i64) {
            manager.status().error.map_or(Ok(()), Err)?;
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        anyhow::Ok(())
    };
    let taken = seconds(applied).await?;
    let batches = added.len().div_ceil(batch_size as usize) as u64;
    ensure!(manager.status().batches == batches, "the batches are not of {batch_size} events");
    let id = |(table, name): &(&str, &str)| {
        manager.partition_id((DATABASE, table), &name.parse()?).value.context("an id is missing")
    };
    let ids = added.iter().map(id).collect::<Result<_>>()?;
    manager.shutdown().await;
    Ok((taken, ids))
}
