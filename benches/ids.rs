//! Start-up time against history, and memory for each partition id.
//!
//! `cargo bench --features sqlite --bench ids`. It exits with 1 if a figure misses its bound.

use std::alloc::System;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};

use hms_stack::ids::journal::SqliteJournal;
use hms_stack::ids::{IdSettings, MetaIdManager};
use hms_stack::model::{
    Database, Generation, Notification, Partition, PartitionName, ServerInfo, Table,
};
use hms_stack::protocol::{Operation, Request, Response};
use hms_stack::{MetaStoreClient, Result};
use serde_json::json;
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const PARTITIONS_A_TABLE: i64 = 1000;
const PARTITIONS_AN_EVENT: i64 = 100;
const LIVE: i64 = 100_000;

/// A metastore that computes its answers, so that it holds no memory.
///
/// Its events drop a block of partitions and add it again, so the live objects stay the same.
struct Synthetic {
    tables: i64,
    head: AtomicI64,
}

/// 34 bytes as a name.
fn spec(index: i64) -> [(&'static str, String); 3] {
    let day = format!("2024-{:02}-{:02}", index / 24 / 28 + 1, index / 24 % 28 + 1);
    [("ds", day), ("hr", format!("{:02}", index % 24)), ("region", "eu-west".to_owned())]
}

impl Synthetic {
    fn start(partitions: i64) -> (Arc<Self>, MetaStoreClient) {
        let metastore = Arc::new(Self { tables: partitions / PARTITIONS_A_TABLE, head: 0.into() });
        let served = metastore.clone();
        let answer = move |request: Request| std::future::ready(served.answer(request.operation));
        (metastore, MetaStoreClient::new(tower::service_fn(answer)))
    }

    fn event(&self, id: i64) -> Notification {
        let block = (id - 1) / 2;
        let first = block / self.tables * PARTITIONS_AN_EVENT % PARTITIONS_A_TABLE;
        let partitions: Vec<serde_json::Value> = (first..first + PARTITIONS_AN_EVENT)
            .map(|index| spec(index).into_iter().collect())
            .collect();
        let event_type = if id % 2 == 1 { "DROP_PARTITION" } else { "ADD_PARTITION" };
        let mut event =
            Notification::new(id, event_type, json!({ "partitions": partitions }).to_string());
        (event.database, event.table) =
            (Some("db".into()), Some(format!("t{}", block % self.tables)));
        event
    }

    fn answer(&self, operation: Operation) -> Result<Response> {
        let head = self.head.load(Ordering::Relaxed);
        Ok(match operation {
            Operation::GetServerInfo(_) => {
                Response::GetServerInfo(ServerInfo::new(Generation::Hive4, Some("uuid".into())))
            }
            Operation::GetCurrentEventId(_) => Response::GetCurrentEventId(head),
            Operation::GetNotifications(call) => {
                let ids = (call.after.max(0) + 1..=head).take(call.limit.unwrap_or(1000) as usize);
                Response::GetNotifications(ids.map(|id| self.event(id)).collect())
            }
            Operation::ListCatalogs(_) => Response::ListCatalogs(["hive".to_owned()].into()),
            Operation::ListDatabases(_) => Response::ListDatabases(["db".to_owned()].into()),
            Operation::GetDatabase(call) => Response::GetDatabase(Database::new(call.name).into()),
            Operation::ListTables(_) => {
                Response::ListTables((0..self.tables).map(|table| format!("t{table}")).collect())
            }
            Operation::GetTables(call) => {
                let table = |name| {
                    Table::builder(call.database.table(name))
                        .column("id", "int")
                        .partition_key("ds", "string")
                };
                let tables = call.names.iter().map(|name| table(name).build().map(Arc::new));
                Response::GetTables(tables.collect::<Result<_>>()?)
            }
            Operation::ListPartitionNames(_) => {
                let names = (0..PARTITIONS_A_TABLE).map(|index| PartitionName::new(spec(index)));
                Response::ListPartitionNames(names.collect())
            }
            // A creation time takes the same room whether it is known or not.
            Operation::GetPartitions(_) => {
                Response::GetPartitions(Vec::<Arc<Partition>>::new().into())
            }
            other => unreachable!("the ids need no {other:?}"),
        })
    }
}

fn live_bytes() -> f64 {
    let stats = ALLOCATOR.stats();
    stats.bytes_allocated as f64 - stats.bytes_deallocated as f64
}

async fn lead(client: &MetaStoreClient, path: &Path) -> Result<MetaIdManager> {
    let settings = IdSettings::default().batch_size(10);
    let ids = MetaIdManager::start(client, SqliteJournal::open(path).await?, settings).await?;
    ids.sync().await?;
    ids.shutdown().await;
    Ok(ids)
}

/// From opening the file until look-ups answer.
async fn start_up(client: &MetaStoreClient, path: &Path, partitions: i64) -> Result<Duration> {
    let (started, settings) = (Instant::now(), IdSettings::default().follower_only(true));
    let ids = MetaIdManager::start(client, SqliteJournal::open(path).await?, settings).await?;
    let elapsed = started.elapsed();
    assert_eq!(ids.status().ids as i64, partitions + partitions / PARTITIONS_A_TABLE + 1);
    ids.shutdown().await;
    Ok(elapsed)
}

/// The short history is the first listing alone, which is the best case. The long one is measured
/// at several points between two snapshots, and the worst counts.
async fn start_up_ratio(folder: &Path) -> Result<f64> {
    let (short, long) = (folder.join("short.db"), folder.join("long.db"));
    let (metastore, client) = Synthetic::start(LIVE);
    _ = lead(&client, &short).await?;
    _ = lead(&client, &long).await?;
    let mut worst = 0.0;
    for step in 0..4 {
        metastore.head.store(10 * LIVE / PARTITIONS_AN_EVENT + step * 20, Ordering::Relaxed);
        _ = lead(&client, &long).await?;
        let mut best = [Duration::MAX; 2];
        for _ in 0..25 {
            for (best, path) in best.iter_mut().zip([&short, &long]) {
                *best = start_up(&client, path, LIVE).await?.min(*best);
            }
        }
        println!(
            "start-up with {LIVE} ids: {:.1?}, and after ten times the history {:.1?}",
            best[0], best[1]
        );
        worst = best[1].div_duration_f64(best[0]).max(worst);
    }
    Ok(worst)
}

async fn bytes_for_each(folder: &Path, partitions: i64) -> Result<f64> {
    let (path, (_, client)) =
        (folder.join(format!("{partitions}.db")), Synthetic::start(partitions));
    let before = live_bytes();
    let ids = lead(&client, &path).await?;
    let bytes = (live_bytes() - before) / partitions as f64;
    let name = PartitionName::new(spec(7));
    let id = ids.partition_id(("db", "t7"), &name).value.expect("a partition has no id");
    assert_eq!(ids.name_of(id).value.as_ref().and_then(|found| found.partition()), Some(&name));
    drop(ids);
    let elapsed = start_up(&client, &path, partitions).await?;
    println!("{partitions} partition ids: {bytes:.1} bytes each, start-up in {elapsed:.2?}");
    Ok(bytes)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let figures = [
        (
            "start-up after ten times the history, as a ratio",
            start_up_ratio(folder.path()).await?,
            1.2,
        ),
        (
            "bytes for each of one million ids",
            bytes_for_each(folder.path(), 1_000_000).await?,
            100.0,
        ),
        (
            "bytes for each of ten million ids",
            bytes_for_each(folder.path(), 10_000_000).await?,
            100.0,
        ),
    ];
    for (name, figure, bound) in figures {
        println!("{name}: {figure:.2} (at most {bound})");
    }
    Ok(ExitCode::from(u8::from(figures.iter().any(|(_, figure, bound)| figure > bound))))
}
