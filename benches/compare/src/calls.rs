//! A cache hit and an idle layer, against a bare moka hit.

use std::future::ready;
use std::hint::black_box;

use anyhow::{Result, ensure};
use hms_stack::layers::*;
use hms_stack::model::TableName;
use hms_stack::protocol::{Capabilities, Context, GetTable, Request, Response, SharedService};
use tower::Layer;

use crate::Bench;
use crate::measure::{interleaved, seconds};
use crate::recording::{DATABASE, TABLE};
use crate::replay::{Content, Replay};
use crate::report::{Report, Target, show, time};

const CALLS: u32 = 5000;
/// One idle layer costs less than the noise, so several are stacked.
const DEPTH: u32 = 8;

pub fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let replay =
        Replay::start(Content { table: bench.recording.rows("table")?, ..<_>::default() })?;
    let (client, name) = (bench.client(replay.address)?, TableName::new(DATABASE, TABLE));
    let table = bench.runtime.block_on(client.get_table(&name))?;
    let (moka, key) = (moka::sync::Cache::new(10_000), name.to_string());
    moka.insert(key.clone(), table.clone());

    let answer = move |_| ready(hms_stack::Result::<_>::Ok(Response::GetTable(table.clone())));
    let nothing = SharedService::new(tower::service_fn(answer));
    let layers = [
        ("default-catalog", stacked(DefaultCatalogLayer::new(), &nothing)),
        ("capabilities", stacked(CapabilitiesLayer::new(Capabilities::default()), &nothing)),
        ("hook", stacked(HookLayer::new(), &nothing)),
        ("tmp-table", stacked(TmpTableLayer::new(), &nothing)),
        ("session-feature", stacked(SessionFeatureLayer::new(), &nothing)),
        ("local-cache", stacked(LocalCacheLayer::default(), &nothing)),
    ];
    let mut context = Context::default();
    context.bypass_caches();
    let request = Request::new(GetTable::new(&name), context);
    let through = |service: &SharedService| each(bench, || service.send(request.clone()));
    let [a, b, c, d, e, f] = &mut layers.each_ref().map(|(_, service)| || through(service));

    let [bare, hit, no_layer, stacks @ ..] = interleaved(
        bench.rounds(60),
        3,
        [
            &mut || each(bench, || ready(anyhow::Ok(moka.get(black_box(&key))))),
            &mut || each(bench, || client.get_table(black_box(&name))),
            &mut || through(&nothing),
            a,
            b,
            c,
            d,
            e,
            f,
        ],
    )?;
    ensure!(client.stats().cache.is_some_and(|cache| cache.misses == 1), "the cache missed");
    show("a bare moka hit", time(bare));
    show("a cached get table, through the default stack", time(hit));
    let costs = stacks.map(|stack| (stack - no_layer) / f64::from(DEPTH));
    for ((name, _), cost) in layers.iter().zip(costs) {
        show(format!("{name}, with nothing to do"), time(cost));
    }
    let dearest = costs.into_iter().fold(0.0, f64::max);
    report.ratio(Target::AtMost("cache_hit_vs_moka", 5.0), hit / bare);
    report.ratio(Target::AtMost("pass_through_layer_vs_moka", 0.5), dearest / bare);
    Ok(())
}

fn stacked(
    layer: impl Layer<SharedService, Service = SharedService>,
    inner: &SharedService,
) -> SharedService {
    (0..DEPTH).fold(inner.clone(), |inner, _| layer.layer(inner))
}

/// The mean seconds of a call.
fn each<T, E, F: Future<Output = Result<T, E>>>(bench: &Bench, call: impl Fn() -> F) -> Result<f64>
where
    anyhow::Error: From<E>,
{
    let all = async {
        for _ in 0..CALLS {
            black_box(call().await?);
        }
        Ok::<_, E>(())
    };
    Ok(bench.runtime.block_on(seconds(all))? / f64::from(CALLS))
}
