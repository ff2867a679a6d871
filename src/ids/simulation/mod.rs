//! Three real nodes on simulated time, under random DDL and faults. A seed fixes the whole run.
//!
//! `HMS_SIM_SEEDS=0..10000 cargo test --lib ids::simulation` runs other seeds than the default.

mod metastore;
mod process;
mod world;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use self::metastore::{Loss, Metastore};
use self::process::{LEASE, Process};
use self::world::{Ids, Tally, World};
use super::IdSettings;
use super::journal::MemoryJournal;

const DEFAULT_SEEDS: Range<u64> = 0..200;

fn on_simulated_time<T>(run: impl Future<Output = T>) -> T {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_time().start_paused(true).build().unwrap().block_on(run)
}

fn random_settings(world: &mut World) -> IdSettings {
    let settings = IdSettings::default()
        .partitions(world.has_partitions)
        .lease(LEASE)
        .poll_interval(Duration::from_millis(world.rng.u64(20..200)))
        .batch_size(world.rng.choice([1, 2, 3, 7, 1000]).unwrap());
    IdSettings {
        part_bytes: world.rng.usize(20..200),
        min_waste: world.rng.usize(30..300),
        ..settings
    }
}

/// Restarts a node whenever it crashes.
async fn supervise(world: &Arc<Mutex<World>>, journal: &MemoryJournal, slot: &Mutex<Process>) {
    loop {
        let (process, settings) = (slot.lock().clone(), random_settings(&mut world.lock()));
        process.run(settings).await;
        process.bury();
        *slot.lock() = Process::new(world, journal);
        let downtime = LEASE * world.lock().rng.u32(..20) / 10;
        sleep(downtime).await;
    }
}

/// What a node shows once `sync` has succeeded on it.
async fn drained(world: &Mutex<World>, slot: &Mutex<Process>) -> Ids {
    loop {
        let manager = slot.lock().manager();
        if let Some(manager) = manager
            && let Ok(Ok(())) = timeout(LEASE * 10, manager.sync()).await
        {
            let mut world = world.lock();
            let checkpoint = manager.shared.view.read().checkpoint.clone().unwrap();
            assert_eq!(
                *world.metastore.objects_at(&checkpoint),
                world.metastore.objects,
                "sync returned early"
            );
            return world.check(&manager);
        }
        sleep(LEASE).await;
    }
}

/// Runs `nodes` nodes beside `script`, and returns the ids on which they then agree.
async fn run_cluster(
    world: &Arc<Mutex<World>>,
    nodes: usize,
    script: impl AsyncFnOnce(&[Mutex<Process>]),
) -> Ids {
    let journal = MemoryJournal::new();
    let slots: Vec<_> = (0..nodes).map(|_| Mutex::new(Process::new(world, &journal))).collect();
    let scenario = async {
        script(&slots).await;
        world.lock().fault_rate = 0;
        let all = join_all(slots.iter().map(|slot| drained(world, slot)));
        timeout(LEASE * 200, all).await.expect("the nodes never catch up")
    };
    let mut all = tokio::select! {
        biased;
        _ = join_all(slots.iter().map(|slot| supervise(world, &journal, slot))) => unreachable!(),
        all = scenario => all,
    };
    slots.iter().for_each(|slot| slot.lock().bury());
    all.dedup();
    assert_eq!(all.len(), 1, "the nodes disagree in the end");
    all.remove(0)
}

async fn simulate(seed: u64) -> Tally {
    let mut rng = Rng::with_seed(seed);
    let loss = [Loss::None, Loss::None, Loss::Holes, Loss::Holes, Loss::Everything, Loss::Resets];
    let mut metastore = Metastore::new(rng.choice(loss).unwrap(), rng.u8(..3) == 0, rng.bool());
    (0..25).for_each(|_| metastore.change(&mut rng));
    let (has_partitions, fault_rate) = (rng.u8(..8) > 0, rng.choice([0, 2, 4, 8, 12]).unwrap());
    let mut world = World::new(rng, metastore, has_partitions);
    world.fault_rate = fault_rate;
    let world = Arc::new(Mutex::new(world));
    let script = async |_: &[_]| {
        for _ in 0..60 {
            let pause = {
                let mut world = world.lock();
                let World { metastore, rng, .. } = &mut *world;
                metastore.change(rng);
                if metastore.loss != Loss::None && rng.u8(..12) == 0 {
                    metastore.lose_events(rng);
                    world.count("lost events");
                }
                world.rng.choice([0, 0, 5, 20, 50, 250]).unwrap()
            };
            sleep(Duration::from_millis(pause)).await;
        }
    };
    run_cluster(&world, 3, script).await;
    std::mem::take(&mut world.lock().tally)
}

#[test]
fn the_invariants_hold_under_every_fault() {
    let seeds = std::env::var("HMS_SIM_SEEDS").map_or(DEFAULT_SEEDS, |range| {
        let (start, end) = range.split_once("..").expect("HMS_SIM_SEEDS is START..END");
        start.parse().unwrap()..end.parse().unwrap()
    });
    let mut total = Tally::new();
    for seed in seeds.clone() {
        let tally = std::panic::catch_unwind(|| on_simulated_time(simulate(seed)));
        let tally =
            tally.unwrap_or_else(|_| panic!("repeat with HMS_SIM_SEEDS={seed}..{}", seed + 1));
        tally.into_iter().for_each(|(what, count)| *total.entry(what).or_default() += count);
    }
    println!("{total:#?}");
    if seeds.count() >= DEFAULT_SEEDS.count() {
        assert!(total.len() == 12 && total.values().all(|&count| count >= 20), "too few faults");
    }
}

#[test]
fn a_seed_fixes_the_run() {
    for seed in 0..4 {
        assert_eq!(on_simulated_time(simulate(seed)), on_simulated_time(simulate(seed)));
    }
}

#[test]
fn ids_do_not_depend_on_batch_cuts_or_crashes() {
    for changes in 0..8 {
        let run = async |cuts| {
            let mut rng = Rng::with_seed(changes);
            let mut metastore = Metastore::new(Loss::None, false, false);
            metastore.change(&mut rng);
            let world = Arc::new(Mutex::new(World::new(Rng::with_seed(cuts), metastore, true)));
            let script = async |slots: &[Mutex<Process>]| {
                drained(&world, &slots[0]).await;
                world.lock().fault_rate = 8;
                for _ in 0..60 {
                    world.lock().metastore.change(&mut rng);
                    let pause = world.lock().rng.u64(..cuts * 20 + 1);
                    sleep(Duration::from_millis(pause)).await;
                }
            };
            run_cluster(&world, 2, script).await
        };
        let ids = [0, 1, 2].map(|cuts| on_simulated_time(run(cuts)));
        assert!(ids[0] == ids[1] && ids[1] == ids[2], "seed {changes}");
    }
}
